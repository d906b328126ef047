"""One way in for every source of rows."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from beltrami.formats.arrays import from_array
from beltrami.formats.contents import Contents, Grid
from beltrami.formats.frames import from_frame
from beltrami.formats.h5ad import from_annotated
from beltrami.formats.options import Options
from beltrami.formats.registry import format_of, read_file
from beltrami.neighbors.input.checks import first_cell
from beltrami.neighbors.input.pairwise import as_square
from beltrami.runtime.memory import available_memory
from beltrami.tables.body import from_grid
from beltrami.tables.rules.families import mixes_units
from beltrami.tables.table import CELL_BYTES, Table


def read_table(source: Any, metric: object = None, **options: Any) -> Table:
    """Read a path ("-" is standard input), a DataFrame, an AnnData, an array or a ``Table``.

    The keywords are the fields of ``Options``. ``metric`` is the one that the rows are for.
    """
    how = Options(**options)
    if isinstance(source, Table):
        how.check_used(source.name)
        return source
    if metric == "precomputed" and getattr(source, "ndim", None) == 1:
        source = as_square(source)
    found = _read(source, how)
    table = from_grid(found, how) if isinstance(found, Grid) else Table(**vars(found))
    if table.n_rows == 0:
        raise ValueError(f"There are no rows of data in {table.name}.")
    if table.packed_names and _is_better_as_columns(table.matrix):
        table = table.unpacked()
    return replace(table, decimal=how.decimal, missing=how.missing)


def _is_better_as_columns(matrix: Any) -> bool:
    """Only the rules for columns weigh other units and fill gaps, but they take memory."""
    if CELL_BYTES * matrix.size > available_memory():
        return False
    return mixes_units(matrix) or first_cell(matrix, np.isnan) is not None


def has_named_arrays(source: Any) -> bool:
    """Whether a source holds arrays under names, of which ``use`` picks one."""
    if isinstance(source, str | os.PathLike):
        known = format_of(Path(source))
        return known is not None and known.named_arrays
    return hasattr(source, "obsm")


def _read(source: Any, how: Options) -> Contents | Grid:
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source).expanduser(), how)
    if hasattr(source, "obsm"):
        how.check_used("an AnnData", "use")
        return from_annotated(source, "the AnnData", how.use)
    if hasattr(source, "columns"):
        how.check_used("a DataFrame")
        return from_frame(source, "the table")
    how.check_used("an array")
    return from_array(source, "the array")
