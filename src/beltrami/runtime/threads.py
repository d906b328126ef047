"""One thread pool for all kernels, and the guard on BLAS's own threads.

Work is cut into tiles whose size does not depend on the number of threads, and each tile writes
only its own rows. BLAS is held to one thread, since its rounding depends on how many it uses.
Together these give the same bits with any ``n_jobs``.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the guard finds it)
from threadpoolctl import ThreadpoolController

from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress

Result = TypeVar("Result")

# Running totals in a sum over tiles: enough to fill the threads, few enough to hold.
_SUM_PARTS = 16

_workers: ContextVar[int | None] = ContextVar("workers", default=None)
# One flag for each run of tiles that this thread is inside; set when that run has failed.
_failures: ContextVar[tuple[threading.Event, ...]] = ContextVar("failures", default=())


class _Abandoned(BaseException):
    """Unwinds a tile whose run has already failed elsewhere."""


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start only when needed, so the bound just has to exceed any sensible n_jobs.
    return ThreadPoolExecutor(max(32, 2 * _cores()), thread_name_prefix="beltrami")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _BlasGuard:
    """Holds BLAS to one thread while any caller is inside, then restores its limit."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limit: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if self.users == 0:
                self.limit = _blas().limit(limits=1)
                # threadpoolctl lets no other thread change OpenBLAS's limit until this one has
                # left a with block, and the last user to leave may be on another thread.
                with _blas().limit(limits=1):
                    pass
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.restore()

    def restore(self) -> None:
        with self.limit:
            pass


_guard = _BlasGuard()


def _after_fork() -> None:
    """The parent's threads do not exist in the child: forget them, and what they held."""
    global _guard
    if _guard.users and _workers.get() is None:
        _guard.restore()
    _guard = _BlasGuard()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def worker_count() -> int:
    """The number of threads that tiles run on here."""
    return _workers.get() or _cores()


@contextmanager
def threads(n_jobs: int | None = None) -> Iterator[None]:
    """Run the enclosed work on ``n_jobs`` threads. Every public entry point starts with this.

    ``None`` keeps the enclosing choice, or takes all cores; -1 is all cores, -2 all but one.
    """
    if n_jobs is None:
        count = worker_count()
    elif not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    else:
        count = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    token = _workers.set(int(count))
    try:
        with _guard:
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

    def drain(advance: Callable[[], None]) -> None:
        _workers.set(inner_workers)
        _failures.set(failures)
        index = -1
        try:
            for index in waiting:
                results[index] = work(starts[index], min(starts[index] + tile, n))
                advance()
                checkpoint()
        except _Abandoned:
            pass
        except BaseException as error:
            errors[index if isinstance(error, Exception) else -1] = error
            failures[-1].set()

    with _guard, progress(label, len(starts)) as advance:
        others = range(min(worker_count(), len(starts)) - 1)
        helpers = [_pool().submit(copy_context().run, drain, advance) for _ in others]
        try:
            copy_context().run(drain, advance)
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
    return run_tiles(lambda index, _: jobs[index](), len(jobs), 1)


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
