"""Files appear whole or not at all."""

import errno
import os
import secrets
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# A full disk, a full quota, and a file larger than the disk or a limit allows.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# The signals that end a process without an exception: kill, and a closed terminal on Unix.
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

# The folders of the writes in progress.
_unfinished: set[Path] = set()


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to ``path`` if the block succeeds.

    The temporary path has the same name, in a hidden folder that a writer may also work in. A
    file that is replaced keeps its permissions, and a symbolic link keeps pointing at it.
    """
    path = Path(path)
    check_writable(path)
    with _naming_a_full_disk(path):
        if _is_pipe_or_device(path):
            yield path
            return
        target = path.resolve()
        with _hidden_folder(target.parent) as folder:
            temporary = folder / path.name
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)


def check_writable(path: Path) -> None:
    """Raise an error that says why, if no file can be written at ``path``."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: permission denied.")
    if _is_pipe_or_device(path):
        return
    # Permissions say nothing of where a link leads, or of what a file system allows. A trial does.
    folder = path.resolve().parent
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise type(error)(
            f"Cannot write {path}: no file can be made in {folder} ({error.strerror})."
        ) from None


def _is_pipe_or_device(path: Path) -> bool:
    """These are written directly, since a rename would put a file in their place."""
    return path.exists() and not path.is_file()


@contextmanager
def _hidden_folder(parent: Path) -> Iterator[Path]:
    """A private folder that is removed at the end, or when a signal ends the process."""
    folder = parent / f".beltrami-{secrets.token_hex(6)}"
    # Only the main thread may set a handler, and one that the program set itself is left alone.
    on_main = threading.current_thread() is threading.main_thread()
    taken = [s for s in _ENDING_SIGNALS if on_main and signal.getsignal(s) == signal.SIG_DFL]
    _unfinished.add(folder)
    try:
        for number in taken:
            signal.signal(number, _clean_up_and_end)
        folder.mkdir(0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _unfinished.discard(folder)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _clean_up_and_end(number: int, _frame: object) -> None:
    for folder in list(_unfinished):
        shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # The first process of a container outlives that signal.


class NoRoom(OSError):
    """A disk is too full for a file."""


@contextmanager
def _naming_a_full_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except NoRoom:
        raise  # It is about another file, written within this block.
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:  # A library may wrap the system's error in its own.
            if isinstance(cause, OSError) and cause.errno in _NO_ROOM:
                raise NoRoom(
                    cause.errno,
                    f"Cannot write {path}: the disk that holds {path.resolve().parent} has no room "
                    f"for it ({os.strerror(cause.errno)}). Free some space, or write elsewhere",
                ) from error
            cause = cause.__cause__ or cause.__context__
        raise
