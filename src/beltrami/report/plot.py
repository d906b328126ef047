"""A map as a figure: Plotly's for notebooks, or matplotlib's for print."""

from typing import Any, Literal

import numpy as np

from beltrami.report.drawing import Drawing, paint
from beltrami.report.interactive import plotly_figure
from beltrami.report.printed import matplotlib_figure
from beltrami.runtime.arrays import Data
from beltrami.runtime.errors import check_choice


def plot(
    Y: Data,
    color: Data = None,
    *,
    hover: Data = None,
    title: str | None = None,
    backend: Literal["plotly", "matplotlib"] = "plotly",
) -> Any:
    """Draw a map with equal scales on its axes, in colours that suit the column.

    Args:
        Y: (n, 1), (n, 2) or (n, 3) coordinates, or a fitted estimator.
        color: A value for each row. Floats and dates get a scale, by logarithm or rank if they are
            skewed. Text, categories and whole numbers with up to 40 values get a legend.
        hover: A label for each row; its number by default. Only Plotly shows it.
        title: The figure's title.
        backend: ``plotly`` gives a figure to zoom and hover over, ``matplotlib`` one for print.

    Examples:
        >>> figure = plot([[0, 0], [1, 0], [0, 1]], color=["a", "b", "a"])
        >>> [trace.name for trace in figure.data]
        ['a', 'b']
    """
    check_choice("backend", backend, ("plotly", "matplotlib"))
    places = np.asarray(getattr(Y, "embedding_", Y), float)
    places = places[:, None] if places.ndim == 1 else places
    if places.ndim != 2 or not 1 <= places.shape[1] <= 3:
        raise ValueError(
            f"A map to draw has 1 to 3 columns, and this has shape {places.shape}. "
            "Pass some of them, as in Y[:, :2]."
        )
    n = len(places)
    if places.shape[1] == 1:  # One dimension is drawn along a level line.
        places = np.column_stack([places, np.zeros(n)])
    labels = None if hover is None else _one_per_row("hover", hover, n)
    values = None if color is None else _one_per_row("color", color, n)
    drawing = Drawing(places, paint(values, n), title or "")
    return plotly_figure(drawing, labels) if backend == "plotly" else matplotlib_figure(drawing)


def _one_per_row(name: str, values: Data, n: int) -> Any:
    import pandas as pd

    if np.shape(values) != (n,):
        raise ValueError(f"{name} needs one value for each of the {n:,} rows of the map.")
    return pd.Series(values, name=getattr(values, "name", None)).reset_index(drop=True)
