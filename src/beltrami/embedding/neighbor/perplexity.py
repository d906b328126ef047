"""Each point's probabilities of picking its neighbours, at the perplexity that the caller asks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from beltrami.base import novelty
from beltrami.graph.affinities import conditional_probabilities
from beltrami.graph.symmetric import symmetrize
from beltrami.layout.placement import favour_nearest, settle
from beltrami.neighbors.growth import Growth
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import check_number
from beltrami.runtime.memory import require_memory

#: A number, "auto", or several numbers whose probabilities are averaged.
Perplexity: TypeAlias = float | str | Sequence[float]

# The "auto" perplexity (van der Maaten's default).
_PERPLEXITY = 30.0
# Van der Maaten's rule: beyond this many times the perplexity, neighbours have next to no weight.
_REACH = 3
#: From this many rows a map is large, and gives up some exactness for speed.
MANY = 20_000
# Its reach. The perplexity is the same, with more even weights; scores move by up to 0.01.
_REACH_IF_MANY = 1.5
#: A new row is placed among this many neighbours: few keep it in its cluster.
PLACE_NEIGHBORS = 15
# The perplexity among those, low enough that the nearest count most.
_PLACE_PERPLEXITY = 10.0
# Bytes for each neighbour of each point, while its weight is made symmetric and packed.
_BYTES_AN_EDGE = 24


def perplexities(given: Any) -> list[float]:
    """The checked perplexities, the largest last."""
    if isinstance(given, str) and given == "auto":
        return [_PERPLEXITY]
    several = np.ndim(given) == 1 and len(given) > 0
    listed = given if several else [given]
    return sorted(check_number("perplexity", p, strict=True) for p in listed)


def neighbors_needed(given: Perplexity, n_rows: int) -> int:
    return math.ceil((_REACH_IF_MANY if n_rows >= MANY else _REACH) * perplexities(given)[-1])


def neighbor_probabilities(
    cloud: Points, given: Perplexity, all_pairs: bool
) -> tuple[Array, Array, float]:
    """Each point's neighbours, their p(j|i), and the largest perplexity that was used."""
    n, (*smaller, perplexity) = cloud.n_points, perplexities(given)
    if isinstance(given, str):
        perplexity = min(perplexity, max(1, (n - 1) / _REACH))
    elif perplexity >= cloud.n_rows:
        raise ValueError(
            f"perplexity ({given}) must be less than n_samples ({cloud.n_rows}). "
            "Lower it, or leave it out."
        )
    if all_pairs and not cloud.knows_all_pairs:
        raise TypeError(
            "method='exact' needs the distance between every pair, and a sparse matrix lists "
            "only some. Pass a dense one, or use method='auto'."
        )
    k = n - 1 if all_pairs else min(n - 1, neighbors_needed(perplexity, cloud.n_rows))
    what = f"Weighing {k:,} neighbours of {n:,} rows"
    require_memory(_BYTES_AN_EDGE * n * k, what, "Use method='auto' and a lower perplexity.")
    indices, distances = cloud.nearest(k)
    return indices, _averaged(distances, [perplexity, *smaller]), perplexity


def _averaged(distances: Array, several: list[float]) -> Array:
    conditional = conditional_probabilities(distances, several[0])
    for other in several[1:]:
        conditional += conditional_probabilities(distances, other)
    conditional /= len(several)
    return conditional


def joint_probabilities(indices: Array, conditional: Array) -> Sparse:
    """pᵢⱼ = (p(j|i) + p(i|j)) / 2n. Only points with a neighbour count in n, so P sums to one."""
    n_linked = int(np.count_nonzero(conditional[:, 0])) or 1
    return symmetrize(indices, conditional, 0.5 / n_linked)


def new_probabilities(growth: Growth, given: Perplexity) -> Sparse:
    """The same for the new points of a grown map. The rows of the old ones are empty."""
    conditional = _averaged(growth.distances, perplexities(given))
    given_out, given_back = growth.both_directions(conditional)
    return (given_out + given_back) * np.float32(0.5 / growth.cloud.n_points)


def with_short_lists(cloud: Points) -> Points:
    """Without the long lists of neighbours, which would be most of a fit's memory and file."""
    indices, distances = cloud.nearest(novelty.NEIGHBORS)
    return replace(cloud, indices=indices, distances=distances)


def placed_by_probability(
    positions: Array, indices: Array, distances: Array, perplexity: float
) -> Array:
    """New rows where t-SNE's pull of their fitted neighbours is in balance."""
    weights = conditional_probabilities(distances, min(_PLACE_PERPLEXITY, perplexity))
    return settle(positions, indices, favour_nearest(weights, distances), a=1.0, b=1.0)
