"""The flat patch of a point, first, and its k neighbours; and the weights that rebuild it."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from beltrami.graph.completion import listed_within, surroundings
from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.metrics import Base
from beltrami.neighbors.points import Cloud
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.given import MatrixSpace
from beltrami.neighbors.spaces.listed import ListedSpace
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles

Result = TypeVar("Result")

#: The usual share of a patch's spread that steadies its weights.
REG = 1e-3
#: A share of a patch's spread that is rounding error.
ROUNDING = 1e-12


def tile_for(cloud: Cloud, k: int) -> int:
    """How many patches to work on at a time."""
    if isinstance(cloud.space, DenseSpace):
        return rows_per_tile(k * max(k, cloud.space.rows.shape[1]), 2**19)
    return cloud.space.tile


def local_grams(cloud: Cloud, queries: Data, indices: Array, distances: Array) -> Array:
    """(xⱼ − x)·(xₗ − x) over the neighbours j, l of each query x, scaled to a trace of one.

    Under a metric without dot products, these are the nearest that the law of cosines allows.
    """
    space = cloud.space
    euclidean = space.rule.base == Base.SQUARES
    if euclidean and isinstance(space, DenseSpace):
        offsets = space.take(indices.ravel()).reshape(*indices.shape, -1) - queries[:, None]
        grams = offsets @ offsets.swapaxes(1, 2)
    else:
        radii = space.pairs(queries, indices) if euclidean else distances**2
        sides = _sides(cloud, indices, distances) ** (1 if euclidean else 2)
        grams = (radii[:, :, None] + radii[:, None] - sides) / 2
    if not euclidean:
        values, vectors = np.linalg.eigh(grams)
        grams = (vectors * np.maximum(values, 0)[:, None]) @ vectors.swapaxes(1, 2)
    traces = np.einsum("ijj->i", grams)
    return np.asarray(grams / np.where(traces > 0, traces, 1)[:, None, None])


def _sides(cloud: Cloud, indices: Array, distances: Array) -> Array:
    """Raw distances between the neighbours of each query."""
    space = cloud.space
    if isinstance(space, ListedSpace):
        return listed_within(cloud, indices, distances)[:, 1:, 1:]
    if isinstance(space, MatrixSpace):
        at = space.where[indices]
        return np.asarray(space.rows[at[:, :, None], at[:, None]] * (at[:, :, None] != at[:, None]))
    return np.stack([space.pairs(space.take(near), indices) for near in indices.T], axis=1)


def known_neighbors(indices: Array, distances: Array) -> tuple[Array, Array]:
    """The lists, with the nearest neighbour standing in for any that is unknown."""
    known = np.isfinite(distances)
    if known.all():
        return indices, distances
    nearest = np.arange(len(indices))[:, None], distances.argmin(axis=1)[:, None]
    step = np.where(known[nearest], distances[nearest], 0)
    return np.where(known, indices, indices[nearest]), np.where(known, distances, step)


def barycentric_weights(grams: Array, reg: float) -> Array:
    """The w that minimises |x − Σ wⱼxⱼ|² + reg · trace · |w|² with Σ wⱼ = 1, for each patch."""
    k = grams.shape[1]
    weights = np.linalg.solve(grams + max(reg, ROUNDING) * np.eye(k), np.ones(k))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def rebuilt_from(
    cloud: Cloud, queries: Data, indices: Array, distances: Array, values: Array, reg: float
) -> Array:
    """The neighbours' ``values``, mixed with the weights that rebuild each query from them."""
    indices, distances = known_neighbors(indices, distances)

    def mix(start: int, stop: int) -> Array:
        rows = slice(start, stop)
        grams = local_grams(cloud, queries[rows], indices[rows], distances[rows])
        return np.asarray(
            np.einsum("ij,ijd->id", barycentric_weights(grams, reg), values[indices[rows]])
        )

    return np.concatenate(run_tiles(mix, len(indices), tile_for(cloud, indices.shape[1])))


def rebuilt(
    cloud: Cloud, X_new: Data, indices: Array, distances: Array, values: Array, reg: float = REG
) -> Array:
    """``rebuilt_from`` for new rows."""
    return rebuilt_from(cloud, cloud.new_coordinates(X_new), indices, distances, values, reg)


def patch_by_patch(
    cloud: Cloud, lists: tuple[Array, Array], work: Callable[[Array, Array], Result]
) -> list[Result]:
    """``work(patches, grams)`` on each tile of the points' own patches.

    ``lists`` are each point's neighbours and their distances, infinite for those to leave out.
    """
    n, k = lists[0].shape
    if isinstance(cloud.space, ListedSpace):
        surroundings(cloud, k)  # Found here once, and not by every thread.

    def tile(start: int, stop: int) -> Result:
        points = np.arange(start, stop, dtype=np.int32)
        indices, distances = (part[start:stop] for part in lists)
        # A patch of one point, repeated, adds nothing.
        indices = np.where(np.isinf(distances).all(axis=1, keepdims=True), points[:, None], indices)
        indices, distances = known_neighbors(indices, distances)
        queries = cloud.space.take(points) if cloud.has_coordinates else None
        grams = local_grams(cloud, queries, indices, distances)
        return work(np.column_stack([points, indices]), grams)

    return run_tiles(tile, n, tile_for(cloud, k), "Fitting patches")


def misfit_matrix(cloud: Cloud, lists: tuple[Array, Array], reg: float = REG) -> Sparse:
    """I − W, where row i of W rebuilds point i from its neighbours. Roweis and Saul, 2000."""
    n, k = lists[0].shape
    require_memory(160 * n * k, f"Rebuilding {n:,} rows from {k:,} each", "Use fewer neighbours.")
    parts = patch_by_patch(cloud, lists, lambda at, grams: (at, barycentric_weights(grams, reg)))
    patches, weights = map(np.concatenate, zip(*parts, strict=True))
    cells = np.repeat(patches[:, 0], k + 1), patches.ravel()
    return sp.csr_array((np.insert(-weights, 0, 1, axis=1).ravel(), cells), (n, n))


def lle_matrix(cloud: Cloud, k: int, reg: float = REG) -> Sparse:
    """(I − W)ᵀ(I − W), where row i of W rebuilds point i from its ``k`` nearest."""
    misfit = misfit_matrix(cloud, cloud.nearest(k), reg)
    return sp.csr_array(misfit.T @ misfit)
