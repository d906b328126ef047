"""Lists and counts as a message words them."""

import math
from collections.abc import Iterable


def listing(names: Iterable[str], most: int = 6) -> str:
    """The first few names, quoted, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more if names else "none"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def number(value: float, digits: int = 3) -> str:
    """About ``digits`` significant digits, but never fewer than the whole part has."""
    if not math.isfinite(value):
        return "none"
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0:.{digits}g}".replace("-", "−")
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return (text.rstrip("0").rstrip(".") if "." in text else text).replace("-", "−")
