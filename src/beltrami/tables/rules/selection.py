"""Which columns are the features, given what each column is."""

from dataclasses import dataclass

import numpy as np

from beltrami.runtime.errors import option
from beltrami.tables.choices import FEATURE_ROLES, Role
from beltrami.tables.encoders.category import MOST_LEVELS
from beltrami.tables.encoders.matrix import mirrored
from beltrami.tables.numbers import are_whole
from beltrami.tables.rules import vocabulary
from beltrami.tables.rules.families import (
    BLOCK,
    are_distances,
    cell_sample,
    one_family,
    own_columns,
)
from beltrami.tables.rules.profile import Profile
from beltrami.tables.rules.roles import numeric_among

MEASURED = ("measurement", "amount")
PLACE = ("latitude", "longitude")
# So few categories beside a free text are what the texts are to be coloured by.
_COLOURS = 2
# A column of two values belongs to a block if this share of it is background.
_RESTING = 0.75


@dataclass(frozen=True)
class Candidates:
    """Columns that may be features, with their roles."""

    columns: dict[str, Profile]
    roles: dict[str, Role]

    def having(self, *roles: str) -> list[str]:
        return [name for name in self.columns if self.roles[name] in roles]

    def among(self, names: list[str]) -> "Candidates":
        return Candidates({name: self.columns[name] for name in names}, self.roles)

    def square(self, vouched: bool) -> list[str]:
        """The columns of a table of distances, whose values can look like anything.

        They are in the order of its rows. If the user has ``vouched`` for it, it only has to be
        square.
        """
        numeric = [name for name, column in self.columns.items() if not column.n_words]
        full = [name for name in numeric if self.columns[name].filled_share == 1]
        # One triangle may be blank.
        for names in filter(None, (self._named_by_rows(numeric), full, numeric)):
            n_rows = len(self.columns[names[0]].rows)
            square = names[1:] if len(names) == n_rows + 1 else names  # One may number the rows.
            if len(square) == n_rows:
                cells = np.array([self.columns[name].cells for name in square], float).T
                for order in (np.arange(n_rows), own_columns(cells)):
                    if are_distances(np.nan_to_num(mirrored(cells[:, order]), posinf=0, neginf=0)):
                        return [square[j] for j in order]
                if vouched:
                    return square
        return []

    def _named_by_rows(self, numeric: list[str]) -> list[str]:
        """The column that is named like each row, if all have one. Others may stand beside them."""
        for column in (self.columns[name] for name in self.having("text", "id")):
            if len(column.rows) <= len(numeric):
                labels = column.table.labels(column.name)[column.rows]
                found = dict.fromkeys(map(column.table.match, labels))
                if len(found) == len(labels) and found.keys() <= set(numeric):
                    return list(map(str, found))
                shifted = len(labels) > 2 and list(found) == [*numeric[1:], None]
                if shifted and not np.nan_to_num(self.columns[numeric[-1]].cells[:-1]).any():
                    raise ValueError(
                        f"{column.table.name} looks like a triangle of distances without a row "
                        f"for {numeric[0]!r}. Add that row, and a column for {labels[-1]!r}, or "
                        f"pass {option('metric', 'euclidean')} if these are measurements."
                    )
        return []

    def family(self) -> list[str]:
        """The measurements, if they are one family, with its background.

        That is the constant columns and, in a block, those that are mostly at its commonest value.
        """
        measured, numeric = self.having(*MEASURED), numeric_among(self.columns, self.roles)
        if not measured or self.having(*PLACE):
            return []
        if len(measured) < BLOCK and len(vocabulary.named_units(measured)) > 1:
            return []
        block = cell_sample([self.columns[name].cells for name in measured])
        low, high = block.min(), block.max()
        background = low if np.mean(block == low) >= np.mean(block == high) else high
        resting = [
            name
            for name in (numeric if len(numeric) >= BLOCK else [])
            if self.roles[name] == "category"
            and np.mean(self.columns[name].values == background) >= _RESTING
        ]
        skewed, axes = bool(self.having("amount")), vocabulary.names_axes(measured)
        members = {*measured, *resting}
        if resting:
            whole = cell_sample([self.columns[name].cells for name in numeric if name in members])
            members = members if one_family(whole, skewed=skewed) else set(measured)
        if len(members) == len(measured) and not one_family(block, skewed=skewed, named_axes=axes):
            return []
        constant = [name for name in numeric if self.roles[name] == "constant"]
        members |= {name for name in constant if low <= self.columns[name].span[0] <= high}
        return [name for name in numeric if name in members]

    def selected(self, categories: str) -> list[str]:
        """The features by default. ``categories`` is the option of that name."""
        free = self._well_filled()
        measured, places = free.having(*MEASURED), free.having(*PLACE)
        family, prose = free.family(), free.having("prose")
        kinds = [name for name in free.having("category") if name not in set(family)]
        asked = kinds if categories == "use" else []
        if vectors := self._longest_vectors(len(measured) + len(kinds)):
            return [*vectors, *asked]
        if len(measured) == 1 and (places or (prose and _is_rating(free.columns[measured[0]]))):
            measured = family = []  # A lone quantity is what the places or texts are coloured by.
        numbers = family or [*measured, *places]
        outnumber = len(kinds) > (len(numbers) or (_COLOURS if prose else 0))
        outnumber &= bool(measured or not places)
        if not (asked or (categories == "auto" and outnumber)):
            return numbers or prose
        if not numbers and len(kinds) >= BLOCK and all(self.columns[n].is_flag for n in kinds):
            # Black and white pictures keep their corners.
            kinds += [n for n in self.having("constant") if self.columns[n].read.count]
        return [name for name in numbers if self.roles[name] != "constant"] + kinds

    def _well_filled(self) -> "Candidates":
        """Without the columns that are mostly gaps, whose estimates would be mostly noise."""
        usable = self.having(*MEASURED, "category", "prose")
        # The blanks beside a lone word are no gaps.
        ticked = {n for n in self.having("category") if len(self.columns[n].level_counts) == 1}
        sparse = {n for n in usable if self.columns[n].filled_share < 0.5 and n not in ticked}
        if 2 * len(sparse) >= len(usable):
            return self
        return self.among([name for name in self.columns if name not in sparse])

    def _longest_vectors(self, n_others: int) -> list[str]:
        """Fractions come before whole numbers, such as a text's tokens.

        A short list beside many other columns is a detail, such as a box's corners.
        """
        merits = {
            name: (vectors.width >= BLOCK and not are_whole(vectors.numbers), vectors.width)
            for name in self.having("vectors")
            if (vectors := self.columns[name].table.vectors(name))
        }
        best = max(merits, key=merits.__getitem__, default=None)
        return [] if best is None or merits[best][1] < min(n_others, BLOCK) else [best]


def _is_rating(column: Profile) -> bool:
    return len(column.distinct) <= MOST_LEVELS and column.repeats


def role_as_feature(column: Profile, role: Role) -> Role:
    """The role of a column that the user has made a feature."""
    if role == "empty":
        raise ValueError(
            f"Column {column.name!r} has no values. Leave it out of {option('columns')}."
        )
    if role == "lists":
        return "vectors"
    if role in (*FEATURE_ROLES, *PLACE) or (role == "constant" and column.is_numeric):
        return role
    # A date is read as a measurement, and the error then names its first cell.
    if column.is_flag or not (column.is_numeric or role in ("date", "mixed")):
        return "category"
    return "measurement"
