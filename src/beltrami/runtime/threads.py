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
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the guard finds it)
from threadpoolctl import ThreadpoolController

from beltrami.runtime.progress import progress

Result = TypeVar("Result")

_workers: ContextVar[int | None] = ContextVar("workers", default=None)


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
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.limit.restore_original_limits()


_guard = _BlasGuard()


def _after_fork() -> None:
    """The parent's threads do not exist in the child: forget them, and what they held."""
    global _guard
    if _guard.users and _workers.get() is None:
        _guard.limit.restore_original_limits()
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


def run_tiles(
    work: Callable[[int, int], Result], n: int, tile: int, label: str | None = None
) -> list[Result]:
    """Call ``work(start, stop)`` on each tile of ``range(n)``; return the results in tile order.

    Ctrl-C takes effect between tiles, so a tile should take well under a second. Tiles started
    from inside a tile run on that tile's thread. ``label`` names the work in a progress bar.
    """
    starts = range(0, n, tile)
    results: list[Any] = [None] * len(starts)
    waiting = list(reversed(range(len(starts))))

    def drain(advance: Callable[[], None]) -> None:
        token = _workers.set(1 if len(starts) > 1 else worker_count())
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = work(starts[index], min(starts[index] + tile, n))
                advance()
        finally:
            waiting.clear()  # After an error or Ctrl-C, the other threads stop too.
            _workers.reset(token)

    with _guard, progress(label, len(starts)) as advance:
        others = min(worker_count(), len(starts)) - 1
        helpers = [_pool().submit(drain, advance) for _ in range(others)]
        try:
            drain(advance)
        finally:
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return results


def run_together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs side by side, one thread each; return their results in order."""
    return run_tiles(lambda index, _: jobs[index](), len(jobs), 1)
