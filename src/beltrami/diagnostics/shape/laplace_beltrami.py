"""The spectrum of the manifold itself, in the data's units and free of how it was sampled."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.maps.ranks import anchor_count
from beltrami.diagnostics.spreading import spread
from beltrami.geometry.mesh import Mesh
from beltrami.geometry.signs import listed_pieces
from beltrami.graph.adjacency import scaled
from beltrami.graph.graph import Graph
from beltrami.graph.landmarks import farthest_points
from beltrami.graph.paths.edges import listed_lengths
from beltrami.graph.repair.shortcuts import is_thin
from beltrami.graph.repair.stage import Repaired, repair
from beltrami.neighbors.lengths import as_lengths, from_length, in_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_count, check_number, warn
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, run_together, threads
from beltrami.solvers.eigen import smallest_eigenpairs

# The kernel is cut at this many bandwidths, where it has fallen to 0.0001.
_CUT = 3.0
# Nine points in ten get this much weight from others. With less, chance gaps lower the eigenvalues.
_WEIGHT = 16.0
# In small data that weight is at most this share of the rows, so that the kernel stays local.
_WEIGHT_SHARE = 1 / 50
# A point with under this share of that weight is a stray, and would add an eigenvalue of its own.
_STRAY = 0.25
# Paths from this many landmarks show which pairs lie across a fold: a few for each direction.
_LANDMARKS = 6
# Neighbours in the graph of those paths: no more than any usual search has found.
_NEIGHBORS = 10
# Points in the sample at most, which the eigensolver gets through in under a second.
_MOST_POINTS = 25_000
# Entries in the sample's kernel at most, for the same reason.
_ENTRIES = 3_000_000
# Multiply-adds allowed for the radius search among wide rows: a fraction of a second.
_WORK = 4e9
# Where only neighbours' distances are listed, each row of the sample searches the whole graph.
_MOST_LISTED = 1000
# Points whose distances to the sample choose the bandwidth.
_ANCHORS = 200
# An eigenfunction is resolved if one step of the walk damps it by less than this: λσ²/4.
_RESOLVED = 1.0
# A kernel that joins more than this share of all pairs is not local.
_LOCAL = 0.5
# Rows of the kernel that are measured at a time.
_TILE = 256


class Spectrum(NamedTuple):
    """Eigenpairs of the Laplace–Beltrami operator.

    Attributes:
        values: (k,) ascending, in 1/length²; a zero for each piece comes first.
        vectors: (n, k) the eigenfunctions at each row, with mean square 1 over the manifold.
    """

    values: Array
    vectors: Array

    def __repr__(self) -> str:
        values = ", ".join(f"{value:.4g}" for value in self.values)
        return f"Spectrum(values=[{values}], vectors of shape {self.vectors.shape})"


def _bandwidth(lengths: Array) -> float:
    """The σ at which the rows of ``lengths``, distances from a few points to all, weigh enough."""
    weight = min(_WEIGHT, max(lengths.shape[1] * _WEIGHT_SHARE, 1), lengths.shape[1] / 4)
    count = min(lengths.shape[1], 2000)
    near = np.partition(lengths, count - 1, axis=1)[:, :count]
    unit = float(np.median(near[np.isfinite(near) & (near > 0)]))
    squares, low, high = (near / unit) ** 2, -20.0, 5.0
    for _ in range(12):
        middle = (low + high) / 2
        weights = np.exp(-np.minimum(squares * np.exp(-2 * middle), 50)).sum(axis=1) - 1
        low, high = (middle, high) if np.quantile(weights, 0.1) < weight else (low, middle)
    return unit * float(np.exp(high))


def _sample_and_bandwidth(
    cloud: Points, size: int, shrink: bool, sigma: float | None, seed: int
) -> tuple[Array, float]:
    """A sample of up to ``size`` points whose kernel is affordable, and its bandwidth."""
    order = np.random.default_rng(seed).choice(cloud.n_points, size, replace=False)
    lengths = as_lengths(cloud, cloud.between(order[: anchor_count(cloud, _ANCHORS)], order))
    while True:
        width = sigma or _bandwidth(lengths[:, :size])
        entries = size * np.mean(np.sum(lengths[:, :size] < _CUT * width, axis=1))
        if not shrink or entries <= _ENTRIES:
            return np.sort(order[:size]), width
        size = int(0.95 * size * np.sqrt(_ENTRIES / entries))


def _landmark_paths(cloud: Points, unit: float, seed: int) -> Array:
    """Paths from a few far points, in ``unit``. They differ by no more than points are apart.

    Data of many dimensions has no folds. It gets one row, that sets only its pieces far apart.
    """
    if not is_thin(cloud):
        indices, distances = cloud.nearest(_NEIGHBORS)
        return 2.0 * listed_pieces(indices, np.isfinite(distances))[None]
    graph = listed_lengths(*Repaired(in_lengths(cloud)).neighbors(_NEIGHBORS))
    paths = farthest_points(graph, _LANDMARKS, seed)[1]
    return np.where(np.isinf(paths), -2, paths / unit)


def _pairs_within(cloud: Points, points: Array, radius: float, seed: int) -> Sparse:
    """The upper triangle of the distances among ``points``, up to the ``radius``."""
    if len(points) ** 2 > 4 * _ENTRIES and cloud.knows_all_pairs:
        part = cloud.subset(points, 1, seed)
        return sp.triu(part.within(radius)[part.inverse][:, part.inverse], 1, format="csr")

    def measure(start: int, stop: int) -> Sparse:
        distances = cloud.between(points[start:stop], points[start:])
        near = np.triu((distances <= radius) & (distances > 0), 1)
        starts = np.append(0, np.cumsum(near.sum(axis=1)))
        columns = start + np.flatnonzero(near) % near.shape[1]
        places = columns.astype(np.int32), starts.astype(np.int32)
        return sp.csr_array((distances[near], *places), (stop - start, len(points)))

    return sp.vstack(run_tiles(measure, len(points), _TILE), format="csr")


def _kernel(cloud: Points, points: Array, sigma: float, seed: int) -> Sparse:
    """exp(−d²/σ²) between different ones of ``points``, cut at 3σ and where it spans a fold."""
    radius = from_length(cloud, _CUT * sigma)
    paths, near = run_together(
        lambda: _landmark_paths(cloud, 2 * _CUT * sigma, seed),
        lambda: _pairs_within(cloud, points, radius, seed),
    )
    paths = paths[:, points]
    paths = paths[np.ptp(paths, axis=1) > 1]  # No others can part a pair.

    def weigh(start: int, stop: int) -> None:
        cells = slice(near.indptr[start], near.indptr[stop])
        lengths = as_lengths(cloud, near.data[cells]) / sigma
        weights, counts = np.exp(-(lengths**2)), np.diff(near.indptr[start : stop + 1])
        # A pair spans a fold if it is over twice the kernel's reach apart along the manifold.
        for along in paths:
            far = np.abs(along[start:stop].repeat(counts) - along[near.indices[cells]]) > 1
            weights[far & (lengths > 1)] = 0
        near.data[cells] = weights

    run_tiles(weigh, len(points), _TILE)
    return sp.csr_array(near + near.T)


def _own_weight(kernel: Sparse) -> float:
    """How much a point counts toward its own row: 0 in a random sample, and 1 on a regular grid.

    Among random points the others already sum to the kernel's integral; on a grid they leave a gap.
    Integrals at σ, σ/√2 and σ/2 fall in a constant ratio, and this weight makes the sums do so.
    """
    squares = kernel.data**2
    a, b, c = np.array([kernel.data.sum(), squares.sum(), squares @ squares]) / kernel.shape[0]
    return float(np.clip((b * b - a * c) / (a + c - 2 * b), 0, 1)) if a + c > 2 * b else 1.0


def _of_mesh(mesh: Mesh, k: int, seed: int) -> Spectrum:
    """The eigenpairs of the cotangent Laplacian, with each vertex's area as its mass."""
    used = np.flatnonzero(mesh.used)
    if k > len(used):
        raise ValueError(f"{len(used)} vertices cannot give {k} eigenvalues. Ask for fewer.")
    areas, vectors = mesh.vertex_areas[used], np.full((len(mesh.vertices), k), np.nan)
    laplacian = mesh.laplacian()[used][:, used]
    values, vectors[used] = smallest_eigenpairs(laplacian, k, mass=areas, seed=seed)
    return Spectrum(values, vectors * np.sqrt(areas.sum()))


def laplace_beltrami(
    X: Data,
    n_eigenvalues: int = 10,
    *,
    sigma: float | None = None,
    n_samples: int | None = None,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Spectrum:
    """The smallest eigenvalues of the manifold's Laplacian, −Δf = λf, and their eigenfunctions.

    The kernel exp(−d²/σ²) is divided on both sides by its row sums, which removes the sampling
    density (Coifman and Lafon, 2006). The walk on it then approximates heat flow for a time σ²/4,
    so its eigenvalues μ give λ = −4·log(μ)/σ². At an edge the condition is Neumann's.

    Args:
        X: Rows, or a ``Neighbors``; or a ``Mesh``, whose cotangent Laplacian needs no kernel.
        n_eigenvalues: How many, counting zero and repeats.
        sigma: The bandwidth, in the data's units. By default the smallest at which most rows have
            the weight of 16 others.
        n_samples: How many rows to solve on; the others are interpolated. By default up to 25,000,
            and fewer where rows are wide or the dimension is high.
        metric: As in ``find_neighbors``.
        random_state: Seeds the sample and the solver.
        n_jobs: The number of threads; all cores by default.

    Returns:
        ``values, vectors``. A warning says if the rows are too few to resolve all of them.

    Examples:
        >>> angle = np.linspace(0, 2 * np.pi, 500, endpoint=False)
        >>> values, vectors = laplace_beltrami(np.column_stack([np.cos(angle), np.sin(angle)]), 5)
        >>> values.round(1)
        array([0., 1., 1., 4., 4.])
    """
    k, seed = check_count("n_eigenvalues", n_eigenvalues), as_seed(random_state)
    if sigma is not None:
        check_number("sigma", sigma, strict=True)
    with threads(n_jobs):
        if isinstance(X, Mesh):
            return _of_mesh(X, k, seed)
        cloud = repair(as_cloud(X, _NEIGHBORS, metric, seed), seed).cloud
        if n_samples is not None:
            size = check_count("n_samples", n_samples, least=2)
        elif not cloud.knows_all_pairs:
            size = _MOST_LISTED
        else:
            width = cloud.width if cloud.has_coordinates else 16
            size = _MOST_POINTS if width <= 8 else int(np.sqrt(_WORK / min(width, 1000)))
        size = min(size, cloud.n_points)
        points, sigma = _sample_and_bandwidth(cloud, size, n_samples is None, sigma, seed)
        kernel = _kernel(cloud, points, sigma, seed)
        least = _STRAY * min(_WEIGHT, np.quantile(kernel.sum(axis=1), 0.5))
        while (strays := kernel.sum(axis=1) <= least).any():
            points, kernel, least = points[~strays], kernel[~strays][:, ~strays], least / 2
        if k > len(points):
            raise ValueError(
                f"{len(points)} distinct rows with others near them cannot give {k} eigenvalues. "
                "Ask for fewer, or raise sigma."
            )
        volumes = 1 / (1 + kernel.sum(axis=1))
        kernel = kernel + _own_weight(kernel) * sp.eye_array(len(points))
        graph = Graph.trusted(scaled(kernel, volumes, volumes))
        rates, vectors = graph.spectrum(k, "random_walk", tol=1e-3, random_state=seed)
        vectors = spread(cloud, points, vectors * np.sqrt(graph.degrees.sum()))
    damping = -np.log1p(-np.minimum(rates, 1 - 1e-12))
    if damping[-1] > _RESOLVED:
        warn(
            f"The rows lie too far apart to resolve more than {np.sum(damping <= _RESOLVED)} of "
            f"{k} eigenvalues; the rest are not the manifold's. Give more rows, or ask for fewer."
        )
    elif kernel.nnz > _LOCAL * len(points) ** 2:
        warn(
            "The rows are so few for their dimension that the kernel reaches across most of the "
            "data, so the eigenvalues are rough. Give more rows, or raise n_samples."
        )
    return Spectrum(4 * damping / sigma**2, vectors[cloud.inverse])
