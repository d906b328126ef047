"""The cards that describe each cluster: a name, carried columns, traits, words and examples."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.rows.portraits import Portrait, without_echoes
from beltrami.diagnostics.rows.traits import Trait
from beltrami.report.section import Study
from beltrami.report.wording import contrast, inline, joined, percent, quoted
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.runtime.wording import number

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
# The typical rows that fit on a line.
_TYPICAL = 3
# They are the most central of this many of the cluster's rows.
_CANDIDATES = 60


@dataclass(frozen=True)
class Card:
    """What sets a cluster apart.

    Attributes:
        size: Its rows, of which ``drawn`` are in the page.
        matches: Sentences about carried columns.
        coinciding: The carried columns that have a value for nearly the same rows.
        typical: Rows near its middle, as places among the drawn ones.
    """

    name: str
    size: int
    drawn: int
    matches: list[str]
    coinciding: list[str]
    traits: list[Trait]
    words: list[Trait]
    examples: list[str]
    typical: list[int]

    def for_page(self) -> dict[str, Any]:
        """As ``portrait.js`` shows it."""
        plain = "size", "drawn", "matches", "examples", "typical"
        lines = {"traits": list(map(_line, self.traits)), "words": list(map(_line, self.words))}
        return {name: getattr(self, name) for name in plain} | lines


def cluster_cards(
    study: Study, labels: Array, portraits: list[Portrait], names: list[str]
) -> list[Card]:
    """A card for each of the first clusters, which have ``portraits``."""
    sizes, on_page, mixtures = np.bincount(labels), labels[study.drawn], _mixtures(study, labels)
    cards = []
    for label, portrait in enumerate(portraits):
        members = np.flatnonzero(on_page == label)
        examples = [quoted(" ".join(text.split()), _EXCERPT) for text in portrait.examples]
        card = Card(
            names[label],
            int(sizes[label]),
            len(members),
            _about_carried(study, portrait, mixtures[label] if mixtures else None)[:_MATCHES],
            [trait.column for trait in portrait.carried if trait.coincides],
            without_echoes(portrait.features)[:_TRAITS],
            portrait.words[:_WORDS],
            examples[:_EXAMPLES],
            _typical(study, members),
        )
        cards.append(card)
    return cards


def _typical(study: Study, members: Array) -> list[int]:
    """Of some of these drawn rows, those with the least distance to the others."""
    cloud = study.neighbors.cloud
    if not cloud.knows_all_pairs or not len(members):
        return []
    members = members[sample(len(members), _CANDIDATES, study.seed)]
    rows = cloud.inverse[study.drawn[members]]
    points, first, counts = np.unique(rows, return_index=True, return_counts=True)
    central = np.argsort(cloud.between(points, points) @ counts, kind="stable")
    return [int(row) for row in members[first[central[:_TYPICAL]]]]


def named(cards: list[Card]) -> list[str]:
    """A sentence with the first clusters' names; none if one of those has no name."""
    names = [card.name for card in cards[:_LISTED]]
    if not all(names):
        return []
    listed = joined([quoted(name, _EXCERPT) for name in names])
    return [f"They {'include' if len(cards) > _LISTED else 'are'} {listed}."]


def _mixtures(study: Study, labels: Array) -> list[dict[str, float]] | None:
    """If the map is coloured by classes, each cluster's share of each, the commonest first."""
    if study.classes is None:
        return None
    codes, values = study.classes
    counts = sp.coo_array((np.ones(len(labels)), (labels, codes))).tocsr()
    mixtures = []
    for start, stop in pairwise(counts.indptr):
        own, shares = counts.indices[start:stop], counts.data[start:stop]
        commonest = np.argsort(-shares, kind="stable")[:_LISTED]
        mixtures.append({values[own[at]]: shares[at] / shares.sum() for at in commonest})
    return mixtures


def _about_carried(study: Study, portrait: Portrait, mixture: dict[str, float] | None) -> list[str]:
    """If the map is coloured by classes, those in the cluster come first, unusual or not."""
    roles = study.columns.prepared.schema.roles
    said = {
        trait.column: _sentence(trait)
        for trait in portrait.carried
        # One day among many is worth a sentence only if it is most of the cluster.
        if roles[trait.column] != "date" or trait.kind != "category" or trait.inside > 0.5
    }
    if mixture is None or study.classes is None:
        return list(said.values())
    colour = study.colour or ""
    rate = said.pop(colour, None)
    if rate and np.count_nonzero(study.classes[1] != "") == 2:
        return [rate, *said.values()]
    return [_mixture(colour, mixture), *said.values()]


def _mixture(name: str, shares: dict[str, float]) -> str:
    parts = [
        f"{quoted(value) if value else 'empty'} in {percent(share)}"
        for value, share in shares.items()
        if share >= _MINOR
    ]
    if not parts:
        return f"{quoted(name)} is mixed."
    return f"{quoted(name)} is {joined(parts)} of its rows."


def _line(trait: Trait) -> dict[str, Any]:
    higher = bool(trait.inside > trait.outside)
    return {"subject": _subject(trait), "figures": _figures(trait), "higher": higher}


def _sentence(trait: Trait) -> str:
    inside, outside = _figures(trait)
    if trait.kind == "number":
        return f"{quoted(trait.column)} is about {inside} here, and {outside} in the rest."
    value = quoted(trait.value) if trait.kind == "category" else _bound(trait)
    return f"{quoted(trait.column)} is {value} in {inside}, against {outside} elsewhere."


def _subject(trait: Trait) -> str:
    if trait.kind == "word":
        return str(trait.value)
    if trait.kind == "number":
        return inline(trait.column)
    if trait.kind == "category":
        return f"{inline(trait.column)}: {inline(trait.value)}"
    return f"{inline(trait.column)} {_bound(trait)}"


def _bound(trait: Trait) -> str:
    if trait.kind == "between":
        low, high = contrast(*trait.value)
        return f"exactly {low}" if low == high else f"from {low} to {high}"
    return f"{trait.kind} {number(trait.value)}"


def _figures(trait: Trait) -> tuple[str, str]:
    if trait.kind == "number":
        return contrast(trait.inside, trait.outside)
    return percent(trait.inside), percent(trait.outside)
