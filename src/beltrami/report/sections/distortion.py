"""What each map distorts, and above all the best one."""

import numpy as np

from beltrami.report import charts
from beltrami.report.ranking import ScoredMap
from beltrami.report.results import Content, Figure, Finding
from beltrami.report.section import Section, Study
from beltrami.report.wording import percent
from beltrami.runtime.seeds import sample
from beltrami.runtime.wording import number

# The limits below only choose between words. None enters a score or a rank.
# The rank correlation of distances from which a map keeps them "closely".
_CLOSELY = 0.97
# From this it keeps them "fairly well". Below it, only large differences can be read.
_FAIRLY = 0.8
# From this it keeps them "loosely", and below it "poorly": long distances then mislead.
_LOOSELY = 0.6
# The share of neighbours that a map must keep to be said to distort little.
_FAITHFUL = 0.75
# Under this share it loses most neighbours.
_MOST = 0.5
# Magnifications within this ratio look even.
_EVEN = 2.0
# Beyond this ratio, the sizes of regions mislead.
_UNEVEN = 4.0
# Under this overall score, a map is little better than one of noise.
_POOR = 0.25
# Its trustworthiness must be low too: of a million rows, a good map keeps few of the very nearest.
_UNTRUSTED = 0.85
# More pairs only darken the Shepard plot.
_PAIRS = 800

_TOPIC = "What it distorts"


def describe(study: Study) -> Content:
    shape = study.found.topology
    in_pieces = shape is not None and shape.betti[0] > 1
    figures = [_shepard(one, at) for at, one in enumerate(study.maps)]
    return Content(findings=[_finding(study.maps[0], in_pieces)], figures=figures)


def verdict(one: ScoredMap) -> str:
    """The sentence under a map that says how well it did."""
    grades = (_CLOSELY, "closely"), (_FAIRLY, "fairly well"), (_LOOSELY, "loosely")
    layout = next((word for least, word in grades if one.layout >= least), "poorly")
    return f"Here it keeps {percent(one.recall)} of neighbours, and the layout {layout}."


def _shepard(one: ScoredMap, at: int) -> Figure:
    pairs = one.quality.shepard[sample(len(one.quality.shepard), _PAIRS, 0)]
    in_data, on_map = pairs[np.isfinite(pairs).all(axis=1)].T
    chart = charts.Chart(
        charts.from_zero("Distance in the data", in_data.max(initial=0)),
        charts.from_zero("Distance on the map", on_map.max(initial=0)),
        [charts.Marks(in_data, on_map, charts.BLUE, size=2.8, opacity=0.6)],
    )
    caption = (
        "Each dot is a pair of rows, and the thinner the rising band, the more safely distances "
        "can be read off the map."
    )
    return Figure("shepard", f"Shepard plot of {one.title}", caption, chart, place=40, map=at)


def _unevenness(one: ScoredMap) -> float:
    """How many times more the roomiest tenth of rows is magnified than the most crowded tenth."""
    low, high = np.quantile(one.distortion.area, [0.1, 0.9])
    return float(high / low) if low > 0 else float("inf")


def _finding(best: ScoredMap, in_pieces: bool) -> Finding:
    """The layout is scored within pieces, so straight distances judge the gaps between them."""
    if best.origin.guides:
        detail = "Shapes and distances bend towards its edges, as on any flat map of the Earth."
        return Finding(_TOPIC, f"The {best.title.lower()} keeps areas.", detail, "evidence")
    uneven, straight = _unevenness(best), best.quality.distance_correlation
    if best.layout >= _CLOSELY and best.recall >= _FAITHFUL and uneven <= _EVEN:
        headline = f"{best.title} distorts little."
        detail = "Distances, sizes and shapes on it are close to those along the data."
        if in_pieces and straight < _CLOSELY:
            headline = f"{best.title} distorts little within each piece."
            detail += " The gaps between pieces are not to scale."
        elif straight < _FAIRLY:
            detail += " The data is curved, and this map has unrolled it."
        return Finding(_TOPIC, headline, detail, "evidence")
    if best.overall < _POOR and best.quality.trustworthiness < _UNTRUSTED:
        detail = (
            "Even the best loses most of what is near and what is far, so patterns on it may be "
            "accidents. Another method, fewer columns or the cosine metric may do better."
        )
        return Finding(_TOPIC, "No map here shows this data well.", detail, "scores")
    # Distances between groups can be read if the map keeps them straight, or along one piece.
    far = straight if in_pieces or best.layout < _FAIRLY else best.layout
    if far < _LOOSELY:
        headline = f"{best.title} distorts long distances."
        said = ["Groups drawn further apart need not be more different."]
    elif far < _FAIRLY:
        headline = f"{best.title} keeps long distances loosely."
        said = [
            f"Groups drawn much further apart tend to be more different (rank correlation "
            f"{far:.2f}), but gaps of similar width cannot be compared."
        ]
    elif best.recall < _MOST:
        headline = f"{best.title} mixes up close neighbours."
        said = ["Distances between groups mostly hold, but rows drawn side by side may differ."]
    else:
        headline = f"{best.title} keeps distances only roughly."
        said = ["What is near or far in the data mostly is on the map, but not to scale."]
    if best.origin.caveat:
        said.append(best.origin.caveat)
    elif uneven > _UNEVEN:
        times = f"about {number(uneven, 1)}" if uneven < 100 else "over 100"
        said.append(f"Some regions get {times} times the room of others.")
    said.append("Colour by “Trust” to see its weak spots.")
    return Finding(_TOPIC, headline, " ".join(said), "evidence")


SECTION = Section(name="distortion", title=_TOPIC, describe=describe)
