"""The parts of the sections' small charts, as Plotly's JSON. They hold none of the user's text."""

from typing import Any

from beltrami.report.palettes import FEW
from beltrami.report.results import Chart

#: For the marks that a finding rests on.
BLUE = FEW[0]
#: For all other marks.
GREY = "#9aa1ad"


def _short(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def dots(x: Any, y: Any, marker: dict[str, Any], **more: Any) -> dict[str, Any]:
    """A scatter trace. ``more`` overrules its defaults."""
    trace = {"x": _short(x), "y": _short(y), "mode": "markers", "marker": marker}
    return trace | {"hoverinfo": "x+y", "showlegend": False} | more


def chart(traces: list[dict[str, Any]], x_title: str, y_title: str, **xaxis: Any) -> Chart:
    layout = {"xaxis": {"title": {"text": x_title}} | xaxis, "yaxis": {"title": {"text": y_title}}}
    return {"data": traces, "layout": layout}
