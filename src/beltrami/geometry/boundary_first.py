"""Boundary first flattening (Sawhney and Crane, 2017): a disc's outline, and then its inside."""

import numpy as np

from beltrami.geometry.mesh import Mesh
from beltrami.runtime.arrays import Array, Sparse
from beltrami.solvers.direct import factorize
from beltrami.solvers.linear import PositiveSystem

# The residual of the log scale. Any outline near the right one is that of another conformal map,
# but a long strip adds up the errors in its turning: at ten times this, its |μ| can triple.
_SCALE_TOLERANCE = 1e-4
# That of the places, whose error must be far below an edge's length.
_PLACE_TOLERANCE = 1e-8
# That of a small change to them. A tighter one lowers no |μ|.
_CHANGE_TOLERANCE = 0.1


class Dirichlet:
    """Solves L x = source at every vertex but the ``fixed`` ones, where x is given.

    An ``exact`` solver factorises. That is slower than multigrid on a large mesh, but resolves
    limbs, which a conformal map shrinks exponentially with their length.
    """

    def __init__(self, laplacian: Sparse, fixed: Array, exact: bool) -> None:
        self.laplacian, self.fixed = laplacian, fixed
        self.free = np.delete(np.arange(laplacian.shape[0]), fixed)
        block = laplacian[self.free][:, self.free]
        self._system = PositiveSystem(block, of_mesh=True)
        self._inverse = factorize(block) if exact and len(self.free) else None

    def vanishing(self, source: Array, tol: float) -> Array:
        """The solution for each column of ``source`` that is zero at the fixed vertices."""
        x = np.zeros(source.shape)
        if self._inverse:
            x[self.free] = self._inverse(source[self.free])
        else:
            x[self.free] = self._system.solve(source[self.free], tol)[0]
        return x

    def harmonic(self, values: Array) -> Array:
        """The harmonic function that has these complex values at the fixed vertices."""
        x = np.zeros(self.laplacian.shape[0], complex)
        x[self.fixed] = values
        return self.smoothed(x, _PLACE_TOLERANCE)

    def smoothed(self, x: Array, tol: float = _CHANGE_TOLERANCE) -> Array:
        """The same, from a complex function on all vertices that is nearly harmonic already."""
        pairs = np.column_stack([x.real, x.imag])
        pairs -= self.vanishing(self.laplacian @ pairs, tol)
        return np.asarray(pairs[:, 0] + 1j * pairs[:, 1])


def outline(mesh: Mesh, problem: Dirichlet) -> Array:
    """Complex places for the boundary, the problem's fixed vertices, that keep its lengths.

    Of all conformal maps, the one that does so distorts areas least. Its log scale u solves the
    Yamabe equation L u = −K, and its flux across the boundary adds to the turning there.
    """
    loop = problem.fixed
    log_scale = problem.vanishing(-mesh.angle_defects[:, None], _SCALE_TOLERANCE)[:, 0]
    turning = mesh.angle_defects[loop] + problem.laplacian[loop] @ log_scale
    heading = np.cumsum(turning)
    tangents = np.column_stack([np.cos(heading), np.sin(heading)])
    lengths = np.linalg.norm(mesh.vertices[np.roll(loop, -1)] - mesh.vertices[loop], axis=1)
    # The least change of the lengths, each in proportion to itself, that closes the curve.
    pull = np.linalg.solve(tangents.T @ (lengths[:, None] * tangents), lengths @ tangents)
    steps = lengths * (1 - tangents @ pull) * np.exp(1j * heading)
    places = np.cumsum(steps) - steps
    return np.asarray(places - places.mean())
