"""Scalar curvature, from the second fundamental form in tangent charts or from angle defects."""

from functools import partial

import numpy as np
from scipy.stats import trim_mean

from beltrami.diagnostics.spreading import spread
from beltrami.geometry.charts import Charts, monomials, powers
from beltrami.geometry.mesh import Mesh
from beltrami.graph.adjacency import label_components, members
from beltrami.graph.patches import ROUNDING
from beltrami.graph.paths.edges import edge_lengths
from beltrami.graph.repair.stage import repair
from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import threads

# Points that patches are made of, at most.
_MOST_POINTS = 20_000
# Points in a patch, at most: a twentieth of those.
_LARGEST = 1024
# The same for wide rows and distances, where a patch costs the cube of its size.
_LARGEST_WIDE = 192
# Rows with more columns than this are wide.
_NARROW = 64
# Points in all patches together: a second or two of work. Other points are interpolated.
_BUDGET = 1_500_000
# Patches on which the scales are compared.
_PROBES = 100
# The share of those left out at each end, as lying on an edge or beside a stray.
_TRIMMED = 0.1
# The share of a patch that is fitted, nearest to its axis. At the rim, which points belong to a
# patch depends on their noise, and that would flatten it.
_INNER = 0.7
# Keeps a fit finite where a patch lies along a few lines. Its coordinates are about 1.
_RIDGE = 1e-6
# Fits that use the curvature from the one before. The second changes it by about 1%.
_REFITS = 2
# A quadric is steadier under noise. A quartic follows a curvature that varies.
_DEGREES = (2, 4)
# A patch has at least this many points for each term of its polynomial.
_POINTS_PER_TERM = 3
# The search for a scale ends when the change between scales is this many times its least.
_RISEN = 1.3
# The dimensions of so many of the largest pieces are compared, which bounds the work.
_MOST_PIECES = 10
# A piece shows a dimension of its own with this many points: a dozen of the smallest patches.
_LEAST_PIECE = 200


def _fundamental_forms(design: Array, places: Array, signs: Array, d: int) -> tuple[Array, Array]:
    """The inverse metric (p, d, d), and h_ij · h_kl (p, d², d²) for the second fundamental form h.

    A polynomial x(u) is fitted over the tangent coordinates u. Then g = ∂x · ∂x is the metric, and
    h is the part of ∂²x that is normal to ∂x.
    """
    size, n_terms = design.shape[1:]
    inverse = np.linalg.inv(design.mT @ design + _RIDGE * np.eye(n_terms))
    fitted = inverse @ (design.mT @ places)
    products = (fitted * signs[:, None]) @ fitted.mT
    # Noise adds its covariance to the products of the coefficients, so that is taken off.
    squares = np.sum((places - design @ fitted) ** 2, axis=1)
    noise = np.sum(signs * squares, axis=1) / (size - n_terms)
    first, terms = np.arange(1, d + 1), powers(d, 2)
    second = np.array([terms.index((min(i, j), max(i, j))) for i in range(d) for j in range(d)])
    raising = np.linalg.pinv(products[:, first[:, None], first], hermitian=True)
    mixed = products[:, second[:, None], first]
    normal = (products - noise[:, None, None] * inverse)[:, second[:, None], second]
    twice = 1 + np.eye(d).ravel()  # The second derivative of u² is 2, and that of uv is 1.
    return raising, (normal - mixed @ raising @ mixed.mT) * np.outer(twice, twice)


def _gauss_equation(d: int, degree: int, places: Array, signs: Array) -> Array:
    """|tr h|² − |h|² at the first point of each patch of a manifold of ``d`` dimensions."""
    places = places - places[:, :1]
    squares = np.sum(places[..., :d] ** 2, axis=2)
    inner = np.argsort(squares, axis=1, kind="stable")[:, : round(_INNER * places.shape[1])]
    squares = np.take_along_axis(squares, inner, axis=1)
    unit = squares.mean(axis=1)
    places = np.take_along_axis(places, inner[..., None], axis=1) / np.sqrt(unit)[:, None, None]
    squares, u = np.maximum(squares / unit[:, None], ROUNDING), places[..., :d]
    design, quadratic = monomials(u, degree), slice(1 + d, len(powers(d, 2)))
    parabolas = design[..., quadratic].copy()
    outer = (u[..., None] * u[..., None, :]).reshape(*squares.shape, d * d)
    raising, h = _fundamental_forms(design, places, signs, d)
    for _ in range(_REFITS):
        # A circle of curvature κ rises above its parabola by the factor 2 / (1 + √(1 − κ²r²)).
        # Fitting such circles leaves no bias on a sphere, however wide the patch.
        sines = np.clip(np.sum((outer @ h) * outer, axis=2) / squares, 0, 1)
        design[..., quadratic] = parabolas * (2 / (1 + np.sqrt(1 - sines)))[..., None]
        raising, h = _fundamental_forms(design, places, signs, d)
    h = h.reshape(-1, d, d, d, d)
    traced = np.einsum("pij,pkl,pijkl->p", raising, raising, h)
    return np.asarray((traced - np.einsum("pik,pjl,pijkl->p", raising, raising, h)) / unit)


def _steadiest_fit(charts: Charts, dimension: int, least: int, largest: int) -> tuple[int, int]:
    """The degree and the size of patch at which the estimate changes least when the patch doubles.

    Noise makes it change at small sizes, and bias at large ones (Tikhonov and Glasko, 1965).
    """
    patches, changes = charts.patches(charts.some(_PROBES), largest), {}
    for degree in _DEGREES:
        estimate = partial(_gauss_equation, dimension, degree)
        size = max(least, _POINTS_PER_TERM * len(powers(dimension, degree)))
        if 2 * size > largest:
            continue
        before, lowest = charts.each(patches[:, :size], estimate), np.inf
        while 2 * size <= largest:
            after = charts.each(patches[:, : 2 * size], estimate)
            change = trim_mean(np.abs(after - before), _TRIMMED)
            if change > _RISEN * lowest:
                break
            changes[degree, round(size * np.sqrt(2))] = change
            before, lowest, size = after, min(lowest, change), 2 * size
    if not changes:
        raise ValueError(
            f"The curvature is unclear: {len(charts.among):,} distinct rows are too few for a "
            f"manifold of {dimension} dimensions. Give more rows."
        )
    return min(changes, key=lambda fit: changes[fit])


def _refuse_mixed_dimensions(cloud: Points, dimension: int, largest: int, seed: int) -> None:
    """Charts take the dimension of most points, which would call a sphere beside a ring flat."""
    pieces = members(label_components(edge_lengths(cloud, FEW)))
    if len(pieces) == 1:
        return
    for points in sorted(pieces, key=len, reverse=True)[:_MOST_PIECES]:
        if len(points) < _LEAST_PIECE:
            break
        piece = cloud.subset(points[sample(len(points), _MOST_POINTS, seed)], FEW, seed)
        scale = Charts.of(piece, _MOST_POINTS, seed).flat_scale(largest)
        if scale and scale[0] != dimension:
            low, high = sorted([dimension, scale[0]])
            raise ValueError(
                f"The rows lie in pieces of different dimensions, {low} and {high}. "
                "Measure each alone; see the pieces of topology."
            )


def _of_mesh(mesh: Mesh) -> Array:
    """Twice the angle defect over the area. On the boundary the defect is the turning of the
    edge, so values there are carried out from the inside."""
    known = mesh.used & ~mesh.on_boundary
    values = np.zeros(len(known))
    values[known] = 2 * mesh.angle_defects[known] / mesh.vertex_areas[known]
    while True:
        faces = mesh.faces[~known[mesh.faces].all(axis=1)]
        totals, counts = (
            np.bincount(faces.ravel(), np.repeat(part[faces].sum(axis=1), 3), len(known))
            for part in (values, known)
        )
        layer = ~known & (counts > 0)
        if not layer.any():
            return np.where(known, values, np.nan)
        values[layer], known[layer] = totals[layer] / counts[layer], True


def curvature(
    X: Data,
    *,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Array:
    """The scalar curvature at each row, in 1/length²: d(d − 1)/r² on a d-sphere of radius r.

    On a surface it is twice the Gaussian curvature: positive on a dome, negative at a saddle, and
    zero on a sheet that is only rolled up. The dimension and the scale are chosen against the
    noise. Data that has no tangent spaces at any scale is refused.

    Args:
        X: Rows, or a ``Neighbors``; or a ``Mesh``, whose curvature is that of its angle defects.
        metric: As in ``find_neighbors``.
        random_state: Seeds the sample that large data is measured on.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(1000, 3))
        >>> sphere = X / np.linalg.norm(X, axis=1, keepdims=True)
        >>> round(float(np.median(curvature(sphere))), 1)
        2.0
    """
    seed = as_seed(random_state)
    with threads(n_jobs):
        if isinstance(X, Mesh):
            return _of_mesh(X)
        cloud = repair(as_cloud(X, FEW, metric, seed), seed).cloud
        charts = Charts.of(cloud, _MOST_POINTS, seed)
        narrow = cloud.has_coordinates and cloud.width <= _NARROW
        largest = min(_LARGEST if narrow else _LARGEST_WIDE, len(charts.among) // 3)
        scale = charts.flat_scale(largest)
        if scale is None:
            raise ValueError(
                "The curvature is unclear: at no scale do the rows lie near a smooth manifold. "
                "They are too few or too noisy, or have no such shape; see intrinsic_dimension."
            )
        dimension, least = scale
        _refuse_mixed_dimensions(cloud, dimension, largest, seed)
        if dimension == 1:
            return np.zeros(cloud.n_rows)
        degree, size = _steadiest_fit(charts, dimension, min(least, largest // 2), largest)
        centres = charts.some(_BUDGET // (size if narrow else size * size // 8))
        estimate = partial(_gauss_equation, dimension, degree)
        values = charts.each(charts.patches(centres, size), estimate)
        return np.asarray(spread(cloud, centres, values[:, None])[cloud.inverse, 0])
