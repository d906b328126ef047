"""How people write numbers: decimal marks, groups of thousands, signs and units.

The patterns are for cells in lower case, and suit both Python's ``re`` and Arrow's.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

#: How people and programs write "no value", in lower case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—"}
)
CURRENCIES = "$€£¥₹"
_SYMBOLS = f"[%{CURRENCIES}]"
# Single letters that also end codes, as in seat 12a or well 3h, count only after a space.
_UNITS = (
    "[kmμun]g|g|[kcmμun]m|m|[mdμu]l|[mμn]s|min|sec|hrs?|°[cf]?|lbs?|oz|ft|in|mi|mph|[kmg]?hz|[kmgt]b"
    "|kwh?|mv|[khm]?pa|bar|psi|mmhg|kcal|kj|pp[mb]|[rb]pm|db|usd|eur|gbp|chf"
    "| [acfhjklnstvw]|years?|yrs?|months?|weeks?|days?|hours?|minutes?|seconds?"
)
_UNIT = f"{_SYMBOLS}|(?:{_UNITS})[23]?(?:/[a-zμ]{{1,4}}[23]?)?"


def _pattern(mark: str, unit: str) -> str:
    point, group = (r"\.", "[, '’]") if mark == "." else (",", "[. '’]")
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{lakhs})"
    fortran = rf"\d*{point}\d+d[+-]\d\d"  # Without its point, 3D-12 is a part's number.
    digits = rf"(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?|{fortran}|inf|infinity"
    before, after = rf"[-+(]?(?:[{CURRENCIES}] ?[-(]?)?", rf"\)?(?: ?(?:{unit}))?[-)]?"
    return f"^(?P<before>{before})(?P<digits>{digits})(?P<after>{after})$"


#: For each decimal mark, a number's digits and what stands before and after them.
NUMBER = {mark: _pattern(mark, _UNIT) for mark in ".,"}
#: A number such as 1,234 or 1.234, whose mark may be decimal or may group thousands.
EITHER = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
# Headings such as 400nm look like numbers with units, so a lone cell may have only a symbol.
_LONE_NUMBER = [re.compile(_pattern(mark, _SYMBOLS), re.ASCII) for mark in ".,"]


class Affixes(NamedTuple):
    """What surrounds a number's digits: its signs, such as "-" or "()", and its unit."""

    signs: str
    unit: str

    @classmethod
    def of(cls, before: str, after: str) -> "Affixes":
        unit = re.sub(r"[-+() ]", "", before + after)
        return cls(re.sub(r"[^-+()]", "", before + after.replace("-", "+-")), unit)

    @property
    def sign(self) -> int:
        """1 or -1, or 0 if these are not the signs of a number. Ledgers write (5) or 5- for -5."""
        return {"": 1, "+": 1, "-": -1, "()": -1, "+-": -1}.get(self.signs, 0)


@lru_cache(maxsize=4096)  # The top of a wide table has the same few cells thousands of times.
def cell_kind(cell: str) -> Literal["missing", "number", "word"]:
    """What one cell is, under either decimal mark."""
    cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    if cell in MISSING:
        return "missing"
    return "number" if any(pattern.match(cell) for pattern in _LONE_NUMBER) else "word"


def spelling(label: str) -> str:
    """What the spellings of one label have in common, as male, Male and "Male." do."""
    word = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
    # Case is all that tells apart letters, and genotypes such as Aa and aaBB.
    return label if re.fullmatch(r".|((.)\2)+", word) else word
