"""Measurements of the data itself, which no map enters."""

from dataclasses import dataclass

from beltrami.diagnostics.rows.outliers import Outliers, outliers
from beltrami.diagnostics.shape.dimension import Dimension, intrinsic_dimension
from beltrami.diagnostics.shape.topology import Topology, topology
from beltrami.neighbors.neighbors import Neighbors
from beltrami.runtime.arrays import Array
from beltrami.workflows.exploration.attempts import Attempts
from beltrami.workflows.exploration.settings import NEIGHBORS


@dataclass(frozen=True)
class Clustering:
    """``labels`` is None where there are no clusters. ``verdict`` is clear, weak or none."""

    labels: Array | None
    verdict: str
    spectrum: Array


@dataclass(frozen=True)
class Survey:
    """A measurement that failed is None."""

    dimension: Dimension | None
    topology: Topology | None
    clustering: Clustering | None
    outliers: Outliers | None


def _clustering(neighbors: Neighbors, seed: int) -> Clustering:
    from beltrami.clustering.spectral_clustering import SpectralClustering

    model = SpectralClustering(random_state=seed).fit(neighbors)
    labels = model.labels_ if model.n_clusters_ > 1 else None
    return Clustering(labels, model.verdict_, model.eigenvalues_)


def survey(neighbors: Neighbors, seed: int, attempts: Attempts) -> Survey:
    return Survey(
        attempts.run("Dimension", lambda: intrinsic_dimension(neighbors, random_state=seed)),
        attempts.run("Shape", lambda: topology(neighbors, random_state=seed)),
        attempts.run("Clusters", lambda: _clustering(neighbors, seed)),
        attempts.run("Odd rows", lambda: outliers(neighbors, NEIGHBORS, random_state=seed)),
    )
