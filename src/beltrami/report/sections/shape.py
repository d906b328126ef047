"""The data's pieces, loops and hollows: its Betti numbers, in plain words."""

import numpy as np

from beltrami.base.related_columns import related_columns
from beltrami.diagnostics.shape.betti import TOUCHING, Topology
from beltrami.diagnostics.shape.topology import find_topology
from beltrami.report import charts
from beltrami.report.palettes import FEW
from beltrami.report.ranking import NEIGHBORS
from beltrami.report.results import Content, Figure, Finding
from beltrami.report.section import Section, Study, Subject
from beltrami.report.wording import group_sizes, joined, quoted
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted

# The diagram shows this many of the longest-lived loops, and of voids. The rest hug the diagonal.
_SHOWN = 150
# A column is named as splitting the data if the pieces hold this share of its variance.
_SPLIT = 0.9
# The most columns that are named so.
_NAMED = 4


def measure(subject: Subject) -> Topology:
    return find_topology(subject.neighbors.cloud, NEIGHBORS, subject.provenance, subject.seed)


def describe(study: Study) -> Content:
    found = study.found.topology
    if found is None:
        return Content()
    return Content(findings=[_finding(study, found)], figures=[_figure(found)])


def _names(study: Subject, features: Array) -> str:
    prepared = study.columns.prepared
    names = [quoted(prepared.source_names[j]) for j in np.unique(prepared.sources[features])]
    return joined(names if len(names) <= _NAMED else [*names[: _NAMED - 1], "others"])


def splitting_alone(study: Subject, piece: Array) -> str | None:
    """The columns whose own steps make the pieces, if the shuffled table has such pieces too."""
    cloud = study.neighbors.cloud
    provenance = study.provenance.shuffling_coordinates(cloud)
    if related_columns(cloud, provenance, study.seed) != []:
        return None
    rows = study.columns.sampled_rows
    values, labels = cloud.coordinates(cloud.inverse[rows]), piece[rows]
    within = sum(np.sum(labels == one) * values[labels == one].var(axis=0) for one in set(labels))
    splitting = np.flatnonzero(within < (1 - _SPLIT) * len(rows) * values.var(axis=0))
    return _names(study, splitting) or "single columns"


def _finding(study: Study, found: Topology) -> Finding:
    pieces, loops, voids = found.betti
    holes = [counted(n, noun) for n, noun in ((loops, "loop"), (voids, "hollow")) if n]
    said = []
    if pieces == 1:
        headline = "The data is in one piece"
        said += [] if holes else ["Chains of similar rows link any row to any other."]
    elif names := splitting_alone(study, found.piece):
        headline = f"The data is split only by the values of {names}"
        said.append(f"That makes {pieces:,} pieces, as it would with every column shuffled.")
    else:
        headline = f"The data is in {pieces:,} pieces"
        said.append(f"No chain of similar rows joins them. They have {group_sizes(found.piece)}.")
    if holes:
        place = f" in {_names(study, np.array(found.columns))}" if found.columns else ""
        headline += f", with {joined(holes)}{place}"
    headline += "."
    if loops and study.columns.prepared.schema.geometry == "place":
        said.append("Among places, a loop runs around a sea or an empty region.")
    elif loops:
        said.append("A loop is a path that comes back around a hole, as in a cycle or a rotation.")
    if voids:
        said.append("A hollow is an empty space enclosed by rows, as in a sphere.")
    if found.surface:
        said.append(f"It is a closed surface: a {found.surface.replace('klein', 'Klein')}.")
    if found.orientable is False:
        said.append("It is not orientable: a trip around it can mirror you, as on a Möbius band.")
    elif found.orientable and found.surface:
        said.append("It is orientable: no trip around it mirrors you.")
    if not found.clear:
        said.append(_doubt(found))
    elif not holes:
        said.append("No loops or hollows were found.")
    return Finding("Shape", headline, " ".join(said), "evidence")


def _doubt(found: Topology) -> str:
    sure = sum(found.betti[1:])
    faint, more = sum(found.possible[1:]) - sure, "more " if sure else ""
    if TOUCHING in found.description:
        return f"But {TOUCHING}."
    if not faint:
        return f"The rows are too thinly spread to rule out {more}loops."
    kind = "loop or hollow" if faint == 1 else "loops or hollows"
    return f"There are faint signs of {faint:,} {more}{kind}, perhaps by chance."


def _figure(found: Topology) -> Figure:
    """The birth and death of each loop and void. Those that count as real are drawn large."""
    diagrams, counts_as_real = found.diagrams[1:], found.features[1:]
    top = max([float(lives.max()) for lives in diagrams if len(lives)], default=1.0)
    marks = [charts.Marks([0, top], [0, top], size=1, joined=True)]
    kinds = ("Loops", FEW[0]), ("Hollows", FEW[1])
    for (name, colour), lives, real in zip(kinds, diagrams, counts_as_real, strict=False):
        shown = np.argsort(lives[:, 0] - lives[:, 1], kind="stable")[:_SHOWN]
        births, deaths = lives.T
        marks.append(charts.Marks(births[shown], deaths[shown], colour, 4.5, 0.7, name=name))
        marks.append(charts.Marks(births[real], deaths[real], colour, size=12))
    chart = charts.Chart(
        charts.from_zero("Appears at distance", top),
        charts.from_zero("Fills in at distance", top),
        marks,
    )
    caption = (
        "Each mark is a loop or a hollow in the data: those near the line are noise, and any large "
        "marks lasted long enough, for their scale, to count as real."
    )
    return Figure("persistence", "Persistence diagram", caption, chart, place=30)


SECTION = Section(name="topology", title="Shape", measure=measure, describe=describe)
