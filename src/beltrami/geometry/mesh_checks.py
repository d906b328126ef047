"""Checks that a mesh is a disc or a sphere, and says what it is otherwise."""

import numpy as np

from beltrami.geometry.mesh import Mesh
from beltrami.geometry.signs import consistent_signs, pieces_of
from beltrami.runtime.arrays import Array

_ONLY = "Only a disc or a closed surface of genus 0 can be flattened"


def oriented(mesh: Mesh) -> Mesh:
    """The mesh, which must be in one piece, with all faces wound as most of them are."""
    sides = np.flatnonzero(mesh.twins > np.arange(len(mesh.twins)))
    twins, n_faces = mesh.twins[sides], len(mesh.faces)
    if more := pieces_of(n_faces, sides // 3, twins // 3).max():
        raise ValueError(
            f"The mesh is in {more + 1:,} pieces that share no edge. Flatten each alone, or merge "
            "the equal vertices along their seams."
        )
    # Two faces that are wound alike run along their common edge in opposite directions.
    opposed = mesh.faces.ravel()[sides] == mesh.faces.ravel()[twins]
    if not opposed.any():
        return mesh
    signs = consistent_signs(n_faces, sides // 3, twins // 3, opposed)
    if not signs.any():
        raise ValueError(f"The mesh is not orientable, like a Möbius band. {_ONLY}: cut it open.")
    turned = signs != (np.sign(signs.sum()) or signs[0])
    return Mesh(mesh.vertices, np.where(turned[:, None], mesh.faces[:, ::-1], mesh.faces))


def boundary_of(mesh: Mesh) -> Array:
    """The vertices around an oriented disc, in order; none for a sphere."""
    face, corner = np.divmod(np.flatnonzero(mesh.twins < 0), 3)
    tails, heads = mesh.faces[face, corner], mesh.faces[face, (corner + 1) % 3]
    following = dict(zip(tails.tolist(), heads.tolist(), strict=True))
    if len(following) < len(tails):
        _refuse_pinches(mesh)
    loops: list[list[int]] = []
    while following:
        loops.append([next(iter(following))])
        while (vertex := following.pop(loops[-1][-1])) != loops[-1][0]:
            loops[-1].append(vertex)
    if handles := 2 - len(loops) - mesh.euler_characteristic:
        _refuse_pinches(mesh)
        raise ValueError(f"The mesh has genus {handles // 2}. {_ONLY}: cut its handles open.")
    if len(loops) > 1:
        raise ValueError(
            f"The mesh has {len(loops)} boundary loops, and a disc has one. {_ONLY}: fill its "
            "holes, or cut from each to the edge."
        )
    return np.array(loops[0] if loops else [], int)


def _refuse_pinches(mesh: Mesh) -> None:
    """On a surface, the corners at a vertex form one fan."""
    sides = np.flatnonzero(mesh.twins >= 0)
    twins = mesh.twins[sides]
    fan = pieces_of(len(mesh.twins), sides, twins - twins % 3 + (twins + 1) % 3)
    fans = np.bincount(mesh.faces.ravel()[np.unique(fan, return_index=True)[1]])
    for vertex in np.flatnonzero(fans > 1)[:1]:
        raise ValueError(
            f"Vertex {vertex} is non-manifold: {fans[vertex]} sheets touch there. "
            "Give each sheet a vertex of its own."
        )
