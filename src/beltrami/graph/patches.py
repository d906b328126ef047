"""The flat patch of a point, first, and its k neighbours; and the weights that rebuild it."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.patches import local_grams, prepare_patches, tile_for
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles

Result = TypeVar("Result")

#: The usual share of a patch's spread that steadies its weights.
REG = 1e-3
#: A share of a patch's spread that is rounding error.
ROUNDING = 1e-12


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
    cloud: Points, queries: Data, indices: Array, distances: Array, values: Array, reg: float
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
    cloud: Points, X_new: Data, indices: Array, distances: Array, values: Array, reg: float = REG
) -> Array:
    """``rebuilt_from`` for new rows."""
    return rebuilt_from(cloud, cloud.new_coordinates(X_new), indices, distances, values, reg)


def patch_by_patch(
    cloud: Points, lists: tuple[Array, Array], work: Callable[[Array, Array], Result]
) -> list[Result]:
    """``work(patches, grams)`` on each tile of the points' own patches.

    ``lists`` are each point's neighbours and their distances, infinite for those to leave out.
    """
    n, k = lists[0].shape
    prepare_patches(cloud, k)

    def tile(start: int, stop: int) -> Result:
        points = np.arange(start, stop, dtype=np.int32)
        indices, distances = (part[start:stop] for part in lists)
        # A patch of one point, repeated, adds nothing.
        indices = np.where(np.isinf(distances).all(axis=1, keepdims=True), points[:, None], indices)
        indices, distances = known_neighbors(indices, distances)
        queries = cloud.as_queries(points) if cloud.has_coordinates else None
        grams = local_grams(cloud, queries, indices, distances)
        return work(np.column_stack([points, indices]), grams)

    return run_tiles(tile, n, tile_for(cloud, k), "Fitting patches")


def misfit_matrix(cloud: Points, lists: tuple[Array, Array], reg: float = REG) -> Sparse:
    """I − W, where row i of W rebuilds point i from its neighbours. Roweis and Saul, 2000."""
    n, k = lists[0].shape
    require_memory(160 * n * k, f"Rebuilding {n:,} rows from {k:,} each", "Use fewer neighbours.")
    parts = patch_by_patch(cloud, lists, lambda at, grams: (at, barycentric_weights(grams, reg)))
    patches, weights = map(np.concatenate, zip(*parts, strict=True))
    cells = np.repeat(patches[:, 0], k + 1), patches.ravel()
    return sp.csr_array((np.insert(-weights, 0, 1, axis=1).ravel(), cells), (n, n))


def lle_matrix(cloud: Points, k: int, reg: float = REG, mass: Array | None = None) -> Sparse:
    """(I − W)ᵀ diag(mass) (I − W), where row i of W rebuilds point i from its ``k`` nearest."""
    misfit = misfit_matrix(cloud, cloud.nearest(k), reg)
    weighted = misfit if mass is None else sp.diags_array(mass) @ misfit
    return sp.csr_array(misfit.T @ weighted)
