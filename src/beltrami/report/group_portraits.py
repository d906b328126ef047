"""The portraits of any groups of a table's rows, in the user's own columns and units."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.diagnostics.rows.portraits import PORTRAIT_ROWS, Evidence, Portrait, portraits
from beltrami.diagnostics.rows.separation import rows_to_sort
from beltrami.diagnostics.rows.traits import Category, Numbers
from beltrami.diagnostics.rows.words import Texts, Written, word_traits
from beltrami.formats.columns import as_text
from beltrami.report.user_columns import Columns
from beltrami.report.wording import position
from beltrami.runtime.arrays import Array
from beltrami.tables.encoders.points import on_sphere
from beltrami.tables.encoders.words import texts_of
from beltrami.tables.levels import read_levels
from beltrami.tables.rules.families import BLOCK
from beltrami.tables.table import Table, at_rows

# Roles of columns that are neither numbers nor categories.
_SILENT = ("id", "empty", "constant", "vectors", "lists", "prose")
# Geometries whose features are columns of the table, one by one.
_BY_COLUMN = ("columns", "family", "place")


def group_portraits(columns: Columns, labels: Array, seed: int) -> list[Portrait]:
    """A portrait for each label from 0 up, such as those of any level of a tree of clusters.

    ``labels`` has one for each row of the features. Rows marked −1 are only part of the rest.
    """
    return level_portraits(columns, [labels], seed)[0]


def level_portraits(
    columns: Columns, levels: Sequence[Array], seed: int, most_rows: int = PORTRAIT_ROWS
) -> list[list[Portrait]]:
    """``group_portraits`` for each of several levels of labels, with any texts read only once."""
    groupings, texts = [Grouping.of(labels) for labels in levels], _texts(columns)
    written = word_traits(texts, groupings, seed) if texts and levels else [None] * len(levels)
    pairs = zip(groupings, written, strict=True)
    return [_portraits(columns, *pair, seed, most_rows) for pair in pairs]


def _portraits(
    columns: Columns, grouping: Grouping, written: Written | None, seed: int, most_rows: int
) -> list[Portrait]:
    prepared = columns.prepared
    in_table = prepared.table.matrix is None and prepared.schema.geometry in _BY_COLUMN
    size = min(most_rows, rows_to_sort(columns.count))
    rows, grouping = grouping.sample(size, seed)
    at = prepared.rows[rows]
    anonymous = _are_anonymous(columns)
    if not columns.are_measurements or (anonymous and written):
        features = Evidence()
    elif in_table:
        features = _of_table(columns, prepared.schema.features, at)
    else:
        matrix = at_rows(columns.original, rows)
        counts = prepared.schema.geometry == "counts"
        features = Evidence(Numbers(matrix, columns.feature_name, columns.are_components, counts))
    carried = _of_table(columns, prepared.shown, at)
    places = _places(columns, rows, grouping) if prepared.schema.geometry == "place" else []
    return portraits(
        grouping, features, carried, written, anonymous=anonymous, seed=seed, places=places
    )


def _places(columns: Columns, rows: Array, grouping: Grouping) -> list[str]:
    """Where each group's centre is, to as many decimals as its spread has."""
    unit = on_sphere(*columns.original[rows].T)
    centres = (grouping.members @ unit / grouping.sizes.clip(1)[:, None])[: grouping.n_groups]
    x, y, z = centres.T
    lat, lon = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    spread = np.degrees(np.sqrt((1 - np.sum(centres**2, axis=1)).clip(1e-12)))
    decimals = np.ceil(-np.log10(spread)).clip(0).astype(int)
    return [f"near {position(*one)}" for one in zip(lat, lon, decimals, strict=True)]


def _are_anonymous(columns: Columns) -> bool:
    """Whether single features mean little to a reader, as those of an embedding do."""
    prepared = columns.prepared
    if not columns.are_measurements:
        return True
    if columns.are_components:
        return False
    if prepared.table.matrix is not None:
        return not prepared.table.matrix_names
    # Names such as dim_0, dim_1 and so on differ only in their numbers.
    names = prepared.schema.features
    return len(names) > BLOCK and len({name.rstrip("0123456789") for name in names}) == 1


def _texts(columns: Columns) -> Texts | None:
    """The free text. Short texts, such as titles, serve where the features say nothing."""
    prepared = columns.prepared
    roles, table = prepared.schema.roles, prepared.table
    names = [name for name, role in roles.items() if role == "prose"]
    if not names and _are_anonymous(columns):
        names = [name for name, role in roles.items() if role == "text"]
    if not names:
        return None
    return Texts(", ".join(names), lambda rows: texts_of(table, names, prepared.rows[rows]))


def _of_table(columns: Columns, names: list[str], at: Array) -> Evidence:
    """Columns as the table has them, so that no encoding or estimate of ours is described."""
    table, roles = columns.prepared.table, columns.prepared.schema.roles
    names = [name for name in names if roles.get(name) not in _SILENT]
    graded = {name: columns.is_graded(name) for name in names}
    numeric = [name for name in names if graded[name]]
    found = (_category(table, name, at) for name in names if not graded[name])
    categories = [category for category in found if category]
    if not numeric:
        return Evidence(None, categories)
    matrix = np.array([table.numbers[name].values[at] for name in numeric], float).T
    matrix[np.isinf(matrix)] = np.nan
    return Evidence(Numbers(matrix, numeric.__getitem__), categories)


def _category(table: Table, name: str, at: Array) -> Category | None:
    """None for a column whose cells seldom repeat, such as times."""
    cells = as_text(table.columns[name].take(at))
    if 2 * pc.count_distinct(cells).as_py() > len(at):
        return None
    levels = read_levels(cells, table.missing)
    if len(levels.labels) == 1:  # A box that is ticked or blank.
        return Category(name, ("blank", *levels.labels), levels.codes + 1)
    return Category(name, levels.labels, levels.codes)
