"""MDS of many rows: all pairs of a few landmarks are fitted, and each other row to those."""

import numpy as np

from beltrami.embedding.distance.principal import PrincipalMap
from beltrami.graph.kernels import map_queries
from beltrami.graph.landmarks import landmark_count, weighted_points
from beltrami.layout.terms.stress import place
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.memory import require_memory

# All pairs of this many points take 100 MB and a few seconds.
_EXACT_UP_TO = 5000
# The same time for non-metric scaling, whose ranks cost twenty times as much for each pair.
_EXACT_RANKS_UP_TO = 1500
# With this many landmarks, the stress of all pairs is within about 1% of the least.
_LANDMARKS = 1000
# Memory for each pair: its distance, and one more array of that size.
_BYTES_A_PAIR = 16
# The same with ranks, which are sorted and refitted.
_BYTES_A_RANK = 80


def choose_landmarks(
    mass: Array, n_landmarks: int | str | None, metric: bool, seed: int
) -> tuple[Array, Array]:
    """The points whose pairs are all fitted, and the mass that each stands for."""
    limit = _EXACT_UP_TO if metric else _EXACT_RANKS_UP_TO
    m = landmark_count(n_landmarks, int(np.count_nonzero(mass)), limit, _LANDMARKS)
    size = (_BYTES_A_PAIR if metric else _BYTES_A_RANK) * m * m / 2
    require_memory(size, f"Fitting all pairs of {m:,} rows", "Use n_landmarks='auto'.")
    return weighted_points(mass, m, seed)


def classical_start(cloud: Points, landmarks: Array, d: int, seed: int) -> Array:
    """The landmarks' places under classical scaling."""
    if len(landmarks) == np.count_nonzero(cloud.mass):
        return PrincipalMap.fitted(cloud, None, d, "auto", seed=seed)[1][landmarks]
    inner = cloud.subset(landmarks, 1, seed)
    return PrincipalMap.fitted(inner, None, d, "auto", seed=seed)[1][inner.inverse]


def placed_among(
    cloud: Points,
    X: Data,
    landmarks: Array,
    masses: Array,
    anchors: Array,
    curve: tuple[Array, Array] | None,
) -> tuple[Array, Array]:
    """Where each row of ``X``, or each point for None, has the least stress; and that stress.

    The landmarks stay at ``anchors``. ``curve`` takes distances to their targets, if not metric.
    """

    def locate(queries: Data) -> Array:
        targets = cloud.measure(queries, landmarks)
        if curve is not None:
            targets = np.where(np.isinf(targets), np.inf, np.interp(targets, *curve))
        return np.column_stack(place(anchors, masses, targets))

    placed = map_queries(cloud, X, locate, "Placing rows")
    return placed[:, :-1], placed[:, -1]


def estimated_stress(positions: Array, stresses: Array, mass: Array) -> tuple[float, float]:
    """The stress of all pairs, from each point's stress to the landmarks; and Σ w d² on the map."""
    shares = mass / mass.sum()
    variance = shares @ ((positions - shares @ positions) ** 2).sum(axis=1)
    return float(mass @ stresses / 2), float(mass.sum() ** 2 * variance)
