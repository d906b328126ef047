"""Numbers and lists as a reader wants them."""

import re

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import number

# The sizes of up to this many groups are spelt out; a longer list is given as its range.
_SPELT = 4
# The characters of a name or a value that a line has room for.
_LABEL = 60
# Scripts that run from right to left, and marks that make text do so.
_TURNING = re.compile(r"[\u0590-\u08ff\u200f\u202b\u202e\u2067\ufb1d-\ufdff\ufe70-\ufefc]")


def contrast(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with the digits that it takes to tell them apart."""
    written = [(number(first, digits), number(second, digits)) for digits in range(3, 13)]
    return next((pair for pair in written if pair[0] != pair[1]), written[0])


def percent(share: float) -> str:
    """A whole percentage that is 0% or 100% only when that is exactly so."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def score(value: float) -> str:
    return f"{round(value, 2) + 0:.2f}".replace("-", "−")


def position(lat: float, lon: float, decimals: int) -> str:
    north, east = "S" if lat < 0 else "N", "W" if lon < 0 else "E"
    return f"{abs(lat):.{decimals}f}°{north} {abs(lon):.{decimals}f}°{east}"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def inline(text: object, most: int = _LABEL) -> str:
    """The user's words among ours: cut short, and isolated if they could turn ours round."""
    short = clipped(str(text), most)
    return f"\u2068{short}\u2069" if _TURNING.search(short) else short


def quoted(text: object, most: int = _LABEL) -> str:
    return f"“{inline(text, most)}”"


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def group_sizes(labels: Array) -> str:
    """The sizes of the groups that ``labels`` numbers from 0, such as "60 and 40 rows"."""
    sizes = np.sort(np.bincount(labels))[::-1]
    if len(sizes) <= _SPELT:
        return f"{joined([f'{size:,}' for size in sizes])} rows"
    if sizes[0] == sizes[-1]:
        return f"{sizes[0]:,} rows each"
    return f"{sizes[-1]:,} to {sizes[0]:,} rows"
