"""What a figure of a map shows, whichever library draws it."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from beltrami.report import palettes
from beltrami.report.colouring import Scale, category_colours, scale_for
from beltrami.report.wording import clipped
from beltrami.runtime.arrays import Array

# The characters of a label in a legend, beyond which it would crowd out the map.
_LABEL = 44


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
    guides: list[Array] = field(default_factory=list)
    names: list[tuple[str, Array]] = field(default_factory=list)


def paint(values: Any, n: int) -> Paint:
    """Colours for a pandas Series, or for ``n`` rows without one."""
    import pandas as pd

    if values is None:
        return Paint("", [Group("", np.arange(n), palettes.FEW[0])])
    heading = "" if values.name is None else clipped(str(values.name), _LABEL)
    values = values.infer_objects()
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif values.dtype.kind == "m":
        values, heading = values.dt.total_seconds(), f"{heading} in seconds".strip()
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
    """The rarest of very many share one group. Categories that have an order keep it."""
    counts = values.value_counts().loc[lambda count: count > 0][: palettes.MOST_CATEGORIES]
    ordered = values.dtype.kind in "iu" or getattr(values.dtype, "ordered", False)
    names = list(counts.index.sort_values()) if ordered else sorted(counts.index, key=_naturally)
    groups = []
    for at, (name, colour) in enumerate(zip(names, category_colours(len(names)), strict=True)):
        mark = palettes.MARKS[at // len(palettes.MANY)]
        rows = np.flatnonzero(values.isin([name]))
        groups.append(Group(clipped(str(name), _LABEL), rows, colour, mark))
    rest = np.flatnonzero(~values.isin(names))
    if len(rest):
        name = "no value" if values.iloc[rest].isna().all() else "other"
        groups.append(Group(name, rest, palettes.ABSENT))
    return groups


def _naturally(name: object) -> str:
    """The order in which "type 2" comes before "Type 10". ``colourings.js`` has the same."""
    plain = unicodedata.normalize("NFKD", str(name)).lower()
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), plain)
