"""Cuts sketches into cells by k-means, and says which cells a query should visit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from scipy.spatial import cKDTree

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles

#: Kernels compare this many queries with a panel of this many points: eight 512-bit sums.
GROUP, LANES = 4, 32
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


@intrinsic  # type: ignore[untyped-decorator]
def _compare(_: Any, group: Any, panels: Any, panel: Any, squares: Any, least: Any) -> Any:
    """Fill ``squares[panel, g]`` with the squared distances from ``group[g]`` to a panel.

    ``least[g, panel]`` gets the bits of the least of them.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        group, panels, squares, least = (
            context.make_array(signature.args[i])(context, builder, arguments[i])
            for i in (0, 1, 3, 4)
        )
        floats, ints = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
        n_panels, n_axes, _ = cgutils.unpack_tuple(builder, panels.shape)
        panel = arguments[2]

        def place(array: Any, row: Any, width: Any, column: Any, kind: Any) -> Any:
            data = builder.bitcast(array.data, kind.as_pointer())
            return builder.gep(data, [builder.add(builder.mul(row, width), column)])

        sums = [cgutils.alloca_once_value(builder, floats(None)) for _ in range(GROUP)]
        with cgutils.for_range(builder, n_axes) as loop:
            centres = builder.load(place(panels, panel, n_axes, loop.index, floats), align=4)
            for g, total in enumerate(sums):
                at = place(group, panel.type(g), n_axes, loop.index, floats.element)
                one = builder.insert_element(floats(None), builder.load(at), ints.element(0))
                gap = builder.fsub(builder.shuffle_vector(one, one, ints(None)), centres)
                square = builder.fmul(gap, gap, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)
        minimum = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ints.element, [ints]),
            f"llvm.vector.reduce.smin.v{LANES}i32",
        )
        for g, total in enumerate(map(builder.load, sums)):
            builder.store(total, place(squares, panel, panel.type(GROUP), panel.type(g), floats), 4)
            lowest = builder.call(minimum, [builder.bitcast(total, ints)])
            builder.store(lowest, place(least, panel.type(g), n_panels, panel, ints.element))

    return types.void(group, panels, types.int64, squares, least), emit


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
                _compare(group, panels, panel, squares, least)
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
