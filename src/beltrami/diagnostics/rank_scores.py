"""Ranks in the forms that Spearman's correlation and tests of spread need."""

import numpy as np
from scipy.stats import rankdata

from beltrami.runtime.arrays import Array


def centred_ranks(values: Array) -> Array:
    """Each column's ranks less their mean. Ties share theirs, and a gap stays NaN."""
    gaps = np.isnan(values)
    ranks = rankdata(np.where(gaps, np.inf, values), axis=0)
    return np.where(gaps, np.nan, ranks - (np.sum(~gaps, axis=0) + 1) / 2)


def rank_scores(values: Array) -> Array:
    """Centred ranks of length 1, so that a dot product is a correlation.

    A gap takes the middle rank, and a column in which all tie is 0.
    """
    ranks = np.nan_to_num(centred_ranks(values), copy=False)
    return np.asarray(ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-9))
