"""The numbers and categories in which each group differs from the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.rank_scores import centred_ranks
from beltrami.diagnostics.rows.differences import commoner, numbers_differ
from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.diagnostics.rows.separation import rows_to_sort, separation
from beltrami.runtime.arrays import Array, Data

#: A value coincides with a group if this share of each lies in the other.
OVERLAP = 0.8
# The most numbers that are kept for a group, as many as a list of marker genes usually has.
_MOST = 25
# Groups in the middle of a column are looked for in tables up to this wide. It triples the cost,
# and among more columns a group is at the end of some.
_NARROW = 50
# The range of a group in the middle leaves out this share of it at each end.
_TAIL = 0.05
# That range is told only if its share of the rest is smaller by this much. The tails give a tenth.
_LEAST_GAP = 0.2


@dataclass(frozen=True)
class Trait:
    """One way in which a group differs from the rest.

    Attributes:
        kind: For a ``number``, ``inside`` and ``outside`` are medians. Otherwise they are the
            shares of rows that have the ``value`` of a ``category``, that use it as a ``word``,
            or whose number lies ``above`` or ``below`` it, where the two medians are equal. For a
            group in the middle of a column, they are the shares ``between`` a pair of values.
        auc: The chance that a row of the group is higher than another, or has the value where
            the other does not. Ties count half.
        coincides: Whether the group and a value of the column are nearly the same rows.
    """

    kind: Literal["number", "above", "below", "between", "category", "word"]
    column: Any
    value: Any
    auc: float
    inside: float
    outside: float
    coincides: bool = False

    @property
    def strength(self) -> float:
        return abs(self.auc - 0.5)


@dataclass(frozen=True)
class Numbers:
    """Columns of numbers in the user's units, dense or sparse, with NaN for gaps.

    With ``markers``, as for genes, only what a group has more of describes it. Raw ``counts`` are
    compared as shares of their row's total, or a group with high totals would be high in all.
    """

    matrix: Data
    name_of: Callable[[int], Any]
    markers: bool = False
    counts: bool = False


@dataclass(frozen=True)
class Category:
    """A column of categories: each row's place among the ``values``, or −1 for a gap."""

    name: Any
    values: Sequence[Any]
    codes: Array


def number_traits(numbers: Numbers, grouping: Grouping, seed: int) -> list[list[Trait]]:
    """Each group's strongest numbers."""
    width = numbers.matrix.shape[1]
    rows, grouping = grouping.sample(rows_to_sort(width), seed)
    block: Any = numbers.matrix[rows]
    columns = np.arange(width)
    block = sp.csr_array(block, dtype=float) if sp.issparse(block) else np.asarray(block)
    compared: Any = block * (1 / block.sum(axis=1).clip(1)[:, None]) if numbers.counts else block
    if sp.issparse(block):
        compared = sp.csr_array(compared)
        columns = _promising(compared, grouping, numbers.markers)
        block, compared = block[:, columns].toarray(), compared[:, columns].toarray()
    auc, inside, outside = separation(block, grouping.codes, grouping.each)
    if numbers.counts:
        auc = separation(compared, grouping.codes, grouping.each)[0]
    known = grouping.members @ ~np.isnan(block)
    narrow = width <= _NARROW and not numbers.markers
    counts = known, known.sum(axis=0) - known, 2 * width if narrow else width
    strength = np.abs(auc - 0.5) * numbers_differ(auc, *counts)
    if numbers.markers:
        strength *= auc > 0.5
    middle = np.zeros_like(strength)
    if narrow:
        # How far each rank is from the middle one, as in the test of Ansari and Bradley.
        outward = separation(np.abs(centred_ranks(block)), grouping.codes, grouping.each)[0]
        middle = (0.5 - outward).clip(0) * numbers_differ(outward, *counts)

    def trait(group: int, j: int) -> Trait | None:
        name, medians = numbers.name_of(int(columns[j])), (inside[group, j], outside[group, j])
        found = Trait("number", name, None, auc[group, j], *medians)
        if middle[group, j] > strength[group, j]:
            between = _between(name, block[:, j], grouping, group)
            # A group can lean to the middle and still span a range that holds the rest as well.
            if between.inside - between.outside > max(2 * strength[group, j], _LEAST_GAP):
                return between
            if not strength[group, j]:
                return None
        if found.inside == found.outside:
            return _beyond_median(found, block[:, j], grouping, group)
        return found

    return [
        [
            one
            for j in np.argsort(-own, kind="stable")[:_MOST]
            if own[j] and (one := trait(group, j))
        ]
        for group, own in enumerate(np.maximum(strength, middle)[: grouping.n_groups])
    ]


def _shares(marked: Array, values: Array, grouping: Grouping, group: int) -> tuple[float, float]:
    """The shares of ``marked`` rows in a group and outside it, among those that have ``values``."""
    weights = grouping.each[grouping.codes] * ~np.isnan(values)
    member = grouping.codes == group
    inside, outside = (np.average(marked, weights=weights * side) for side in (member, ~member))
    return float(inside), float(outside)


def _between(name: Any, values: Array, grouping: Grouping, group: int) -> Trait:
    own = values[grouping.codes == group].astype(float)
    low, high = np.nanquantile(own, [_TAIL, 1 - _TAIL], method="nearest").tolist()
    inside, outside = _shares((low <= values) & (values <= high), values, grouping, group)
    return Trait("between", name, (low, high), (1 + inside - outside) / 2, inside, outside)


def _promising(rows: Any, grouping: Grouping, markers: bool) -> Array:
    """The sparse columns that are worth sorting: those in which some group's mean stands out."""
    # Square roots keep a few large counts from deciding, as ranks do.
    rows = rows.sign().multiply(abs(rows).sqrt())
    mean = rows.mean(axis=0)
    spread = np.sqrt((rows.power(2).mean(axis=0) - mean**2).clip(1e-12))
    means = (grouping.members @ rows).toarray() / grouping.sizes.clip(1)[:, None]
    gaps = (means[: grouping.n_groups] - mean) / spread
    return np.unique(np.argsort(-gaps if markers else -np.abs(gaps), axis=1)[:, : 2 * _MOST])


def _beyond_median(trait: Trait, values: Array, grouping: Grouping, group: int) -> Trait:
    """Equal medians, as of a column that is mostly 0, show nothing. The shares beyond them do."""

    def shares(kind: Literal["above", "below"], beyond: Array) -> Trait:
        inside, outside = _shares(beyond, values, grouping, group)
        return replace(trait, kind=kind, value=trait.inside, inside=inside, outside=outside)

    both = shares("above", values > trait.inside), shares("below", values < trait.inside)
    return max(both, key=lambda one: abs(one.inside - one.outside))


def category_traits(
    categories: Sequence[Category], grouping: Grouping, as_rates: bool
) -> list[list[Trait]]:
    """For each group and column, the value that the group has most in excess of the rest.

    With ``as_rates``, a column of two values is an outcome, such as leaving or staying. It is told
    by the rate of the rarer one, so that groups can be compared, unless a group has none of it.

    Gaps are left out, except in a column that is mostly blank, such as remarks. There a blank
    says that no value applies.
    """
    traits: list[list[Trait]] = [[] for _ in range(grouping.n_groups)]
    n_compared = sum(len(category.values) for category in categories)
    for category in categories:
        known = np.flatnonzero(category.codes >= 0)
        shape = len(category.codes), len(category.values)
        has = sp.csr_array((np.ones(len(known)), (known, category.codes[known])), shape)
        counted = known if 2 * len(known) >= shape[0] else np.arange(shape[0])
        is_rate = as_rates and shape[1] == 2 and len(counted) == len(known)
        found = commoner(has, counted, grouping, n_compared)
        totals = grouping.each[grouping.codes] @ has
        order = np.argsort(found.outside - found.inside, kind="stable")
        for at in order[np.unique(found.group[order], return_index=True)[1]]:
            value, inside, outside = found.value[at], found.inside[at], found.outside[at]
            coincides = coincide(inside, outside, found.captured[at])
            if is_rate and value != totals.argmin() and inside < 1:
                value, inside, outside = 1 - value, 1 - inside, 1 - outside
            auc, label = (1 + inside - outside) / 2, category.values[value]
            trait = Trait("category", category.name, label, auc, inside, outside, coincides)
            traits[found.group[at]].append(trait)
    return traits


def coincide(inside: float, outside: float, captured: float) -> bool:
    """Whether a value and a group are nearly the same rows, and not just both nearly all rows."""
    return bool(min(inside, captured) >= OVERLAP and inside - outside >= 0.5)
