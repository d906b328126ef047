"""Which maps to make. This follows from the data's size and shape, never from the clock."""

from collections.abc import Sequence
from dataclasses import dataclass

from beltrami.diagnostics.dimension import Dimension
from beltrami.diagnostics.topology import Topology
from beltrami.exploration.methods import METHODS, Method
from beltrami.neighbors.cloud import Cloud
from beltrami.runtime.errors import check_choice

# In the order that breaks ties, the simplest first: the most distinct rows at which each method
# takes no great share of the run, for data in general and for data that is a thin sheet.
_ALWAYS = 10**12
_MOST_POINTS = {
    "pca": (_ALWAYS, _ALWAYS),
    "isomap": (_ALWAYS, _ALWAYS),
    "eigenmaps": (_ALWAYS, _ALWAYS),
    "diffusion": (20_000, 20_000),
    "mds": (1000, 1000),
    "kpca": (1000, 1000),
    "lpp": (5000, 5000),
    "lle": (1000, 20_000),
    "ltsa": (1000, 20_000),
    "umap": (_ALWAYS, _ALWAYS),
    "tsne": (250_000, 250_000),
    "sne": (1000, 1000),
}
# Up to this dimension the data is a thin sheet, whose patches are flat and whose matrices factor.
_THIN = 2.6
# Estimates that data with three degrees of freedom gives, noise and curvature included.
_SOLID = (2.6, 4.75)
# The methods that are tried in three dimensions: both keep distances, and both are quick.
_IN_3D = ("pca", "isomap")
_NEED_COLUMNS = ("pca", "ica", "lpp")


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
        return self.method.title + " in 3-D" * (self.dims == 3)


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


def _is_solid(cloud: Cloud, dimension: Dimension | None, shape: Topology | None) -> bool:
    """Whether three dimensions would show what two cannot."""
    three_columns = cloud.has_coordinates and cloud.space.n_columns == 3
    hollow = shape is not None and shape.betti[2] > 0
    three_ways = dimension is not None and _SOLID[0] <= dimension.dimension < _SOLID[1]
    return three_columns or hollow or three_ways


def default_plans(
    cloud: Cloud, dimension: Dimension | None, shape: Topology | None
) -> tuple[list[Plan], dict[str, str]]:
    """The plans that suit the data, and why each other method is left out, by title."""
    thin = dimension is not None and dimension.dimension < _THIN
    plans, left_out = [], {}
    for name, limits in _MOST_POINTS.items():
        method = METHODS[name]
        if name in _NEED_COLUMNS and not cloud.has_coordinates:
            left_out[method.title] = "Needs columns, and this data has only distances."
        elif cloud.n_points > limits[thin]:
            left_out[method.title] = "Slow for what it adds at this size. --methods runs it anyway."
        else:
            plans.append(Plan(method))
    if _is_solid(cloud, dimension, shape):
        plans += [Plan(plan.method, 3) for plan in plans if plan.name in _IN_3D]
    return plans, left_out
