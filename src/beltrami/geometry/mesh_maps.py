"""Conformal maps of a mesh: a disc to the plane, and a closed surface to the sphere."""

import numpy as np

from beltrami.geometry import sphere
from beltrami.geometry.beltrami_coefficient import coefficients, relaxed
from beltrami.geometry.boundary_first import Dirichlet, outline
from beltrami.geometry.mesh import Mesh, laplacian_of
from beltrami.geometry.mesh_checks import boundary_of
from beltrami.runtime.arrays import Array

# Up to this many vertices a factorisation takes hundredths of a second, so all are relaxed. A
# larger mesh is fine enough for the linear map, and is relaxed only around faces that turn over.
_SMALL = 10_000
# How many rings of vertices around those faces are freed, in one attempt after another.
_RINGS = (4, 16, 64)
# If more than this share of the faces turn over, relaxing needs a safer start.
_FEW_TURNED = 0.002
# The least weight of an edge in that start. An equilateral mesh has 0.58.
_LEAST_WEIGHT = 0.01


def conformal_places(mesh: Mesh) -> Array:
    """Complex places for an oriented disc, or (n, 3) for a sphere. Every vertex must be in use."""
    boundary, small = boundary_of(mesh), len(mesh.vertices) <= _SMALL
    if len(boundary):
        problem = Dirichlet(mesh.laplacian(), boundary, exact=small)
        rim = outline(mesh, problem)
    else:
        # Without one face, a sphere is a disc. That face becomes the outside of a triangle.
        face = np.abs(mesh.cotangents).max(axis=1).argmin()
        problem = Dirichlet(mesh.laplacian(), mesh.faces[face], exact=small)
        rim = mesh.triangles[face].conj()
        rim -= rim.mean()

    def filled(problem: Dirichlet) -> Array:
        places = problem.harmonic(rim)
        return places if len(boundary) else sphere.wrapped(places, mesh.vertex_areas)

    places = filled(problem)
    turned = _turned(mesh, places)
    if turned.mean() > _FEW_TURNED:
        # Obtuse faces give negative weights. With positive ones, each vertex lies among its
        # neighbours, and no face inside a convex outline turns over (Tutte, 1963).
        weights = mesh.weights.copy()
        weights.data = np.maximum(weights.data, _LEAST_WEIGHT)
        places = filled(Dirichlet(laplacian_of(weights), problem.fixed, exact=True))
        turned = _turned(mesh, places)
    if small:
        return _relaxed(mesh, places, mesh.used)
    for rings in _RINGS:
        if not turned.any():
            break
        free = np.zeros(len(places), bool)
        free[mesh.faces[turned]] = True
        for _ in range(rings):
            free[mesh.faces[free[mesh.faces].any(axis=1)]] = True
        places = _relaxed(mesh, places, free)
        turned = _turned(mesh, places)
    return places


def _turned(mesh: Mesh, places: Array) -> Array:
    return np.asarray(np.abs(coefficients(mesh.triangles, mesh.faces, places)) >= 1)


def _relaxed(mesh: Mesh, places: Array, free: Array) -> Array:
    """Relax the part of the mesh that the ``free`` vertices touch."""
    near = free[mesh.faces].any(axis=1)
    vertices, faces = np.unique(mesh.faces[near], return_inverse=True)
    shapes, areas, places = mesh.triangles[near], mesh.face_areas[near], places.copy()
    moving = np.flatnonzero(free[vertices])
    places[vertices] = relaxed(shapes, faces.reshape(-1, 3), areas, places[vertices], moving)
    return places
