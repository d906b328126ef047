"""Flat patches around each point, and the matrices that glue them together.

A patch is a point, first, and its k neighbours. Each method gives it a quadratic form that
vanishes on functions that are linear there. The sum of the forms is a sparse matrix whose lowest
eigenvectors are linear on every patch: coordinates of the manifold.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.checks import rows_per_tile
from beltrami.neighbors.cloud import Cloud
from beltrami.neighbors.dense import DenseSpace
from beltrami.neighbors.given import MatrixSpace
from beltrami.neighbors.listed import ListedSpace
from beltrami.neighbors.metrics import Base
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.memory import require_memory
from beltrami.runtime.threads import run_tiles

# Neighbours of one point are nearly always within this many times k places of each other.
_REACH = 5
# A share of a patch's spread that is rounding error.
_ROUNDING = 1e-12
# Patches that coincide, as they do along a curve, leave too few second derivatives to pin down
# the coordinates. This weight on the higher terms, which also vanish on them, supplies the rest.
_HIGHER_TERMS = 1e-2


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
    space, k = cloud.space, indices.shape[1]
    differ = indices[:, :, None] != indices[:, None]
    if isinstance(space, ListedSpace):
        others, lengths = cloud.nearest(_REACH * k)
        sides = distances[:, :, None] + distances[:, None]  # By way of the query, if not listed.
        for slot, near in enumerate(indices.T):
            listed = others[near][:, None] == indices[:, :, None]
            direct = np.where(listed, lengths[near][:, None], np.inf).min(axis=2)
            sides[:, slot] = np.minimum(sides[:, slot], direct)
        return np.asarray(np.minimum(sides, sides.swapaxes(1, 2)) * differ)
    if isinstance(space, MatrixSpace):
        at = space.where[indices]
        return np.asarray(space.rows[at[:, :, None], at[:, None]] * differ)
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
    weights = np.linalg.solve(grams + max(reg, _ROUNDING) * np.eye(k), np.ones(k))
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
    cloud: Cloud, X_new: Data, indices: Array, distances: Array, values: Array, reg: float = 1e-3
) -> Array:
    """``rebuilt_from`` for new rows."""
    return rebuilt_from(cloud, cloud.new_coordinates(X_new), indices, distances, values, reg)


def tangent_coordinates(grams: Array, d: int) -> Array:
    """Each patch's first ``d`` principal components, as orthonormal columns that sum to zero."""
    centred = np.pad(grams, ((0, 0), (1, 0), (1, 0)))
    centred -= centred.mean(axis=1, keepdims=True)
    # The further 1 sends the constant vector to the bottom, even if the patch has a lower rank.
    centred -= centred.mean(axis=2, keepdims=True) + 1
    return np.asarray(np.linalg.eigh(centred)[1][:, :, : -d - 1 : -1])


def _quadratic_terms(coordinates: Array) -> Array:
    """uₐ²/2 and uₐu_b at each point of each patch, less their best affine fit."""
    affine = np.linalg.qr(np.insert(coordinates, 0, 1, axis=2))[0]
    a, b = np.array(list(combinations_with_replacement(range(coordinates.shape[2]), 2))).T
    terms = coordinates[:, :, a] * coordinates[:, :, b] / (1 + (a == b))
    return np.asarray(terms - affine @ (affine.swapaxes(1, 2) @ terms))


def hessian_estimator(coordinates: Array) -> Array:
    """For (n, m, d) coordinates, the matrices that take m values to their second derivatives.

    These are the derivatives ∂ₐ∂_b, for a ≤ b, of the quadratic that fits the values best.
    """
    return np.asarray(np.linalg.pinv(_quadratic_terms(coordinates), _ROUNDING**0.5))


def _standard_forms(grams: Array, reg: float) -> Array:
    """(f(x) − Σ wⱼ f(xⱼ))². Roweis and Saul, 2000."""
    row = np.insert(-barycentric_weights(grams, reg), 0, 1, axis=1)
    return np.asarray(row[:, :, None] * row[:, None])


def _ltsa_forms(tangents: Array) -> Array:
    """The squared error of f's best affine fit in the tangent space. Zhang and Zha, 2004."""
    m = tangents.shape[1]
    return np.asarray(np.eye(m) - 1 / m - tangents @ tangents.swapaxes(1, 2))


def _hessian_forms(tangents: Array) -> Array:
    """The squared size of f's fitted quadratic term. Donoho and Grimes, 2003."""
    quadratic = _quadratic_terms(tangents) @ hessian_estimator(tangents)
    return np.asarray(quadratic + _HIGHER_TERMS * (_ltsa_forms(tangents) - quadratic))


def _thickness(values: Array, d: int) -> Array:
    """For ascending eigenvalues: the sum of the s smallest over that of the rest, s = 1 … k − d."""
    small = np.cumsum(np.maximum(values[:, : max(1, values.shape[1] - d)], 0), axis=1)
    return np.asarray(small / np.maximum(1 - small, _ROUNDING))


def _modified_forms(grams: Array, reg: float, d: int, typical: float) -> Array:
    """The standard form, summed over s independent sets of weights. Zhang and Wang, 2007.

    The sets are the columns of (1 − α) w1ᵀ + VH: V spans the patch's s thinnest directions, and
    the reflection H makes each column of VH sum to α. Their outer product needs only P = VVᵀ.
    """
    values, vectors = np.linalg.eigh(grams)
    s = np.maximum(1, (_thickness(values, d) < typical + _ROUNDING).sum(axis=1))[:, None]
    thin = vectors * (np.arange(grams.shape[1]) < s)[:, None]
    projector = np.pad(thin @ thin.swapaxes(1, 2), ((0, 0), (1, 0), (1, 0)))
    sums = projector.sum(axis=2)
    alpha = np.sqrt(np.maximum(sums.sum(axis=1, keepdims=True), 0) / s)
    sums /= np.where(alpha > _ROUNDING**0.5, alpha, np.inf)
    shared = np.insert((1 - alpha) * barycentric_weights(grams, reg), 0, -1, axis=1)
    cross = shared[:, :, None] * (sums + s / 2 * shared)[:, None]
    return np.asarray(projector + cross + cross.swapaxes(1, 2))


def alignment_matrix(
    cloud: Cloud, lists: tuple[Array, Array], method: str, d: int, reg: float = 1e-3
) -> Sparse:
    """The sum of every patch's form, for "standard", "modified", "hessian" or "ltsa".

    ``lists`` are each point's neighbours and their distances, infinite for those to leave out.
    """
    indices, distances = known_neighbors(*lists)
    n, k = indices.shape
    # A patch of one point, repeated, adds nothing.
    alone = np.isinf(lists[1]).all(axis=1, keepdims=True)
    indices = np.where(alone, np.arange(n, dtype=np.int32)[:, None], indices)
    require_memory(160 * n * k, f"Aligning {n:,} patches of {k:,} rows", "Use fewer neighbours.")
    patches = np.column_stack([np.arange(n, dtype=np.int32), indices])
    tile = tile_for(cloud, k)
    if isinstance(cloud.space, ListedSpace):
        cloud.nearest(_REACH * k)  # Found here once, and not by every thread.

    def grams(start: int, stop: int) -> Array:
        queries = cloud.space.take(np.arange(start, stop)) if cloud.has_coordinates else None
        return local_grams(cloud, queries, indices[start:stop], distances[start:stop])

    if method == "modified":
        ratios = run_tiles(lambda a, b: _thickness(np.linalg.eigvalsh(grams(a, b)), d), n, tile)
        typical = float(np.median(np.concatenate(ratios)[:, -1]))
    forms: Callable[[Array], Array] = {
        "standard": lambda g: _standard_forms(g, reg),
        "modified": lambda g: _modified_forms(g, reg, d, typical),
        "hessian": lambda g: _hessian_forms(tangent_coordinates(g, min(d, k))),
        "ltsa": lambda g: _ltsa_forms(tangent_coordinates(g, min(d, k))),
    }[method]
    parts = run_tiles(
        lambda a, b: _summed(patches[a:b], forms(grams(a, b))), n, tile, "Fitting patches"
    )
    values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    return sp.csr_array((values, (rows, columns)), (n, n))


def _summed(patches: Array, forms: Array) -> tuple[Array, Array, Array]:
    """The values, rows and columns of the sum of these patches' forms."""
    points, local = np.unique(patches, return_inverse=True)
    local, m = local.reshape(patches.shape).astype(np.int32), patches.shape[1]
    steps, shape = np.arange(local.size + 1, dtype=np.int32), (local.size, len(points))
    owners = sp.csr_array((np.ones(local.size), local.ravel(), steps), shape)
    rows = sp.csr_array((forms.ravel(), np.repeat(local, m, axis=0).ravel(), m * steps), shape)
    total = (owners.T.tocsr() @ rows).tocsc().tocoo()
    return total.data, points[total.row], points[total.col]


def lle_matrix(cloud: Cloud, k: int, reg: float = 1e-3) -> Sparse:
    """(I − W)ᵀ(I − W), where row i of W rebuilds point i from its ``k`` nearest."""
    return alignment_matrix(cloud, cloud.nearest(k), "standard", 0, reg)
