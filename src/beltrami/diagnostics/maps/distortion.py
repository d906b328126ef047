"""How a map stretches the manifold at each point."""

from dataclasses import dataclass

import numpy as np

from beltrami.base.memo import remembered
from beltrami.diagnostics.maps.checks import map_of_points
from beltrami.diagnostics.spreading import spread
from beltrami.graph.repair.stage import repair
from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.patches import is_flat, patch_grams, patch_offsets
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles, threads

# Patches that are measured in about half a second, if the rows have few columns.
_MEASURED_NARROW = 100_000
# The same with many columns, where each patch needs its Gram matrix.
_MEASURED_WIDE = 6000
# A sample of those needs only this many: the areas spread from it then agree as well with the true.
_SAMPLED_WIDE = 3000
# The same from distances alone, which are measured patch by patch.
_MEASURED_OTHER = 2500
# A patch's direction is along the manifold if it has this share of the leading one's variance.
_TANGENT = 0.05
# Below this share it is rounding error.
_ROUNDING = 1e-10
# Stretches further apart than this are one collapse; the ratio stays finite for plots and means.
_COLLAPSED = 1e6


@dataclass(frozen=True, repr=False)
class Distortion:
    """What a map does to a small ball around each row.

    Attributes:
        stretch: (n, d) the semi-axes of the ball's image, longest first, in units of the map per
            unit of the data: the singular values of the local Jacobian. Those past the manifold's
            own ``dimension`` are zero.
        angle: (n,) the largest stretch over the smallest: 1 where angles are kept, and at most 10⁶.
        area: (n,) the product of the stretches over its median: above 1 where the map magnifies.
        dimension: How many directions the manifold was taken to have.
        n_samples: How many distinct rows were measured. The others take their neighbours' values.
    """

    stretch: Array
    angle: Array
    area: Array
    dimension: int
    n_samples: int

    def __repr__(self) -> str:
        def usual(values: Array) -> str:
            low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
            return f"{middle:<9.3g} {low:.3g} to {high:.3g}"

        lines = [f"stretch {j + 1:<2} {usual(s)}" for j, s in enumerate(self.stretch.T)]
        lines += [f"angle      {usual(self.angle)}", f"area       {usual(self.area)}"]
        return "\n  ".join(["Distortion   median    middle 80% of rows", *lines])


def _principal_parts(cloud: Points, patches: Array, narrow: bool) -> tuple[Array, Array]:
    """Each patch's sums of squares along its principal axes, largest first, and its scores."""
    if narrow:
        offsets = patch_offsets(cloud, patches)
        squares, axes = np.linalg.eigh(offsets.mT @ offsets)
        scores = offsets @ axes
    else:
        squares, vectors = np.linalg.eigh(patch_grams(cloud, patches))
        scores = vectors * np.sqrt(np.maximum(squares, 0))[:, None]
    return squares[:, ::-1], scores[:, :, ::-1]


def _gradients(
    cloud: Points, k: int, dimension: int | None, n_samples: int | None, seed: int
) -> tuple[Array, Array]:
    """Patches of a point and its neighbours, and for each the matrix that takes values on the
    patch to their least-squares gradient along its tangent directions."""
    indices, distances = cloud.nearest(k)
    width = cloud.width if is_flat(cloud) else k + 1
    narrow = width <= k // 2
    if narrow:
        usual = _MEASURED_NARROW
    elif is_flat(cloud):
        usual = _MEASURED_WIDE if cloud.n_points <= _MEASURED_WIDE else _SAMPLED_WIDE
    else:
        usual = _MEASURED_OTHER
    points = sample(cloud.n_points, n_samples or usual, seed)
    near = np.where(np.isfinite(distances[points]), indices[points], points[:, None])
    patches = np.column_stack([points, near])
    tile = min(1024, rows_per_tile(width * k, 2**18)) if is_flat(cloud) else 16
    parts = run_tiles(lambda a, b: _principal_parts(cloud, patches[a:b], narrow), len(points), tile)
    squares, scores = map(np.concatenate, zip(*parts, strict=True))
    if dimension is None:
        counts = np.sum(squares > _TANGENT * squares[:, :1], axis=1)
        dimension = max(1, round(float(np.median(counts))))
    squares, scores = squares[:, :dimension], scores[:, :, :dimension]
    squares = np.where(squares > _ROUNDING * np.abs(squares[:, :1]), squares, np.inf)
    return patches, np.ascontiguousarray(scores.mT / squares[:, :, None])


def distortion(
    X: Data,
    Y: Data,
    n_neighbors: int = 15,
    *,
    dimension: int | None = None,
    n_samples: int | None = None,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Distortion:
    """Measure how the map ``Y`` stretches the data ``X`` at each row.

    The map pushes the manifold's dual metric forward to H = JJᵀ, with J its Jacobian
    (Perrault-Joncas and Meilă, 2013). J is fitted by least squares, from the tangent coordinates
    of each row's neighbours to their places on the map, so it is right at edges and under uneven
    sampling. The stretches are the roots of H's eigenvalues.

    Args:
        X: Rows, or a ``Neighbors``.
        Y: The map: one place for each row.
        n_neighbors: The size of the patch that J is fitted on.
        dimension: The number of tangent directions. By default, those that hold 5% of the leading
            one's variance in a typical patch.
        n_samples: How many rows to measure. By default as many as half a second allows.
        metric: The data's metric, as in ``find_neighbors``. The map's is Euclidean.
        random_state: Seeds the sample.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> X = np.random.default_rng(0).random((200, 2))
        >>> result = distortion(X, X * [3, 0.5])
        >>> result.stretch[0].round(6), result.angle[:1].round(6)
        (array([3. , 0.5]), array([6.]))
    """
    k, seed = check_count("n_neighbors", n_neighbors), as_seed(random_state)
    for name, value in (("dimension", dimension), ("n_samples", n_samples)):
        if value is not None:
            check_count(name, value)
    if dimension is not None and dimension > k:
        raise ValueError(f"{k} neighbours cannot span {dimension} directions. Raise n_neighbors.")
    with threads(n_jobs):
        cloud = repair(as_cloud(X, k, metric, seed), seed).cloud
        places = map_of_points(cloud, Y)
        patches, gradients = remembered(_gradients, cloud, k, dimension, n_samples, seed)

        def measure(start: int, stop: int) -> Array:
            moves = places[patches[start:stop]] - places[patches[start:stop, :1]]
            return np.linalg.svdvals(gradients[start:stop] @ moves)

        tile = min(4096, rows_per_tile(k * places.shape[1]))
        stretch = spread(
            cloud, patches[:, 0], np.concatenate(run_tiles(measure, len(patches), tile))
        )
    stretch = stretch[cloud.inverse]
    largest, smallest = stretch[:, 0], stretch[:, -1]
    angle = np.full(len(stretch), _COLLAPSED)
    np.divide(largest, smallest, out=angle, where=smallest * _COLLAPSED > largest)
    area = np.prod(stretch / (np.median(largest) or 1.0), axis=1)
    return Distortion(
        stretch=np.pad(stretch, ((0, 0), (0, places.shape[1] - stretch.shape[1]))),
        angle=angle,
        area=area / (np.median(area) or 1.0),
        dimension=gradients.shape[1],
        n_samples=len(patches),
    )
