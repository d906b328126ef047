"""A map as a Plotly figure, for notebooks."""

import html
from typing import Any

import numpy as np

from beltrami.report import palettes
from beltrami.runtime.arrays import Array, Data

# Up to this many rows are drawn as SVG, which needs no WebGL and exports as vectors.
_SVG_ROWS = 10_000
# Plotly has fewer marks in three dimensions.
_MARKS_3D = ("circle", "cross", "square", "diamond")


def _text(value: object) -> str:
    """Plotly reads tags in labels, and fields such as %{x} in templates."""
    return html.escape(str(value), quote=False).replace("%{", "&#37;{")


def _one_per_row(name: str, values: Data, n: int) -> Any:
    import pandas as pd

    if np.shape(values) != (n,):
        raise ValueError(f"{name} needs one value for each of the {n:,} rows of the map.")
    return pd.Series(values).reset_index(drop=True)


def _is_graded(values: Any) -> bool:
    """Whole numbers that often repeat are taken for classes."""
    if values.dtype.kind == "f":
        return True
    most = min(palettes.MOST_CATEGORIES, max(2, len(values) // 2))
    return bool(values.dtype.kind in "iu" and values.nunique() > most)


def _categories(values: Any, marks: tuple[str, ...]) -> list[tuple[str, Array, dict[str, Any]]]:
    """The name, rows and marker of each category. The rarest of very many share one."""
    counts = values.value_counts().loc[lambda count: count > 0][: palettes.MOST_CATEGORIES]
    names = sorted(counts.index, key=None if values.dtype.kind in "iu" else str)
    colours = palettes.FEW if len(names) <= len(palettes.FEW) else palettes.MANY
    groups = []
    for at, name in enumerate(names):
        marker = {"color": colours[at % len(colours)], "symbol": marks[at // len(colours)]}
        groups.append((_text(name), np.flatnonzero(values.isin([name])), marker))
    rest = np.flatnonzero(~values.isin(names))
    name = "no value" if values.iloc[rest].isna().all() else "other"
    if len(rest):
        groups.append((name, rest, {"color": palettes.ABSENT}))
    return groups


def plot(Y: Data, color: Data = None, *, hover: Data = None, title: str | None = None) -> Any:
    """Draw a map as a Plotly figure, with equal scales on its axes and colour-blind-safe colours.

    Args:
        Y: (n, 1), (n, 2) or (n, 3) coordinates, or a fitted estimator.
        color: A value for each row. Floats get a scale; text, categories and whole numbers with
            up to 40 values get a legend.
        hover: A label for each row; its number by default.
        title: The figure's title.

    Examples:
        >>> figure = plot([[0, 0], [1, 0], [0, 1]], color=["a", "b", "a"])
        >>> [trace.name for trace in figure.data]
        ['a', 'b']
    """
    import plotly.graph_objects as go

    places = np.asarray(getattr(Y, "embedding_", Y), float)
    places = places[:, None] if places.ndim == 1 else places
    if places.ndim != 2 or not 1 <= places.shape[1] <= 3:
        raise ValueError(
            f"A map to draw has 1 to 3 columns, and this has shape {places.shape}. "
            "Pass some of them, as in Y[:, :2]."
        )
    n, solid = len(places), places.shape[1] == 3
    if places.shape[1] == 1:  # One dimension is drawn along a level line.
        places = np.column_stack([places, np.zeros(n)])
    names = [f"row {i}" for i in range(n)] if hover is None else _one_per_row("hover", hover, n)
    labels = np.array([_text(name) for name in names], object)
    heading = _text(getattr(color, "name", None) or "")
    groups = [("", np.arange(n), dict[str, Any](color=palettes.FEW[0]))]
    if color is not None and _is_graded(values := _one_per_row("color", color, n)):
        numbers = values.to_numpy(float, na_value=np.nan)
        groups[0][2].update(color=numbers, colorscale=list(palettes.GRADED), showscale=True)
        groups[0][2].update(colorbar={"title": heading, "thickness": 12, "outlinewidth": 0})
        labels += np.array([f"<br>{number:.6g}" for number in numbers], object)
    elif color is not None:
        groups = _categories(values, _MARKS_3D if solid else palettes.MARKS)

    kind = go.Scatter3d if solid else go.Scatter if n <= _SVG_ROWS else go.Scattergl
    size = float(np.clip(250 / np.sqrt(max(n, 1)), 2, 8)) / (1.5 if solid else 1)
    figure = go.Figure(layout={"template": "plotly_white", "title": _text(title or "")})
    for name, rows, marker in groups:
        axes = dict(zip("xyz", places[rows].T, strict=False))
        style = {"mode": "markers", "marker": marker | {"size": size, "opacity": 0.85}}
        about = {"name": name, "showlegend": bool(name), "hoverinfo": "text+name"}
        figure.add_trace(kind(**axes, **style, **about, hovertext=labels[rows]))
    return figure.update_layout(
        xaxis={"visible": False},
        yaxis={"visible": False, "scaleanchor": "x"},
        scene={"aspectmode": "data"},
        legend={"title": heading, "itemsizing": "constant"},
        margin={"l": 10, "r": 10, "b": 10, "t": 50 if title else 10},
    )
