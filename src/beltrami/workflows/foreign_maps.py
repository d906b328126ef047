"""Maps that were made elsewhere, to be scored beside ours."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import listing
from beltrami.tables.preparation import Prepared
from beltrami.tables.read import read_table
from beltrami.tables.rules.profile import Profile
from beltrami.tables.rules.roles import role_of
from beltrami.tables.rules.vocabulary import saved_index
from beltrami.tables.table import Table

# The columns that ``embed`` writes. Each later map in the same table has one more suffix.
_OURS = re.compile(r"dim_\d+((?:_beltrami)*)")


def _axis_columns(table: Table) -> list[str]:
    """The latest columns that ``embed`` wrote, or else all those with measurements."""
    ours = {name: found[1] for name in table.columns if (found := _OURS.fullmatch(name))}
    if ours:
        return [name for name, suffix in ours.items() if suffix == max(ours.values())]
    names = [name for name in table.columns if name not in saved_index(table)]
    columns = (Profile(table, name, np.arange(table.n_rows)) for name in names)
    return [column.name for column in columns if role_of(column) in ("measurement", "amount")]


def _coordinates(source: Any, title: str, prepared: Prepared) -> Array:
    table, embedding = read_table(source), option("embedding")
    names = _axis_columns(table) if table.matrix is None else []
    width = len(names) if table.matrix is None else table.matrix.shape[1]
    if width not in (2, 3):
        which = f" ({listing(names)})" if names else ""
        raise ValueError(
            f"{embedding}: a map has 2 or 3 columns of numbers, and {title} has {width}{which}. "
            "Keep only its coordinates, or name them dim_1 and dim_2."
        )
    matrix: Any = np.transpose([table.numbers[n].values for n in names]) if names else table.matrix
    Y = np.array(matrix.toarray() if sp.issparse(matrix) else matrix, float)
    if len(Y) not in (len(prepared.rows), prepared.table.n_rows):
        raise ValueError(
            f"{embedding}: {title} has {len(Y):,} rows and the data has {prepared.table.n_rows:,}. "
            "Give one place for each row, in the same order."
        )
    Y = Y[prepared.rows] if len(Y) > len(prepared.rows) else Y
    unplaced = prepared.rows[~np.isfinite(Y).all(axis=1)]
    if len(unplaced):
        place = prepared.table.place(int(unplaced[0]))
        raise ValueError(f"{embedding}: {title} gives no place for the data's {place}. Add one.")
    return Y


def map_sources(given: Any) -> list[tuple[str, Any]]:
    """Titles and sources, from a map or its file or AnnData key, or a list or dict of those."""
    if isinstance(given, Mapping):
        return [(str(title), source) for title, source in given.items()]
    # A list of lists of numbers is one map, not several.
    several = isinstance(given, list | tuple) and all(np.ndim(one) != 1 for one in given)
    return [
        (Path(one).name if isinstance(one, str | os.PathLike) else "Your map", one)
        for one in (given if several else [given])
    ]


def foreign_maps(sources: list[tuple[str, Any]], prepared: Prepared) -> dict[str, Array]:
    """Coordinates by title, with a row for each row of ``prepared.X``."""
    stored = getattr(prepared.table.annotated, "obsm", {})
    maps: dict[str, Array] = {}
    for title, source in sources:
        key = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        while title in maps:
            title += " (another)"
        maps[title] = _coordinates(stored.get(key, source), title, prepared)
    return maps
