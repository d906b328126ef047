"""Chooses the number of neighbours for Isomap, by trying several."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from beltrami.embedding.distance.unrolling import Unrolling
from beltrami.graph.adjacency import label_components, members
from beltrami.graph.landmarks import random_points
from beltrami.graph.paths.edges import edge_lengths
from beltrami.graph.repair.routing import Routes
from beltrami.graph.repair.stage import Sample
from beltrami.runtime.arrays import Array

# The numbers of neighbours to choose from, each about a fifth above the last.
_CHOICES = (6, 7, 8, 10, 12, 15, 20)
# On more points than this, a sample of this size makes the choice.
_SAMPLE = 10_000
# The landmarks that each choice is tried with: enough to rank them, at half the cost of a map.
_TRIAL_LANDMARKS = 64
# Pieces with this share of the largest one's points have a say in that choice.
_SIZEABLE = 0.1
# At most so many do, since each costs a map for each choice.
_MOST_JUDGED = 8
#: Neighbours to find before the choice. Only small data is searched again for more.
SEARCHED = 15
# A graph that falls apart with this share of the neighbours is already torn in places.
_MARGIN = 2 / 3


def best_neighbor_count(
    sample: Sample, routes_for: Callable[[Sample, int], Routes], d: int, seed: int
) -> int:
    """The number of neighbours that leaves the least residual variance; on large data, a sample's.

    A torn graph unrolls all too well, so numbers that barely hold the data together are passed
    over. So are those above a quarter of the points, whose paths are little but straight lines.
    """
    cloud = sample.cloud
    choices = [k for k in _CHOICES if 4 * k <= cloud.n_points]
    if len(choices) < 2:
        return _CHOICES[0]
    if cloud.n_points > _SAMPLE:
        choices = [k for k in choices if k <= SEARCHED]
        cloud = cloud.subset(
            random_points(np.arange(cloud.n_points), _SAMPLE, seed), SEARCHED, seed
        )

    def n_pieces(k: int) -> int:
        return int((np.bincount(label_components(edge_lengths(cloud, k))) > choices[-1]).sum())

    fewest, residuals = n_pieces(choices[-1]), dict[int, float]()
    judges = np.ones(cloud.n_points, bool)
    for k in reversed(choices):
        if residuals and n_pieces(int(_MARGIN * k)) > fewest:
            break
        routes = routes_for(replace(sample, cloud=cloud), k)
        if not residuals:
            judges = routes.core  # The same landmarks judge every choice.
        residuals[k] = _mean_residual(routes, judges, d, seed)
    return min(residuals, key=residuals.__getitem__)


def _mean_residual(routes: Routes, judges: Array, d: int, seed: int) -> float:
    """The residual variance of the sizeable pieces, each counted by its size."""
    pieces = members(routes.piece)
    pieces = [points for points in pieces if len(points) >= _SIZEABLE * len(pieces[0])]
    pieces, residuals = pieces[:_MOST_JUDGED], []
    for points in pieces:
        core = np.flatnonzero(judges[points] if judges[points].any() else routes.core[points])
        landmarks = random_points(core, max(_TRIAL_LANDMARKS, 4 * d), seed)
        flat = Unrolling.of(routes.part(points), landmarks, d, seed)
        residuals.append(flat.residual_variance(core)[-1])
    return float(np.average(residuals, weights=list(map(len, pieces))))
