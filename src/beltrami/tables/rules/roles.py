"""What each column is, by one ordered table of rules. The first rule that fits decides."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from beltrami.tables.choices import Role
from beltrami.tables.encoders.points import AXES
from beltrami.tables.numbers import are_whole, finite
from beltrami.tables.rules import patterns, vocabulary
from beltrami.tables.rules.families import BLOCK, are_pixels, cell_sample, one_family
from beltrami.tables.rules.profile import Profile

# Lists are vectors if this share of them have one length.
_SAME_LENGTH = 0.9
# Words in this share of the cells are meant, and are no slips of the hand.
_MEANT = 0.1
# Numbers beside such words are categories if they have at most this many values, as "0, 1, 2+" has.
_STEPS = 12
# One word in a column is a ticked box if this share of the cells are blank.
_UNTICKED = 0.2
# This share of a place's cells may be out of range.
_SLIPS = 0.01


def _are_vectors(column: Profile) -> bool:
    vectors = None if column.is_numeric else column.table.vectors(column.name)
    if vectors is None or vectors.width < 2:
        return False
    # Most cells must be lists at all. An empty list is a gap, as an empty cell is.
    lists = np.count_nonzero(vectors.lengths)
    alike = np.count_nonzero(vectors.lengths == vectors.width)
    return bool(2 * lists > column.n_words and alike >= _SAME_LENGTH * lists)


def _are_lists(column: Profile) -> bool:
    nested = pa.types.is_nested(column.table.columns[column.name].type)
    return bool(nested or (not column.is_numeric and column.table.vectors(column.name)))


def _is_ticked(column: Profile) -> bool:
    """One repeated word, and blanks: a survey's check box."""
    if column.is_numeric or len(column.level_counts) != 1:
        return False
    return column.repeats and column.filled_share <= 1 - _UNTICKED


def _is_constant(column: Profile) -> bool:
    if column.n_words:
        return len(column.level_counts) == 1 and column.repeats
    return len(column.values) > 1 and column.span[0] == column.span[1]


def _is_worded(column: Profile) -> bool:
    """Whether words are the rule, or at least meant."""
    return not column.is_numeric or column.n_words > _MEANT * column.read.count


def _are_answers(column: Profile) -> bool:
    """Classes that someone has given the rows, such as a label or an earlier cluster."""
    lone_y = column.words == ["y"] and column.table.match("x") is None
    if not (lone_y or vocabulary.names_answers(column.name)):
        return False
    if column.is_whole:
        return len(column.distinct) <= len(column.values) / (10 if lone_y else 2)
    return not column.is_numeric and column.repeats


def _is_named_id(column: Profile) -> bool:
    coded = column.is_whole or not column.is_numeric
    return (
        coded and vocabulary.names_id(column.name) and not column.is_flag and not _are_kinds(column)
    )


def _are_kinds(column: Profile) -> bool:
    """A few whole numbers that stand for words, by the column's name, type or leading zeros."""
    marked = column.read.form in ("code", "other") or vocabulary.names_kinds(column.name)
    return marked and (column.is_whole or not column.is_numeric) and column.repeats


def _is_category(column: Profile) -> bool:
    if _is_worded(column):
        few_numbers = not column.is_numeric or len(column.distinct) <= _STEPS
        return few_numbers and column.repeats
    two = column.is_whole and column.is_pair and not patterns.is_named_quantity(column)
    return column.is_flag or (two and not column.n_words and len(column.values) > 2)


def _is_mixed(column: Profile) -> bool:
    """Numbers among words, or many different words among numbers, as in ticket numbers."""
    if not column.is_numeric:
        return 4 * column.read.count >= column.n_words
    return _is_worded(column) and len(set(column.texts)) > 2


def _unnamed(pattern: Callable[[Profile], bool]) -> Callable[[Profile], bool]:
    """A pattern of whole numbers, which a name that says what is measured overrules."""
    return lambda c: c.is_whole and pattern(c) and not patterns.is_named_quantity(c)


RULES: tuple[tuple[Role, Callable[[Profile], bool]], ...] = (
    ("empty", lambda c: not c.n_words and not c.read.count),
    ("vectors", _are_vectors),
    ("lists", _are_lists),
    ("date", lambda c: c.read.form == "date" or patterns.is_written_date(c)),
    ("category", _is_ticked),
    ("constant", _is_constant),
    ("date", patterns.is_clock),
    ("date", lambda c: c.is_whole and patterns.is_named_calendar(c)),
    ("id", _is_named_id),
    ("class", _are_answers),
    ("outcome", lambda c: c.is_numeric and vocabulary.names_outcome(c.name)),
    ("category", _are_kinds),
    ("id", lambda c: c.is_numeric and c.read.form == "code"),
    ("class", lambda c: c.is_whole and vocabulary.names_classes(c.name)),
    ("date", _unnamed(patterns.are_dates)),
    ("id", _unnamed(patterns.are_counters)),
    ("id", _unnamed(patterns.are_keys)),
    ("id", _unnamed(patterns.are_serial_numbers)),
    ("id", _unnamed(patterns.leads_in_order)),
    ("class", _unnamed(patterns.numbers_blocks)),
    ("category", _is_category),
    ("mixed", _is_mixed),
    ("prose", patterns.is_prose),
    ("text", lambda c: not c.is_numeric),
    ("amount", patterns.is_skewed_amount),
    ("measurement", lambda c: True),
)


def role_of(column: Profile) -> Role:
    """The role of a column by itself."""
    return next(role for role, fits in RULES if fits(column))


def roles_of(columns: dict[str, Profile]) -> dict[str, Role]:
    """The role of each column: by itself, unless its place among the others says more."""
    roles = {name: role_of(column) for name, column in columns.items()}
    if not roles:
        return roles
    table = next(iter(columns.values())).table
    found: dict[str, Role] = dict.fromkeys(vocabulary.saved_index(table), "id")
    found |= _earlier_results(roles)
    roles |= {name: role for name, role in found.items() if name in roles}
    return roles | _strangers(columns, roles) | _places(columns, roles)


def numeric_among(columns: dict[str, Profile], roles: dict[str, Role]) -> list[str]:
    """The columns that may be members of a block of numbers."""
    plain = ("measurement", "amount", "constant", "category")
    return [
        name
        for name, column in columns.items()
        if roles[name] in plain and (column.is_numeric or column.is_flag)
    ]


def _earlier_results(roles: dict[str, Role]) -> dict[str, Role]:
    """Axes with few other numbers beside them are someone's vectors, and all there is to use."""
    results = vocabulary.earlier_results(roles)
    axes = [name for name in results if name.startswith("dim_") and name[-1].isdigit()]
    others = [
        n for n, role in roles.items() if role in ("measurement", "amount") and n not in results
    ]
    # A table of categories has few numbers too, but a map of it has only two or three axes.
    mapped = len(others) >= max(2, len(axes) - 1) or (
        len(axes) <= 3 and sum(role == "category" for role in roles.values()) > 2
    )
    kept = [] if mapped and "dim_0" not in axes else axes
    return {name: "measurement" if name in kept else "result" for name in results}


def _places(columns: dict[str, Profile], roles: dict[str, Role]) -> dict[str, Role]:
    found: dict[str, Role] = {}
    # The whole degrees of a grid look like ids, and degrees with minutes like words or times.
    others = ("empty", "constant", "vectors", "lists", "result")
    for lat, lon in vocabulary.named_places([name for name in roles if roles[name] not in others]):
        if _are_degrees(columns[lat], "latitude") and _are_degrees(columns[lon], "longitude"):
            found |= {lat: "latitude", lon: "longitude"}
    return found


def _are_degrees(column: Profile, role: str) -> bool:
    """But for a few slips, which are refused by their cell if the place is used."""
    sides, low, high = AXES[role]
    read = column.table.degrees(column.name, sides)
    values = finite(read.values[column.rows])
    if column.is_flag or len(values) <= len(read.words):
        return False
    return bool(np.mean((values >= low) & (values <= high)) >= 1 - _SLIPS)


def _strangers(columns: dict[str, Profile], roles: dict[str, Role]) -> dict[str, Role]:
    """Keys and class codes at either end of a block of vectors or pixels, under any name or none.

    They are whole numbers beside fractions, or evenly spread beside a picture's blank corner.
    """
    members = [columns[name] for name in numeric_among(columns, roles)]
    if len(members) <= BLOCK or len(members[0].rows) < patterns.FEW_ROWS:
        return {}
    found: dict[str, Role] = {}
    for inward in (members, members[::-1]):
        for depth in (1, 2):  # A key may come with a class.
            outer, inner = inward[:depth], inward[depth : depth + BLOCK // 2]
            kinds = {column.name: _key_or_class(column) for column in outer}
            fractions = not any(are_whole(column.values) for column in inner)
            blank = _is_blank(inner[0]) and all(map(_is_even, outer))
            if all(kinds.values()) and (fractions or blank):
                found |= {name: role for name, role in kinds.items() if role}
    if not found:
        return {}
    block = cell_sample([column.cells for column in members if column.name not in found])
    return found if (are_pixels if are_whole(block) else one_family)(block) else {}


def _key_or_class(column: Profile) -> Role | None:
    """Whole numbers that never repeat, or that number a few classes from 0 or 1 (or are ±1)."""
    if vocabulary.names_quantity(column.name) or not column.is_whole:
        return None
    distinct = column.distinct.astype(float)
    if len(distinct) == len(column.values):
        return "id"
    numbered = distinct[0] in (0, 1) and np.ptp(distinct) < len(distinct)
    few = 2 <= len(distinct) <= len(column.values) / 5
    return "class" if few and (numbered or list(distinct) == [-1, 1]) else None


def _is_blank(column: Profile) -> bool:
    """Whether nearly all rows have one value, as in a picture's corner."""
    values = column.values
    return bool(len(values) and np.mean(values == np.median(values)) > 0.95)


def _is_even(column: Profile) -> bool:
    """Whether each value is about as common as the others, as classes are and counts are not."""
    counts = np.unique(column.values, return_counts=True)[1]
    return bool(len(counts) and 4 * counts.min() >= counts.max())
