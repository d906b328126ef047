"""The data's clusters, and what sets each apart."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from beltrami.graph.adjacency import by_size
from beltrami.neighbors.neighbors import as_cloud
from beltrami.report import charts
from beltrami.report.cluster_cards import Card, named
from beltrami.report.group_levels import described, other_levels, pack_levels
from beltrami.report.results import Content, Figure, Finding
from beltrami.report.section import Panel, Section, Study, Subject
from beltrami.report.verdicts import batch_caution, verdict_in_words
from beltrami.report.wording import group_sizes, percent, quoted
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.runtime.wording import counted

# Rows whose neighbours are looked up for the chart: enough for two digits.
_ROWS = 5000
# The neighbours of each.
_NEIGHBORS = 5


@dataclass(frozen=True)
class Clustering:
    """The clusters of the rows.

    Attributes:
        labels: Numbered by size. None where there are no clusters.
        verdict: That of ``ClusterTree``, or ``given`` for the user's own groups.
        said: The verdict in words.
        levels: For each count in the tree, the share of neighbours that it keeps together.
        names: The values of the user's column, in the order of the labels.
        tree: The labels of each level, coarse to fine.
    """

    labels: Array | None
    verdict: str
    said: str
    levels: dict[int, float]
    names: list[str] | None = None
    tree: tuple[Array, ...] = ()

    @property
    def n_clusters(self) -> int:
        return 0 if self.labels is None else int(self.labels.max()) + 1


def measure(subject: Subject) -> Clustering:
    if isinstance(subject.clusterer, str):
        return _given(subject, subject.clusterer)
    tree = subject.clusterer.fit(subject.neighbors, provenance=subject.provenance)
    labels = tree.labels_ if tree.n_clusters_ > 1 else None
    nested = tuple(level.astype(np.int32) for level in tree.levels_)
    levels = {int(level.max()) + 1: _kept(subject, level) for level in nested}
    said = verdict_in_words(tree, subject.columns)
    return Clustering(labels, tree.verdict_, said, levels, None, nested)


def _given(subject: Subject, column: str) -> Clustering:
    prepared = subject.columns.prepared
    values = prepared.table.labels(column)[prepared.rows]
    _, first, classes = np.unique(values, return_index=True, return_inverse=True)
    labels = by_size(classes).astype(np.int64)
    names = values[first[np.argsort(labels[first])]].tolist()
    share = percent(_kept(subject, labels))
    said = f"They are the values of {quoted(column)}, which {share} of neighbours share"
    return Clustering(labels, "given", said, {}, names)


def _kept(subject: Subject, labels: Array) -> float:
    """The share of pairs of neighbours that are in one cluster."""
    cloud = as_cloud(subject.neighbors, _NEIGHBORS)
    points = sample(cloud.n_points, _ROWS, subject.seed)
    near, known = cloud.indices[points, :_NEIGHBORS], cloud.distances[points, :_NEIGHBORS] < np.inf
    same = labels[cloud.first[np.where(known, near, 0)]] == labels[cloud.first[points], None]
    return float(same[known].mean())


def describe(study: Study) -> Content:
    found = study.found.clustering
    if found is None:
        return Content(values={"cards": [], "names": [], "measured": False})
    figures = [_figure(found)] if found.levels else []
    others = other_levels(study, found.tree, found.n_clusters)
    if found.labels is None:
        detail = "No plain gaps divide the rows. There may still be groups that blend together."
        headline = "No clear clusters were found." if found.verdict == "none" else f"{found.said}."
        return Content(
            findings=[Finding("Clusters", headline, detail, "clusters")],
            figures=figures,
            values={"cards": [], "names": [], "measured": True},
            packed={"groups": pack_levels(others, None, study.drawn)} if others else {},
        )
    own = found.names and [name or "empty" for name in found.names]
    chosen = described(study, found.labels, own)
    cards = chosen.cards or []
    values = {"labels": found.labels[study.drawn], "verdict": found.verdict}
    return Content(
        findings=[_finding(study, found, found.labels, cards)],
        figures=figures,
        values={"cards": cards, "names": chosen.names, **values},
        packed={"groups": pack_levels(others, chosen, study.drawn)},
        columns=[trait.column for card in cards for trait in card.traits],
    )


def _finding(study: Study, found: Clustering, labels: Array, cards: list[Card]) -> Finding:
    matched = Counter(column for card in cards for column in card.coinciding)
    count = found.n_clusters
    headline = {
        "clear": f"{count} clear clusters were found.",
        "weak": f"There may be {count} clusters.",
        "column": f"{found.said}.",
        "path": f"The rows are a path in time, through {count} states.",
        "given": f"You gave {counted(count, 'group')}.",
    }.get(found.verdict, f"The rows were divided into {count} clusters, as asked.")
    said = [f"They have {group_sizes(labels)}.", *named(cards)]
    if matched and found.verdict != "given":
        [(name, times)] = matched.most_common(1)
        if times == count:
            who = "Each matches"
        else:
            who = "One matches" if times == 1 else f"Of these, {times} match"
        said.append(f"{who} a value of {quoted(name)}.")
        said += batch_caution(labels, study.columns)
    if found.verdict == "weak":
        said.append("They are not all cleanly apart, so other counts may be as good.")
    elif found.verdict == "path":
        said.append(
            "Each stretch of time is a small group, and a state gathers those that are alike."
        )
    elif found.verdict not in ("clear", "column", "path"):
        said.append(f"{found.said}.")
    return Finding("Clusters", headline, " ".join(said), "clusters")


def _figure(found: Clustering) -> Figure:
    """How many neighbours each level of the tree keeps together, with the chosen one in colour."""
    counts, kept = list(found.levels), list(found.levels.values())
    places = range(len(counts))
    marks = [charts.Marks(places, kept, size=1.5, joined=True), charts.Marks(places, kept)]
    if found.n_clusters in counts:
        at = counts.index(found.n_clusters)
        marks.append(charts.Marks([at], [kept[at]], charts.BLUE, size=11))
    x, y = charts.in_turn("Clusters", counts), charts.from_zero("Neighbours kept together", 1)
    chart = charts.Chart(x, y, marks)
    caption = (
        "Each dot divides the clusters of the one before. It stays near 1 while the divisions "
        "follow gaps, and falls once they cut through groups."
    )
    return Figure("levels", "Levels of clusters", caption, chart, place=20)


SECTION = Section(
    name="clustering",
    title="Clusters",
    measure=measure,
    describe=describe,
    panel=Panel("clusters", place=20),
)
