"""The data's clusters, and what sets each apart."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from beltrami.report import charts
from beltrami.report.cluster_cards import Card, cluster_cards, named
from beltrami.report.results import Content, Figure, Finding
from beltrami.report.section import Panel, Section, Study, Subject
from beltrami.report.wording import group_sizes, quoted
from beltrami.runtime.arrays import Array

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
    cards, matched = cluster_cards(study, found.labels)
    return Content(
        findings=[_finding(found.labels, found.verdict == "clear", cards, matched)],
        figures=[_figure(found)],
        values={"cards": cards, "n_clusters": found.n_clusters, "clear": found.verdict == "clear"},
        by_row={"clusters": found.labels[study.drawn].astype(np.int32)},
        columns=[trait.column for card in cards for trait in card.traits],
    )


def _finding(labels: Array, clear: bool, cards: list[Card], matched: Counter[str]) -> Finding:
    count = int(labels.max()) + 1
    headline = f"{count} clear clusters were found." if clear else f"There may be {count} clusters."
    said = [f"They have {group_sizes(labels)}.", *named(cards)]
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
