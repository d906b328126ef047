"""A triangle mesh, and what its edge lengths alone determine: angles, areas and the Laplacian."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.threads import run_tiles

# A face whose height is under this share of its longest side has no angles that doubles can hold.
_THINNEST = 1e-12

#: Faces in a tile, whose arrays stay in the cache.
TILE = 8192
#: Columns of a face's corners, each taken one and two steps on.
NEXT, LAST = [1, 2, 0], [2, 0, 1]


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Mesh:
    """A surface made of triangles.

    Attributes:
        vertices: (n, columns) positions, in two or more columns.
        faces: (m, 3) the vertices of each triangle, counted from zero.

    Examples:
        >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
        >>> mesh = Mesh(corners, [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]])
        >>> mesh.euler_characteristic, round(float(mesh.angle_defects.sum() / np.pi), 6)
        (2, 4.0)
    """

    vertices: Array
    faces: Array

    def __init__(self, vertices: Data, faces: Data) -> None:
        vertices, faces = np.array(vertices, np.float64), np.asarray(faces)
        if vertices.ndim != 2 or vertices.shape[1] < 2:
            raise ValueError(f"vertices must have a shape such as (n, 3), not {vertices.shape}.")
        if faces.shape[1:] != (3,) or not len(faces) or faces.dtype.kind not in "iu":
            raise ValueError(
                "faces must be whole numbers of shape (m, 3), one triangle a row, "
                f"not {faces.dtype} {faces.shape}."
            )
        for vertex, _ in np.argwhere(~np.isfinite(vertices))[:1]:
            raise ValueError(f"Vertex {vertex} holds NaN or infinity. Correct it.")
        for face, corner in np.argwhere((faces < 0) | (faces >= len(vertices)))[:1]:
            raise ValueError(
                f"Face {face} names vertex {faces[face, corner]}, but the vertices are numbered "
                f"0 to {len(vertices) - 1}."
            )
        for name, array in ("vertices", vertices), ("faces", faces.astype(np.int32)):
            array.flags.writeable = False  # What is derived from them is cached.
            object.__setattr__(self, name, array)

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices):,} vertices, {len(self.faces):,} faces)"

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        raise TypeError("This takes rows, and has no use for a Mesh's faces. Pass mesh.vertices.")

    @cached_property
    def used(self) -> Array:
        """(n,) whether each vertex is in a face. Results at any other are NaN."""
        return self._at_vertices(np.ones(self.faces.shape)) > 0

    @cached_property
    def triangles(self) -> Array:
        """(m, 3) each face laid in the complex plane, with its first side along the real axis."""

        def lay(start: int, stop: int) -> Array:
            origin, first, second = self.vertices.take(self.faces[start:stop].T, axis=0)
            return laid_flat(first - origin, second - origin)

        flat = np.concatenate(run_tiles(lay, len(self.faces), TILE))
        longest = np.maximum(flat[:, 1].real, np.abs(flat[:, 2]))
        degenerate = np.flatnonzero(
            np.minimum(flat[:, 1].real, flat[:, 2].imag) <= _THINNEST * longest
        )
        for face in degenerate[:1]:
            raise ValueError(
                f"Face {face} is degenerate: its vertices {self.faces[face].tolist()} enclose no "
                f"area ({len(degenerate):,} such in all). Merge equal vertices, or remove the face."
            )
        return flat

    @cached_property
    def face_areas(self) -> Array:
        return np.asarray(self.triangles[:, 1].real * self.triangles[:, 2].imag / 2)

    @cached_property
    def cotangents(self) -> Array:
        """(m, 3) the cotangent of the angle at each corner."""
        base, apex = self.triangles[:, 1].real, self.triangles[:, 2]
        first, second = apex.real / apex.imag, (base - apex.real) / apex.imag
        return np.column_stack([first, second, apex.imag / base - first * (1 - apex.real / base)])

    @cached_property
    def vertex_areas(self) -> Array:
        """(n,) each vertex's Voronoi cell, kept inside obtuse faces as by Meyer et al. (2003)."""
        facing = np.abs(self.triangles[:, LAST] - self.triangles[:, NEXT]) ** 2 * self.cotangents
        voronoi = (facing[:, NEXT] + facing[:, LAST]) / 8
        obtuse = self.cotangents < 0
        shares = np.where(obtuse, 1 / 2, 1 / 4) * self.face_areas[:, None]
        return self._at_vertices(np.where(obtuse.any(axis=1, keepdims=True), shares, voronoi))

    @cached_property
    def twins(self) -> Array:
        """(3m,) for each side, the same edge in the face next to it; −1 on the boundary.

        Side 3f + c runs from corner c of face f to the next corner.
        """
        tails, heads = self.faces.ravel(), self.faces[:, NEXT].ravel()
        edges = np.minimum(tails, heads).astype(np.int64) << 32 | np.maximum(tails, heads)
        order = np.argsort(edges)
        paired = np.diff(edges[order]) == 0
        for side in order[np.flatnonzero(paired[1:] & paired[:-1])[:1]]:
            raise ValueError(
                f"The edge between vertices {tails[side]} and {heads[side]} is non-manifold: "
                f"{np.sum(edges == edges[side])} faces meet at it, and a surface has at most two. "
                "Remove the extra faces."
            )
        left, right = order[:-1][paired], order[1:][paired]
        twins = np.full(len(edges), -1, np.int32)
        twins[left], twins[right] = right, left
        return twins

    @cached_property
    def on_boundary(self) -> Array:
        """(n,) whether each vertex is on an edge that has only one face."""
        face, corner = np.divmod(np.flatnonzero(self.twins < 0), 3)
        found = np.zeros(len(self.vertices), bool)
        found[self.faces[face, corner]] = found[self.faces[face, (corner + 1) % 3]] = True
        return found

    @property
    def euler_characteristic(self) -> int:
        """χ = vertices − edges + faces: 2 for a sphere, 1 for a disc and 0 for a torus."""
        n_edges = (len(self.twins) + np.sum(self.twins < 0)) // 2
        return int(self.used.sum() - n_edges + len(self.faces))

    @cached_property
    def angle_defects(self) -> Array:
        """(n,) 2π less the angles at each vertex, or π less on the boundary. They sum to 2πχ."""
        angles = self._at_vertices(np.arctan2(1, self.cotangents))
        return np.asarray(np.where(self.on_boundary, np.pi, 2 * np.pi) * self.used - angles)

    @cached_property
    def weights(self) -> Sparse:
        """(cot α + cot β) / 2 for each edge, where α and β are the angles that face it."""
        cells = self.faces[:, NEXT].ravel(), self.faces[:, LAST].ravel()
        half = sp.csr_array((self.cotangents.ravel() / 2, cells), (len(self.vertices),) * 2)
        return half + half.T

    def laplacian(self) -> Sparse:
        """The cotangent Laplacian L, positive semi-definite: −Δf ≈ L f / ``vertex_areas``."""
        return laplacian_of(self.weights)

    def _at_vertices(self, at_corners: Array) -> Array:
        return np.bincount(self.faces.ravel(), at_corners.ravel(), len(self.vertices))


def laplacian_of(weights: Sparse) -> Sparse:
    return sp.csr_array(sp.diags_array(weights.sum(axis=1)) - weights)


def laid_flat(first: Array, second: Array) -> Array:
    """(m, 3) complex corners of the triangles that have these two sides at their first corner."""
    base = np.sqrt(np.einsum("ij,ij->i", first, first))
    direction = first / np.where(base > 0, base, 1)[:, None]
    along = np.einsum("ij,ij->i", second, direction)
    across = second - along[:, None] * direction
    flat = np.zeros((len(first), 3), complex)
    flat[:, 1], flat[:, 2] = base, along + 1j * np.sqrt(np.einsum("ij,ij->i", across, across))
    return flat
