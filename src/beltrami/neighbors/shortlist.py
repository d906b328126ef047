"""Keeps each query's lowest scores from a stream of blocks.

A heap would mispredict a branch at every level. Here a vector comparison finds the few scores
under the query's limit, they are appended to a buffer, and a full buffer is cut back by bisection
on the limit, which is counting and so also runs on vectors.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from beltrami.runtime.arrays import Array
from beltrami.runtime.kernels import inline, kernel

#: Scores compared at once. A block of scores must be followed by this many spare places.
LANES = 32


@intrinsic  # type: ignore[untyped-decorator]
def _under(_: Any, scores: Any, at: Any, limit: Any) -> Any:
    """A mask whose bit j says whether ``scores[at + j] < limit``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), LANES)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        one = builder.insert_element(vector(ir.Undefined), arguments[2], ir.IntType(32)(0))
        limits = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
        under = builder.fcmp_ordered("<", builder.load(place, align=4), limits)
        return builder.zext(builder.bitcast(under, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(scores, types.int64, types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def _lowest_bit(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@inline
def _cut(bits: Array, points: Array, i: int, count: int, least: int, most: int) -> tuple[int, int]:
    """Keep from ``least`` to ``most`` of the lowest scores; return their count and their limit.

    Scores are not negative, so their bits are in the same order as they are.
    """
    low, high = np.int32(2**31 - 1), np.int32(0)
    for c in range(count):
        low, high = min(low, bits[i, c]), max(high, bits[i, c])
    under = 0
    while low < high:
        middle = np.int32(low + (high - low) // 2)
        n = np.int32(0)
        for c in range(count):
            n = np.int32(n + (bits[i, c] <= middle))
        if n < least:
            low, under = np.int32(middle + 1), n
        else:
            high = middle
            if n <= most:
                under = 0
                break
    kept, ties = 0, most - under
    for c in range(count):
        score = bits[i, c]
        bits[i, kept], points[i, kept] = score, points[i, c]
        tied = score == high
        ties -= tied
        kept += (score < high) | (tied & (ties >= 0))
    return kept, int(high)


@kernel
def _collect(
    block: Array,
    width: int,
    first: int,
    queries: Array,
    size: int,
    scores: Array,
    bits: Array,
    points: Array,
    counts: Array,
    limits: Array,
) -> None:
    for line in range(len(queries)):
        i = queries[line]
        count, limit = counts[i], limits[i]
        for start in range(0, width, LANES):
            at = line * width + start
            mask = _under(block, at, limit) & ((1 << min(LANES, width - start)) - 1)
            if mask:
                while mask:
                    lane = _lowest_bit(mask)
                    mask &= mask - 1
                    scores[i, count] = abs(block[at + lane])  # Below zero only by rounding.
                    points[i, count] = first + start + lane
                    count += 1
                if count > scores.shape[1] - LANES:
                    count, high = _cut(bits, points, i, count, size, size + size // 8)
                    limit = np.int32(high).view(np.float32)
        counts[i], limits[i] = count, limit


@kernel
def _close(size: int, bits: Array, points: Array, counts: Array) -> None:
    for i in range(len(counts)):
        count = counts[i]
        if count > size:
            count, _ = _cut(bits, points, i, count, size, size)
        for c in range(count, size):
            points[i, c] = -1


class Shortlists:
    """The ``size`` lowest-scoring points of each of ``n`` queries."""

    def __init__(self, n: int, size: int) -> None:
        self.size = size
        self.scores = np.empty((n, size + size // 2 + 2 * LANES), np.float32)
        self.points = np.empty(self.scores.shape, np.int32)
        self.counts = np.zeros(n, np.int64)
        self.limits = np.full(n, np.inf, np.float32)
        self.state = self.scores, self.scores.view(np.int32), self.points, self.counts, self.limits

    def collect(self, block: Array, queries: Array, first: int, width: int) -> None:
        """``block`` is flat: ``width`` scores a query, for the points from ``first`` on."""
        _collect(block, width, first, queries, self.size, *self.state)

    def close(self) -> Array:
        """Each query's points, lowest score first; −1 fills a list that stayed short."""
        _close(self.size, *self.state[1:4])
        # One sort of 64-bit keys is far quicker than an argsort.
        points = self.points[:, : self.size]
        keys = self.state[1][:, : self.size].astype(np.int64) << 32 | points
        keys[points < 0] = np.iinfo(np.int64).max
        keys.sort(axis=1)
        return keys.astype(np.int32)
