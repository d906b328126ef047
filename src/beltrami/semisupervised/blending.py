"""How far to trust each learner, and how sure to be, judged on labels that were held out.

Scores have a row for each point and a column for each class. Only differences within a row matter.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax

from beltrami.base.targets import label_shares
from beltrami.graph.cuts import flows
from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

#: Each learner's weight before any label is checked. Those that can ignore a column have twice.
PRIORS = {"graph": 1.0, "spline": 1.0, "ranks": 2.0, "forest": 2.0}
# A lead of one standard error multiplies a learner's weight by e to this power. From ½ to 3 score
# alike on real tables.
_EVIDENCE = 2.0
# Skill counts as no higher than this, so that a few lucky labels cannot be infinite evidence.
_SUREST = 0.99
# The rise in the log-odds of the graph alone for each unit of support. At 4, images lose accuracy.
_SUPPORT = 8.0
# Shares of crossing edges that are this small are all alike.
_CLEAN = 0.01
# The prior variance of the classes' shares of the rows about their shares of the labels.
_IMBALANCE = 0.05
# The range of the factor on scores, from nearly even shares to nearly certain ones.
_SHARPNESS = (0.05, 50.0)


def spread(scores: Array, mass: Array) -> float:
    """The root mean square of the scores about the mean of each row. Never zero."""
    return max(float(np.sqrt(np.average(scores.var(axis=1), weights=mass))), 1e-12)


def crossing(graph: Graph, scores: Array) -> float:
    """The weight of the edges between the predicted classes, as a share of what chance gives."""
    between = flows(graph, scores.argmax(axis=1), scores.shape[1])
    between /= between.sum()
    by_chance = 1 - np.sum(between.sum(axis=1) ** 2)
    return float((1 - between.trace()) / by_chance) if by_chance > 1e-9 else 1.0


@dataclass(frozen=True)
class HeldOut:
    """``counts`` holds the mass of each class at the points whose labels were hidden in turn."""

    counts: Array

    @property
    def mass(self) -> Array:
        return np.asarray(self.counts.sum(axis=1))

    @property
    def size(self) -> float:
        """How many labels of equal weight would be worth as much (Kish, 1965)."""
        return float(self.mass.sum() ** 2 / np.sum(self.mass**2))

    def skill(self, scores: Array) -> float:
        """The correlation of the scores with the labels."""
        targets = label_shares(self.counts)
        products = np.mean((scores - scores.mean(axis=1, keepdims=True)) * targets, axis=1)
        spreads = spread(scores, self.mass) * spread(targets, self.mass)
        return float(np.clip(np.average(products, weights=self.mass) / spreads, -_SUREST, _SUREST))

    def evidence(self, scores: Array) -> float:
        """The skill as a log-weight. Fisher's transformation has the standard error 1/√size."""
        return float(_EVIDENCE * np.sqrt(self.size) * np.arctanh(self.skill(scores)))

    def weights(self, names: list[str], scores: Array) -> Array:
        """The learners' shares of the blend: near the prior on few labels, the best on many."""
        log_priors = np.log([PRIORS[name] for name in names])
        return np.asarray(softmax(log_priors + [self.evidence(each) for each in scores]))

    def luck(self, skill: float) -> float:
        """How much of the gap between a class's mean score and its share of the labels is error.

        The rest is the class's true size, which shows in the scores as far as they have skill.
        """
        error = (1 - skill**2) / self.size
        return error / (error + _IMBALANCE * max(skill, 0) ** 2)

    def trust(self, shares: Array, rivals: Array, crossings: tuple[float, float]) -> float:
        """The chance that the classes are the graph's clusters, so that it is best left alone.

        ``shares`` and ``rivals`` are the held-out scores of the graph and the supervised learners.
        A few labels cannot tell them apart, but all the rows can: as far as the graph has skill,
        classes follow it, and a rival whose classes cross more edges is making more errors.
        """
        own, rival = crossings
        support = max(self.skill(shares), 0) * np.log((rival + _CLEAN) / (own + _CLEAN))
        # Hiding one of a class's few labels understates the skill, so less support is then asked.
        per_class = len(self.counts) / self.counts.shape[1]
        needed = max(0.0, 1 - 1 / per_class)
        lead = self.evidence(shares) - max(self.evidence(each) for each in rivals)
        return float(expit(_SUPPORT * (support - needed) + lead))

    def sharpness(self, scores: Array) -> float:
        """The factor whose softmax best predicts the labels: temperature scaling.

        As in Platt's scaling, targets are softened by the rule of succession, so that a few labels
        that were all predicted do not give certainty.
        """
        doubt = 2 / (self.size + 2)
        targets = (1 - doubt) * label_shares(self.counts) + doubt / scores.shape[1]

        def loss(log_factor: float) -> float:
            logs = log_softmax(np.exp(log_factor) * scores, axis=1)
            return float(-self.mass @ np.sum(targets * logs, axis=1))

        best = minimize_scalar(loss, bounds=np.log(_SHARPNESS), options={"xatol": 1e-8})
        return float(np.exp(best.x))
