"""How many degrees of freedom the data has, scale by scale."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from beltrami.diagnostics.maps.ranks import anchor_count
from beltrami.neighbors.lengths import as_lengths, log_ratios, nearest_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.patches import patch_grams
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, threads

# Subsamples are seen from this many points, which gives each estimate to about 2%.
_ANCHORS = 400
# Multiply-adds allowed for the distances to the largest subsample: a fraction of a second.
_WORK = 6e9
# Points in that subsample at most, which bounds the memory of those distances.
_LARGEST = 40_000
# The smallest subsample has this many times n_neighbors, so that neighbourhoods stay local.
_SMALLEST = 4
# Small subsamples are noisy, so each size is drawn up to this many times.
_DRAWS = 6
# A finite sample's own bias changes the estimate by less than this share when the sample halves.
_FLAT = 0.06
# A larger change than this means that noise is being left behind.
_STEEP = 0.12
# A fall is levelling off once it is down to this share of its steepest.
_SLOWING = 0.75
# A subsample shows a plateau at d only with over 2^(d + this) rows; curvature fakes one in fewer.
_SPARE = 3
# On a plateau, the two nearest neighbours tell the same story as all k, to within this ratio.
_AGREE = 1.25
# With fewer distinct rows than this, or than 2 to the power of the estimate, it is only a hint.
_FEWEST = 50
# Local PCA counts the directions that have this share of a patch's leading variance.
_DIRECTION = 0.05
# Patches whose counts give a steady median.
_PATCHES = 48


@dataclass(frozen=True, repr=False)
class Dimension:
    """The intrinsic dimension, and how sure it is.

    Attributes:
        dimension: The maximum-likelihood estimate on the plateau across scales, if there is one.
        interval: A range that covers sampling error, TwoNN's estimate and the next scale's; where
            the result is unclear, all coarser scales. It is no formal confidence interval.
        clear: Whether there is a plateau, and enough rows to support it.
        by_method: ``mle``, ``twonn`` and ``local_pca``, each at the plateau's scale.
        per_point: (n,) the estimate around each row, at the finest scale, where noise adds to it.
        sizes: The number of rows in each subsample, from all of them down.
        scales: The typical radius of a neighbourhood in each subsample.
        by_scale: The maximum-likelihood estimate in each subsample.
        plateau: The position of the chosen scale in those three arrays.
        coordinates: The fewest and the most coordinates that a faithful map needs: d, and
            Whitney's 2d + 1 or the number of columns.
        description: The finding in words.
    """

    dimension: float
    interval: tuple[float, float]
    clear: bool
    by_method: dict[str, float]
    per_point: Array
    sizes: Array
    scales: Array
    by_scale: Array
    plateau: int
    coordinates: tuple[int, int]
    description: str

    def __repr__(self) -> str:
        lines = [f"Intrinsic dimension: {self.description}", "       rows     radius  dimension"]
        for i, row in enumerate(zip(self.sizes, self.scales, self.by_scale, strict=True)):
            lines.append("{:>11,} {:>10.3g} {:>10.2f}".format(*row) + "  <-" * (i == self.plateau))
        return "\n".join(lines)


@dataclass(frozen=True)
class _Scale:
    size: int
    radius: float
    mle: float
    twonn: float
    error: float  # The relative standard error of ``mle``.


def _usable(lengths: Array) -> Array:
    return np.asarray((lengths[..., 0] > 0) & np.isfinite(lengths[..., -1]))


def _estimate(size: int, lengths: Array, most: int) -> _Scale:
    """Both estimates from rows of ascending neighbour distances."""
    # log(r₂/r₁) is exponential with rate d. Its median is not misled by a few near-copies.
    twonn = np.log(2) / max(np.median(np.log(lengths[:, 1] / lengths[:, 0])), np.log(2) / most)
    ratios = log_ratios(lengths)
    # Nor is the mean of the ratios, without those six standard deviations above the rest.
    limit = np.median(ratios) * (1 + 6 / np.sqrt(lengths.shape[1] - 1))
    mle = 1 / max(ratios[ratios <= limit].mean(), 1 / most)
    error = (min(size, len(lengths)) * (lengths.shape[1] - 1)) ** -0.5
    return _Scale(size, float(np.median(lengths[:, -1])), float(mle), float(twonn), error)


def _coarser(cloud: Points, order: Array, lengths: Array, k: int, most: int) -> list[_Scale]:
    """Estimates from subsamples of a half, a quarter and so on, until they no longer resolve the
    pieces. ``lengths`` run from the first points of ``order`` to the first of it, self excluded."""
    piece = connected_components(cloud.edges(k), connection="weak")[1][order[: lengths.shape[1]]]
    apart = piece[: len(lengths), None] != piece
    sizes = cloud.n_points >> np.arange(1, 32)
    sizes = sizes[(sizes >= _SMALLEST * k) & (sizes <= lengths.shape[1])]

    def measure(index: int, _: int) -> _Scale | None:
        size = int(sizes[index])
        draws = min(lengths.shape[1] // size, _DRAWS, max(1, _LARGEST // (8 * size)))
        rows = lengths[:, : draws * size].reshape(-1, size)
        near = np.sort(np.partition(rows, k - 1, axis=1)[:, :k], axis=1)
        strangers = apart[:, : draws * size].reshape(-1, size) & (rows <= near[:, -1:])
        usable = _usable(near) & ~strangers.any(axis=1)
        return _estimate(size, near[usable], most) if usable.mean() > 0.5 else None

    return [scale for scale in run_tiles(measure, len(sizes), 1) if scale]


def _plateau(scales: list[_Scale]) -> tuple[int, bool, bool]:
    """The scale to report, whether it is on a plateau, and whether a steep fall follows it.

    That is the finest flat scale, unless a steep fall leads from it to another: noise.
    """
    mle, sizes = np.array([(scale.mle, scale.size) for scale in scales]).T
    fall = np.diff(np.log(mle)) / np.diff(np.log2(sizes))
    chosen, fell = None, True
    for i, scale in enumerate(scales[:-1]):
        # A rise, where folds begin to merge, ends a plateau that the last step had reached.
        flat = -_STEEP < fall[i] < _FLAT or (fall[i] < 0 and i > 0 and 0 < fall[i - 1] < _STEEP)
        agreed = abs(np.log(scale.twonn / scale.mle)) < np.log(_AGREE) + 8 * scale.error
        supported = i == 0 or np.log2(scale.size) > scale.mle + _SPARE
        if fell and flat and agreed and supported:
            chosen, fell = i, False
        fell = fell or bool(fall[i] > _STEEP)
    if fell and len(fall) and fall[-1] < _SLOWING * fall.max() and fall.max() > 2 * _STEEP:
        return len(fall), False, True  # The rows ran out as a long fall was levelling off.
    if chosen is None:
        return next(iter(np.flatnonzero(fall < _STEEP).tolist()), 0), False, True
    return chosen, True, fell


def _local_pca(cloud: Points, order: Array, lengths: Array, scale: _Scale) -> float:
    """The median number of directions in patches of the subsample (Fukunaga and Olsen, 1971)."""
    rows = lengths[:_PATCHES, : scale.size]
    count = min(12 + 4 * round(scale.mle), 64, rows.shape[1] - 1)
    patches = order[np.argpartition(rows, count - 1, axis=1)[:, :count]]
    if not cloud.knows_all_pairs:  # Only neighbours' distances are known.
        near, distances = (part[order[:_PATCHES]] for part in cloud.nearest(cloud.indices.shape[1]))
        patches = np.where(np.isfinite(distances), near, order[:_PATCHES, None])
    parts = run_tiles(
        lambda a, b: np.linalg.eigvalsh(patch_grams(cloud, patches[a:b])), len(rows), 8
    )
    squares = np.concatenate(parts)
    return float(np.median(np.sum(squares > _DIRECTION * squares[:, -1:], axis=1)))


def _describe(
    scales: list[_Scale], at: int, interval: tuple[float, float], doubt: str, need: tuple[int, int]
) -> str:
    span = "{:.1f} to {:.1f}".format(*interval)
    if doubt:
        return f"unclear, perhaps {span}: {doubt}."
    text = f"about {scales[at].mle:.1f} ({span})."
    if scales[0].mle > _AGREE * scales[at].mle:
        text += f" Noise or fine detail raises it to {scales[0].mle:.1f} at the finest scale."
    if _AGREE * (least := min(scale.mle for scale in scales[at:])) < scales[at].mle:
        text += f" It falls slowly to {least:.1f} at coarser scales."
    count = f"{need[0]} to {need[1]}" if need[0] < need[1] else f"{need[0]}"
    return f"{text} A faithful map needs {count} coordinate{'s' * (need[1] > 1)}."


def intrinsic_dimension(
    X: Data,
    n_neighbors: int = 10,
    *,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Dimension:
    """Estimate how many degrees of freedom the data has.

    In d dimensions the number of neighbours within r grows as rᵈ, so 1/d is the mean of
    log(rₖ/rⱼ) over each row's nearest j < k (Levina and Bickel, 2004). Noise fills every direction
    at small scales, so the estimate is repeated on ever smaller subsamples, whose neighbours lie
    further apart, and the value where it levels off is reported. Equal rows count once.

    Args:
        X: Rows, or a ``Neighbors``.
        n_neighbors: The k of the estimate; at least 2.
        metric: As in ``find_neighbors``.
        random_state: Seeds the subsamples.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(2000, 3))
        >>> sphere = X / np.linalg.norm(X, axis=1, keepdims=True)
        >>> result = intrinsic_dimension(sphere)
        >>> round(result.dimension), result.clear, result.coordinates
        (2, True, (2, 3))
    """
    k, seed = check_count("n_neighbors", n_neighbors, least=2), as_seed(random_state)
    with threads(n_jobs):
        cloud = as_cloud(X, k, metric, seed)
        n, (indices, near) = cloud.n_points, nearest_lengths(cloud, k)
        usable = _usable(near)
        if near.shape[1] < 2 or not usable.any():
            raise ValueError(
                "A dimension needs at least three distinct rows, and rows whose distances to "
                f"their {k} nearest are known. Give more rows, or lower n_neighbors."
            )
        most = min(cloud.n_columns, n - 1)
        width = cloud.width if cloud.has_coordinates else 1
        anchors = anchor_count(cloud, _ANCHORS)
        size = min(n, _LARGEST, max(int(_WORK / (anchors * width)), _LARGEST // 8))
        order = np.random.default_rng(seed).choice(n, size, replace=False)
        lengths = as_lengths(cloud, cloud.between(order[:anchors], order))
        np.fill_diagonal(lengths, np.inf)
        scales = [_estimate(n, near[usable], most), *_coarser(cloud, order, lengths, k, most)]
        at, flat, falls_on = _plateau(scales)
        best = scales[at]
        local_pca = _local_pca(cloud, order, lengths, best)

    ratios = np.full(n, 1 / scales[0].mle)
    ratios[usable] = log_ratios(near[usable])
    pooled = (ratios + ratios[indices].sum(axis=1)) / (1 + indices.shape[1])

    others = [scale.mle for scale in scales[at if flat else 0 : None if falls_on else at + 2]]
    covered = [*others, best.twonn, *(best.mle * np.exp([-2 * best.error, 2 * best.error]))]
    interval = float(min(covered)), float(min(max(covered), most))
    doubt = "" if flat and not falls_on else "the estimate keeps changing with the scale"
    if n < _FEWEST or np.log2(n) < best.mle or len(scales) == 1:
        doubt = f"{n:,} distinct rows are too few to tell, and the truth may be higher"
    whole = max(1, round(best.mle))
    # 2d + 1 coordinates always do (Whitney). So do the data's own, which on the globe are three.
    need = whole, min(2 * whole + 1, most + cloud.width - cloud.n_columns)
    return Dimension(
        dimension=best.mle,
        interval=interval,
        clear=not doubt,
        by_method={"mle": best.mle, "twonn": best.twonn, "local_pca": local_pca},
        per_point=1 / np.maximum(pooled, 1 / most)[cloud.inverse],
        sizes=np.array([scale.size for scale in scales]),
        scales=np.array([scale.radius for scale in scales]),
        by_scale=np.array([scale.mle for scale in scales]),
        plateau=at,
        coordinates=need,
        description=_describe(scales, at, interval, doubt, need),
    )
