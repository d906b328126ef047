"""Weighted k-means, in space or on the unit sphere, with the same bits on any number of threads.

Rows are dense or CSR. On the sphere they have unit length, and so do the centres.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from beltrami.graph.kernels import dense
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import checkpoint, run_tiles, run_together

# Restarts are compared on a weighted sample of this many rows, which ranks them as all would.
_SAMPLE = 4096
# Or of this many for each centre, if that is more, so that every centre has rows to average.
_SAMPLE_EACH = 40
# Scores in a tile: they stay in the cache.
_TILE_CELLS = 2**17


class Partition(NamedTuple):
    """Centres, each row's nearest, the weighted sum of squared distances, and the steps taken."""

    centres: Array
    labels: Array
    cost: float
    steps: int


def kmeans(
    rows: Data,
    weights: Array,
    k: int,
    seed: int,
    *,
    n_init: int = 10,
    starts: Sequence[Array] = (),
    spherical: bool = False,
    max_iter: int = 300,
    tol: float = 1e-5,
) -> Partition:
    """The best of ``n_init`` runs from k-means++ seeds, and of one from each of ``starts``."""
    rng = np.random.default_rng(seed)
    some, their_weights = coreset(rows, weights, max(_SAMPLE, _SAMPLE_EACH * k), rng)
    seedings = (partial(plus_plus, some, their_weights, k, own) for own in rng.spawn(n_init))
    seeds = [dense(some[chosen]) for chosen in run_together(*seedings)]
    tries = [lloyd(some, their_weights, s, spherical, max_iter, tol) for s in (*starts, *seeds)]
    best = min(tries, key=lambda found: found.cost)
    return best if some is rows else lloyd(rows, weights, best.centres, spherical, max_iter, tol)


def coreset(rows: Data, weights: Array, size: int, rng: np.random.Generator) -> tuple[Data, Array]:
    """A weighted sample that favours far rows, so that small clusters are in it (Bachem, 2018)."""
    if len(weights) <= size:
        return rows, weights
    shares = weights / weights.sum()
    far = shares * _squared_distances(rows, _squares(rows), (shares @ rows)[None])[0]
    chances = np.minimum(size * (shares + far / (far.sum() or 1)) / 2, 1)
    kept = np.flatnonzero(rng.random(len(weights)) < chances)
    if len(kept) < size // 4:  # A few rows hold most of the weight.
        return rows, weights
    return rows[kept], weights[kept] / chances[kept]


def drawn_evenly(n: int, size: int) -> Array:
    """Up to ``size`` of n points, at even steps. Neighbours lie together, so all get a share."""
    return np.arange(min(n, size)) * n // min(n, size)


def plus_plus(
    rows: Data, weights: Array, k: int, rng: np.random.Generator, taken: Array | None = None
) -> Array:
    """``k`` rows, each the best of a few drawn by squared distance from those before.

    Arthur and Vassilvitskii, 2007. ``taken`` holds centres that are there already.
    """
    squares, chosen = _squares(rows), np.empty(k, np.int64)
    gaps = (
        np.full(len(weights), 4 * squares.max() + 1) if taken is None else nearest(rows, taken)[1]
    )
    for count in range(k):
        ends = np.cumsum(weights * gaps)
        draws = rng.random(1 if count == 0 and taken is None else 2 + int(np.log(k))) * ends[-1]
        drawn = np.minimum(np.searchsorted(ends, draws, side="right"), len(ends) - 1)
        after = np.minimum(_squared_distances(rows, squares, dense(rows[drawn])), gaps)
        best = np.argmin(after @ weights)
        chosen[count], gaps = drawn[best], after[best]
        checkpoint()
    return chosen


def lloyd(
    rows: Data,
    weights: Array,
    centres: Array,
    spherical: bool = False,
    max_iter: int = 300,
    tol: float = 1e-5,
    n_fixed: int = 0,
) -> Partition:
    """Move centres to their rows' means until the cost falls by less than the share ``tol``.

    The first ``n_fixed`` stay where they are. An empty centre jumps to the costliest row.
    """
    (n, k), centres, squares = (len(weights), len(centres)), centres.copy(), _squares(rows)
    labels, gaps = nearest(rows, centres, squares)
    cost, steps = float(weights @ gaps), 0
    with progress("Clustering") as advance:
        while steps < max_iter:
            steps += 1
            sums = dense(sp.csc_array((weights, labels, np.arange(n + 1)), (k, n)) @ rows)
            sizes = np.bincount(labels, weights, k)
            lengths = np.linalg.norm(sums, axis=1) if spherical else sizes
            moved = (lengths > 1e-12 * sizes) & (np.arange(k) >= n_fixed)
            centres[moved] = sums[moved] / lengths[moved, None]
            if len(empty := n_fixed + np.flatnonzero(sizes[n_fixed:] == 0)[:n]):
                centres[empty] = dense(rows[np.argsort(-weights * gaps)[: len(empty)]])
            before, (labels, gaps) = labels, nearest(rows, centres, squares)
            earlier, cost = cost, float(weights @ gaps)
            if np.array_equal(before, labels) or (earlier - cost <= tol * cost and not len(empty)):
                break
            advance()
    return Partition(centres, labels, cost, steps)


def nearest(rows: Data, centres: Array, squares: Array | None = None) -> tuple[Array, Array]:
    """Each row's nearest centre, and its squared distance. ``squares`` holds the rows' |x|²."""
    n, halves, across = rows.shape[0], _squares(centres) / 2, np.ascontiguousarray(centres.T)
    labels, best = np.empty(n, np.int64), np.empty(n)

    def assign(start: int, stop: int) -> None:
        scores = rows[start:stop] @ across
        scores -= halves
        labels[start:stop] = scores.argmax(axis=1)
        best[start:stop] = scores[np.arange(stop - start), labels[start:stop]]

    run_tiles(assign, n, max(256, _TILE_CELLS // len(centres)))
    return labels, np.maximum((_squares(rows) if squares is None else squares) - 2 * best, 0)


def ranks_by_size(labels: Array, weights: Array, k: int) -> Array:
    """Each cluster's place when the heaviest comes first; ties go to the one met first."""
    first = np.full(k, len(labels))
    first[labels[::-1]] = np.arange(len(labels))[::-1]
    return np.argsort(np.lexsort((first, -np.bincount(labels, weights, k))))


def _squares(rows: Data) -> Array:
    squares = (rows * rows).sum(axis=1) if sp.issparse(rows) else np.einsum("ij,ij->i", rows, rows)
    return np.asarray(squares)


def _squared_distances(rows: Data, squares: Array, centres: Array) -> Array:
    """A row for each centre: BLAS takes half the time that way round."""
    return np.asarray(np.maximum(squares - 2 * centres @ rows.T + _squares(centres)[:, None], 0))
