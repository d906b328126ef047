"""Hides labels, and scores what comes back."""

import numpy as np


def few(y, each, seed=0):
    """``y`` with all but ``each`` random labels of each class unknown."""
    rng, shown = np.random.default_rng(seed), np.full(len(y), np.nan)
    for label in np.unique(y):
        shown[rng.choice(np.flatnonzero(y == label), each, replace=False)] = label
    return shown


def only(y, rows):
    """``y`` at ``rows``, and unknown elsewhere."""
    shown = np.full(len(y), np.nan)
    shown[rows] = y[rows]
    return shown


def accuracy(model, X, y, shown):
    """The share of the hidden labels that ``model`` gets right."""
    return np.mean((model.fit(X, shown).transduction_ == y)[np.isnan(shown)])
