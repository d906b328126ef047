"""The four small charts, as Plotly's JSON. They hold none of the user's text."""

from typing import Any

import numpy as np

from beltrami.report.palettes import FEW
from beltrami.report.results import Diagram, Report, Scales
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

Chart = dict[str, Any]

_GREY = "#9aa1ad"
# More pairs than this only darken the cloud, and each is a node that the browser must keep.
_PAIRS = 800
# The longest-lived loops and voids shown; the others lie on the diagonal.
_LIVES = 150


def _short(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def _dots(x: Any, y: Any, marker: dict[str, Any], **more: Any) -> dict[str, Any]:
    trace = {"x": _short(x), "y": _short(y), "mode": "markers", "marker": marker}
    return trace | {"hoverinfo": "x+y", "showlegend": False} | more


def _chart(traces: list[dict[str, Any]], x: str, y: str, **xaxis: Any) -> Chart:
    layout = {"xaxis": {"title": {"text": x}} | xaxis, "yaxis": {"title": {"text": y}}}
    return {"data": traces, "layout": layout}


def _spectrum(values: Array, n_clusters: int) -> Chart:
    colours = [FEW[0] if rank < n_clusters else _GREY for rank in range(len(values))]
    marker = {"color": colours, "size": 8}
    dots = _dots(range(1, len(values) + 1), values.clip(0), marker, cliponaxis=False)
    return _chart([dots], "From the smallest up", "Eigenvalue")


def _dimension(scales: Scales) -> Chart:
    sizes, found = [f"{size:,}" for size in scales.sizes], scales.dimensions
    colours = [FEW[0] if at == scales.chosen else _GREY for at in range(len(sizes))]
    line = {"x": sizes, "mode": "lines+markers", "line": {"color": _GREY, "width": 1.5}}
    dots = _dots([], found, {"color": colours, "size": 9}) | line
    chart = _chart([dots], "Rows in the sample (fine to coarse)", "Dimension", type="category")
    chart["layout"]["yaxis"]["range"] = [0, 1.2 * float(found.max())]
    return chart


def _persistence(diagram: Diagram) -> Chart:
    top = max([float(lives.max()) for lives in diagram.lives if len(lives)], default=1.0)
    traces = [_dots([0, top], [0, top], {}, mode="lines", line={"color": _GREY, "width": 1})]
    kinds = ("Loops", FEW[0], "circle"), ("Hollows", FEW[1], "diamond")
    for (name, colour, mark), lives, real in zip(
        kinds, diagram.lives, diagram.counted, strict=False
    ):
        shown = np.argsort(lives[:, 0] - lives[:, 1], kind="stable")[:_LIVES]
        marker: dict[str, Any] = {"color": colour, "symbol": mark, "line": {"width": 0}}
        marker |= {"size": np.where(real[shown], 12, 5).tolist(), "opacity": 0.75}
        traces.append(_dots(lives[shown, 0], lives[shown, 1], marker, name=name, showlegend=True))
    return _chart(traces, "Appears at distance", "Fills in at distance")


def shepard_chart(pairs: Array) -> Chart:
    pairs = pairs[sample(len(pairs), _PAIRS, 0)]
    dots = _dots(pairs[:, 0], pairs[:, 1], {"color": FEW[0], "size": 4, "opacity": 0.35})
    return _chart([dots], "Distance in the data", "Distance on the map", rangemode="tozero")


def charts(report: Report) -> dict[str, Chart]:
    """Those that do not depend on the map, where there is something to draw."""
    drawn = {}
    if report.spectrum is not None:
        drawn["spectrum"] = _spectrum(report.spectrum, report.n_clusters)
    if report.scales is not None:
        drawn["dimension"] = _dimension(report.scales)
    if report.diagram is not None:
        drawn["persistence"] = _persistence(report.diagram)
    return drawn
