"""A drawing as a Plotly figure."""

import html
from typing import Any

import numpy as np

from beltrami.report import palettes
from beltrami.report.drawing import Drawing

# Up to this many rows are drawn as SVG, which needs no WebGL and exports as vectors.
_SVG_ROWS = 10_000


def _text(value: object) -> str:
    """Plotly reads tags in labels, and fields such as %{x} in templates."""
    return html.escape(str(value), quote=False).replace("%{", "&#37;{")


def plotly_figure(drawing: Drawing, hover: Any) -> Any:
    """``hover`` has a label for each row, or is None for their numbers."""
    import plotly.graph_objects as go

    places, paint = drawing.places, drawing.paint
    n, solid = len(places), places.shape[1] == 3
    names = (f"row {i}" for i in range(n)) if hover is None else map(_text, hover)
    labels = np.array(list(names), object)
    traces = []
    if paint.scale is not None:
        labels += np.array([f"<br>{_value(one)}" for one in paint.values], object)
        rows = np.flatnonzero(~np.isnan(paint.positions))
        traces.append(("", rows, _graded_marker(drawing, rows)))
    for group in paint.groups:
        # Plotly has no triangle in three dimensions.
        mark = "cross" if solid and group.mark == "triangle-up" else group.mark
        traces.append((_text(group.name), group.rows, {"color": group.colour, "symbol": mark}))

    kind = go.Scatter3d if solid else go.Scatter if n <= _SVG_ROWS else go.Scattergl
    size = float(np.clip(250 / np.sqrt(max(n, 1)), 2, 8)) / (1.5 if solid else 1)
    figure = go.Figure(layout={"template": "plotly_white", "title": _text(drawing.title)})
    for name, rows, marker in traces:
        axes = dict(zip("xyz", places[rows].T, strict=False))
        style = {"mode": "markers", "marker": marker | {"size": size, "opacity": 0.85}}
        about = {"name": name, "showlegend": bool(name), "hoverinfo": "text+name"}
        figure.add_trace(kind(**axes, **style, **about, hovertext=labels[rows]))
    # Beside a colour bar, the legend has only the rows without a value, and goes below the map.
    legend = {"title": _text(paint.heading)} if paint.scale is None else {"orientation": "h"}
    return figure.update_layout(
        xaxis={"visible": False},
        yaxis={"visible": False, "scaleanchor": "x"},
        scene={"aspectmode": "data"},
        legend=legend | {"itemsizing": "constant"},
        margin={"l": 10, "r": 10, "b": 10, "t": 50 if drawing.title else 10},
    )


def _value(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else _text(value)


def _graded_marker(drawing: Drawing, rows: Any) -> dict[str, Any]:
    """On a linear scale of numbers the colours are the values themselves, and else positions."""
    paint, scale = drawing.paint, drawing.paint.scale
    assert scale is not None
    colours, (low, high) = paint.positions, (0.0, 1.0)
    if scale.kind == "linear" and paint.values.dtype.kind in "iuf":
        colours, (low, high) = paint.values.to_numpy(float, na_value=np.nan), scale.knots
    bar = {
        "title": _text(paint.heading),
        "tickvals": [low + position * (high - low) for position, _ in scale.ticks],
        "ticktext": [label for _, label in scale.ticks],
        "thickness": 12,
        "outlinewidth": 0,
    }
    marker = {"color": colours[rows], "cmin": low, "cmax": high, "showscale": True}
    return marker | {"colorscale": list(palettes.GRADED), "colorbar": bar}
