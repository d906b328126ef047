"""The Beltrami coefficient μ = f_z̄ / f_z of a map of triangles, and its minimisation.

Places are complex numbers in the plane, or (n, 3) on the unit sphere.
"""

import numpy as np
import scipy.sparse as sp

from beltrami.geometry import sphere
from beltrami.geometry.mesh import LAST, NEXT, TILE, laid_flat
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.direct import lu_without_pivoting

# The energy has a pole at |μ|² = 1. From here it goes on straight, so a turned face can come back.
_STEEPEST = 0.95
# The cost of changing a face's scale or rotation in one step, against that of its μ. It keeps the
# map from drifting among the many that are nearly conformal.
_DAMPING = 0.02
# This share of the diagonal is added to it, since moving the whole map costs nothing.
_ANCHOR = 1e-12
# Descent ends when a step gains less than this share of the energy.
_GAIN = 0.01
# Steps at most. Meshes with long limbs take about twenty.
_STEPS = 60
# Halvings of a step before it is given up.
_HALVINGS = 20
# The weight of a face grows by this factor with each step that leaves it turned over.
_INSISTENCE = 3.0
# Rounds that take out a common shear. Each leaves about the cube of the |μ| before it.
_SHEARS = 3


def coefficients(triangles: Array, faces: Array, places: Array) -> Array:
    """μ on each of the ``faces``, which have the shapes of the complex ``triangles``."""
    tiles = run_tiles(lambda a, b: _of_faces(triangles[a:b], faces[a:b], places), len(faces), TILE)
    return np.concatenate(tiles)


def _of_faces(triangles: Array, faces: Array, places: Array) -> Array:
    if places.ndim == 1:
        return _ratio(triangles, places[faces])
    corners = places[faces]
    images = laid_flat(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    inward = np.sum(normals * corners[:, 0], axis=1, keepdims=True) < 0
    return _ratio(triangles, np.where(inward, images.conj(), images))


def _derivatives(triangles: Array, images: Array) -> tuple[Array, Array]:
    """a and b of the map w = a z + b z̄ from each triangle to its image, times i and a length²."""
    z1, z2 = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    w1, w2 = images[:, 1] - images[:, 0], images[:, 2] - images[:, 0]
    return w1 * z2.conj() - w2 * z1.conj(), z1 * w2 - z2 * w1


def _ratio(triangles: Array, images: Array) -> Array:
    a, b = _derivatives(triangles, images)
    return np.asarray(np.divide(b, a, out=np.ones(len(a), complex), where=a != 0))


def unsheared(triangles: Array, faces: Array, areas: Array, places: Array) -> Array:
    """The linear image w + c w̄ of complex places under which faces are stretched no one way.

    The faces' stretch tensors, each at a trace of one, then have a round mean (Tyler, 1987).
    """
    a, b = _derivatives(triangles, places[faces])
    for _ in range(_SHEARS):
        size = np.abs(a) ** 2 + np.abs(b) ** 2
        c = areas @ np.divide(a * b, size, out=np.zeros_like(a), where=size > 0) / areas.sum()
        places, a, b = places + c * places.conj(), a - c * b.conj(), b - c * a.conj()
    return places


def _energy(mu: Array) -> tuple[Array, Array]:
    """|μ|² / (1 − |μ|²), which is MIPS (Hormann and Greiner, 2000), and its slope in |μ|²."""
    squares = np.abs(mu) ** 2
    capped = np.minimum(squares, _STEEPEST)
    slope = 1 / (1 - capped) ** 2
    return capped / (1 - capped) + slope * (squares - capped), slope


def _charts(faces: Array, places: Array) -> tuple[Array, Array]:
    """Each face's image in a chart of its own, and how a corner's move appears in that chart."""
    if places.ndim == 1:
        return places[faces], np.ones(faces.shape)
    corners = places[faces]
    frames = sphere.frames(corners.mean(axis=1))[:, None]
    turns = np.sum(frames * sphere.frames(places).conj()[faces], axis=2) / 2
    return np.sum(frames * corners, axis=2), turns


def _moved(places: Array, step: Array) -> Array:
    if places.ndim == 1:
        return np.asarray(places + step)
    return sphere.normalized(places + (sphere.frames(places).conj() * step[:, None]).real)


def _newton_step(
    triangles: Array, faces: Array, places: Array, weights: Array, free: Array
) -> Array:
    """μ is holomorphic in the places, so a Gauss–Newton step is one complex least-squares problem:
    dμ = (df_z̄ − μ df_z) / f_z."""
    images, turns = _charts(faces, places)
    mu = _ratio(triangles, images)
    by_conjugate = 1j * (triangles[:, LAST] - triangles[:, NEXT])  # ∂/∂z̄, up to each face's area.
    by_z = by_conjugate.conj()
    slope = np.sum(by_z * (images - images[:, :1]), axis=1, keepdims=True)
    scale = np.divide(turns, slope, out=np.zeros(faces.shape, complex), where=slope != 0)
    root = np.sqrt(weights)

    def operator(entries: Array) -> sp.csr_array:
        rows = (root[:, None] * scale * entries).ravel(), faces.ravel()
        starts = np.arange(0, faces.size + 1, 3)
        return sp.csr_array((*rows, starts), (len(faces), len(places)))[:, free]

    change, drift = operator(by_conjugate - mu[:, None] * by_z), operator(by_z)
    normal = change.conj().T @ change + _DAMPING * (drift.conj().T @ drift)
    diagonal = normal.diagonal().real
    normal += sp.diags_array(np.where(diagonal > 0, _ANCHOR * diagonal, 1))
    step = np.zeros(len(places), complex)
    step[free] = lu_without_pivoting(normal.tocsc()).solve(-(change.conj().T @ (root * mu)))
    return step


def relaxed(triangles: Array, faces: Array, areas: Array, places: Array, free: Array) -> Array:
    """The places, with the ``free`` ones moved to lower |μ| and to turn every face right way up."""
    weights, mu = areas / areas.mean(), coefficients(triangles, faces, places)
    for _ in range(_STEPS):
        weights = np.where(np.abs(mu) < 1, weights, _INSISTENCE * np.maximum(weights, 1))
        energy, slope = _energy(mu)
        before, untangled = weights @ energy, np.abs(mu).max() < 1
        step = _newton_step(triangles, faces, places, weights * slope, free)
        for halving in range(_HALVINGS):
            trial = _moved(places, step / 2**halving)
            trial_mu = coefficients(triangles, faces, trial)
            after = weights @ _energy(trial_mu)[0]
            if after < before and (not untangled or np.abs(trial_mu).max() < 1):
                places, mu = trial, trial_mu
                break
        if untangled and not after < (1 - _GAIN) * before:
            break
    return places
