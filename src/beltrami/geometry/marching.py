"""Distances across the faces of a mesh, by a front that unfolds them (Novotni and Klein, 2002)."""

import heapq

import numpy as np

from beltrami.geometry.mesh import Mesh
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import run_tiles

# A vertex is visited again only if its distance falls below this share of what it was.
_SHORTER = 1 - 1e-7


@inline
def _across(a: complex, b: complex, c: complex, to_a: float, to_b: float) -> float:
    """The distance to corner c from a source beyond the side ab, at these distances from a and b.

    If the straight line misses that side, the path goes through a.
    """
    side = abs(b - a)
    apex = (c - a) * (b - a).conjugate() / side
    along = (to_a**2 - to_b**2 + side**2) / (2 * side)
    if to_b < np.inf and abs(along) < to_a:
        behind, ahead = np.sqrt(to_a**2 - along**2), abs(apex.imag)
        crossing = along + (apex.real - along) * behind / (behind + ahead)
        if 0 <= crossing <= side:
            return float(np.hypot(apex.real - along, behind + ahead))
    return to_a + abs(apex)


@kernel
def _march(
    faces: Array, triangles: Array, starts: Array, corners: Array, source: int, known: Array
) -> None:
    known[source] = 0.0
    front = [(0.0, source)]
    while front:
        distance, vertex = heapq.heappop(front)
        if distance > known[vertex]:
            continue
        for at in range(starts[vertex], starts[vertex + 1]):
            face, own = corners[at] // 3, corners[at] % 3
            for step in (1, 2):
                other, far = (own + step) % 3, (own + 3 - step) % 3
                # A corner that the front has not passed has no settled distance yet.
                to_other = known[faces[face, other]]
                to_other = to_other if to_other <= distance else np.inf
                a, b, c = triangles[face, own], triangles[face, other], triangles[face, far]
                length, target = _across(a, b, c, distance, to_other), faces[face, far]
                if length < _SHORTER * known[target]:
                    known[target] = length
                    heapq.heappush(front, (length, target))


def distances_on(mesh: Mesh, sources: Array) -> Array:
    """(len(sources), n) distances along the surface; infinite between its pieces."""
    n, at_corner, triangles = len(mesh.vertices), mesh.faces.ravel(), mesh.triangles
    corners, faces = np.argsort(at_corner, kind="stable"), mesh.faces.astype(np.int64)
    starts = np.append(0, np.cumsum(np.bincount(at_corner, minlength=n)))
    out = np.full((len(sources), n), np.inf)

    def march(row: int, _: int) -> None:
        _march(faces, triangles, starts, corners, int(sources[row] % n), out[row])

    run_tiles(march, len(sources), 1, "Measuring paths")
    return out
