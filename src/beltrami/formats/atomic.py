"""Files appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to ``path`` if the block succeeds.

    The temporary name ends like ``path``. A file that is replaced keeps its permissions, and a
    symbolic link keeps pointing at it.
    """
    path = Path(path)
    check_writable(path)
    if path.exists() and not path.is_file():  # A pipe or device must not be renamed over.
        yield path
        return
    target = path.resolve()
    temporary = target.with_name(f".{secrets.token_hex(6)}{''.join(path.suffixes[-2:])}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Raise an error that says why, if no file can be written at ``path``."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: permission denied.")
