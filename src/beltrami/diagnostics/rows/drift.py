"""Whether a batch of new rows comes from the source of the old ones.

If it does, old and new rows are exchangeable. So for any measure of a row, and any cut in the
pooled values, the count of new rows above the cut is hypergeometric, however few or tied they are.
The measures are the columns; the distances to landmarks, which also see a change in how the columns
go together; and the direction in which other rows moved. Bonferroni's bound joins the tests, so the
p-value errs on the safe side.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp
from scipy.stats import betabinom, hypergeom

from beltrami.base.null import draw_rows
from beltrami.neighbors.input.checks import as_matrix
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.seeds import sample
from beltrami.runtime.wording import listing

#: A batch has drifted below this p-value, as at most this share of honest batches do.
LEVEL = 0.01
# The quantiles at which a measure is cut: the middle sees a shift, and the ends a new group.
_CUTS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
#: Rows of either set that are compared: enough to see a shift of a tenth of a standard deviation.
ROWS = 4000
# Of wider rows, the fullest or first so many columns are compared.
_COLUMNS = 1000
# Old rows that are set aside as landmarks: a third of them, up to this many.
_LANDMARKS = 1000
# A row's distance from the data is its mean distance to this many of them.
_NEAREST = 10
# The distances to this many of them say where in the data it lies.
_BEACONS = 16
# Distances are rounded to this share of the usual spacing, so that equal ones stay tied.
_GRAIN = 1e-4
# Values that differ by this share are tied, as 0.1 is in single and in double precision.
_ROUNDING = 2.0**-23
# Of the words of texts, those that rose most get the exact test.
_RISING = 200
# At most this share of honest rows have a novelty above 1.
_NOVEL = 0.05
# Columns that the summary names.
_NAMED = 3


@dataclass(frozen=True, repr=False)
class Drift:
    """How a batch differs from the old rows.

    Attributes:
        p_value: At most the chance that a batch from the old source differs as much.
        score: (n,) each new row's novelty: above 1 is outside the old data.
        columns: The columns that moved, the one that moved most first: names, or else positions.
        shifts: For each of them, the largest change in the share of rows above some value, or
            else in the share of gaps. It is negative where that fell.
    """

    p_value: float
    score: Array
    columns: list[Any]
    shifts: list[float]

    @property
    def drifted(self) -> bool:
        """Whether ``p_value`` is below 0.01."""
        return self.p_value < LEVEL

    @property
    def novel(self) -> Array:
        """The numbers of the new rows that score above 1, the farthest first."""
        rows = np.flatnonzero(self.score > 1)
        return rows[np.argsort(-self.score[rows], kind="stable")]

    def __repr__(self) -> str:
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        if not self.drifted:
            return f"No drift: the batch is like the old rows ({p})."
        moved = f", most in {listing(self.columns, _NAMED)}" if self.columns else ""
        return f"Drift: the batch differs from the old rows ({p}){moved}."


def _compare(old: Array, new: Array, rises_only: bool = False) -> tuple[Array, Array]:
    """For each column of measures, a p-value, and the largest change in the share above a cut."""
    pooled, m = np.vstack([old, new]), len(new)
    ordered, total = np.sort(pooled, axis=0), len(pooled)
    cuts = ordered[(np.array(_CUTS) * (total - 1)).astype(int)]
    # Nothing lies above the greatest value, so a cut there goes just below it.
    top = ordered[-1] - _ROUNDING * np.abs(ordered[-1])
    cuts = np.minimum(cuts, np.where(ordered < top, ordered, ordered[0]).max(axis=0))
    above = pooled > (cuts + _ROUNDING * np.abs(cuts))[:, None]
    of_all, of_new = above.sum(axis=1), above[:, -m:].sum(axis=1)
    shifts = of_new / m - (of_all - of_new) / len(old)
    # The exact tail is dear, so it is found only at the cut where the normal one is smallest.
    z = shifts / np.sqrt(np.maximum(of_all * (total - of_all), 1))
    columns = np.arange(pooled.shape[1])
    best = (z if rises_only else np.abs(z)).argmax(axis=0), columns
    rose = rises_only | (z[best] > 0)
    # A fall above the cut is a rise below it.
    count = np.where(rose, of_new[best], m - of_new[best])
    among = np.where(rose, of_all[best], total - of_all[best])
    p_values = hypergeom.sf(count - 1, total, among, m) * len(_CUTS) * (1 if rises_only else 2)
    return p_values, shifts[np.abs(shifts).argmax(axis=0), columns]


def _columns(cloud: Points, old: Array, new: Data) -> tuple[Array, Array, Array]:
    """The columns to compare, and the old and the new rows in them."""
    rows = [cloud.coordinates(old), cloud.new_coordinates(new)]
    columns = np.arange(cloud.width)
    if cloud.width > _COLUMNS:
        filled = sum(np.ravel((some != 0).sum(axis=0)) for some in rows)
        columns = np.sort(np.argsort(-filled, kind="stable")[:_COLUMNS])
    rows = [some[:, columns].toarray() if sp.issparse(some) else some[:, columns] for some in rows]
    return columns, rows[0], rows[1]


def _by_direction(old: Array, new: Array) -> float:
    """The p-value that the rows moved a little in many columns, as with a new topic.

    Each half of the rows is tested along the direction in which the other half moved.
    """
    if len(new) < 2:
        return 1.0
    p_values = []
    for half in 0, 1:
        direction = new[1 - half :: 2].mean(axis=0) - old[1 - half :: 2].mean(axis=0)
        along = [some[half::2] @ direction[:, None] for some in (old, new)]
        grain = _GRAIN * np.linalg.norm(direction) * np.ptp(old, axis=0).max() or 1.0
        before, after = (np.rint(some / grain) for some in along)
        p_values.append(_compare(before, after, rises_only=True)[0][0])
    return 2 * float(min(p_values))


def _by_distance(cloud: Points, old: Array, new: Data, seed: int) -> tuple[float, float] | None:
    """The p-values that the rows lie farther out, and elsewhere. None if distances are lacking."""
    if not cloud.knows_all_pairs:
        return None
    count = min(_LANDMARKS, max(len(old) // 3, 1))
    landmarks, others = np.split(np.random.default_rng(seed).permutation(old), [count])
    distances = np.vstack([cloud.between(others, landmarks), cloud.distances_to(new, landmarks)])
    if not np.isfinite(distances).all():
        return None
    near = np.sort(distances, axis=1)[:, :_NEAREST].mean(axis=1)
    measures = np.rint(np.column_stack([near, distances[:, :_BEACONS]]) / (_GRAIN * cloud.spacing))
    before, after = np.split(measures, [len(others)])
    farther = _compare(before[:, :1], after[:, :1], rises_only=True)[0]
    elsewhere = _compare(before[:, 1:], after[:, 1:])[0]
    return float(farther[0]), float(elsewhere.min() * len(elsewhere))


def _by_mean(old: Array, new: Array) -> float:
    """The p-value that the mean of some component moved, even if new rows are less spread than old.

    It is Chernoff's bound on the sum of the smaller set, were that drawn from the pooled rows
    (Hoeffding, 1963). Rows that lie nearer to the middle keep within the bound all the more.
    """
    pooled = np.vstack([old, new] if len(old) < len(new) else [new, old])
    pooled -= pooled.mean(axis=0)
    m, variances = min(len(old), len(new)), pooled.var(axis=0)
    means = pooled[:m].mean(axis=0)
    normal = np.divide(means, variances, out=np.zeros(len(means)), where=variances > 0)
    # Any tilt gives a bound. The best is the normal one, or less where the tail is long.
    tilts = [normal / 2**halvings for halvings in range(4)]
    logs = [logsumexp(tilt * (pooled - means), axis=0) - np.log(len(pooled)) for tilt in tilts]
    # Component j gets 1/j(j + 1) of the false alarms, as the first hold most of what can move.
    ranks = np.arange(1, len(means) + 1)
    return float(np.min(2 * ranks * (ranks + 1) * np.exp(m * np.min(logs, axis=0))))


def by_novelty(score: Array, n_old: int) -> Drift:
    """Where the old rows are not at hand: whether more rows are novel than honest ones can be.

    The limit of novelty is one of the last of ``n_old`` values, so the share of honest rows beyond
    it is not known but has a beta distribution, which is wide where the old rows were few.
    """
    beyond = 1 + _NOVEL * n_old
    p_value = betabinom.sf(np.sum(score > 1) - 1, len(score), beyond, n_old + 1 - beyond)
    return Drift(float(np.clip(p_value, 0, 1)), score, [], [])


def with_words(found: Drift, old_shares: Array, n_old: int, of_new: Array, n_new: int) -> Drift:
    """``found``, joined with a test of whether more of the new texts use some word.

    Each word is in at most ``old_shares`` of ``n_old`` texts, and in ``of_new`` of ``n_new``.
    If one has risen, the column that moved is the texts', at position 0.
    """
    of_all, rises = np.rint(old_shares * n_old) + of_new, of_new / n_new - old_shares
    # The exact tail is dear, so it is found only where the normal one is smallest.
    tested = np.argsort(-rises / np.sqrt(of_all), kind="stable")[:_RISING]
    p_values = hypergeom.sf(of_new[tested] - 1, n_old + n_new, of_all[tested], n_new)
    # Each of the two kinds of test gets half of the false alarms, and all words share theirs.
    p_values *= 2 * len(rises)
    moved = rises[tested[p_values < LEVEL]]
    p_value = min(2 * found.p_value, float(p_values.min(initial=1)))
    if not len(moved):
        return replace(found, p_value=p_value)
    return Drift(p_value, found.score, [0], [float(moved.max())])


def with_gaps(found: Drift, old: Array, new: Array, columns: Array) -> Drift:
    """``found``, joined with a test of whether the share of gaps changed in one of the ``columns``.

    ``old`` and ``new`` mark the gaps in those. Filled, they look like any other values.
    """
    p_values, shifts = _compare(old * 1.0, new * 1.0)
    # Each of the two kinds of test gets half of the false alarms.
    p_values *= 2 * len(columns)
    moved = {
        j: by for j, by, p in zip(columns, shifts.tolist(), p_values, strict=True) if p < LEVEL
    }
    if 2 * found.p_value < LEVEL:
        moved |= zip(found.columns, found.shifts, strict=True)
    order = sorted(moved, key=lambda j: -abs(moved[j]))
    p_value = min(2 * found.p_value, float(p_values.min()), 1.0)
    return Drift(p_value, found.score, order, [moved[j] for j in order])


def find_drift(cloud: Points, X_new: Data, score: Array, seed: int, fitted_axes: bool) -> Drift:
    """Compare new rows, whose novelty is ``score``, with the cloud. Columns are given by position.

    ``fitted_axes`` says that the coordinates are principal components of the old rows. Any new row
    then lies nearer to their middle, so the evidence is rows that lie farther out, or a moved mean.
    """
    matrix = as_matrix(cloud.new_rows(X_new))
    old, new = draw_rows(cloud, ROWS, seed), matrix[sample(matrix.shape[0], ROWS, seed)]
    by_distance = _by_distance(cloud, old, new, seed)
    if by_distance is None:
        return by_novelty(score, cloud.n_points)
    if fitted_axes:
        by_mean = _by_mean(cloud.coordinates(old), cloud.new_coordinates(new))
        return Drift(min(2 * min(by_distance[0], by_mean), 1.0), score, [], [])
    if not cloud.has_coordinates:
        return Drift(min(2 * min(by_distance), 1.0), score, [], [])
    columns, before, after = _columns(cloud, old, new)
    jointly = min(*by_distance, _by_direction(before, after))
    if not cloud.rule.keeps_columns:
        return Drift(min(3 * jointly, 1.0), score, [], [])
    p_values, shifts = _compare(before, after)
    # Each of the four kinds of test gets a quarter of the false alarms.
    p_values *= 4 * len(columns)
    moved = np.flatnonzero(p_values < LEVEL)
    moved = moved[np.argsort(-np.abs(shifts[moved]), kind="stable")]
    p_value = min(4 * jointly, float(p_values.min()), 1.0)
    return Drift(p_value, score, columns[moved].tolist(), shifts[moved].tolist())
