"""A blend of graph and supervised learners, weighted by the labels given."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from beltrami.base.estimator import N_MIXED
from beltrami.base.interpolation import settle
from beltrami.base.targets import label_shares
from beltrami.graph.graph import Graph
from beltrami.neighbors.metrics import MetricLike
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.seeds import RandomState
from beltrami.semisupervised.blending import PRIORS, HeldOut, crossing, spread
from beltrami.semisupervised.class_mass import mean_outside, shares, sharpness
from beltrami.semisupervised.folds import folds, in_data_order
from beltrami.semisupervised.label_propagation import normalised_chances, walk_chances
from beltrami.semisupervised.propagator import Propagator
from beltrami.semisupervised.stranded import GUESS, guessed, unreached, warn_stranded
from beltrami.semisupervised.supervised import Supervised
from beltrami.solvers.linear import solve_positive

# With this many held-out labels, the share that are right is known to within a tenth.
_ENOUGH_TO_CALIBRATE = 25
# The relative residual of the solves that only judge the graph.
_ROUGH = 1e-4


def _contrasts(chances: Array, mass: Array, counts: Array, evenness: float) -> Array:
    """A walk's chances, of which most is a constant for each class, without it and at unit spread.

    The constant is the mean at an ``evenness`` of 1, and at 0 the mean outside the class, which
    suits classes of unequal size.
    """
    reached = chances.sum(axis=1) > 0
    free = reached & ~counts.any(axis=1)
    if free.sum() < chances.shape[1]:
        free = reached
    own, weights = chances[free], mass[free]
    mean = np.average(own, axis=0, weights=weights)
    offsets = evenness * mean + (1 - evenness) * mean_outside(own, weights)
    # Labelled points are spikes, which would mislead the new rows beside them.
    levelled = np.clip(chances, own.min(axis=0), own.max(axis=0)) - offsets
    return np.asarray(reached[:, None] * levelled / spread(own - offsets, weights))


class FewLabelClassifier(Propagator):
    """Learns from a few labels, and uses the unlabelled rows only as far as they help.

    Labels are carried along the neighbour graph, as in ``LabelPropagation``. They also train a
    forest, a spline on the distances and one on the columns' weighted ranks. Each learner is
    weighted by how well it predicts labels that are hidden from it, and the graph decides alone
    where the classes are its clusters. Labelled rows keep their labels.

    Args:
        n_neighbors: The size of a neighbourhood in the graph, counting the row itself: 11.

    Attributes:
        classes_: The labels seen, sorted.
        transduction_: The class of each fitted row.
        label_distributions_: Each row's chance of each class.
        confidence_: The chance that each row's class is right.
        calibrated_: Whether at least 25 labels could be held out to measure those chances. If not,
            they only rank the rows.
        weights_: The share of ``graph``, ``spline``, ``ranks`` and ``forest`` in the result.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)  # One column swamps the distances.
        >>> few = np.where(np.arange(len(y)) % 10 == 0, y, -1)
        >>> model = FewLabelClassifier().fit(X, few)
        >>> model.weights_["graph"] < 0.1, bool(model.score(X, y) > 0.9)
        (True, True)
    """

    _saved: ClassVar[saved.Fields] = {
        "supervised_": saved.Maybe(saved.Part(Supervised)),
        "factors_": saved.Numbers("learners"),
        "graph_scores_": saved.Numbers("points", "classes"),
        "sharpness_": saved.POSITIVE,
        "stranded_confidence_": saved.NUMBER,
        "calibrated_": saved.FLAG,
        "weights_": saved.Value(dict),
    }

    kernel, gamma, robust, max_iter, tol = "auto", None, True, 1000, 1e-6
    _signed = True
    supervised_: Supervised | None

    def __init__(
        self,
        *,
        n_neighbors: int | None = None,
        metric: MetricLike = "euclidean",
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device

    def predict_proba(self, X: Data) -> Array:
        """Each new row's chance of each class. The graph's part comes from the nearest rows."""
        return super().predict_proba(X)

    def _propagate(self, graph: Graph, mass: Array, counts: Array) -> Array:
        cloud = self.cloud_
        counts = counts * (mass / np.maximum(cloud.mass, 1e-300))[:, None]  # In units of a row.
        labelled = in_data_order(cloud, counts, self.seed_)
        chances = walk_chances(graph, counts, self._solve)
        scores = normalised_chances(graph, mass, chances, counts)
        if (stranded := scores.sum(axis=1) == 0).any():
            scores[stranded] = guessed(cloud, counts, scores, stranded)
        self.supervised_, self.factors_, self.graph_scores_ = None, np.zeros(0), scores
        self.weights_ = dict.fromkeys(PRIORS, 0.0) | {"graph": 1.0}
        self.calibrated_, self.stranded_confidence_ = False, GUESS
        if hidden := folds(labelled, counts):
            trials = [self._trial(graph, mass, counts, labelled, points) for points in hidden]
            held_shares, held_scores = (
                np.concatenate(part, axis=-2) for part in zip(*trials, strict=True)
            )
            held = HeldOut(counts[np.concatenate(hidden)])
            judged = held_shares
            if cloud.knows_all_pairs:
                self.supervised_ = Supervised.fitted(cloud, labelled, counts[labelled], self.seed_)
                scores, judged = self._blend(
                    graph, mass, counts, chances, held, held_shares, held_scores
                )
            self._calibrate(held, judged, held_shares.sum(axis=1) == 0)
        else:
            self.sharpness_ = sharpness(scores, mass)
        known = counts.any(axis=1, keepdims=True)
        return np.where(known, label_shares(counts), shares(self.sharpness_ * scores))

    def _trial(
        self, graph: Graph, mass: Array, counts: Array, labelled: Array, hidden: Array
    ) -> tuple[Array, Array]:
        """With these points' labels hidden: the graph's shares there, and each learner's scores."""
        cloud, shown = self.cloud_, counts.copy()
        shown[hidden] = 0
        chances = walk_chances(graph, shown, partial(solve_positive, tol=_ROUGH))
        scores = [_contrasts(chances, mass, shown, evenness=0.5)[hidden]]
        if cloud.knows_all_pairs:
            points = labelled[shown[labelled].any(axis=1)]
            learners = Supervised.fitted(cloud, points, shown[points], self.seed_)
            scores.extend(
                learners.scores(cloud, len(hidden), lambda a, b: cloud.as_queries(hidden[a:b]))
            )
        return normalised_chances(graph, mass, chances, shown)[hidden], np.array(scores)

    def _blend(
        self,
        graph: Graph,
        mass: Array,
        counts: Array,
        chances: Array,
        held: HeldOut,
        held_shares: Array,
        held_scores: Array,
    ) -> tuple[Array, Array]:
        """Weigh the learners. Returns the blend's scores at all points, and at the held-out."""
        assert self.supervised_ is not None
        names, graph_shares = ["graph", *self.supervised_.names], self.graph_scores_
        scores = self.supervised_.scores(self.cloud_, *self.cloud_.queries(None))
        weights = held.weights(names, held_scores)
        crossings = crossing(graph, graph_shares), crossing(graph, scores[-1])
        trust = held.trust(held_shares, held_scores[1:], crossings)

        # All learners speak at one volume, that of the loudest.
        spreads = np.array([1, *(spread(each, mass) for each in scores)])
        factors = (1 - trust) * weights * spreads[1:].max() / spreads
        # A class can win too many rows by the luck of its labels, which the offsets undo.
        luck = held.luck(float(weights @ [held.skill(each) for each in held_scores]))
        supervised = np.tensordot(factors[1:], scores, 1)
        expected = factors[1:].sum() * counts.sum(axis=0) / counts.sum()
        offsets = luck * (np.average(supervised, axis=0, weights=mass) - expected)

        contrasts = _contrasts(chances, mass, counts, evenness=luck)
        self.graph_scores_ = trust * graph_shares + factors[0] * contrasts - offsets
        self.factors_ = factors[1:]
        self.weights_ |= dict(zip(names, ((1 - trust) * weights).tolist(), strict=True))
        self.weights_["graph"] += trust
        judged = trust * held_shares + np.tensordot(factors, held_scores, 1) - offsets
        return self.graph_scores_ + supervised, judged

    def _calibrate(self, held: HeldOut, scores: Array, stranded: Array) -> None:
        """From the blend's scores at the held-out points, of which some were ``stranded``."""
        self.sharpness_ = held.sharpness(scores)
        self.calibrated_ = round(held.size) >= _ENOUGH_TO_CALIBRATE
        # A piece without labels may be a class of its own. Only labels that were alone in their
        # pieces show how often it is not.
        right = (scores.argmax(axis=1) == held.counts.argmax(axis=1))[stranded]
        self.stranded_confidence_ = max(GUESS, float(right.sum() / (len(right) + 1)))

    def _fill_stranded(self, graph: Graph, counts: Array) -> Array:
        stranded = unreached(graph, counts.sum(axis=1) > 0)
        warn_stranded(self.cloud_, stranded, supervised=self.supervised_ is not None)
        return stranded

    def _confidence(self, distributions: Array, stranded: Array) -> Array:
        most = np.where(stranded, self.stranded_confidence_, 1)
        return np.asarray(np.minimum(distributions.max(axis=1), most))

    def _shares_at(self, X: Data, find: Callable[[Data, int], tuple[Array, Array]]) -> Array:
        near, distances = find(X, N_MIXED)
        scores = self._mix(near, distances) @ self.graph_scores_
        if self.supervised_ is not None:
            learned = self.supervised_.scores(self.cloud_, *self.cloud_.queries(X))
            scores += np.tensordot(self.factors_, learned, 1)
        return settle(shares(self.sharpness_ * scores), self.shares_[near[:, 0]], distances)
