"""The table rules: which columns are features, and what is done to them."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import scipy.sparse

from beltrami.io.preparation import Preparation, Prepared, measured_rows, measurements
from beltrami.io.roles import Role, column_role, earlier_results, saved_index
from beltrami.io.scaling import one_family, sentinels, standardization
from beltrami.io.summaries import body_rows
from beltrami.io.table import Table, counted, listing
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import check_choice
from beltrami.runtime.seeds import sample

# These metrics give the values themselves a meaning, which standardising would destroy.
_RAW_METRICS = {"jaccard", "haversine", "hellinger", "fisher_rao", "wasserstein", "precomputed"}
_CARRIED_AS = {
    "text": "text",
    "date": "dates",
    "id": "ids",
    "class": "class codes",
    "flag": "true or false",
    "constant": "constant",
    "empty": "empty",
    "result": "earlier results",
}
# The choice of scaling looks at about this many cells.
_SAMPLE_CELLS = 1_000_000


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
    if check_choice("--scale", scale, ("auto", "standard", "none")) == "auto":
        scale = "none" if isinstance(metric, str) and metric in _RAW_METRICS else scale
    aside = {*_select(table, ignore, "--ignore"), *reserved}
    if table.matrix is not None:
        return _prepare_matrix(table, columns, scale)
    body = body_rows(table)
    chosen = [name for name in _select(table, columns, "--columns") if name not in aside]
    roles: dict[str, Role] = dict.fromkeys(table.columns, "set aside")
    if columns:
        roles.update(dict.fromkeys(chosen, "feature"))
    else:
        roles.update(_judge(table, [name for name in roles if name not in aside], body))
        numeric = [n for n in roles if n not in aside and table.numbers[n].count == table.n_rows]
        if metric == "precomputed" and len(numeric) == table.n_rows:
            roles.update(dict.fromkeys(numeric, "feature"))  # Distances can look like row numbers.
        chosen = [name for name, role in roles.items() if role == "feature"]
    if not chosen:
        raise ValueError(
            f"{table.name} has no column of measurements to work on. "
            + " ".join(_carried_notes(table, roles) or ["All of them are set aside."])
            + (" If the cells were split wrongly, pass --sep." if len(roles) == 1 else "")
        )
    values = {name: measurements(table, name, body) for name in chosen}
    if not table.missing and (codes := sentinels(values.values())):
        note = f"Took {' and '.join(codes)} to mean no value (--missing '' keeps it)."
        table = replace(table, missing=codes, notes=[*table.notes, note])
        values = {name: measurements(table, name, body) for name in chosen}
    rows, _ = measured_rows(table, list(values.values()), body)
    fill = {name: _median(name, column[: len(body)]) for name, column in values.items()}
    some = rows[sample(len(rows), max(200, _SAMPLE_CELLS // len(chosen)), seed=0)]
    block = np.array([values[name][some] for name in chosen], float).T
    block = np.where(np.isnan(block), list(fill.values()), block)
    center = spread = None
    if scale == "standard" or (scale == "auto" and not one_family(block)):
        center, spread, scaling = _standardize(values, rows)
        reason = ", since their units differ" if scale == "auto" else ""
        scaling.insert(0, f"Standardised the features{reason} (--scale none).")
    else:
        reason = ", since they look like one family" if scale == "auto" else ""
        scaling = [f"Left the features unscaled{reason} (--scale standard)."]
        for name in _background(table, roles, block):
            roles[name], fill[name] = "feature", _median(name, table.numbers[name].values)
        chosen = chosen if columns else [name for name in roles if roles[name] == "feature"]
    medians = np.array([fill[name] for name in chosen])
    units = {name: unit for name in chosen if (unit := table.numbers[name].unit)}
    steps = Preparation(len(chosen), chosen, medians, center, spread, None, table.missing, units)
    prepared = steps.apply(table)
    notes = [
        *table.notes,
        *_notation_notes(table, chosen),
        f"Using {counted(len(chosen), 'feature')} of {counted(len(rows), 'row')}: "
        f"{listing(chosen)} (--columns, --ignore).",
        *_carried_notes(table, roles),
        *prepared.notes[len(table.notes) :],
        *scaling,
    ]
    return replace(prepared, roles=roles, notes=notes)


def _select(table: Table, entries: Sequence[str], flag: str) -> list[str]:
    """The columns that ``entries`` name. A column's own name may hold commas and stars."""
    names: list[str] = []
    for entry in map(str, [entries] if isinstance(entries, str) else entries):
        for part in [entry] if table.match(entry) else map(str.strip, entry.split(",")):
            starred = [] if table.match(part) or "*" not in part else list(table.columns)
            pattern = part.replace("[", "[[]")
            names += [n for n in starred if fnmatchcase(n, pattern)] or [table.find(part, flag)]
    return list(dict.fromkeys(names))


def _judge(table: Table, names: list[str], body: Array) -> dict[str, Role]:
    roles = {name: column_role(table, name, slice(len(body))) for name in names}
    roles.update({name: "id" for name in saved_index(table) if name in roles})
    results = [name for name in earlier_results(table.columns) if name in roles]
    features = [name for name, role in roles.items() if role == "feature" and name not in results]
    # A map with few other numbers beside it came from an array, and is all there is to work on.
    axes = [name for name in results if name.startswith("dim_")]
    if axes and len(features) < max(2, len(axes) - 1):
        results, features = [name for name in results if name not in axes], [*features, *axes]
    roles.update(dict.fromkeys(results, "result"))
    # A flag or two describe the rows; where flags are most of the table, they are its data.
    flags = [name for name, role in roles.items() if role == "flag"]
    if len(flags) > len(features):
        roles.update(dict.fromkeys(flags, "feature"))
    return roles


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
        raise ValueError(f"Column {name!r} has no values. Leave it out of --columns.")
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
        raise ValueError(f"--columns is for tables, and the features of {table.name} are an array.")
    n, d = matrix.shape
    center = spread = None
    if scale == "standard":
        from sklearn.preprocessing import StandardScaler

        dense = not scipy.sparse.issparse(matrix)  # Centring would fill a sparse matrix.
        scaler, step = StandardScaler(with_mean=dense), max(1, _SAMPLE_CELLS // d) if dense else n
        for start in range(0, n, step):
            scaler.partial_fit(matrix[start : start + step].astype(float))
        center, spread = scaler.mean_ if dense else None, scaler.scale_
    steps = Preparation(d, table.matrix_names, None, center, spread, table.matrix_key)
    prepared = steps.apply(table)
    done = "unscaled (--scale standard)" if spread is None else "standardised (--scale none)"
    notes = [*table.notes, f"Using {counted(d, 'feature')} of {counted(n, 'row')}, {done}."]
    if table.columns:
        notes.append(f"Carried along: {listing(table.columns)}.")
    return replace(prepared, notes=notes)


def _notation_notes(table: Table, names: list[str]) -> list[str]:
    read = {name: table.numbers[name] for name in names}
    notes = []
    if any(column.mark == "," for column in read.values()) and not table.decimal:
        notes.append("Read commas as decimal marks (--decimal).")
    if dressed := [name for name in names if read[name].unit]:
        notes.append(f"Read the numbers without their units in {listing(dressed)} (--ignore).")
    for name, row in [(n, row) for n in names if (row := read[n].ledger) is not None][:1]:
        notes.append(f"{table.cell(name, row)} and cells like it are read as negative (--ignore).")
    return notes


def _carried_notes(table: Table, roles: dict[str, Role]) -> list[str]:
    notes = []
    for role, kind in _CARRIED_AS.items():
        if names := [name for name in roles if roles[name] == role]:
            flag = "" if role in ("text", "empty") else " (--columns)"
            notes.append(f"Carried along as {kind}: {listing(names)}{flag}.")
    for name in (name for name in roles if roles[name] == "mixed"):
        cell = table.cell(name, int(table.numbers[name].words[0]))
        notes.append(
            f"{cell} is one of many words or other units among numbers, "
            "so the column is only carried along (--missing)."
        )
    return notes
