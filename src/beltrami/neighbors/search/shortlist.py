"""Scores queries against the cells that they visit, and keeps each one's lowest scores.

A sketch is coded as the length of its offset from the cell's centre and that offset's direction
in 16-bit integers, whose products run twice as fast as float32's. A vector comparison finds the
few scores under a query's limit, and they are appended to a buffer. A heap would mispredict a
branch at every level; a full buffer is cut back by bisection on the limit, which is counting and
so also runs on vectors.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from beltrami.neighbors.search.quantizer import GROUP, LANES
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline, kernel
from beltrami.runtime.threads import checkpoint

#: The length of a coded direction. Its entries fit 16 bits, and a product of two fits 32.
UNIT = 32000.0
# Visits between looks for Ctrl-C.
_VISITS = 2**16
_EMPTY = 2**31 - 1

#: The cells' centres, codes, lengths, first points and first panels.
Table = tuple[Array, Array, Array, Array, Array]


@intrinsic  # type: ignore[untyped-decorator]
def _score(_: Any, group: Any, about: Any, codes: Any, lengths: Any, panel: Any, out: Any) -> Any:
    """Fill ``out[g]`` with the squared distances from the code ``group[g]`` to a panel's.

    ``about[g]`` is that query's length and limit. Returns, for each query, a mask of the scores
    under its limit.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        group, about, codes, lengths, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i])
            for i in (0, 1, 2, 3, 5)
        )
        word, index = ir.IntType(32), ir.IntType(64)
        floats, ints = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(word, LANES)
        panel, n_pairs = arguments[4], builder.extract_value(codes.shape, 1)

        def place(array: Any, at: Any, kind: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, kind.as_pointer()), [at])

        def spread(array: Any, at: Any, kind: Any) -> Any:
            value = builder.load(place(array, at, kind.element))
            one = builder.insert_element(kind(None), value, word(0))
            return builder.shuffle_vector(one, one, ints(None))

        def halves(words: Any) -> Any:
            shorts = builder.bitcast(words, ir.VectorType(ir.IntType(16), 2 * LANES))
            return builder.sext(shorts, ir.VectorType(word, 2 * LANES))

        sums = [cgutils.alloca_once_value(builder, ints(None)) for _ in range(GROUP)]
        with cgutils.for_range(builder, n_pairs) as loop:
            at = builder.add(builder.mul(panel, n_pairs), loop.index)
            points = halves(builder.load(place(codes, at, ints), align=4))
            for g, total in enumerate(sums):
                at = builder.add(builder.mul(index(g), n_pairs), loop.index)
                # LLVM turns this widen, multiply and add-in-pairs into one instruction.
                both = builder.mul(points, halves(spread(group, at, ints)))
                even, odd = (
                    builder.shuffle_vector(both, both, ints(list(range(first, 2 * LANES, 2))))
                    for first in (0, 1)
                )
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        b, masks = builder.load(place(lengths, panel, floats), align=4), []
        for g, total in enumerate(sums):
            a, limit = (spread(about, index(2 * g + i), floats) for i in (0, 1))
            # a² + b² − 2ab·cos, in a form that stays infinite in spare lanes, where b is.
            along = builder.fmul(a, floats([2 / UNIT**2] * LANES))
            along = builder.fmul(along, builder.sitofp(builder.load(total), floats))
            scores = builder.fadd(builder.fmul(b, builder.fsub(b, along)), builder.fmul(a, a))
            builder.store(scores, place(out, index(g), floats), 4)
            under = builder.bitcast(builder.fcmp_ordered("<", scores, limit), ir.IntType(LANES))
            masks.append(builder.zext(under, index))
        return context.make_tuple(builder, signature.return_type, masks)

    return types.UniTuple(types.int64, GROUP)(group, about, codes, lengths, types.int64, out), emit


@intrinsic  # type: ignore[untyped-decorator]
def _lowest_bit(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _count(_: Any, bits: Any, at: Any, limit: Any) -> Any:
    """How many of the ``LANES`` entries of ``bits.flat`` from ``at`` on are at most ``limit``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ints = ir.VectorType(ir.IntType(32), LANES)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), ints.as_pointer())
        one = builder.insert_element(ints(None), arguments[2], ints.element(0))
        limits = builder.shuffle_vector(one, one, ints(None))
        under = builder.icmp_signed("<=", builder.load(place, align=4), limits)
        return builder.zext(builder.ctpop(builder.bitcast(under, ints.element)), ir.IntType(64))

    return types.int64(bits, types.int64, types.int32), emit


@inline
def _cut(bits: Array, points: Array, i: int, count: int, least: int, most: int) -> tuple[int, int]:
    """Keep from ``least`` to ``most`` of the lowest scores; return their count and their limit.

    Scores are not negative, so their bits are in the same order as they are.
    """
    low, high = np.int32(_EMPTY), np.int32(0)
    for c in range(count):
        low, high = min(low, bits[i, c]), max(high, bits[i, c])
    first = i * bits.shape[1]
    for c in range(count, count + -count % LANES):
        bits[i, c] = _EMPTY
    under, n = 0, count
    while low < high and n > most:
        middle, found = np.int32(low + (high - low) // 2), 0
        for at in range(first, first + count, LANES):
            found += _count(bits, at, middle)
        if found < least:
            low, under = np.int32(middle + 1), found
        else:
            high, n = middle, found
    kept, ties = np.uint64(0), most - under if n > most else n
    for c in range(count):
        score = bits[i, c]
        bits[i, kept], points[i, kept] = score, points[i, c]
        ties -= score == high
        kept += np.uint64(score < high + (ties >= 0))
    return int(np.int64(kept)), int(high)


@inline
def _encode(sketches: Array, i: int, centres: Array, cell: int, out: Array, line: int) -> float:
    """Write the direction from a centre to a sketch into ``out[line]``; return its length."""
    total = np.float32(0)
    for axis in range(sketches.shape[1]):
        gap = sketches[i, axis] - centres[cell, axis]
        total += gap * gap
    length = np.sqrt(total)
    scale = np.float32(UNIT / length if length > 1e-18 else 0)
    for axis in range(sketches.shape[1]):
        out[line, axis] = np.int32(np.rint((sketches[i, axis] - centres[cell, axis]) * scale))
    return float(length)


@kernel
def encode(sketches: Array, centres: Array, cells: Array, codes: Array, lengths: Array) -> None:
    """Fill in each sketch's direction and distance from the centre of its cell."""
    for i in range(len(sketches)):
        lengths[i] = _encode(sketches, i, centres, cells[i], codes, i)


@kernel
def _scan(
    sketches: Array,
    queries: Array,
    cells: Array,
    table: Table,
    work: tuple[Array, Array, Array],
    lists: tuple[Array, Array, Array, Array],
    size: int,
    close: bool,
) -> None:
    centres, codes, lengths, starts, first_panels = table
    group, about, scores = work
    bits, points, counts, limits = lists
    at = 0
    while at < len(cells):
        cell, members = cells[at], 0
        for g in range(GROUP):
            about[g, 1] = -np.inf
            if members == g and at + g < len(cells) and cells[at + g] == cell:
                i = max(queries[at + g], 0)
                about[g, 0] = _encode(sketches, i, centres, cell, group, g)
                about[g, 1] = limits[i]
                members += 1
        for panel in range(first_panels[cell], first_panels[cell + 1]):
            masks = _score(group, about, codes, lengths, panel, scores)
            if masks[0] | masks[1] | masks[2] | masks[3] == 0:
                continue
            first = starts[cell] + (panel - first_panels[cell]) * LANES
            for g in range(members):
                i, mask = max(queries[at + g], 0), masks[g]  # Spares the test for negative indices.
                count = counts[i]
                while mask:
                    lane = _lowest_bit(mask)
                    mask &= mask - 1
                    # Below zero only by rounding.
                    bits[i, np.uint64(count)] = np.float32(abs(scores[g, lane])).view(np.int32)
                    points[i, np.uint64(count)] = first + lane
                    count += 1
                if count > bits.shape[1] - LANES:
                    count, high = _cut(bits, points, i, count, size, size + size // 8 + 1)
                    limits[i] = about[g, 1] = np.int32(high).view(np.float32)
                counts[i] = count
        at += members
    for i in range(len(counts) if close else 0):
        count = counts[i]
        if count > size:
            count, _ = _cut(bits, points, i, count, size, size)
        for c in range(count, size):
            bits[i, c], points[i, c] = _EMPTY, -1


def lowest_scores(sketches: Array, queries: Array, cells: Array, table: Table, size: int) -> Array:
    """Each query's ``size`` best points, best first; −1 fills a list that stayed short.

    Query ``queries[v]`` visits cell ``cells[v]``, in this order.
    """
    n = len(sketches)
    bits, points = np.empty((2, n, (size + size // 2 + 80) // LANES * LANES), np.int32)
    lists = bits, points, np.zeros(n, np.int64), np.full(n, np.inf, np.float32)
    group = np.zeros((GROUP, 2 * table[1].shape[1]), np.int16)
    work = group, np.zeros((GROUP, 2), np.float32), np.empty((GROUP, LANES), np.float32)
    for start in range(0, len(cells), _VISITS):
        part, last = slice(start, start + _VISITS), start + _VISITS >= len(cells)
        _scan(sketches, queries[part], cells[part], table, work, lists, size, last)
        checkpoint()
    # One sort of 64-bit keys is far quicker than an argsort.
    keys: Array = bits[:, :size].astype(np.int64) << 32 | points[:, :size].view(np.uint32)
    keys.sort(axis=1)
    return keys.astype(np.int32)
