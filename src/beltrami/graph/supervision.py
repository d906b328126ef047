"""Weakens the edges of a fuzzy graph that join rows with different targets."""

import numpy as np

from beltrami.runtime.arrays import Array, Sparse

# The exponent for unlike targets at target_weight 0 (umap-learn's value).
_UNLIKE = 2.5
# The exponent where a target is unknown (umap-learn's value).
_UNKNOWN = 1.0


def _heads(graph: Sparse) -> Array:
    return np.repeat(np.arange(graph.shape[0], dtype=np.int32), np.diff(graph.indptr))


def class_gaps(graph: Sparse, codes: Array) -> Array:
    """For each edge: 0 within a class, 1 between two, and NaN where a code is −1."""
    heads, tails = codes[_heads(graph)], codes[graph.indices]
    return np.where((heads < 0) | (tails < 0), np.nan, heads != tails)


def value_gaps(graph: Sparse, values: Array) -> Array:
    """For each edge: from 0 for equal rows of ``values`` up to 1, and NaN where one has a NaN."""
    known = values[~np.isnan(values).any(axis=1)]
    # Numbers a standard deviation apart are as unlike as two classes.
    unit = np.sqrt(known.var(axis=0).sum()) if len(known) else 0
    heads = _heads(graph)
    squares = sum((column[heads] - column[graph.indices]) ** 2 for column in values.T)
    return np.asarray(np.minimum(np.sqrt(squares) / (unit or 1), 1))


def supervised(graph: Sparse, gaps: Array, target_weight: float) -> Sparse:
    """Multiply each weight by exp(−2.5 gap / (1 − ``target_weight``)), or by 1/e if unknown.

    Then each point's strongest edge is brought back to 1, and the two directions are united.
    """
    exponents = np.where(np.isnan(gaps), _UNKNOWN, gaps * _UNLIKE / max(1 - target_weight, 1e-12))
    weights, heads = graph.data * np.exp(-exponents), _heads(graph)
    strongest = np.full(graph.shape[0], np.finfo(np.float64).tiny)
    np.maximum.at(strongest, heads, weights)
    forth, back = weights / strongest[heads], weights / strongest[graph.indices]
    united = graph.copy()
    united.data[:] = forth + back - forth * back
    united.eliminate_zeros()
    return united
