"""How many degrees of freedom the data has, scale by scale."""

from dataclasses import dataclass

import numpy as np

from beltrami.diagnostics.maps.ranks import anchor_count
from beltrami.diagnostics.shape.dimension_bias import angle_dimension, reconciled
from beltrami.diagnostics.shape.dimension_scales import (
    AGREE,
    Scale,
    coarser_scales,
    estimate,
    is_free_of_noise,
    plateau,
    trend_to_zero,
    usable_rows,
)
from beltrami.neighbors.lengths import as_lengths, log_ratios, nearest_lengths
from beltrami.neighbors.metrics import Base, MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.patches import patch_grams
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, threads

# The default k, at the low end of Levina and Bickel's 10 to 20, where the bias is least.
_NEIGHBORS = 10
# Subsamples are seen from this many points, which gives each estimate to about 2%.
_ANCHORS = 400
# Multiply-adds allowed for the distances to the largest subsample: a fraction of a second.
_WORK = 3e9
# Points in that subsample at most, which bounds the memory of those distances.
_LARGEST = 40_000
# With fewer distinct rows than this, or than 2 to the power of the estimate, it is only a hint.
_FEWEST = 50
# Local PCA counts the directions that have this share of a patch's leading variance.
_DIRECTION = 0.05
# Patches whose counts give a steady median.
_PATCHES = 48
# Without noise the nearest few neighbours are the least biased, and this many are still steady.
_NEAREST = 4
# Coarser scales that the interval covers: two show where a slow fall ends.
_NEXT = 2
# The bias that no trend shows, as from a cube's edges in a few dimensions, is about this share.
_UNSEEN = 0.05


@dataclass(frozen=True, repr=False)
class Dimension:
    """The intrinsic dimension, and how sure it is.

    Attributes:
        dimension: The estimate on the plateau across scales, if there is one, corrected for the
            bias of a finite sample.
        interval: A range that covers sampling error and the bias that may remain; where the
            estimate does not level off, all coarser scales. It is no formal confidence interval.
        clear: Whether there is a plateau, and enough rows to support it.
        by_method: ``mle``, ``twonn`` and ``local_pca``, each at the plateau's scale, uncorrected.
        per_point: (n,) the estimate around each row, at the finest scale, where noise adds to it.
        sizes: The number of rows in each subsample, from all of them down.
        scales: The typical radius of a neighbourhood in each subsample.
        by_scale: The maximum-likelihood estimate in each subsample.
        corrected: The same without the bias that a sphere has in a sample of that size.
        plateau: The position of the chosen scale in those four arrays.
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
    corrected: Array
    plateau: int
    coordinates: tuple[int, int]
    description: str

    def __repr__(self) -> str:
        lines = [
            f"Intrinsic dimension: {self.description}",
            "       rows     radius   estimate  corrected",
        ]
        columns = self.sizes, self.scales, self.by_scale, self.corrected
        for i, row in enumerate(zip(*columns, strict=True)):
            line = "{:>11,} {:>10.3g} {:>10.2f} {:>10.2f}".format(*row)
            lines.append(line + "  <-" * (i == self.plateau))
        return "\n".join(lines)


def _patch_grams(cloud: Points, order: Array, lengths: Array, scale: Scale) -> Array:
    """The inner products within a few patches of the subsample."""
    rows = lengths[:_PATCHES, : scale.size]
    count = min(12 + 4 * round(scale.mle), 64, rows.shape[1] - 1)
    patches = order[np.argpartition(rows, count - 1, axis=1)[:, :count]]
    if not cloud.knows_all_pairs:  # Only neighbours' distances are known.
        near, distances = (part[order[:_PATCHES]] for part in cloud.nearest(cloud.indices.shape[1]))
        patches = np.where(np.isfinite(distances), near, order[:_PATCHES, None])
    return np.concatenate(run_tiles(lambda a, b: patch_grams(cloud, patches[a:b]), len(rows), 8))


def _local_pca(grams: Array) -> float:
    """The median number of directions in the patches (Fukunaga and Olsen, 1971)."""
    squares = np.linalg.eigvalsh(grams)
    return float(np.median(np.sum(squares > _DIRECTION * squares[:, -1:], axis=1)))


def _interval(
    dimension: float, best: Scale, scales: list[Scale], at: int, level: bool, most: int
) -> tuple[float, float]:
    """``best`` gave the ``dimension``. It is ``scales[at]``, or finer than them all."""
    ends = [dimension, best.corrected]
    if best is not scales[at]:
        ends += [end * trend_to_zero([best, *scales]) for end in ends]
    if best is scales[at] or not level:  # Some noise may be left, which coarser scales lack.
        ends += [scale.corrected for scale in scales[at : at + _NEXT + 1 if level else None]]
    # The correction stretches the sampling error as it does the estimate.
    margin = np.exp(_UNSEEN + 2 * best.error * dimension / best.mle)
    finer = [] if level else [scale.corrected for scale in scales[:at]]
    return float(min(ends) / margin), float(min(max([max(ends) * margin, *finer]), most))


def _describe(
    dimension: float,
    interval: tuple[float, float],
    by_scale: Array,
    at: int,
    doubt: str,
    need: tuple[int, int],
) -> str:
    span = "{:.1f} to {:.1f}".format(*interval)
    if doubt:
        return f"unclear, perhaps {span}: {doubt}."
    text = f"about {dimension:.1f} ({span})."
    if by_scale[0] > AGREE * by_scale[at]:
        text += f" Noise or fine detail raises it to {by_scale[0]:.1f} at the finest scale."
    if AGREE * (least := by_scale[at:].min()) < by_scale[at]:
        text += f" It falls slowly to {least:.1f} at coarser scales."
    count = f"{need[0]} to {need[1]}" if need[0] < need[1] else f"{need[0]}"
    return f"{text} A faithful map needs {count} coordinate{'s' * (need[1] > 1)}."


def intrinsic_dimension(
    X: Data,
    n_neighbors: int = _NEIGHBORS,
    *,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Dimension:
    """Estimate how many degrees of freedom the data has.

    In d dimensions the number of neighbours within r grows as rᵈ, so 1/d is the mean of
    log(rₖ/rⱼ) over each row's nearest j < k (Levina and Bickel, 2004). Noise fills every direction
    at small scales, so the estimate is repeated on ever smaller subsamples, whose neighbours lie
    further apart, and the value where it levels off is reported. In many dimensions it runs low, so
    it is corrected by what a sphere would give, and by the angles between neighbours. Equal rows
    count once.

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
        return find_dimension(cloud, cloud.n_columns, seed, k)


def find_dimension(cloud: Points, most: int, seed: int, k: int = _NEIGHBORS) -> Dimension:
    """``intrinsic_dimension``, of rows that are known to vary in at ``most`` so many ways."""
    n, (indices, near) = cloud.n_points, nearest_lengths(cloud, k)
    usable = usable_rows(near)
    if near.shape[1] < 2 or not usable.any():
        raise ValueError(
            "A dimension needs at least three distinct rows, and rows whose distances to "
            f"their {k} nearest are known. Give more rows, or lower n_neighbors."
        )
    most = min(most, n - 1)
    width = cloud.width if cloud.has_coordinates else 1
    anchors = anchor_count(cloud, _ANCHORS)
    size = min(n, _LARGEST, max(int(_WORK / (anchors * width)), _LARGEST // 8))
    order = np.random.default_rng(seed).choice(n, size, replace=False)
    lengths = as_lengths(cloud, cloud.between(order[:anchors], order))
    np.fill_diagonal(lengths, np.inf)
    finest = estimate(n, near[usable], most)
    scales = [finest, *coarser_scales(cloud, order, lengths, k, most)]
    at, level = plateau(scales)
    grams = _patch_grams(cloud, order, lengths, scales[at])
    by_angles, local_pca = angle_dimension(grams), _local_pca(grams)

    best, nearest = scales[at], estimate(n, near[usable, :_NEAREST], most)
    if at == 0 and is_free_of_noise(nearest, scales):
        best = nearest
    dimension = best.corrected
    # Angles need Euclid's geometry. Distances that were given may have it, and get the benefit.
    if by_angles and (cloud.rule.base == Base.SQUARES or not cloud.has_coordinates):
        dimension = min(reconciled(best.mle, best.corrected, by_angles), float(most))
    interval = _interval(dimension, best, scales, at, level, most)

    ratios = np.full(n, 1 / scales[0].mle)
    ratios[usable] = log_ratios(near[usable])
    pooled = (ratios + ratios[indices].sum(axis=1)) / (1 + indices.shape[1])

    doubt = "" if level else "the estimate keeps changing with the scale"
    if n < _FEWEST or np.log2(n) < scales[at].mle or len(scales) == 1:
        doubt = f"{n:,} distinct rows are too few to be sure"
    whole = max(1, round(dimension))
    # 2d + 1 coordinates always do (Whitney). So do the data's own, which on the globe are three.
    own = min(cloud.n_columns, n - 1) + cloud.width - cloud.n_columns
    need = whole, min(2 * whole + 1, own)
    corrected = np.array([scale.corrected for scale in scales])
    return Dimension(
        dimension=dimension,
        interval=interval,
        clear=not doubt,
        by_method={"mle": scales[at].mle, "twonn": scales[at].twonn, "local_pca": local_pca},
        per_point=1 / np.maximum(pooled, 1 / most)[cloud.inverse],
        sizes=np.array([scale.size for scale in scales]),
        scales=np.array([scale.radius for scale in scales]),
        by_scale=np.array([scale.mle for scale in scales]),
        corrected=corrected,
        plateau=at,
        coordinates=need,
        description=_describe(dimension, interval, corrected, at, doubt, need),
    )
