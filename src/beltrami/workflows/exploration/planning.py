"""Which maps to make. This follows from the data's size and shape, never from the clock."""

from collections.abc import Sequence
from dataclasses import dataclass

from beltrami.diagnostics.shape.dimension import Dimension
from beltrami.diagnostics.shape.topology import Topology
from beltrami.neighbors.points import Points
from beltrami.runtime.errors import check_choice
from beltrami.workflows.registry import METHODS, Method

# In the order that breaks ties, the simplest first: the most distinct rows at which each method
# takes no great share of the run, for data in general and for data that is a thin sheet.
_ALWAYS = 10**12
_MOST_POINTS = {
    "pca": (_ALWAYS, _ALWAYS),
    "isomap": (_ALWAYS, _ALWAYS),
    "eigenmaps": (_ALWAYS, _ALWAYS),
    "diffusion": (100_000, 100_000),
    "mds": (1000, 1000),
    "kpca": (1000, 1000),
    "lpp": (5000, 5000),
    "lle": (1000, 20_000),
    "ltsa": (1000, 20_000),
    "umap": (_ALWAYS, _ALWAYS),
    "tsne": (250_000, 250_000),
    "sne": (1000, 1000),
}
# LPP's time also grows with the columns.
_LPP_CELLS = 500_000
_SLOW = "On data of this size the wait is seldom worth it. Use --methods to ask for any map."
# Up to this dimension the data is a thin sheet, whose patches are flat and whose matrices factor.
_THIN = 2.6
# Estimates that data with three degrees of freedom gives, noise and curvature included.
_SOLID = (2.6, 4.75)
# The methods that are tried in three dimensions: both keep distances, and both are quick.
_IN_3D = ("pca", "isomap")
_NEED_COLUMNS = ("pca", "lpp")
# Neighbours in the one search: what t-SNE needs, or without it what any other step does.
_SEARCH_WIDE, _SEARCH = 90, 30


@dataclass(frozen=True)
class Plan:
    """A method in two or three dimensions."""

    method: Method
    dims: int = 2

    @property
    def name(self) -> str:
        return self.method.name + "_3d" * (self.dims == 3)

    @property
    def title(self) -> str:
        return "3-D " * (self.dims == 3) + self.method.title


def asked_plans(methods: str | Sequence[str] | None) -> list[Plan] | None:
    """The plans that names such as "umap" or "isomap_3d" stand for; None if none are given."""
    if not methods:
        return None
    entries = [methods] if isinstance(methods, str) else methods
    plans = {}
    for name in (part.strip().lower() for entry in entries for part in entry.split(",")):
        base = name.replace("-", "").replace("_", "")
        method = METHODS[check_choice("Each of --methods", base.removesuffix("3d"), METHODS)]
        if method.needs_target:
            raise ValueError(
                f"{name} needs classes, and explore uses none. Make its map with "
                f"embed --method {method.name} --target COLUMN, and score it with --embedding."
            )
        plans[base] = Plan(method, 3 if base.endswith("3d") else 2)
    return list(plans.values())


def search_width(asked: list[Plan] | None, n_rows: int) -> int:
    """How many neighbours to find, so that no step has to search again."""
    wide = any(plan.method.takes("perplexity") for plan in asked or ())
    return _SEARCH_WIDE if wide or (not asked and n_rows <= _MOST_POINTS["tsne"][0]) else _SEARCH


def _in_3d(cloud: Points, dimension: Dimension | None, shape: Topology | None) -> tuple[str, ...]:
    """The methods to run in three dimensions, where those would show what two cannot."""
    if cloud.has_coordinates and cloud.n_columns == 3:
        return ("pca",)  # This is the data itself, turned.
    hollow = shape is not None and shape.betti[2] > 0
    three_ways = dimension is not None and _SOLID[0] <= dimension.dimension < _SOLID[1]
    return _IN_3D if hollow or three_ways else ()


def default_plans(
    cloud: Points, dimension: Dimension | None, shape: Topology | None
) -> tuple[list[Plan], dict[str, str]]:
    """The plans that suit the data, and why each other method is left out, by title."""
    thin = dimension is not None and dimension.dimension < _THIN
    plans, left_out, cells = [], {}, cloud.n_points * cloud.n_columns
    for name, limits in _MOST_POINTS.items():
        method = METHODS[name]
        if name in _NEED_COLUMNS and not cloud.has_coordinates:
            left_out[method.title] = "Needs columns, and this data has only distances."
        elif name in _NEED_COLUMNS and cloud.n_columns < 2:
            left_out[method.title] = "Needs two columns, and this data has one."
        elif cloud.n_points > limits[thin] or (name == "lpp" and cells > _LPP_CELLS):
            left_out[method.title] = _SLOW
        else:
            plans.append(Plan(method))
    solid = _in_3d(cloud, dimension, shape)
    return plans + [Plan(plan.method, 3) for plan in plans if plan.name in solid], left_out
