"""The coarse quantiser: k-means centroids of the sketches, and the lists that a query probes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.spatial import cKDTree

from beltrami.runtime.arrays import Array, Sparse, aligned_empty
from beltrami.runtime.compilation import kernel
from beltrami.runtime.seeds import sample
from beltrami.runtime.simd.panels import GROUP, LANES, squared_distances
from beltrami.runtime.threads import run_tiles

# Distances to centroids use the leading half of a sketch's axes, and at least this many. Further
# ones hardly move the lists' borders.
_LEAST_AXES = 48
# There are this many times √n lists, which balances choosing lists against scanning them.
_LISTS = 1.5
# Rounds of Lloyd's algorithm. Lists need only be compact, so a few do.
_ROUNDS = 4
# Training points for each centroid: enough to place it, for the same reason.
_SAMPLE_PER_LIST = 32


def _n_lists(n: int) -> int:
    return int(_LISTS * np.sqrt(n))


def training_sample(n: int, seed: int) -> Array:
    """Those of ``n`` points that the centroids are learned from."""
    return sample(n, _SAMPLE_PER_LIST * _n_lists(n), seed)


def list_means(labels: Array) -> tuple[Sparse, Array]:
    """The matrix that averages the rows of each list, and their labels without the empty lists."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shares = (1 / sizes[labels]).astype(np.float32)
    return sp.csr_array((shares, (labels, np.arange(len(labels))))), labels


def as_panels(rows: Array, spare: float) -> Array:
    """``rows`` as (panel, column, lane), with this value in the ``spare`` lanes."""
    rows = np.pad(rows, ((0, -len(rows) % LANES), (0, 0)), constant_values=spare)
    panels = aligned_empty((len(rows) // LANES, rows.shape[1], LANES), rows.dtype)
    panels[...] = rows.reshape(len(panels), LANES, -1).transpose(0, 2, 1)
    return panels


@kernel
def _probe(
    groups: Array,
    panels: Array,
    spreads: Array,
    reach: float,
    squares: Array,
    least: Array,
    counts: Array,
    probed: Array,
    remoteness: Array,
) -> int:
    """Append each query's lists to ``probed`` and ``remoteness``; return how many there are."""
    found = 0
    for i in range(len(counts)):
        g = i % GROUP
        if g == 0:
            group = groups[i // GROUP]
            for panel in range(len(panels)):
                squared_distances(group, panels, panel, squares, least)

        # The nearest centroid: first its distance, then its panel, then its lane.
        lowest = np.int32(2**31 - 1)
        for panel in range(len(panels)):
            lowest = min(lowest, least[g, panel])
        nearest, panel, lane = np.int32(lowest).view(np.float32), 0, 0
        while least[g, panel] != lowest:
            panel += 1
        while squares[panel, g, lane] != nearest:
            lane += 1
        own, before = panel * LANES + lane, found
        probed[found], remoteness[found] = own, -1
        found += 1

        if reach > 0:
            unit = nearest + spreads[own] + 1e-30
            limit = np.float32(min(nearest + reach * unit, 1e38))  # Spare lanes stay out of reach.
            for panel in range(len(panels)):
                if np.int32(least[g, panel]).view(np.float32) <= limit:
                    # Each lane is written, and kept only if it counts: no branch to mispredict.
                    for lane in range(LANES):
                        probed[found] = panel * LANES + lane
                        remoteness[found] = squares[panel, g, lane]
                        found += (squares[panel, g, lane] <= limit) & (probed[found] != own)
            for at in range(before + 1, found):
                remoteness[at] = (remoteness[at] - nearest) / unit
        counts[i] = found - before
    return found


@dataclass(frozen=True, eq=False, repr=False)
class CoarseQuantizer:
    """The centroids, numbered so that near ones are close, and their lists' mean squared radii.

    Distances to them use the leading ``n_axes`` of a sketch, whose last column is not an axis.
    """

    centroids: Array
    spreads: Array
    n_axes: int

    @classmethod
    def of(cls, sketches: Array, n: int, seed: int) -> Self:
        """A quantiser for ``n`` points, from the sketches of their ``training_sample``."""
        width = sketches.shape[1]
        n_axes = min(max(width // 2, _LEAST_AXES), width - 1)
        centroids = sketches[sample(len(sketches), _n_lists(n), seed + 1)]
        for _ in range(_ROUNDS):
            labels = cls(centroids, np.zeros(len(centroids), np.float32), n_axes).assign(sketches)
            mean, labels = list_means(labels)
            centroids = mean @ sketches
        offsets = sketches[:, :n_axes] - centroids[labels, :n_axes]
        spreads = mean @ np.einsum("ij,ij->i", offsets, offsets)
        order = cKDTree(centroids[:, :n_axes], leafsize=1).indices
        return cls(centroids[order], spreads[order], n_axes)

    def __len__(self) -> int:
        return len(self.centroids)

    def __reduce__(self) -> Any:
        # The panels would lose their alignment.
        return type(self), (self.centroids, self.spreads, self.n_axes)

    @cached_property
    def _panels(self) -> Array:
        return as_panels(self.centroids[:, : self.n_axes].astype(np.float32), np.inf)

    def assign(self, sketches: Array) -> Array:
        """The list of each sketch: that of the nearest centroid."""
        parts = run_tiles(lambda a, b: self.probe(sketches[a:b], 0.0)[1], len(sketches), 2048)
        return np.concatenate(parts)

    def probe(self, sketches: Array, reach: float) -> tuple[Array, Array, Array]:
        """Each pair of a query and a list within ``reach`` of it, and the list's remoteness.

        With d the distance to the list's centroid and d₀ that to the nearest, the remoteness is
        (d² − d₀²) / (d₀² + spread₀). So a query near a border probes more lists than one deep
        inside its own. Its own comes first, at −1. A query's result does not depend on the others.
        """
        n, panels, n_axes = len(sketches), self._panels, self.n_axes
        groups = np.zeros((-(-n // GROUP), GROUP, n_axes), np.float32)
        groups.reshape(-1, n_axes)[:n] = sketches[:, :n_axes]
        squares = np.empty((len(panels), GROUP, LANES), np.float32)
        least = np.empty((GROUP, len(panels)), np.int32)
        most = n * (len(self) if reach else 1) + 1  # The kernel writes one place ahead.
        counts = np.empty(n, np.int64)
        probed, remoteness = np.empty(most, np.int32), np.empty(most, np.float32)
        found = _probe(
            groups, panels, self.spreads, float(reach), squares, least, counts, probed, remoteness
        )
        return np.repeat(np.arange(n), counts), probed[:found], remoteness[:found]
