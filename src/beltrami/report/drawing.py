"""What a figure of a map shows, whichever library draws it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from beltrami.report import palettes
from beltrami.report.colouring import Scale, category_colours, scale_for
from beltrami.runtime.arrays import Array


@dataclass(frozen=True)
class Group:
    """Rows in one colour and mark. One without a ``name`` is not in the legend."""

    name: str
    rows: Array
    colour: str
    mark: str = "circle"


@dataclass(frozen=True)
class Paint:
    """The colours of all rows: by ``groups``, and along a ``scale`` for the rows in none.

    Attributes:
        positions: Each row's place on the scale, from 0 to 1; NaN for the rows of ``groups``.
        values: The column, as a pandas Series.
    """

    heading: str
    groups: list[Group]
    scale: Scale | None = None
    positions: Array = field(default_factory=lambda: np.empty(0))
    values: Any = None


@dataclass(frozen=True)
class Drawing:
    """``guides`` are lines under the rows, and ``names`` are words at places among them."""

    places: Array
    paint: Paint
    title: str = ""
    caption: str = ""
    guides: list[Array] = field(default_factory=list)
    names: list[tuple[str, Array]] = field(default_factory=list)


def paint(values: Any, n: int) -> Paint:
    """Colours for a pandas Series, or for ``n`` rows without one."""
    import pandas as pd

    if values is None:
        return Paint("", [Group("", np.arange(n), palettes.FEW[0])])
    heading = "" if values.name is None else str(values.name)
    kind = pd.api.types.infer_dtype(values)
    if dated := kind in ("datetime64", "datetime", "date"):
        # A legend shows the times on the clocks of the column's own zone.
        local = values.dt.tz_localize(None) if kind == "datetime64" else values
        moments = pd.to_datetime(local, utc=True) - pd.Timestamp("1970-01-01", tz="UTC")
        numbers = (moments / pd.Timedelta(days=1)).to_numpy(float)
    elif _is_graded(values):
        numbers = values.to_numpy(float, na_value=np.nan)
    else:
        return Paint(heading, _categories(values))
    scale = scale_for(numbers, dated)
    positions = scale.positions(numbers)
    absent = np.flatnonzero(np.isnan(positions))
    groups = [Group("no value", absent, palettes.ABSENT)] if len(absent) else []
    return Paint(scale.titled(heading), groups, scale, positions, values)


def _is_graded(values: Any) -> bool:
    """Whole numbers that often repeat are taken for classes."""
    if values.dtype.kind == "f":
        return True
    most = min(palettes.MOST_CATEGORIES, max(2, len(values) // 2))
    return bool(values.dtype.kind in "iu" and values.nunique() > most)


def _categories(values: Any) -> list[Group]:
    """The rarest of very many share one group."""
    counts = values.value_counts().loc[lambda count: count > 0][: palettes.MOST_CATEGORIES]
    names = sorted(counts.index, key=None if values.dtype.kind in "iu" else _naturally)
    groups = []
    for at, (name, colour) in enumerate(zip(names, category_colours(len(names)), strict=True)):
        mark = palettes.MARKS[at // len(palettes.MANY)]
        groups.append(Group(str(name), np.flatnonzero(values.isin([name])), colour, mark))
    rest = np.flatnonzero(~values.isin(names))
    if len(rest):
        name = "no value" if values.iloc[rest].isna().all() else "other"
        groups.append(Group(name, rest, palettes.ABSENT))
    return groups


def _naturally(name: object) -> list[Any]:
    """The order in which "type 2" comes before "type 10"."""
    parts = re.split(r"([0-9]{1,18})", str(name))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
