"""One thread pool for all kernels.

Work is cut into tiles whose size does not depend on the number of threads, and each tile writes
only its own rows. BLAS is held to one thread, since its rounding depends on how many it uses.
Together these give the same bits with any ``n_jobs``.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numpy as np
import psutil

from beltrami.runtime.arrays import Array
from beltrami.runtime.blas import forget_other_threads, serial_blas, serial_blas_on_this_thread
from beltrami.runtime.progress import progress

Result = TypeVar("Result")

# Running totals in a sum over tiles: enough to fill the threads, few enough to hold.
_SUM_PARTS = 16

_workers: ContextVar[int | None] = ContextVar("workers", default=None)
# One flag for each run of tiles that this thread is inside; set when that run has failed.
_failures: ContextVar[tuple[threading.Event, ...]] = ContextVar("failures", default=())
# Where steps overlap, counts the threads that ``n_jobs`` allows and that no step is using.
_idle: ContextVar[threading.Semaphore | None] = ContextVar("idle", default=None)


class _Abandoned(BaseException):
    """Unwinds a tile whose run has already failed elsewhere."""


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


@cache
def _initial_environment() -> dict[str, str]:
    try:
        return dict(psutil.Process().environ())
    except psutil.Error:  # As after a change of user.
        return {}


def _allowed_cores() -> int:
    """All cores, or as many as ``OMP_NUM_THREADS`` says. joblib sets it for each of its workers."""
    # A local Dask cluster sets it to 1 in the client as well, though it means only its workers.
    environment = _initial_environment() if "distributed" in sys.modules else os.environ
    outermost = environment.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    limit = int(outermost) if outermost.isdecimal() else 0
    return min(limit or _cores(), _cores())


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start only when needed, so the bound just has to exceed any sensible n_jobs.
    return ThreadPoolExecutor(max(32, 2 * _cores()), thread_name_prefix="beltrami")


def _after_fork() -> None:
    """The parent's threads do not exist in the child: forget them, and what they held."""
    forget_other_threads(still_inside=_workers.get() is not None)
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def worker_count() -> int:
    """The number of threads that tiles run on here."""
    return _workers.get() or _allowed_cores()


@contextmanager
def threads(n_jobs: int | None = None) -> Iterator[None]:
    """Run the enclosed work on ``n_jobs`` threads. Every public entry point starts with this.

    ``None`` keeps the enclosing choice, or takes all cores; -1 is all cores, -2 all but one.
    ``OMP_NUM_THREADS`` bounds what counts as all.
    """
    if n_jobs is None:
        count = worker_count()
    elif not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    else:
        count = n_jobs if n_jobs > 0 else max(1, _allowed_cores() + 1 + n_jobs)
    token = _workers.set(int(count))
    try:
        with serial_blas():
            yield
    finally:
        _workers.reset(token)


def checkpoint() -> None:
    """Call now and then in a long tile: ends it after Ctrl-C, or an error in another tile."""
    if any(failure.is_set() for failure in _failures.get()):
        raise _Abandoned


def run_tiles(
    work: Callable[[int, int], Result], n: int, tile: int, label: str | None = None
) -> list[Result]:
    """Call ``work(start, stop)`` on each tile of ``range(n)``; return the results in tile order.

    Ctrl-C takes effect between tiles and at a ``checkpoint``, so these should be well under a
    second apart. Tiles started from inside a tile run on that tile's thread. ``label`` names the
    work in a progress bar.
    """
    starts = range(0, n, tile)
    results: list[Any] = [None] * len(starts)
    waiting = iter(range(len(starts)))
    errors: dict[int, BaseException] = {}
    failures = (*_failures.get(), threading.Event())
    inner_workers = 1 if len(starts) > 1 else worker_count()
    wanted, idle = min(worker_count(), len(starts)) - 1, _idle.get()
    helpers: list[Future[None]] = []

    def drain(advance: Callable[[], None], before_tile: Callable[[], None]) -> None:
        _workers.set(inner_workers)
        _failures.set(failures)
        index = -1
        try:
            for index in waiting:
                before_tile()
                results[index] = work(starts[index], min(starts[index] + tile, n))
                advance()
                checkpoint()
        except _Abandoned:
            pass
        except BaseException as error:
            errors[index if isinstance(error, Exception) else -1] = error
            failures[-1].set()

    def assist(advance: Callable[[], None]) -> None:
        with serial_blas_on_this_thread():
            drain(advance, lambda: None)

    def recruit(advance: Callable[[], None]) -> None:
        """Take all the helpers at once or, where steps overlap, as threads fall idle."""
        while len(helpers) < wanted and (idle is None or idle.acquire(blocking=False)):
            helpers.append(_pool().submit(copy_context().run, assist, advance))
            if idle is not None:
                helpers[-1].add_done_callback(lambda _: idle.release())

    with serial_blas(), progress(label, len(starts)) as advance:
        try:
            copy_context().run(drain, advance, lambda: recruit(advance))
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException:
            failures[-1].set()
            raise
    if errors:
        raise errors[min(errors)]  # The earliest tile's, as on one thread.
    checkpoint()
    return results


def run_together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs side by side, one thread each; return their results in order."""
    if len(jobs) == 1 and _workers.get():  # The pool's bookkeeping can cost more than the job.
        return [jobs[0]()]
    return run_tiles(lambda index, _: jobs[index](), len(jobs), 1)


@contextmanager
def overlapping(most: int) -> Iterator[Callable[[Callable[[], Any]], Future[Any]]]:
    """Yield a function that queues a long step. Up to ``most`` run at a time, in their order.

    So one step's serial stretches leave no core idle. The tiles of a step also get the threads
    that no other step is using. Leaving the block ends any step at its next ``checkpoint``.
    """
    idle, left = threading.Semaphore(worker_count()), threading.Event()

    def run(step: Callable[[], Any]) -> Any:
        _idle.set(idle)
        _failures.set((*_failures.get(), left))
        with idle, serial_blas_on_this_thread():
            return step()

    with serial_blas(), ThreadPoolExecutor(min(most, worker_count()), "beltrami-step") as pool:
        try:
            yield lambda step: pool.submit(copy_context().run, run, step)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            left.set()


def sum_tiles(
    work: Callable[[int, int], Array], n: int, tile: int, label: str | None = None
) -> Array:
    """The sum of ``work(start, stop)`` over the tiles of ``range(n)``, in a fixed order.

    Each of a few parts keeps one running total, so large terms are never all held at once.
    """

    def part(low: int, high: int) -> Array:
        total = np.array(work(low, min(low + tile, high)))
        for start in range(low + tile, high, tile):
            checkpoint()
            total += work(start, min(start + tile, high))
        return total

    return np.asarray(sum(run_tiles(part, n, max(tile, -(-n // _SUM_PARTS)), label)))
