"""A drawing as a matplotlib figure, fit for a paper."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from beltrami.formats.atomic import atomic
from beltrami.report import palettes
from beltrami.report.drawing import Drawing
from beltrami.runtime.devices import require
from beltrami.runtime.errors import option

# The width of a journal's page, and a height that leaves room for a caption.
_INCHES = (7.0, 5.0)
# What journals ask of pictures.
_DPI = 300
# Beyond this many rows the dots become one picture, so that a PDF stays small and quick to open.
_VECTOR_ROWS = 10_000
# The size of all type but the title, in points.
_POINTS = 8
# The entries that fit in a column of the legend.
_LEGEND_ROWS = 26
# The characters in a line of the caption.
_LINE = 120
_MARKS = {"circle": "o", "triangle-up": "^", "square": "s", "diamond": "D"}
_SUFFIXES = (".pdf", ".svg", ".png")
# A dollar sign is text, not the start of a formula.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{option('figure')} writes .pdf, .svg or .png, and {path.name} is none.")
    require("matplotlib", option("figure"), "matplotlib")


def write_figure(drawing: Drawing, caption: str, path: Path) -> None:
    import matplotlib

    # Publishers refuse the Type 3 fonts of the default. Text in an SVG stays text, to be edited.
    fonts: Any = {"pdf.fonttype": 42, "svg.fonttype": "none"}
    with matplotlib.rc_context(fonts), atomic(path) as temporary:
        figure = matplotlib_figure(drawing)
        _write_below(figure, caption)
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=_DPI, bbox_inches="tight")


def _write_below(figure: Any, caption: str) -> None:
    """A map fills only part of the figure, so the caption goes under what was drawn."""
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine("none")
    drawn = figure.get_tightbbox()
    place = (drawn.x0, drawn.y0 - 0.1) / figure.get_size_inches()
    style = {"va": "top", "fontsize": _POINTS - 1, "color": "0.3"}
    figure.text(*place, textwrap.fill(caption, _LINE), **style, **_PLAIN)


def matplotlib_figure(drawing: Drawing) -> Any:
    """A figure that pyplot does not know of, so that it is freed like any other object."""
    figures = require("matplotlib.figure", "backend='matplotlib'", "matplotlib")
    figure = figures.Figure(_INCHES, dpi=_DPI // 2, layout="compressed")
    solid = drawing.places.shape[1] == 3
    axes = figure.add_subplot(projection="3d" if solid else None)
    for line in drawing.guides:
        axes.plot(*line.T, color=palettes.ABSENT, linewidth=0.4, zorder=0)
    _scatter(axes, drawing)
    axes.set_aspect("equal")
    if solid:  # The panes show the depth.
        axes.set(xticks=[], yticks=[], zticks=[])
    else:
        axes.set_axis_off()
        _write_names(axes, drawing)
    _add_key(figure, axes, drawing)
    axes.set_title(drawing.title, loc="left", fontsize=_POINTS + 2, **_PLAIN)
    return figure


def _scatter(axes: Any, drawing: Drawing) -> None:
    """Rows are drawn in random order, so that no colour hides another. Grey goes underneath."""
    from matplotlib.colors import to_rgba

    places, paint = drawing.places, drawing.paint
    n = len(places)
    colours, marks = np.zeros((n, 4)), np.full(n, "o")
    if paint.scale is not None:
        colours[:] = _colour_map()(paint.positions)
    depth = np.random.default_rng(0).random(n)
    for group in paint.groups:
        colours[group.rows], marks[group.rows] = to_rgba(group.colour), _MARKS[group.mark]
        depth[group.rows] -= group.colour == palettes.ABSENT
    style = {"s": np.clip(12_000 / max(n, 1), 0.15, 16), "linewidths": 0}
    style |= {"rasterized": n > _VECTOR_ROWS}
    order = np.argsort(depth)
    for mark in _MARKS.values():
        if len(rows := order[marks[order] == mark]):
            axes.scatter(*places[rows].T, c=colours[rows], marker=mark, **style)


def _colour_map() -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("graded", palettes.GRADED)


def _write_names(axes: Any, drawing: Drawing) -> None:
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.75}
    for name, (x, y) in drawing.names:
        axes.text(x, y, name, ha="center", va="center", fontsize=_POINTS, bbox=box, **_PLAIN)


def _add_key(figure: Any, axes: Any, drawing: Drawing) -> None:
    """A colour bar for the scale, and a legend for the named groups."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.lines import Line2D

    paint, named = drawing.paint, [group for group in drawing.paint.groups if group.name]
    where: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    if paint.scale is not None:
        bar = figure.colorbar(ScalarMappable(cmap=_colour_map()), ax=axes, shrink=0.6, aspect=30)
        ticks = paint.scale.ticks
        bar.set_ticks([at for at, _ in ticks], labels=[text for _, text in ticks], size=_POINTS)
        bar.set_label(paint.heading, size=_POINTS, **_PLAIN)
        bar.outline.set_visible(False)
        where = {"loc": "upper right", "bbox_to_anchor": (1, 0)}
    if not named:
        return
    dots = [Line2D([], [], color=g.colour, marker=_MARKS[g.mark], ls="", ms=5) for g in named]
    legend = axes.legend(
        dots,
        ["label"] * len(named),  # One that starts with an underscore would be left out.
        title=paint.heading if paint.scale is None else None,
        ncols=1 + (len(named) - 1) // _LEGEND_ROWS,
        frameon=False,
        fontsize=_POINTS,
        alignment="left",
        handletextpad=0.2,
        **where,
    )
    legend.get_title().set(fontsize=_POINTS, fontweight="bold", **_PLAIN)
    for text, group in zip(legend.get_texts(), named, strict=True):
        text.set(text=group.name, **_PLAIN)
