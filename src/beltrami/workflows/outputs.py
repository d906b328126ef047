"""Checks of the files that a command is to write, made before it does any work."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from beltrami.formats.atomic import check_writable
from beltrami.formats.options import STANDARD_STREAM
from beltrami.persistence.files import is_model_file
from beltrami.runtime.errors import option
from beltrami.tables.write import output_format


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse outputs that cannot be written, or that would replace a file in use."""
    used = [(path, "an input") for path in inputs if path != STANDARD_STREAM]
    for output in outputs:
        if output is None or output == STANDARD_STREAM:
            continue
        for other, what in used:
            if _same_file(output, other):
                raise ValueError(f"The output {output} is also {what}. Choose another name.")
        for folder in filter(Path.is_dir, inputs):
            if output.suffix.lower() == ".parquet" and folder.resolve() in output.resolve().parents:
                raise ValueError(f"{output} would become a part of the input. Write it elsewhere.")
        if STANDARD_STREAM in inputs and _is_standard_input(output):
            raise ValueError(f"The output {output} is also an input. Choose another name.")
        check_writable(output)
        used.append((output, "another output"))


def check_table_path(path: Path) -> None:
    output_format(path)
    if is_model_file(path):
        raise ValueError(f"The output {path} is a model file. Choose another name.")


def check_model_path(path: Path) -> None:
    if path == STANDARD_STREAM:
        raise ValueError(f"{option('save_model')} needs the name of a file.")
    if path.is_file() and path.stat().st_size and not is_model_file(path):
        raise ValueError(f"{path} exists and is not a model file. Choose another name.")


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError):  # A replaced sys.stdin need not be a file.
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    return False
