"""Flat maps that keep angles, with the Beltrami coefficient as their error."""

from dataclasses import dataclass

import numpy as np

from beltrami.geometry.beltrami_coefficient import coefficients
from beltrami.geometry.mesh import Mesh
from beltrami.geometry.mesh_checks import oriented
from beltrami.geometry.mesh_maps import conformal_places
from beltrami.geometry.point_maps import conformal_rows
from beltrami.graph.repair.stage import repair
from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import warn
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads


@dataclass(frozen=True, eq=False, repr=False)
class Flattening:
    """A conformal map, and how far it is from one.

    Attributes:
        coordinates: (n, 2) in the input's units, or (n, 3) on the unit sphere.
        mu: The complex Beltrami coefficient of each face, or of each row of a point cloud. A small
            circle becomes an ellipse whose axes are as 1 + |μ| to 1 − |μ|; above 1 it is turned
            over. Half the argument is the direction of stretch, from the face's first side.
    """

    coordinates: Array
    mu: Array

    @property
    def n_turned(self) -> int:
        """How many faces, or rows, are turned over."""
        return int(np.sum(np.abs(self.mu) >= 1))

    def __repr__(self) -> str:
        target = "plane" if self.coordinates.shape[1] == 2 else "sphere"
        size = np.abs(self.mu)
        return (
            f"Flattening of {len(self.coordinates):,} points to the {target}: |μ| has a mean of "
            f"{size.mean():.2g} and is at most {size.max():.2g}; {self.n_turned:,} turned over"
        )


def beltrami_coefficient(mesh: Mesh, coordinates: Data) -> Array:
    """The μ of each face under any map of a mesh: (n, 2) in the plane, or (n, 3) on a sphere.

    Examples:
        >>> mesh = Mesh([[0, 0], [1, 0], [0, 1]], [[0, 1, 2]])
        >>> np.abs(beltrami_coefficient(mesh, mesh.vertices * [3, 1]))
        array([0.5])
    """
    places, n = np.asarray(coordinates, np.float64), len(mesh.vertices)
    if places.shape not in ((n, 2), (n, 3)):
        raise ValueError(f"coordinates must have shape ({n}, 2) or ({n}, 3), not {places.shape}.")
    if places.shape[1] == 2:
        places = places[:, 0] + 1j * places[:, 1]
    return coefficients(mesh.triangles, mesh.faces, places)


def _of_mesh(mesh: Mesh) -> Flattening:
    _ = mesh.triangles, mesh.twins  # Faults are named in the caller's numbering.
    used = mesh.used
    if not used.all():
        mesh = Mesh(mesh.vertices[used], (np.cumsum(used) - 1)[mesh.faces])
    mesh = oriented(mesh)
    places = conformal_places(mesh)
    mu = coefficients(mesh.triangles, mesh.faces, places)
    if places.ndim == 1:
        places = np.column_stack([places.real, places.imag])
    coordinates = np.full((len(used), places.shape[1]), np.nan)
    coordinates[used] = places
    return Flattening(coordinates, mu)


def _of_rows(X: Data, metric: MetricLike, seed: int) -> Flattening:
    cloud = repair(as_cloud(X, FEW, metric, seed), seed).cloud
    places, mu = conformal_rows(cloud, seed)
    return Flattening(np.column_stack([places.real, places.imag])[cloud.inverse], mu[cloud.inverse])


def flatten(
    X: Data,
    *,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Flattening:
    """Map a surface to the plane, or a closed one to the sphere, keeping its angles.

    A disc gets the conformal map that keeps the lengths along its edge, which distorts areas least
    (Sawhney and Crane, 2017). A closed mesh of genus 0 goes to the sphere, with its area centred.
    Then |μ| itself is minimised, which also turns back any face that was turned over.

    Args:
        X: A ``Mesh``; or rows or a ``Neighbors`` that lie on an open surface, in any number of
            columns. Rows get the same map, from their tangent charts.
        metric: As in ``find_neighbors``.
        random_state: Seeds the sample that many rows are measured on.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> roof = Mesh([[0, 0, 0], [0, 1, 0], [-3, 0, -4], [3, 0, -4]], [[0, 1, 2], [1, 0, 3]])
        >>> flat = flatten(roof)
        >>> round(float(np.linalg.norm(flat.coordinates[2] - flat.coordinates[3])), 6)
        10.0
    """
    with threads(n_jobs):
        flat = _of_mesh(X) if isinstance(X, Mesh) else _of_rows(X, metric, as_seed(random_state))
    if flat.n_turned:
        warn(
            f"The map is turned over in {flat.n_turned:,} of {len(flat.mu):,} places, where |μ| is "
            "1 or more. Cut long limbs open, or sample the surface more evenly."
        )
    return flat
