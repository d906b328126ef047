"""Limits on the size of input, and one message for files that a library cannot open."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from beltrami.runtime.memory import require_memory

#: Unpacked bytes of a text table or workbook. A million rows of 50 full-precision numbers are 1 GB.
MAX_TEXT_BYTES = 4 * 10**9
#: Unpacked bytes of a Parquet, .npz, .h5ad or model file. An .npy file is mapped, not unpacked.
MAX_BINARY_BYTES = 64 * 10**9
#: Columns of a table. Each is judged on its own; wider data belongs in an array.
MAX_COLUMNS = 100_000


class Refusal(ValueError):
    """An input error whose message already says what to do."""


def check_size(name: str, n_bytes: float, limit: float) -> None:
    """Refuse a file that unpacks to more than ``limit``, or to more than the free memory."""
    if n_bytes > limit:
        raise Refusal(
            f"{name} holds more than {limit / 1e9:g} GB once unpacked, the limit for its format. "
            "Use part of it, or save the numbers as .npy, which has no limit."
        )
    require_memory(n_bytes, f"Reading {name}", "Use part of it, or a machine with more memory.")


def check_archive(name: str, archive: zipfile.ZipFile, limit: float) -> None:
    """Check the sizes that a zip declares; Python unpacks no member past its declared size."""
    check_size(name, sum(member.file_size for member in archive.infolist()), limit)


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise Refusal(
            f"{name} has {n_columns:,} columns, and a table may have {MAX_COLUMNS:,}. "
            "Save the numbers as .npy, .npz or .h5ad."
        )


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into one ``ValueError``."""
    try:
        yield
    except (Refusal, MemoryError, PermissionError, FileNotFoundError):
        raise
    except Exception as error:
        detail = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise Refusal(f"{name} is damaged or is not {kind} ({detail}).") from error
