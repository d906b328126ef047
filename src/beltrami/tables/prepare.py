"""From a table to its schema and features: the rules, as far as the user does not overrule them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from beltrami.neighbors.metrics import rule_of
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.tables import account
from beltrami.tables.axes import axes_of
from beltrami.tables.choices import FEATURE_ROLES, Choices, Role
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.fitting import Fitted, of_columns, of_matrix
from beltrami.tables.lists import is_shortened
from beltrami.tables.preparation import Prepared
from beltrami.tables.rules import vocabulary
from beltrami.tables.rules.profile import Profile
from beltrami.tables.rules.roles import roles_of
from beltrami.tables.rules.selection import PLACE, Candidates, role_as_feature
from beltrami.tables.schema import Schema
from beltrami.tables.sentinels import without_sentinels
from beltrami.tables.summaries import body_rows
from beltrami.tables.table import Table
from beltrami.tables.turning import turned
from beltrami.tables.windows import read_times


def prepare(
    table: Table,
    *,
    metric: object = None,
    reserved: Sequence[str] = (),
    body: Array | None = None,
    **options: Any,
) -> Prepared:
    """Turn a table into features. The ``options`` are the fields of ``Choices``.

    ``metric`` is the one that the features are for, and ``reserved`` lists columns with another
    use, such as a target. ``body`` lists the rows that are not totals, if they are known.
    """
    choices = Choices(**options)
    table = turned(table) if choices.rows_are == "features" else table
    if table.packed_names and _names_features(table, choices):
        table = table.unpacked()
    ignored = set(table.namesakes(table.select(choices.ignore, option("ignore"))))
    names = [name for name in table.columns if name not in ignored]
    time = None if choices.time is None else _named(table, choices.time, "time", ignored)
    aside = {*table.select(choices.carry, option("carry")), *reserved, *([time] if time else [])}
    table = without_sentinels(table, names) if table.matrix is None else table
    body = body_rows(table) if body is None else body
    columns = {name: Profile(table, name, body) for name in names}
    asked = _asked_roles(table, choices, ignored)
    free = Candidates({n: columns[n] for n in names if n not in aside}, roles_of(columns) | asked)
    fitted = _fit(table, free, choices, [name for name in asked if name in free.columns], metric)
    features = fitted.encoding.columns
    schema = Schema(
        fitted.encoding,
        fitted.geometry,
        free.roles,
        time=time,
        window=choices.window or 1,
        turned=table.turned,
        missing=table.missing if features else (),
        decimal_commas=any(table.numbers[name].mark == "," for name in features),
        matrix_key=table.matrix_key,
        axes=axes_of(table),
    )
    if schema.window > 1 and schema.geometry == "distances":
        raise ValueError(f"{option('window')} needs measurements, and {table.name} has distances.")
    prepared = schema.prepared(table, body)
    if time is not None and schema.window == 1:
        read_times(table, time, prepared.rows)  # A bad cell is refused before any work.
    shares = None if prepared.gaps is None else tuple(prepared.gaps.mean(axis=0).tolist())
    schema = replace(schema, n_fitted=len(prepared.rows), gap_shares=shares)
    notes = [*account.notes(prepared, free, choices), *fitted.notes]
    return replace(prepared, schema=schema, notes=notes)


def _names_features(table: Table, choices: Choices) -> bool:
    """Whether the choices may concern columns that were read as an array."""
    parts = [part for entry in choices.carry + choices.ignore for part in entry.split(",")]
    parts += [name for name in (choices.time, choices.lat, choices.lon) if name]
    return bool(choices.columns or choices.roles) or not all(map(table.match, parts))


def _named(table: Table, name: object, flag: str, ignored: set[str]) -> str:
    found = table.find(str(name), option(flag))
    if found in ignored:
        raise ValueError(f"{option(flag)} needs {found!r}, which {option('ignore')} leaves out.")
    return found


def _asked_roles(table: Table, choices: Choices, ignored: set[str]) -> dict[str, Role]:
    asked: dict[str, Any] = {}
    for entry, role in choices.asked_roles():
        asked |= {n: role for n in table.select([entry], option("roles")) if n not in ignored}
    if choices.lat is not None:
        lat, lon = (_named(table, getattr(choices, flag), flag, ignored) for flag in ("lat", "lon"))
        if lat == lon:
            raise ValueError(f"{option('lat')} and {option('lon')} name the same column.")
        asked |= {lat: "latitude", lon: "longitude"}
    return asked


def _fit(
    table: Table, free: Candidates, choices: Choices, asked: list[str], metric: object
) -> Fitted:
    """``free.roles`` is brought in line with the use that each feature is put to."""
    raw = isinstance(metric, str) and rule_of(metric).needs_raw_values
    scale = "none" if raw and choices.scale == "auto" else choices.scale
    if choices.lat is not None:
        place = [name for role in PLACE for name in asked if free.roles[name] == role]
        if len(place) < 2:
            raise ValueError(f"The columns of {option('lat')} and {option('lon')} are set aside.")
        return of_columns(free.among(place), scale, on_arcs=metric == "haversine")
    if table.matrix is not None:
        _check_array_options(table, choices, [n for n in asked if free.roles[n] in FEATURE_ROLES])
        return of_matrix(table, choices, scale, metric)
    if choices.columns:
        named = table.select(choices.columns, option("columns"))
        free = free.among([name for name in named if name in free.columns])
    vouched = metric == "precomputed"
    if (vouched or (metric is None and scale == "auto")) and (square := free.square(vouched)):
        free.roles.update(dict.fromkeys(square, "measurement"))
        return Fitted(Matrix(len(square), tuple(square), in_table=True), "distances", [])
    on_arcs = metric == "haversine" and _are_degrees(free)
    _drop_places(free, all_of_them=raw and not on_arcs)
    features = _features(free, choices, asked)
    if not features:
        raise ValueError(account.nothing_to_use(table, free))
    return of_columns(free.among(features), scale, on_arcs)


def _check_array_options(table: Table, choices: Choices, asked: list[str]) -> None:
    given = {
        option("columns"): choices.columns not in ((), ("*",)),
        option("categories", "use"): choices.categories == "use",
        f"A feature's role in {option('roles')}": asked,
    }
    for flag in (flag for flag, value in given.items() if value):
        raise ValueError(f"{flag} is for tables, and the features of {table.name} are an array.")
    if table.missing and not table.columns:
        raise ValueError(
            f"{option('missing')} is for tables, and {table.name} is an array. Fill its gaps."
        )


def _are_degrees(free: Candidates) -> bool:
    """Whether a place is written as degrees, or lies outside the range of radians."""
    limits = {"latitude": np.pi / 2, "longitude": 2 * np.pi}
    return any(
        bool(c.n_words or c.read.unit) or max(map(abs, c.span)) > limits[free.roles[c.name]]
        for c in free.among(free.having(*PLACE)).columns.values()
    )


def _drop_places(free: Candidates, all_of_them: bool) -> None:
    """A latitude without its longitude is a measurement, as both are to a metric of raw values."""
    halves = free.having(*PLACE)
    whole = set() if all_of_them else {n for pair in vocabulary.named_places(halves) for n in pair}
    free.roles.update({name: "measurement" for name in halves if name not in whole})


def _features(free: Candidates, choices: Choices, asked: list[str]) -> list[str]:
    if choices.columns:
        free.roles.update({n: role_as_feature(c, free.roles[n]) for n, c in free.columns.items()})
        return list(free.columns)
    for column in (free.columns[name] for name in free.having("prose", "text")):
        if any(map(is_shortened, column.texts[:1])):
            raise ValueError(
                f"Column {column.name!r} holds vectors that were saved with '...' in place of most "
                f"of their numbers. Save them as lists or in Parquet, or pass {option('carry')}."
            )
    forced = [name for name in asked if free.roles[name] in FEATURE_ROLES]
    for name in forced:
        if not free.columns[name].filled_share:
            raise ValueError(f"Column {name!r} has no values. Leave it out of {option('roles')}.")
    if prose := [name for name in forced if free.roles[name] == "prose"]:
        return prose
    chosen = {*free.selected(choices.categories), *forced}
    if forced:
        chosen -= set(free.having("prose"))
    return [name for name in free.columns if name in chosen]
