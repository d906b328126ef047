"""The matrices that glue flat patches together, for modified LLE, Hessian LLE and LTSA.

Each method gives a patch a quadratic form that vanishes on functions that are linear there. The
sum of the forms is a sparse matrix whose lowest eigenvectors are linear on every patch:
coordinates of the manifold.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
import scipy.sparse as sp

from beltrami.graph.patches import REG, ROUNDING, barycentric_weights, patch_by_patch
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.memory import require_memory
from beltrami.solvers.gram import double_centred

# Patches that coincide, as they do along a curve, leave too few second derivatives to pin down
# the coordinates. This weight on the higher terms, which also vanish on them, supplies the rest.
_HIGHER_TERMS = 1e-2


def tangent_coordinates(grams: Array, d: int) -> Array:
    """Each patch's first ``d`` principal components, as orthonormal columns that sum to zero."""
    # Taking off 1 sends the constant vector to the bottom, even if the patch has a lower rank.
    centred = double_centred(np.pad(grams, ((0, 0), (1, 0), (1, 0)))) - 1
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
    return np.asarray(np.linalg.pinv(_quadratic_terms(coordinates), ROUNDING**0.5))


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
    return np.asarray(small / np.maximum(1 - small, ROUNDING))


def _modified_forms(grams: Array, reg: float, d: int, typical: float) -> Array:
    """The standard form, summed over s independent sets of weights. Zhang and Wang, 2007.

    The sets are the columns of (1 − α) w1ᵀ + VH: V spans the patch's s thinnest directions, and
    the reflection H makes each column of VH sum to α. Their outer product needs only P = VVᵀ.
    """
    values, vectors = np.linalg.eigh(grams)
    s = np.maximum(1, (_thickness(values, d) < typical + ROUNDING).sum(axis=1))[:, None]
    thin = vectors * (np.arange(grams.shape[1]) < s)[:, None]
    projector = np.pad(thin @ thin.swapaxes(1, 2), ((0, 0), (1, 0), (1, 0)))
    sums = projector.sum(axis=2)
    alpha = np.sqrt(np.maximum(sums.sum(axis=1, keepdims=True), 0) / s)
    sums /= np.where(alpha > ROUNDING**0.5, alpha, np.inf)
    shared = np.insert((1 - alpha) * barycentric_weights(grams, reg), 0, -1, axis=1)
    cross = shared[:, :, None] * (sums + s / 2 * shared)[:, None]
    return np.asarray(projector + cross + cross.swapaxes(1, 2))


def alignment_matrix(
    cloud: Points, lists: tuple[Array, Array], method: str, d: int, reg: float = REG
) -> Sparse:
    """The sum of every patch's form, for "modified", "hessian" or "ltsa"."""
    n, k = lists[0].shape
    require_memory(160 * n * k, f"Aligning {n:,} patches of {k:,} rows", "Use fewer neighbours.")
    if method == "modified":
        ratios = patch_by_patch(cloud, lists, lambda _, g: _thickness(np.linalg.eigvalsh(g), d))
        typical = float(np.median(np.concatenate(ratios)[:, -1]))
    forms: Callable[[Array], Array] = {
        "modified": lambda g: _modified_forms(g, reg, d, typical),
        "hessian": lambda g: _hessian_forms(tangent_coordinates(g, min(d, k))),
        "ltsa": lambda g: _ltsa_forms(tangent_coordinates(g, min(d, k))),
    }[method]
    parts = patch_by_patch(cloud, lists, lambda patches, grams: _summed(patches, forms(grams)))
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
