"""The table rules: which columns are features, and what is done to them."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import scipy.sparse

from beltrami.neighbors.metrics import rule_of
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import check_choice, option
from beltrami.runtime.wording import counted, listing
from beltrami.tables.axes import axes_of
from beltrami.tables.measurements import measured_rows, measurements
from beltrami.tables.notes import carried_notes, notation_notes
from beltrami.tables.preparation import Preparation, Prepared
from beltrami.tables.roles import Role, judge_columns
from beltrami.tables.scaling import (
    SAMPLE_CELLS,
    cell_sample,
    one_family,
    sentinels,
    standardization,
)
from beltrami.tables.summaries import body_rows
from beltrami.tables.table import Table


def prepare(
    table: Table,
    *,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    scale: str = "auto",
    metric: object = None,
    reserved: Sequence[str] = (),
) -> Prepared:
    """Turn a table into features.

    ``columns`` names the features and ``ignore`` the columns that are not; each entry is a name,
    names joined by commas, or a pattern with ``*``. ``scale`` is "auto", "standard" or "none".
    ``metric`` is the one that the features are for, and ``reserved`` lists columns with another
    use, such as a target.
    """
    if check_choice(option("scale"), scale, ("auto", "standard", "none")) == "auto":
        scale = "none" if isinstance(metric, str) and rule_of(metric).needs_raw_values else scale
    aside = {*_select(table, ignore, option("ignore")), *reserved}
    if table.matrix is not None:
        return _prepare_matrix(table, columns, scale)
    body = body_rows(table)
    chosen = [name for name in _select(table, columns, option("columns")) if name not in aside]
    roles: dict[str, Role] = dict.fromkeys(table.columns, "set aside")
    if columns:
        roles.update(dict.fromkeys(chosen, "feature"))
    else:
        roles.update(judge_columns(table, [n for n in roles if n not in aside], slice(len(body))))
        numeric = [n for n in roles if n not in aside and table.numbers[n].count == table.n_rows]
        if metric == "precomputed" and len(numeric) == table.n_rows:
            roles.update(dict.fromkeys(numeric, "feature"))  # Distances can look like row numbers.
        chosen = [name for name, role in roles.items() if role == "feature"]
    if not chosen:
        misread = f" If the text was read wrongly, pass {option('sep')} or {option('encoding')}."
        raise ValueError(
            f"{table.name} has no column of measurements to work on. "
            + " ".join(carried_notes(table, roles) or ["All of them are set aside."])
            + (misread if table.sep else "")
        )
    values = {name: measurements(table, name, body) for name in chosen}
    targets = [table.numbers[name].values for name in reserved if name in table.columns]
    if not table.missing and (codes := sentinels([*values.values(), *targets])):
        note = f"Took {' and '.join(codes)} to mean no value (--missing '' keeps it)."
        table = replace(table, missing=codes, notes=[*table.notes, note])
        values = {name: measurements(table, name, body) for name in chosen}
    rows, _ = measured_rows(table, list(values.values()), body)
    fill = {name: _median(name, column[: len(body)]) for name, column in values.items()}
    block = cell_sample(list(values.values()), rows)
    block = np.where(np.isnan(block), list(fill.values()), block)
    center = spread = None
    if scale == "standard" or (scale == "auto" and not one_family(block)):
        center, spread, scaling = _standardize(values, rows)
        reason = ", since their units differ" if scale == "auto" else ""
        scaling.insert(0, f"Standardised the features{reason} (--scale none).")
    else:
        reason = ", since they look like one family" if scale == "auto" and chosen[1:] else ""
        scaling = [f"Left the features unscaled{reason} (--scale standard)."]
        for name in _background(table, roles, block):
            roles[name], fill[name] = "feature", _median(name, table.numbers[name].values)
        chosen = chosen if columns else [name for name in roles if roles[name] == "feature"]
    medians = np.array([fill[name] for name in chosen])
    units = {name: unit for name in chosen if (unit := table.numbers[name].unit)}
    steps = Preparation(len(chosen), chosen, medians, center, spread, None, table.missing, units)
    prepared = steps.apply(table)
    steps = replace(steps, decimal_commas=any(table.numbers[name].mark == "," for name in chosen))
    notes = [
        *table.notes,
        *notation_notes(table, chosen),
        f"Using {counted(len(chosen), 'feature')} of {counted(len(rows), 'row')}: "
        f"{listing(chosen)} (--columns, --ignore).",
        *carried_notes(table, roles),
        *prepared.notes[len(table.notes) :],
        *scaling,
    ]
    return replace(prepared, preparation=steps, roles=roles, notes=notes)


def _select(table: Table, entries: Sequence[str], flag: str) -> list[str]:
    """The columns that ``entries`` name. A column's own name may hold commas and stars."""
    names: list[str] = []
    for entry in map(str, [entries] if isinstance(entries, str) else entries):
        for part in [entry] if table.match(entry) else map(str.strip, entry.split(",")):
            starred = [] if table.match(part) or "*" not in part else list(table.columns)
            pattern = part.replace("[", "[[]")
            names += [n for n in starred if fnmatchcase(n, pattern)] or [table.find(part, flag)]
    return list(dict.fromkeys(names))


def _background(table: Table, roles: dict[str, Role], block: Array) -> list[str]:
    """Constant columns that belong to the family, such as the corners of pictures."""
    low, high = block.min(), block.max()
    return [
        name
        for name, role in roles.items()
        if role == "constant" and low <= np.nanmax(table.numbers[name].values) <= high
    ]


def _median(name: str, values: Array) -> float:
    if values.dtype == np.uint8:  # Counting is several times faster than selecting.
        below = np.cumsum(np.bincount(values))
        return float(np.searchsorted(below, [(len(values) + 1) // 2, len(values) // 2 + 1]).mean())
    values = values[~np.isnan(values)]
    if not len(values):
        raise ValueError(f"Column {name!r} has no values. Leave it out of {option('columns')}.")
    return 2 * float(np.median(values / 2))  # Halves cannot overflow when the middle two are added.


def _standardize(values: dict[str, Array], rows: Array) -> tuple[Array, Array, list[str]]:
    columns = (column[rows] for column in values.values())
    center, spread, wild = zip(*(standardization(c[~np.isnan(c)]) for c in columns), strict=True)
    names = [name for name, flag in zip(values, wild, strict=True) if flag]
    note = f"A few extreme values in {listing(names)} were left out of the scale (--missing)."
    return np.array(center), np.array(spread), [note] if names else []


def _prepare_matrix(table: Table, columns: Sequence[str], scale: str) -> Prepared:
    matrix: Any = table.matrix
    if columns:
        raise ValueError(
            f"{option('columns')} is for tables, and the features of {table.name} are an array."
        )
    if table.missing and not table.columns:
        raise ValueError(
            f"{option('missing')} is for tables, and {table.name} is an array. Fill its gaps."
        )
    n, d = matrix.shape
    center = spread = None
    if scale == "standard":
        from sklearn.preprocessing import StandardScaler

        dense = not scipy.sparse.issparse(matrix)  # Centring would fill a sparse matrix.
        scaler, step = StandardScaler(with_mean=dense), max(1, SAMPLE_CELLS // d) if dense else n
        for start in range(0, n, step):
            scaler.partial_fit(matrix[start : start + step].astype(float))
        center, spread = scaler.mean_ if dense else None, scaler.scale_
    steps = Preparation(
        d, table.matrix_names, None, center, spread, table.matrix_key, axes=axes_of(table)
    )
    prepared = steps.apply(table)
    done = "unscaled (--scale standard)" if spread is None else "standardised (--scale none)"
    notes = [*table.notes, f"Using {counted(d, 'feature')} of {counted(n, 'row')}, {done}."]
    if table.columns:
        notes.append(f"Carried along: {listing(table.columns)}.")
    return replace(prepared, notes=notes)
