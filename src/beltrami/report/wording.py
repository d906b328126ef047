"""Numbers and lists as a reader wants them."""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import number as number

# The sizes of up to this many groups are spelt out; a longer list is given as its range.
_SPELT = 4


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


def quoted(text: object, most: int = 60) -> str:
    """The user's own words inside one of our sentences."""
    text = str(text)
    return f"“{text if len(text) <= most else text[: most - 1] + '…'}”"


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
