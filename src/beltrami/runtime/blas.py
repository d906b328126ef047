"""Holds BLAS to one thread, since its rounding depends on how many it uses.

Some libraries have one limit for the process (OpenBLAS in NumPy's wheels), and others one for each
thread (MKL). The first kind is restored when the last thread is done, the second by each thread.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it is found)
from threadpoolctl import ThreadpoolController


class _Libraries(NamedTuple):
    """The controllers of the loaded libraries, by where their limit holds."""

    per_process: Any
    per_thread: Any


def _by_scope(controller: Any) -> _Libraries:
    """A limit is a thread's own if a new thread sees another, before or after it is lowered."""

    def limits() -> dict[str, int]:
        return {library.filepath: library.num_threads for library in controller.lib_controllers}

    def differing() -> set[str]:
        here, there = limits(), other.submit(limits).result()
        return {path for path in here if here[path] != there[path]}

    with ThreadPoolExecutor(1) as other:
        own = differing()
        with controller.limit(limits=1):
            own |= differing()
    shared = limits().keys() - own
    return _Libraries(controller.select(filepath=[*shared]), controller.select(filepath=[*own]))


@cache
def _libraries() -> _Libraries:
    return _by_scope(ThreadpoolController().select(user_api="blas"))


class _ProcessLimit:
    """Lowers the limits of the whole process while any thread is inside."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limit: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if self.users == 0:
                libraries = _libraries().per_process
                self.limit = libraries.limit(limits=1)
                # threadpoolctl lets no other thread change OpenBLAS's limit until this one has
                # left a with block, and the last user to leave may be on another thread.
                with libraries.limit(limits=1):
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


_process_limit = _ProcessLimit()


@contextmanager
def serial_blas() -> Iterator[None]:
    """BLAS runs on one thread for the caller. Threads that help it need the next function."""
    with _process_limit, serial_blas_on_this_thread():
        yield


@contextmanager
def serial_blas_on_this_thread() -> Iterator[None]:
    """The limits that belong to this thread alone, for one that works inside ``serial_blas``."""
    libraries = _libraries().per_thread
    if not libraries.lib_controllers:
        yield
        return
    with libraries.limit(limits=1):
        yield


def forget_other_threads(still_inside: bool) -> None:
    """After ``fork``: the parent's other threads will never leave ``serial_blas`` here."""
    global _process_limit
    if _process_limit.users and not still_inside:
        _process_limit.restore()
    _process_limit = _ProcessLimit()
