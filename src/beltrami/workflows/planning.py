"""Which maps ``explore`` makes. This follows from the data's size and shape, never the clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from beltrami.diagnostics.shape.betti import Topology
from beltrami.diagnostics.shape.dimension import Dimension
from beltrami.neighbors.points import Points
from beltrami.runtime.errors import check_choice, option
from beltrami.workflows.registry import MAPS, MapMethod

# An estimated dimension below this is taken for 2 or less: the data is a sheet.
_SHEET = 2.6
# Data with three degrees of freedom gives estimates up to this, noise and curvature included.
_SOLID = 4.75
# The neighbours that the measurements need, and with them most methods.
_LEAST_NEIGHBORS = 30


@dataclass(frozen=True)
class Plan:
    """A method in two or three dimensions."""

    method: MapMethod
    dims: int = 2

    @property
    def name(self) -> str:
        return f"{self.method.name}_3d" if self.dims == 3 else self.method.name

    @property
    def title(self) -> str:
        return self._with_dims(self.method.title)

    @property
    def short_title(self) -> str:
        return self._with_dims(self.method.short_title or self.method.title)

    def _with_dims(self, title: str) -> str:
        return f"3-D {title}" if self.dims == 3 else title


def _plain(name: str) -> str:
    """A name without the case and punctuation in which "t-SNE" differs from "tsne"."""
    return name.strip().lower().replace("-", "").replace("_", "")


def asked_plans(methods: Sequence[str]) -> list[Plan]:
    """The plans that names such as "umap" or "isomap_3d" stand for; commas may join them."""
    spellings = {_plain(name): name for name in MAPS}
    plans = {}
    for name in (_plain(part) for entry in methods for part in entry.split(",")):
        base = name.removesuffix("3d")
        method = MAPS[check_choice(f"Each of {option('methods')}", spellings.get(base, base), MAPS)]
        if method.needs_target:
            raise ValueError(
                f"{method.name} needs classes, and explore uses none. Make its map with embed and "
                f"{option('target', 'COLUMN')}, and score it with {option('embedding')}."
            )
        plans[name] = Plan(method, 2 if name == base else 3)
    return list(plans.values())


def neighbors_needed(asked: list[Plan], n_rows: int) -> int:
    """How many neighbours to find, so that no step that is sure to run has to search again."""
    methods = [plan.method for plan in asked]
    if not asked:
        methods = [
            method
            for method in MAPS.values()
            if method.by_default
            and n_rows <= min(method.most_points, method.most_points_in_many_ways)
        ]
    return max([_LEAST_NEIGHBORS, *(method.neighbors_needed for method in methods)])


def default_plans(
    points: Points, dimension: Dimension | None, shape: Topology | None
) -> tuple[list[Plan], dict[str, str]]:
    """The plans that suit the data, and why each other method is left out, by title."""
    methods, left_out = [], {}
    for method in MAPS.values():
        if not method.by_default or method.needs_target:
            continue
        if reason := _why_not(method, points, dimension):
            left_out[method.title] = reason
        else:
            methods.append(method)
    solid = _in_3d(methods, points, dimension, shape)
    return [Plan(method) for method in methods] + [Plan(method, 3) for method in solid], left_out


def _why_not(method: MapMethod, points: Points, dimension: Dimension | None) -> str | None:
    n_columns, ways = points.n_columns, math.nan if dimension is None else dimension.dimension
    if method.needs_columns and not points.has_coordinates:
        return "Needs columns, and this data has only distances."
    if method.needs_columns and n_columns < 2:
        return "Needs two columns, and this data has one."
    most_points = max(method.most_points, method.most_points_on_sheet if ways < _SHEET else 0)
    if points.n_points > most_points or points.n_points * n_columns > method.most_cells:
        return "On data of this size the wait is seldom worth it. Use --methods to ask for any map."
    if ways >= _SOLID and points.n_points > method.most_points_in_many_ways:
        return (
            "With this many rows that vary in this many ways, it is unlikely to be the most "
            "faithful. Use --methods to ask for any map."
        )
    return None


def _in_3d(
    methods: list[MapMethod], points: Points, dimension: Dimension | None, shape: Topology | None
) -> list[MapMethod]:
    """The methods to run in three dimensions too, where those would show what two cannot."""
    if points.has_coordinates and points.n_columns == 3:
        return [method for method in methods if method.rigid]
    hollow = shape is not None and shape.betti[2] > 0
    solid = dimension is not None and _SHEET <= dimension.dimension < _SOLID
    return [method for method in methods if method.tried_in_3d] if hollow or solid else []
