"""Which colours suit a column. The page, ``plot`` and printed figures all follow this."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from beltrami.report import palettes
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import number

# A scale ends where this share of rows lies beyond, so that one wild value does not flatten it.
_TAIL = 0.01
# Unless the full range is less than this much wider.
_ROOM = 1.25
# A curved scale is this many straight pieces: as many as the eye tells colours apart.
_PIECES = 32
# The values that a scale's shape is judged from.
_JUDGED = 20_000
# Labels along a legend.
_TICKS = 5
# A label is rounded by no more than this share of the scale: a step of colour that is hardly seen.
_SLACK = 0.02
# The days in each unit that dates are labelled to.
_UNITS = {"M": 31, "D": 1, "m": 1 / 1440}
# OKLab's lightness of further categories' colours, which must show on white and on black.
_LIGHTNESS = (0.45, 0.82)
# From linear sRGB to the cones' responses, and from their cube roots to OKLab (Ottosson, 2020).
_TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
_TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]


@dataclass(frozen=True)
class Scale:
    """From values to positions along a palette, 0 to 1.

    Attributes:
        knots: The rising values at evenly spaced positions; between them the scale is straight.
        ticks: Positions with their labels, for a legend. The first and last are the ends.
    """

    kind: Literal["linear", "log", "rank"]
    knots: list[float]
    ticks: list[tuple[float, str]]

    def positions(self, values: Array) -> Array:
        """NaN stays NaN."""
        return _positions(values, np.array(self.knots))

    def titled(self, name: str) -> str:
        """A legend's title, which says if the scale is not linear."""
        how = {"linear": "", "log": "log scale", "rank": "by rank"}[self.kind]
        return f"{name} ({how})" if name and how else name or how


def scale_for(values: Array, dated: bool = False) -> Scale:
    """The plainest of a linear, a logarithmic and a rank scale that spreads out the rows.

    ``dated`` values are days since 1970, and get a linear scale.
    """
    known = values[np.isfinite(values)].astype(float)
    if not len(known):
        return Scale("linear", [0.0, 1.0], [])
    least, most = known.min(), known.max()
    judged = known[:: 1 + len(known) // _JUDGED]
    # Many rows may share the least value, as zeros do, and no scale could spread those.
    above = judged[judged > least]
    kind: Literal["linear", "log", "rank"] = "linear"
    knots = np.array(_ends(judged, least, most))
    if not dated and len(np.unique(above)) > _TICKS and _crowded(above, knots):
        if least >= 0:
            low, high = _ends(np.log(above), np.log(least or above.min()), np.log(most))
            kind, knots = "log", np.geomspace(np.exp(low), np.exp(high), _PIECES + 1)
        if _crowded(above, knots):
            quantiles = np.quantile(above, np.linspace(0, 1, _PIECES + 1)[1:-1])
            kind, knots = "rank", np.unique([least, *quantiles, most])
    return Scale(kind, knots.tolist(), _ticks(knots, least, most, dated))


def _positions(values: Array, knots: Array) -> Array:
    found = np.interp(values, knots, np.linspace(0, 1, len(knots)))
    return np.where(np.isfinite(values), found, np.nan)


def _ends(values: Array, least: float, most: float) -> tuple[float, float]:
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL], method="nearest")
    if low == high or most - least < _ROOM * (high - low):
        return least, most
    return float(low), float(high)


def _crowded(values: Array, knots: Array) -> bool:
    """Whether three quarters of the values share the quarter of the palette at one end."""
    lower, upper = _positions(np.quantile(values, [0.25, 0.75]), knots)
    return bool(upper < 0.25 or lower > 0.75)


def _ticks(knots: Array, least: float, most: float, dated: bool) -> list[tuple[float, str]]:
    if least == most:
        return [(1.0, _dates(knots[:1], _TICKS)[0] if dated else number(least))]
    places = np.linspace(0, 1, _TICKS)
    values = np.interp(places, np.linspace(0, 1, len(knots)), knots)
    labels = _dates(values, values[1] - values[0]) if dated else _numbers(values, knots)
    # Logarithms round the ends a little.
    margin = 1e-9 * np.diff(knots)
    labels[0] = "≤ " * bool(least < knots[0] - margin[0]) + labels[0]
    labels[-1] = "≥ " * bool(most > knots[-1] + margin[-1]) + labels[-1]
    return list(zip(places.tolist(), labels, strict=True))


def _numbers(values: Array, knots: Array) -> list[str]:
    """With the fewest digits that keep each at its place on the scale. Years have no comma."""
    slopes = np.interp(values, knots, np.gradient(knots) * (len(knots) - 1))
    for digits in range(2, 17):
        rounded = np.array([float(f"{value:.{digits}g}") for value in values])
        if np.all(np.abs(rounded - values) <= _SLACK * slopes):
            break
    labels = [number(value, digits) for value in rounded]
    if np.all(np.abs(values) < 10_000):
        return [label.replace(",", "") for label in labels]
    return labels


def _dates(days: Array, step: float) -> list[str]:
    """To the month, day, minute or second, whichever first is small beside a ``step`` of days."""
    unit = next((name for name, length in _UNITS.items() if step >= 2 * length), "s")
    moments = np.rint(days * 86_400).astype("datetime64[s]").astype(f"datetime64[{unit}]")
    return [str(moment).replace("T", " ") for moment in moments]


def category_colours(count: int) -> list[str]:
    """A colour each for up to ``MOST_CATEGORIES``. Up to ten suit colour-blind readers too."""
    if count <= len(palettes.FEW):
        return list(palettes.FEW[:count])
    return _distinct_colours()[:count]


@cache
def _distinct_colours() -> list[str]:
    """After the first ten, each is the colour farthest from all before it (Glasbey, 2007)."""
    steps = np.arange(0, 256, 17)
    grid = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    grid = grid[(_oklab(grid)[:, 0] > _LIGHTNESS[0]) & (_oklab(grid)[:, 0] < _LIGHTNESS[1])]
    candidates = _oklab(grid)
    taken = _oklab(
        np.array([list(bytes.fromhex(c[1:])) for c in (*palettes.MANY, palettes.ABSENT)])
    )
    gaps = np.linalg.norm(candidates[:, None] - taken, axis=2).min(axis=1)
    colours = list(palettes.MANY)
    while len(colours) < palettes.MOST_CATEGORIES:
        best = gaps.argmax()
        colours.append("#" + bytes(grid[best].tolist()).hex())
        gaps = np.minimum(gaps, np.linalg.norm(candidates - candidates[best], axis=1))
    return colours


def _oklab(rgb: Array) -> Array:
    """Coordinates in which distance is the difference that the eye sees."""
    linear = (rgb / 255) ** 2.2
    return np.asarray(np.cbrt(linear @ np.transpose(_TO_CONES)) @ np.transpose(_TO_OKLAB))
