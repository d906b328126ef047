"""The cards that describe each cluster: a name, carried columns, traits, words and examples."""

from collections import Counter
from dataclasses import dataclass

from beltrami.diagnostics.rows.portraits import Portrait, without_echoes
from beltrami.diagnostics.rows.traits import Trait
from beltrami.report.group_portraits import group_portraits
from beltrami.report.section import Study
from beltrami.report.wording import contrast, joined, number, percent, quoted
from beltrami.runtime.arrays import Array

# Only the largest clusters get a card: more than this would not be read.
_CARDS = 24
# The features that fit on a card.
_TRAITS = 4
# The sentences about carried columns that fit on a card.
_MATCHES = 3
# The words that fit on two lines of a card.
_WORDS = 8
# The typical texts that fit on a card.
_EXAMPLES = 2
# The characters of each: about three lines.
_EXCERPT = 140
# The values that a sentence holds, as the classes in a cluster or the clusters' names.
_LISTED = 3
# A class with less than this share of a cluster is not worth naming.
_MINOR = 0.08


@dataclass(frozen=True)
class Card:
    """``size`` and ``share`` count all rows, drawn or not. ``matches`` tell of carried columns."""

    name: str
    size: int
    share: float
    matches: list[str]
    traits: list[Trait]
    words: list[Trait]
    examples: list[str]

    @property
    def lines(self) -> list[tuple[bool, str, str, str]]:
        """For each trait: whether it is higher here, what it is, and its two figures."""
        return [(one.inside > one.outside, _subject(one), *_figures(one)) for one in self.traits]


def cluster_cards(study: Study, labels: Array) -> tuple[list[Card], Counter[str]]:
    """The first clusters' cards, and how many coincide with a value of each carried column."""
    cards, matched = [], Counter[str]()
    for label, portrait in enumerate(group_portraits(study.columns, labels, study.seed)[:_CARDS]):
        members = labels == label
        matched.update(trait.column for trait in portrait.carried if trait.coincides)
        card = Card(
            portrait.name,
            int(members.sum()),
            float(members.mean()),
            _about_carried(study, portrait, members)[:_MATCHES],
            without_echoes(portrait.features)[:_TRAITS],
            portrait.words[:_WORDS],
            [quoted(" ".join(text.split()), _EXCERPT) for text in portrait.examples[:_EXAMPLES]],
        )
        cards.append(card)
    return cards, matched


def named(cards: list[Card]) -> list[str]:
    """A sentence with the first clusters' names; none if one of those has no name."""
    names = [card.name for card in cards[:_LISTED]]
    if not all(names):
        return []
    listed = joined([f"“{name}”" for name in names])
    return [f"They {'include' if len(cards) > _LISTED else 'are'} {listed}."]


def _about_carried(study: Study, portrait: Portrait, members: Array) -> list[str]:
    """If the map is coloured by classes, those in the cluster come first, unusual or not."""
    roles = study.columns.prepared.schema.roles
    said = {
        trait.column: _sentence(trait)
        for trait in portrait.carried
        # One day among many is worth a sentence only if it is most of the cluster.
        if roles[trait.column] != "date" or trait.kind != "category" or trait.inside > 0.5
    }
    colour = study.colour or ""
    classes = study.columns.carried.get(colour)
    if classes is None or classes.dtype.kind == "f":
        return list(said.values())
    rate = said.pop(colour, None)
    if rate and len(set(classes.tolist()) - {""}) == 2:
        return [rate, *said.values()]
    return [_mixture(colour, classes[members]), *said.values()]


def _mixture(name: str, values: Array) -> str:
    parts = [
        f"{quoted(value) if value else 'empty'} in {percent(count / len(values))}"
        for value, count in Counter(values.tolist()).most_common(_LISTED)
        if count / len(values) >= _MINOR
    ]
    if not parts:
        return f"{quoted(name)} is mixed."
    return f"{quoted(name)} is {joined(parts)} of its rows."


def _sentence(trait: Trait) -> str:
    inside, outside = _figures(trait)
    if trait.kind == "number":
        return f"{quoted(trait.column)} is about {inside} here, and {outside} in the rest."
    value = quoted(trait.value) if trait.kind == "category" else _bound(trait)
    return f"{quoted(trait.column)} is {value} in {inside}, against {outside} elsewhere."


def _subject(trait: Trait) -> str:
    if trait.kind == "number":
        return str(trait.column)
    if trait.kind == "category":
        return f"{trait.column}: {trait.value}"
    return f"{trait.column} {_bound(trait)}"


def _bound(trait: Trait) -> str:
    if trait.kind == "between":
        low, high = contrast(*trait.value)
        return f"exactly {low}" if low == high else f"from {low} to {high}"
    return f"{trait.kind} {number(trait.value)}"


def _figures(trait: Trait) -> tuple[str, str]:
    if trait.kind == "number":
        return contrast(trait.inside, trait.outside)
    return percent(trait.inside), percent(trait.outside)
