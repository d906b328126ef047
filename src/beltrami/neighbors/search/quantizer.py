"""Cuts sketches into cells by k-means, and says which cells a query should visit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.spatial import cKDTree

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.seeds import sample
from beltrami.runtime.simd.panels import GROUP, LANES, squared_distances
from beltrami.runtime.threads import run_tiles

# Cells are cut on this many leading axes; further ones hardly move their borders.
_AXES = 48
# There are this many times √n cells, which balances choosing cells against scanning them.
_CELLS = 1.5
# Cells need only be compact, so a few rounds on a sample do.
_ROUNDS, _SAMPLE_PER_CELL = 4, 32


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros of a four-byte type that start on a cache line, so no vector straddles two."""
    size = int(np.prod(shape))
    flat = np.zeros(size + 16, dtype)
    skip = -flat.ctypes.data % 64 // 4
    return flat[skip : skip + size].reshape(shape)


@kernel
def _probe(
    groups: Array,
    panels: Array,
    spreads: Array,
    reach: float,
    squares: Array,
    least: Array,
    counts: Array,
    cells: Array,
    remoteness: Array,
) -> int:
    found = 0
    for i in range(len(counts)):
        g = i % GROUP
        if g == 0:
            group = groups[i // GROUP]
            for panel in range(len(panels)):
                squared_distances(group, panels, panel, squares, least)
        lowest = np.int32(2**31 - 1)
        for panel in range(len(panels)):
            lowest = min(lowest, least[g, panel])
        nearest, panel, lane = np.int32(lowest).view(np.float32), 0, 0
        while least[g, panel] != lowest:
            panel += 1
        while squares[panel, g, lane] != nearest:
            lane += 1
        home, before = panel * LANES + lane, found
        cells[found], remoteness[found] = home, -1
        found += 1
        if reach > 0:
            unit = nearest + spreads[home] + 1e-30
            limit = np.float32(min(nearest + reach * unit, 1e38))
            for panel in range(len(panels)):
                if np.int32(least[g, panel]).view(np.float32) <= limit:
                    for lane in range(LANES):
                        cells[found] = panel * LANES + lane
                        remoteness[found] = squares[panel, g, lane]
                        found += (squares[panel, g, lane] <= limit) & (cells[found] != home)
            for at in range(before + 1, found):
                remoteness[at] = (remoteness[at] - nearest) / unit
        counts[i] = found - before
    return found


def founders(n: int, seed: int) -> Array:
    """The sample of ``n`` points that cells are learned from."""
    return sample(n, _SAMPLE_PER_CELL * int(_CELLS * np.sqrt(n)), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Partition:
    """The cells' centres, numbered so that near cells are close, and their mean squared radii."""

    centres: Array
    spreads: Array

    @classmethod
    def of(cls, sketches: Array, n: int, seed: int) -> Self:
        """Cells for ``n`` points, from the sketches of their ``founders``."""
        centres = sketches[sample(len(sketches), int(_CELLS * np.sqrt(n)), seed + 1)]
        for _ in range(_ROUNDS):
            cells = cls(centres, np.zeros(len(centres), np.float32)).homes(sketches)
            _, cells, sizes = np.unique(cells, return_inverse=True, return_counts=True)
            shares = (1 / sizes[cells]).astype(np.float32)
            mean = sp.csr_array((shares, (cells, np.arange(len(cells)))))
            centres = mean @ sketches
        offsets = sketches[:, :-1][:, :_AXES] - centres[:, :-1][cells, :_AXES]
        spreads = mean @ np.einsum("ij,ij->i", offsets, offsets)
        order = cKDTree(centres[:, :-1][:, :_AXES], leafsize=1).indices
        return cls(centres[order], spreads[order])

    def __len__(self) -> int:
        return len(self.centres)

    def __reduce__(self) -> Any:
        return type(self), (self.centres, self.spreads)  # The panels would lose their alignment.

    @cached_property
    def _panels(self) -> Array:
        """The centres' leading axes as (panel, axis, lane); spare lanes are infinitely far."""
        near = self.centres[:, :-1][:, :_AXES]
        near = np.pad(near, ((0, -len(near) % LANES), (0, 0)), constant_values=np.inf)
        panels = aligned((len(near) // LANES, near.shape[1], LANES), np.float32)
        panels[...] = near.reshape(len(panels), LANES, -1).transpose(0, 2, 1)
        return panels

    def homes(self, sketches: Array) -> Array:
        """The cell whose centre is nearest to each sketch."""
        parts = run_tiles(lambda a, b: self.visits(sketches[a:b], 0.0)[1], len(sketches), 2048)
        return np.concatenate(parts)

    def visits(self, sketches: Array, reach: float) -> tuple[Array, Array, Array]:
        """Each pair of a query and a cell within ``reach`` of it, and the cell's remoteness.

        With d₀ the distance to the query's home cell, that is (d² − d₀²) / (d₀² + spread₀). The
        home cell itself comes first, at −1. A query's result does not depend on the others.
        """
        n, panels = len(sketches), self._panels
        groups = np.zeros((-(-n // GROUP), GROUP, panels.shape[1]), np.float32)
        groups.reshape(-1, panels.shape[1])[:n] = sketches[:, : panels.shape[1]]
        most = n * (len(self) if reach else 1) + 1
        out = np.empty(n, np.int64), np.empty(most, np.int32), np.empty(most, np.float32)
        squares = np.empty((len(panels), GROUP, LANES), np.float32)
        least = np.empty((GROUP, len(panels)), np.int32)
        found = _probe(groups, panels, self.spreads, float(reach), squares, least, *out)
        return np.repeat(np.arange(n), out[0]), out[1][:found], out[2][:found]
