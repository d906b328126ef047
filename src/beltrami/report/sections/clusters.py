"""The data's clusters, and what sets each apart."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from beltrami.diagnostics.rows.explain import explain
from beltrami.report import charts
from beltrami.report.results import Content, Figure, Finding
from beltrami.report.section import Panel, Section, Study, Subject
from beltrami.report.traits import Trait, naming_words, traits_of
from beltrami.report.wording import contrast, group_sizes, joined, percent, quoted
from beltrami.runtime.arrays import Array

# Only the largest clusters get a card: more than this would not be read.
_CARDS = 24
# The features that fit on a card.
_TRAITS = 4
# The sentences about carried columns that fit on a card.
_MATCHES = 2
# The words that name a cluster of texts: as many as fit on a line.
_WORDS = 6
# The classes that a card names as making up its cluster: as many as one sentence holds.
_CLASSES = 3
# A class with less than this share of a cluster is not worth naming.
_MINOR = 0.08
# The eigenvalues that the small chart has room for.
_EIGENVALUES = 30


@dataclass(frozen=True)
class Clustering:
    """``labels`` is None where there are no clusters. ``verdict`` is clear, weak or none."""

    labels: Array | None
    verdict: str
    spectrum: Array

    @property
    def n_clusters(self) -> int:
        return 0 if self.labels is None else int(self.labels.max()) + 1


@dataclass(frozen=True)
class Card:
    """``size`` and ``share`` count all rows, drawn or not. ``matches`` tell of carried columns."""

    size: int
    share: float
    matches: list[str]
    traits: list[Trait]
    words: list[str]


def measure(subject: Subject) -> Clustering:
    model = subject.clusterer.fit(subject.neighbors)
    labels = model.labels_ if model.n_clusters_ > 1 else None
    return Clustering(labels, model.verdict_, model.eigenvalues_)


def describe(study: Study) -> Content:
    found = study.found.clustering
    if found is None:
        return Content(values={"cards": [], "measured": False}, by_row={"clusters": None})
    if found.labels is None:
        detail = "No plain gaps divide the rows. There may still be groups that blend together."
        return Content(
            findings=[Finding("Clusters", "No clear clusters were found.", detail, "clusters")],
            figures=[_figure(found)],
            values={"cards": [], "measured": True},
            by_row={"clusters": None},
        )
    cards, matched = _cards(study, found.labels)
    return Content(
        findings=[_finding(found.labels, found.verdict == "clear", matched)],
        figures=[_figure(found)],
        values={"cards": cards, "n_clusters": found.n_clusters, "clear": found.verdict == "clear"},
        by_row={"clusters": found.labels[study.drawn].astype(np.int32)},
        columns=[trait.column for card in cards for trait in card.traits],
    )


def _finding(labels: Array, clear: bool, matched: Counter[str]) -> Finding:
    count = int(labels.max()) + 1
    headline = f"{count} clear clusters were found." if clear else f"There may be {count} clusters."
    said = [f"They have {group_sizes(labels)}."]
    if matched:
        [(name, times)] = matched.most_common(1)
        if times == count:
            who = "Each matches"
        else:
            who = "One matches" if times == 1 else f"Of these, {times} match"
        said.append(f"{who} a value of {quoted(name)}.")
    if not clear:
        said.append("They are not all cleanly apart, so other counts may be as good.")
    return Finding("Clusters", headline, " ".join(said), "clusters")


def _cards(study: Study, labels: Array) -> tuple[list[Card], Counter[str]]:
    """The largest clusters' cards, and how many coincide with a value of each carried column."""
    columns = study.columns
    groups = np.where(labels < _CARDS, labels, -1)
    traits = traits_of(columns, groups, _TRAITS, study.seed)
    words = naming_words(columns, groups, _WORDS)
    # Only the carried columns are explained here.
    table = explain(np.zeros((len(labels), 1)), groups, carried=columns.carried or None)
    table = table if columns.carried else table.assign(carried=False)
    # If the map is coloured by classes, each card starts with those that make up its cluster.
    classes = {
        n: v for n, v in columns.carried.items() if n == study.colour and v.dtype.kind != "f"
    }
    cards, matched = [], Counter[str]()
    for label, size in enumerate(np.bincount(labels)[:_CARDS].tolist()):
        lines = list(table[table["group"] == label].itertuples())
        matched.update(line.column for line in lines if line.carried and line.value is not None)
        said = [_mixture(name, values[labels == label]) for name, values in classes.items()]
        said += [_match(line) for line in lines if line.carried and line.column not in classes]
        cards.append(Card(size, size / len(labels), said[:_MATCHES], traits[label], words[label]))
    return cards, matched


def _match(line: Any) -> str:
    """A line of ``explain`` about a carried column, as a sentence."""
    if line.value is None:
        inside, outside = contrast(line.median_in, line.median_out)
        return f"{quoted(line.column)} is about {inside} here, and {outside} in the rest."
    return (
        f"{quoted(line.column)} is {quoted(line.value)} in {percent(line.median_in)}, "
        f"against {percent(line.median_out)} elsewhere."
    )


def _mixture(name: str, values: Array) -> str:
    parts = [
        f"{quoted(value) if value else 'empty'} in {percent(count / len(values))}"
        for value, count in Counter(values.tolist()).most_common(_CLASSES)
        if count / len(values) >= _MINOR
    ]
    if not parts:
        return f"{quoted(name)} is mixed."
    return f"{quoted(name)} is {joined(parts)} of its rows."


def _figure(found: Clustering) -> Figure:
    """The Laplacian's smallest eigenvalues, with one in colour for each cluster."""
    values = found.spectrum[:_EIGENVALUES].clip(0)
    ranks = range(1, len(values) + 1)
    colours = [charts.BLUE if rank <= found.n_clusters else charts.GREY for rank in ranks]
    dots = charts.dots(ranks, values, {"color": colours, "size": 8}, cliponaxis=False)
    chart = charts.chart([dots], "From the smallest up", "Eigenvalue")
    caption = (
        "Each dot near zero stands for a group of rows with few links to the rest, so a sharp jump "
        "after a few low dots suggests that many clusters."
    )
    return Figure("spectrum", "Spectrum", caption, chart, place=20)


SECTION = Section(
    name="clustering",
    title="Clusters",
    measure=measure,
    describe=describe,
    panel=Panel("clusters", place=20),
)
