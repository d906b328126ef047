"""Conformal maps of a mesh: a disc to the plane, and a closed surface to the sphere."""

import numpy as np

from beltrami.geometry import sphere
from beltrami.geometry.beltrami_coefficient import coefficients, relaxed, unsheared
from beltrami.geometry.boundary_first import Dirichlet, outline
from beltrami.geometry.mesh import Mesh, laplacian_of
from beltrami.geometry.mesh_checks import boundary_of
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.threads import run_together

# Up to this many vertices a factorisation takes hundredths of a second, so all are relaxed. A
# larger mesh is fine enough for the linear map, and is relaxed only where that goes wrong.
_SMALL = 10_000
# How many rings of vertices around turned faces are freed, in one attempt after another.
_RINGS = (4, 16, 64)
# The map is relaxed along its edge if |μ| there is this many times its mean.
_STRAINED = 2.0
# The rings that are freed there. Twice as many take three times as long.
_RIM_RINGS = 8
# If more than this share of the faces turn over, relaxing needs a safer start.
_FEW_TURNED = 0.002
# Vertices in the cap around a sphere's pole: about 30 rings, past which the pole leaves no trace.
_CAP = 3000
# With fewer vertices than this, all of a sphere is near its pole, and relaxing alone does better.
_COARSE = 100
# The least weight of an edge in that start. An equilateral mesh has 0.58.
_LEAST_WEIGHT = 0.01


def conformal_places(mesh: Mesh) -> Array:
    """Complex places for an oriented disc, or (n, 3) for a sphere. Every vertex must be in use."""
    boundary, laplacian = run_together(lambda: boundary_of(mesh), mesh.laplacian)
    small = len(mesh.vertices) <= _SMALL
    if len(boundary):
        problem = Dirichlet(laplacian, boundary, exact=small)
        rim = outline(mesh, problem)
    else:
        # Without one face, a sphere is a disc. That face becomes the outside of a triangle.
        face = np.abs(mesh.cotangents).max(axis=1).argmin()
        problem = Dirichlet(laplacian, mesh.faces[face], exact=small)
        rim = mesh.triangles[face].conj()
        rim -= rim.mean()

    def filled(problem: Dirichlet) -> Array:
        places = problem.harmonic(rim)
        return places if len(boundary) else _closed(mesh, problem.laplacian, places)

    places = filled(problem)
    errors = _errors(mesh, places)
    if np.mean(errors >= 1) > _FEW_TURNED:
        # Obtuse faces give negative weights. With positive ones, each vertex lies among its
        # neighbours, and no face inside a convex outline turns over (Tutte, 1963).
        weights = mesh.weights.copy()
        weights.data = np.maximum(weights.data, _LEAST_WEIGHT)
        places = filled(Dirichlet(laplacian_of(weights), problem.fixed, exact=True))
        errors = _errors(mesh, places)
    if small:
        return _relaxed(mesh, places, mesh.used)
    # Long, thin faces along the edge strain the map there.
    held = np.flatnonzero(mesh.on_boundary[mesh.faces].any(axis=1))
    if len(boundary) and errors[held].mean() > _STRAINED * errors.mean():
        places = _relaxed(mesh, places, _around(mesh, held, _RIM_RINGS))
        # The inside follows the new edge, unless that turns faces back over.
        errors, trial = _errors(mesh, places), problem.smoothed(places)
        if (left := _errors(mesh, trial)).max() < 1 and left.mean() < errors.mean():
            places, errors = trial, left
    for rings in _RINGS:
        if errors.max() < 1:
            break
        trial = _relaxed(mesh, places, _around(mesh, errors >= 1, rings))
        if np.sum((left := _errors(mesh, trial)) >= 1) <= np.sum(errors >= 1):
            places, errors = trial, left
    return places


def _closed(mesh: Mesh, laplacian: Sparse, places: Array) -> Array:
    """Places on the sphere, from a harmonic map to the plane that has a pole in one face.

    One face is too coarse for a pole. It shears the whole map, and tangles the cap around it. So
    that cap is solved again in the chart 1/z, where it has no pole (Choi, Lam and Lui, 2015).
    """
    if len(places) < _COARSE:
        return sphere.wrapped(places, mesh.vertex_areas)
    z = sphere.centred(unsheared(mesh.triangles, mesh.faces, mesh.face_areas, places))
    cap, rest = np.split(np.argsort(-np.abs(z), kind="stable"), [min(len(z) // 4, _CAP)])
    inverted = np.divide(1, z[rest], out=np.zeros(len(rest), complex), where=z[rest] != 0)
    z[cap] = 1 / Dirichlet(laplacian, rest, exact=True).harmonic(inverted)[cap]
    return sphere.wrapped(z, mesh.vertex_areas)


def _errors(mesh: Mesh, places: Array) -> Array:
    """|μ| on each face, which is 1 or more where it is turned over."""
    return np.asarray(np.abs(coefficients(mesh.triangles, mesh.faces, places)))


def _around(mesh: Mesh, faces: Array, rings: int) -> Array:
    """Whether each vertex is within so many edges of these faces."""
    near, front = np.zeros(len(mesh.vertices), bool), np.unique(mesh.faces[faces])
    for _ in range(rings + 1):
        near[front] = True
        front = np.unique(mesh.weights[front].indices)
        front = front[~near[front]]
    return near


def _relaxed(mesh: Mesh, places: Array, free: Array) -> Array:
    """Relax the part of the mesh that the ``free`` vertices touch."""
    near = free[mesh.faces].any(axis=1)
    vertices, faces = np.unique(mesh.faces[near], return_inverse=True)
    shapes, areas, places = mesh.triangles[near], mesh.face_areas[near], places.copy()
    moving = np.flatnonzero(free[vertices])
    places[vertices] = relaxed(shapes, faces.reshape(-1, 3), areas, places[vertices], moving)
    return places
