"""The text that a spreadsheet would run as a formula, and the apostrophe that keeps it text.

The commands and the page's download both apply ``RULE``, so its patterns keep to what Arrow (RE2)
and JavaScript read alike.
"""

from typing import Any

import pyarrow.compute as pc

from beltrami.formats.columns import Column

_SPACE = r"[ \t\r\n]"
# Where semicolons or tabs part the cells, a spreadsheet starts a new cell after one, quoted or not.
_BREAKS = r";\t\r\n"
# What makes a formula act: a call, a link to a program, or a reference to another sheet.
_ACTION = r"(?:\p{L}[\w.]* *\(|\||![$A-Za-z])"
# After a sign comes a name or a cell, or else a number with an operator: -A1, +cmd, -2+3.
_OPERAND = r"""(?:\$?[\p{L}_]|["'{\[@\\]|[\d.,]*\d\.?(?:[eE][-+]?\d+)?[%) ]*[-+*/^&<>=])"""
_AT_START = rf"=[\s\S]|[-+@][\s\S]*{_ACTION}|[-+][-+( \t\r\n]*{_OPERAND}"
# Within a cell a sign more often starts an item of a list, so only a formula that acts counts.
_WITHIN = rf"=|[-+@][^{_BREAKS}]*{_ACTION}"

#: Unless a cell is a ``number``, an apostrophe goes between the two groups of each of ``places``.
RULE: dict[str, Any] = {
    "number": r"^ *[-+](?:[Ii]nf(?:inity)?|INF|[Nn]a[Nn]) *$",
    "places": [rf'([{_BREAKS}][ \t\r\n"]*)({_WITHIN})', rf"^()({_SPACE}*(?:{_AT_START}))"],
}


def are_formulas(cells: Column) -> Column:
    """Which cells of text would be run, whole or in part."""
    found = pc.match_substring_regex(cells, "|".join(RULE["places"]))
    if not pc.any(found).as_py():
        return found
    return pc.and_not(found, pc.match_substring_regex(cells, RULE["number"]))


def guarded(cells: Column) -> Column:
    """Text with an apostrophe before each formula.

    >>> import pyarrow as pa
    >>> guarded(pa.array(["=1+1", "@SUM(A1)", "+/-", "@name", "-1.5e-3"])).to_pylist()
    ["'=1+1", "'@SUM(A1)", '+/-', '@name', '-1.5e-3']
    """
    changed = cells
    for place in RULE["places"]:
        changed = pc.replace_substring_regex(changed, place, r"\1'\2")
    return pc.if_else(are_formulas(cells), changed, cells)
