"""A portrait of each group: its name, its traits, its words and its typical texts."""

from collections.abc import Sequence
from dataclasses import dataclass

from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.diagnostics.rows.naming import group_names
from beltrami.diagnostics.rows.traits import (
    Category,
    Numbers,
    Trait,
    category_traits,
    number_traits,
)
from beltrami.diagnostics.rows.words import Written

#: The rows that a portrait is drawn from: a share of a tenth of them is then right to a point.
PORTRAIT_ROWS = 50_000
# The least AUC beyond one half of a carried column in a name: Cohen's large effect, d = 0.8.
_TELLING = 0.21


@dataclass(frozen=True)
class Evidence:
    """Columns that may describe a group."""

    numbers: Numbers | None = None
    categories: Sequence[Category] = ()


@dataclass(frozen=True)
class Portrait:
    """Each list has the strongest first. ``name`` is "" if nothing sets the group apart."""

    name: str
    features: list[Trait]
    carried: list[Trait]
    words: list[Trait]
    examples: list[str]


def portraits(
    grouping: Grouping,
    features: Evidence,
    carried: Evidence,
    written: Written | None,
    *,
    anonymous: bool,
    seed: int,
    places: Sequence[str] = (),
) -> list[Portrait]:
    """The portrait of each group.

    A name comes from the features, which made the groups; failing those from words, and then from
    carried columns. ``anonymous`` features, such as an embedding's, say little and come last.
    ``places`` says where each group is, if the features are no more than that.
    """
    own = _traits(features, grouping, seed, as_rates=False)
    others = _traits(carried, grouping, seed, as_rates=True)
    written = written or [([], [])] * grouping.n_groups
    naming = []
    for group, (words, _) in enumerate(written):
        first = [] if anonymous else without_echoes(own[group])
        # A carried column did not make the group, so a slight difference in it is no name.
        beside = [one for one in without_echoes(others[group]) if one.strength >= _TELLING]
        naming.append(beside[:1] if places else first or words or beside or own[group])
    return [
        Portrait(name, own[group], others[group], *written[group])
        for group, name in enumerate(group_names(naming, places))
    ]


def _traits(columns: Evidence, grouping: Grouping, seed: int, as_rates: bool) -> list[list[Trait]]:
    traits = category_traits(columns.categories, grouping, as_rates)
    if columns.numbers is not None and columns.numbers.matrix.shape[1]:
        for own, more in zip(traits, number_traits(columns.numbers, grouping, seed), strict=True):
            own += more
    return [sorted(own, key=lambda trait: -trait.strength) for own in traits]


def without_echoes(traits: list[Trait]) -> list[Trait]:
    """Categories with the very same shares restate one fact, as "no car" and "no car loan" do.

    The first of them is kept.
    """
    kept: dict[object, Trait] = {}
    for place, trait in enumerate(traits):
        shares = round(trait.inside, 9), round(trait.outside, 9)
        kept.setdefault(shares if trait.kind == "category" else place, trait)
    return list(kept.values())
