"""The null: what data without structure would show, which every finding must beat.

For a table, it is the same table with each original column shuffled by itself. That keeps ratings,
flags, skew and filled gaps, and destroys only the relations between columns. Pixels, embeddings and
coordinates have no such columns. Their null is an evenly filled box with the data's principal
variances: of all shapes with one peak and no hole, an even one shows the most by chance (Hartigan
and Hartigan, 1985; Tibshirani, Walther and Hastie, 2001).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.special import stdtrit

from beltrami.graph.adjacency import members
from beltrami.graph.lumping import multiplicity
from beltrami.neighbors.lengths import as_lengths
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.solvers.gram import implied_gram

#: The chance of a false finding of one kind. A report has four kinds, and so stays under 1 in 50.
FALSE_ALARMS = 1 / 200
#: Rows of a null sample: a search of them takes some hundredths of a second.
SIZE = 2000
# Cells of a table that is searched in about a tenth of a second.
_QUICK_CELLS = 60_000
# No picture or embedding has so few coordinates.
_FEW_COORDINATES = 50
# The numbers of null samples after which a finding is judged. A strong one passes at the first.
_LOOKS = (4, 8, 16)
# Points that give the box its sides. Their Gram matrix is decomposed in a hundredth of a second.
_BOX_POINTS = 256
# Mass is cut into no more rows than this, so that they can be numbered in 64 bits.
_MOST_ROWS = 2**40


@dataclass(frozen=True)
class Provenance:
    """What the preparation knows of the features. The default suits a plain array.

    Attributes:
        column: (features,) the original column of each feature. None if each is its own.
        is_geometry: Whether the features are one thing, as pixels or coordinates are.
        gaps: (rows, features) True where a cell was filled in. None if none was.
    """

    column: Array | None = None
    is_geometry: bool = False
    gaps: Array | None = None

    def has_columns(self, cloud: Points) -> bool:
        """Whether the cloud is a table whose columns can be shuffled."""
        as_given = cloud.has_coordinates and isinstance(cloud.metric, str) and not cloud.rule.change
        if self.is_geometry or not as_given:
            return False
        return not sp.issparse(cloud.coordinates(np.arange(1)))

    def shuffling_coordinates(self, cloud: Points) -> Self:
        """The same, for findings that shuffling destroys in any coordinates: loops and lone rows.

        A few columns of one family may be a ring in x, y and z, or ratings and flags. Shuffling is
        right for both, so only pixels and the like remain a geometry.
        """
        is_wide = cloud.has_coordinates and cloud.width > _FEW_COORDINATES
        return replace(self, is_geometry=self.is_geometry and is_wide)

    def blocks(self, width: int) -> list[Array]:
        """The features of each original column, in the order of the columns."""
        column = np.arange(width) if self.column is None else self.column
        return members(np.unique(column, return_inverse=True)[1])


def draw_rows(cloud: Points, size: int, seed: int) -> Array:
    """The points of ``size`` random rows, or of all. A point comes as often as its mass says."""
    order = np.argsort(cloud.first)
    ends = np.cumsum(multiplicity(cloud)[order])
    n = min(round(float(ends[-1])), _MOST_ROWS)
    middles = (sample(n, size, seed) + 0.5) * (ends[-1] / n)
    return np.asarray(order[np.searchsorted(ends, middles)])


@dataclass(frozen=True)
class Null:
    """Draws data without structure that is otherwise like the rows ``points`` of ``cloud``.

    Nothing is computed until a sample is asked for, so it costs nothing without a finding.
    The cloud must have distances.
    """

    cloud: Points
    points: Array
    provenance: Provenance
    seed: int

    @classmethod
    def of(cls, cloud: Points, provenance: Provenance, seed: int, size: int = SIZE) -> Self:
        """The null of ``size`` random rows."""
        return cls(cloud, draw_rows(cloud, size, seed), provenance, seed)

    @classmethod
    def at_full_size(cls, cloud: Points, provenance: Provenance, seed: int) -> Self:
        """The null of as many rows as are quick to search, for findings that grow with the rows."""
        size = _QUICK_CELLS // cloud.width if provenance.has_columns(cloud) else 0
        return cls.of(cloud, provenance, seed, max(size, SIZE))

    def data(self, k: int) -> Points:
        """The rows that the null imitates, for a statistic that depends on how many there are."""
        points, counts = np.unique(self.points, return_counts=True)
        return self.cloud.subset(points, k, self.seed).weighted(counts)

    def draw(self, number: int, k: int) -> Points:
        """The null sample of this ``number``, with ``k`` neighbours of each point."""
        rng = np.random.default_rng([self.seed, number])
        if not self.provenance.has_columns(self.cloud):
            box = rng.uniform(size=(len(self.points), len(self._sides))) * self._sides
            return Points.of(box, k, "euclidean", self.seed)
        rows = self.cloud.coordinates(self.points)
        for block in self.provenance.blocks(rows.shape[1]):
            rows[:, block] = rng.permutation(rows[:, block])
        return Points.of(rows, k, self.cloud.metric, self.seed)

    def bar(
        self, strengths: Array, strongest: Callable[[Points], float], k: int, plain: float = np.inf
    ) -> float:
        """The strength that a finding must exceed, so that chance does once in 200 data sets.

        ``strengths`` are those of the findings, and ``strongest`` gives the greatest in a null
        sample. Both must be positive: where a sample shows nothing, give the least that counts.

        Counting how many samples do as well would take 200 of them. Instead the logarithm of
        ``strongest`` is taken to be normal, and the bar is Student's prediction limit for one more
        sample, but never below the greatest seen. The drawing stops once all findings are decided.

        Where chance is ruled out already, findings ``plain`` times the first sample's need no more.
        """
        seen: list[float] = []
        open_strengths = np.ravel(strengths)
        while len(open_strengths):
            seen.append(strongest(self.draw(len(seen), k)))
            if len(seen) == 1 and open_strengths.min() > plain * seen[0]:
                break
            open_strengths = open_strengths[open_strengths > seen[-1]]
            if len(seen) in _LOOKS and len(open_strengths):
                limit = max(*seen, _prediction_limit(np.array(seen)))
                if open_strengths.min() > limit or len(seen) == _LOOKS[-1]:
                    return limit
        return max(seen, default=np.inf)

    @cached_property
    def _sides(self) -> Array:
        """The sides of the box. An even spread over a length L has the variance L²/12."""
        points = self.points[sample(len(self.points), _BOX_POINTS, self.seed)]
        lengths = as_lengths(self.cloud, self.cloud.between(points, points))
        joined = np.isfinite(lengths)
        lengths[~joined] = lengths[joined].max()
        variances = np.linalg.eigvalsh(implied_gram(lengths[None])[0]) / len(points)
        return np.asarray(np.sqrt(12 * variances[variances >= 1e-6 * variances.max()]))


def _prediction_limit(values: Array) -> float:
    """What one more of these log-normal values exceeds at one look's share of the false alarms."""
    logs, m = np.log(values), len(values)
    t = stdtrit(m - 1, 1 - FALSE_ALARMS / len(_LOOKS))
    return float(np.exp(logs.mean() + t * logs.std(ddof=1) * np.sqrt(1 + 1 / m)))
