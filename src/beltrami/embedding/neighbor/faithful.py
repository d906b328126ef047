"""The faithful map: t-SNE's neighbours and PCA's layout in one picture."""

from typing import Any, ClassVar

import numpy as np

from beltrami.embedding.neighbor.growing import GrowingMap
from beltrami.embedding.neighbor.landmark_distances import (
    choose_landmarks,
    classical_places,
    keeps_neighbors,
    landmark_distances,
    path_graph,
    sheet_graph,
    standardized,
    steadied,
)
from beltrami.embedding.neighbor.perplexity import (
    PLACE_NEIGHBORS,
    joint_probabilities,
    new_probabilities,
    placed_by_probability,
)
from beltrami.embedding.neighbor.room import new_kinds
from beltrami.embedding.neighbor.starts import unit_start
from beltrami.embedding.neighbor.tsne import (
    ANGLE,
    EARLY_EXAGGERATION,
    EARLY_MOMENTUM,
    descend_new,
    late_momentum,
    repulsion_lifetime,
    rough_steps,
)
from beltrami.graph.adjacency import label_components
from beltrami.graph.affinities import conditional_probabilities
from beltrami.graph.repair.stage import Repaired
from beltrami.layout.descent import Callback, check_callback, descend, on_rows
from beltrami.layout.edges import Edges
from beltrami.layout.objective import Term
from beltrami.layout.optimizers import Momentum
from beltrami.layout.schedules import Schedule, TwoPhases, constant
from beltrami.layout.terms.attraction import Attraction
from beltrami.layout.terms.cohesion import Cohesion
from beltrami.layout.terms.correlation import DistanceCorrelation
from beltrami.layout.terms.repulsion import JointRepulsion
from beltrami.neighbors.growth import Growth
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count, check_number
from beltrami.runtime.seeds import RandomState

# The perplexity, as a share of the neighbours. Nearly even weights keep the most of them.
_EVENNESS = 0.97
# The weight of the correlation at the default balance, by the number of points and level beyond.
# Much more tears classes apart. Those of a large map are held by more edges, and bear more.
_WEIGHTS = {10_000: 2.8, 100_000: 5.4}
# Up to this many points the correlation is exaggerated too, or the early map would shrink too far
# to feel it. Beyond, it takes ever less part in that: a large map would be torn.
_SMALL = 2000
# The weight of the cohesion. Less leaves islands, and more costs neighbours.
_COHESION = 0.3
# The last exaggeration. Under 1, groups swell and fill the room that distances give.
_LATE_EXAGGERATION = 0.8
# On flat data, distances cost no neighbours. This weight keeps t-SNE from cracking it into clumps.
_WEIGHT_IF_FLAT = 3000.0
# Its greatest weight at which steps are stable. From there on the divergence gives way instead.
_MOST_WEIGHT = 30.0
# The correlation treats a map as at least this wide: about that of a finished map of 200 points.
_LEAST_SPREAD = 8.0
# One gradient of the correlation outlasts this many of the repulsion: only large moves change it.
_LIFETIMES = 2
# The share of the steps with full exaggeration.
_EARLY = 0.1
# The share over which it then fades. A slow fade lets classes sort themselves, and tears fewer.
_FADING = 0.3
# A sheet starts at this standard deviation, wide enough that the correlation is hardly softened.
_SHEET_SPREAD = 50.0
# Parts points that its start puts in one place.
_JITTER = 1e-3
# A point is tied to the map by its neighbour that is this near in rank: four make a group.
_TIE = 3
# A tie of over this many usual ones marks a stray, at the default balance. Fewer cost distances.
_SLACK = 4.0


class FaithfulMap(GrowingMap):
    """A map that keeps each row's neighbours, and also the distances between far rows.

    It minimises KL(P ‖ Q) + μ log T + λ (1 − ρ). The first term is t-SNE's, with nearly even
    probabilities over each row's neighbours. ρ is the correlation between distances on the map and
    in the data, from every row to 128 landmarks. Where the data is a thin sheet, those are measured
    along the sheet, which unrolls it. Elsewhere they are straight. T is the stretch of the edges
    under a wider kernel, which keeps a class whole while the distances pull on it.

    Args:
        n_components: The map's dimensions. Beyond 3 the repulsion is slow on large data.
        balance: From 0, where only neighbours count, to 1, where only distances do. It sets
            λ = 2.8 × ``balance`` / (1 − ``balance``), and more on large or flat data.
        n_neighbors: The size of the neighbourhoods to keep.
        max_iter: The steps of the descent.
        callback: Called as ``callback(step, positions)`` after each step. A true result stops
            the fit there.

    Attributes:
        embedding_: (n, d) coordinates.
        along_sheet_: Whether distances were measured along the data, and not straight.
        is_flat_: Whether a map of those distances alone kept the neighbours too.
        n_iter_: The steps that were taken.

    Examples:
        >>> X = np.r_[0:20, 100:120, 400:420][:, None]
        >>> first, second, third = FaithfulMap().fit_transform(X).reshape(3, 20, 2).mean(axis=1)
        >>> bool(np.linalg.norm(third - second) > 2 * np.linalg.norm(second - first))
        True
    """

    _saved: ClassVar[saved.Fields] = {
        "along_sheet_": saved.FLAG,
        "is_flat_": saved.FLAG,
        "n_iter_": saved.WHOLE,
    }

    _dtype = np.float32

    def __init__(
        self,
        n_components: int = 2,
        *,
        balance: float = 0.5,
        n_neighbors: int = 15,
        max_iter: int = 500,
        callback: Callback | None = None,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_components = n_components
        self.balance = balance
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.callback = callback
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def _check_params(self) -> None:
        for name in "n_components", "n_neighbors", "max_iter":
            check_count(name, getattr(self, name))
        check_number("balance", self.balance, high=1)
        check_callback(self.callback)

    def _n_search(self) -> int:
        return int(self.n_neighbors)

    def _embed(self, cloud: Points, y: Data) -> Array:
        n, d, seed = cloud.n_points, self.n_components, self.seed_
        # Distances: to the landmarks, along the data if that is a sheet.
        sheet, landmarks = sheet_graph(cloud, d, seed), choose_landmarks(cloud, seed)
        distances = landmark_distances(cloud, landmarks, sheet)
        self.along_sheet_ = sheet is not None

        # Affinities: among a third of the points at most. On a sheet, none cross a fold.
        k = min(self.n_neighbors, max(1, (n - 1) // 3))
        indices, near = Repaired(cloud).neighbors(k) if self.along_sheet_ else cloud.nearest(k)
        P = joint_probabilities(indices, conditional_probabilities(near, _EVENNESS * k))
        edges, pieces = Edges.pack(P), label_components(P)
        self.piece_of_point_ = pieces

        # Start: a sheet is laid flat at its full size, since a small one can twist as it grows.
        # Other data starts as in t-SNE, but the exaggeration fades slowly.
        start = classical_places(distances, landmarks, d)
        self.is_flat_ = not pieces.any() and keeps_neighbors(start, indices, seed)
        if self.along_sheet_ or self.is_flat_:
            start *= _SHEET_SPREAD / start.std()
            start += np.random.default_rng(seed).normal(0, _JITTER, (n, d))
            n_early = 0
        else:
            start = unit_start("auto", cloud, P, edges, pieces, d, seed)
            n_early = int(_EARLY * self.max_iter)
        phases = TwoPhases(n_early, self.max_iter - n_early, _FADING * self.max_iter)
        rate = phases.fading(n / 4 / EARLY_EXAGGERATION, n / 4)
        optimizer = Momentum(rate, phases.switching(EARLY_MOMENTUM, late_momentum(n)))

        exaggeration = phases.fading(EARLY_EXAGGERATION, _LATE_EXAGGERATION)
        terms = self._terms(
            cloud, edges, exaggeration, landmarks, distances, self.is_flat_, phases.n_steps
        )
        del P
        end = descend(
            terms,
            start,
            optimizer,
            phases.n_steps,
            label="Faithful map",
            restarts=phases.loosening(seed),
            callback=on_rows(self.callback, cloud.inverse),
        )
        self.n_iter_ = end.n_steps
        return self._strays_drawn_in(end.positions, np.arange(n), indices, near)

    def _terms(
        self,
        cloud: Points,
        edges: Edges,
        exaggeration: Schedule,
        landmarks: Array,
        distances: Array,
        flat: bool,
        n_steps: int = 0,
    ) -> list[Term]:
        """The objective of a fit of ``n_steps``, or else of an update.

        It is scaled down as a whole where λ is too large for stable steps.
        """
        n = cloud.n_points
        usual = float(np.interp(np.log(n), np.log(list(_WEIGHTS)), list(_WEIGHTS.values())))
        weight = _WEIGHT_IF_FLAT if flat else usual
        neighbors, far = 1 - self.balance, weight * self.balance
        scale = max(neighbors, far / _MOST_WEIGHT)
        near, far = neighbors / scale, far / scale
        lifetime, share = repulsion_lifetime(cloud, n_steps), min(1, _SMALL / n)
        return [
            Attraction(edges, 0.0, heavy=True, weight=lambda step: near * exaggeration(step)),
            JointRepulsion(
                n, "auto", ANGLE, rough_steps(n, n_steps), weight=constant(near), lifetime=lifetime
            ),
            Cohesion(
                Attraction(edges, 0.0, heavy=True),
                float(edges.degrees.sum()),
                weight=constant(near * _COHESION),
                lifetime=lifetime,
            ),
            DistanceCorrelation(
                landmarks,
                standardized(distances if flat else steadied(cloud, distances)),
                _LEAST_SPREAD,
                weight=lambda step: far * (exaggeration(step) / _LATE_EXAGGERATION) ** share,
                lifetime=constant(_LIFETIMES * lifetime(0)),
            ),
        ]

    def _strays_drawn_in(
        self, positions: Array, points: Array, indices: Array, distances: Array
    ) -> Array:
        """In place: those ``points`` that lie far from their neighbours, brought back toward them.

        The correlation throws a row that is far from all others a long way out, and many such rows
        would ring the map like confetti. Beyond the slack, a stray's gap is on a log scale.
        """
        if self.is_flat_ or self.balance == 1 or not len(points):
            return positions
        others = np.where(np.isfinite(distances), indices, points[:, None])
        lengths = np.sqrt(sum((x[others] - x[points, None]) ** 2 for x in positions.T))
        rows, rank = np.arange(len(points)), min(_TIE, others.shape[1]) - 1
        ties = np.argpartition(lengths, rank, axis=1)[:, rank]
        lengths, anchors = lengths[rows, ties], positions[others[rows, ties]]
        slack = _SLACK / (2 * (1 - self.balance)) * (float(np.median(lengths)) or 1.0)
        stretch = np.maximum(lengths / slack, 1)[:, None]
        positions[points] += (anchors - positions[points]) * (1 - (1 + np.log(stretch)) / stretch)
        return positions

    def _n_grow(self) -> int:
        return int(self.n_neighbors)

    def _descend_new(self, growth: Growth, start: Array) -> Array:
        cloud, landmarks = growth.cloud, choose_landmarks(growth.cloud, self.seed_)
        sheet = path_graph(cloud) if self.along_sheet_ else None
        distances = landmark_distances(cloud, landmarks, sheet)
        edges = Edges.pack(new_probabilities(growth, _EVENNESS * self.n_neighbors))
        # A flat map's great weight would press a new kind that lies off the sheet onto old rows.
        flat = self.is_flat_ and not new_kinds(growth)[1]
        terms = self._terms(cloud, edges, constant(_LATE_EXAGGERATION), landmarks, distances, flat)
        positions = descend_new(terms, growth, start, cloud.n_points / 4)
        return self._strays_drawn_in(positions, growth.new, growth.indices, growth.distances)

    def _n_place(self) -> int:
        return PLACE_NEIGHBORS

    def _place(self, X: Data, indices: Array, distances: Array) -> Array:
        distances = self._within_piece(indices, distances)
        return placed_by_probability(self.positions_, indices, distances, self.n_neighbors)
