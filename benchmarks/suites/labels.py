"""Balanced accuracy on real tables, from five random labels a class."""

from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

import beltrami as bt
from benchmarks.suites.runner import Suite, folder, standardized

_LABELS_A_CLASS = 5
_DRAWS = 5


def _transduce(learner, X, given):
    return learner().fit(X, given).transduction_


def _forest(X, given):
    return RandomForestClassifier(random_state=0).fit(X[given >= 0], given[given >= 0]).predict(X)


def _score(X, y, method):
    """Classes too small to leave as many rows to test on are dropped."""
    common = np.bincount(y)[y] >= 2 * _LABELS_A_CLASS
    X, y, accuracies = standardized(X)[common], y[common].astype(int), []
    for seed in range(_DRAWS):
        rng, given = np.random.default_rng(seed), np.full(len(y), -1)
        for label in np.unique(y):
            given[rng.choice(np.flatnonzero(y == label), _LABELS_A_CLASS, replace=False)] = label
        accuracies.append(balanced_accuracy_score(y[given < 0], method(X, given)[given < 0]))
    return {"accuracy": np.mean(accuracies)}


SUITE = Suite(
    partial(folder, "tables"),
    _score,
    {
        "FewLabelClassifier": partial(_transduce, bt.FewLabelClassifier),
        "LabelPropagation": partial(_transduce, bt.LabelPropagation),
        "forest": _forest,
    },
    goals={"accuracy": (0.71, 1)},
)
