"""Compares a group of queries with a panel of points, for the inverted-file search.

A panel stores ``LANES`` points axis by axis, so one vector holds one coordinate of them all. Each
vector that is loaded serves ``GROUP`` queries, whose sums stay in registers.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from beltrami.runtime.simd.emitter import FLOAT32, INT32, INT64, Emitter, instruction
from beltrami.runtime.simd.quads import Quads

#: Points in a panel: two 512-bit vectors of four-byte values, and one bit each in a 32-bit mask.
LANES = 32
#: Queries in a group. Their sums fill eight 512-bit registers, enough to hide the arithmetic's lag.
GROUP = 4
#: Queries in a group of codes, whose products are quicker than loading the points.
CODED_GROUP = 8

_FLOATS, _INTS = ir.VectorType(FLOAT32, LANES), ir.VectorType(INT32, LANES)


@instruction(types.none)
def squared_distances(
    code: Emitter, group: Any, panels: Any, panel: Any, squares: Any, least: Any
) -> None:
    """Fill ``squares[panel, g]`` with the squared distances from ``group[g]`` to ``panels[panel]``.

    ``least[g, panel]`` gets the least of them, as the int32 with the same bits. Floats that are not
    negative are in the same order as those, and integers are quicker to compare.
    """
    build = code.builder
    sums = [cgutils.alloca_once_value(build, _FLOATS(None)) for _ in range(GROUP)]
    with cgutils.for_range(build, code.length(panels, 1)) as axis:
        points = code.read(panels, (panel, axis.index, 0), _FLOATS)
        for g, total in enumerate(sums):
            query = code.splat(code.read(group, (g, axis.index), FLOAT32), LANES)
            gap = build.fsub(query, points)
            build.store(code.add_product(build.load(total), gap, gap), total)
    minimum = cgutils.get_or_insert_function(
        build.module, ir.FunctionType(INT32, [_INTS]), f"llvm.vector.reduce.smin.v{LANES}i32"
    )
    for g, total in enumerate(map(build.load, sums)):
        code.write(squares, (panel, g, 0), total)
        code.write(least, (g, panel), build.call(minimum, [build.bitcast(total, _INTS)]))


def _coded_products(
    code: Quads, group: Any, about: Any, codes: Any, panel: Any, lanes: range, members: range
) -> list[Any]:
    """Those of some ``members`` of the group with some ``lanes`` of a panel."""
    build, sums = code.builder, []
    for g in members:
        offset = code.offset(build.fptosi(code.read(about, (g, 2), FLOAT32), INT32))
        sums.append(cgutils.alloca_once_value(build, code.splat(offset, len(lanes))))
    with cgutils.for_range(build, code.length(codes, 1)) as quad:
        points = code.read(codes, (panel, quad.index, lanes[0]), ir.VectorType(INT32, len(lanes)))
        axis = build.mul(quad.index, quad.index.type(4))
        for g, total in zip(members, sums, strict=True):
            query = code.splat(code.read(group, (g, axis), INT32), len(lanes))
            build.store(code.add_quads(build.load(total), points, query), total)
    return list(map(build.load, sums))


@instruction(types.int64, Quads)
def coded_distances(
    code: Quads, group: Any, about: Any, codes: Any, scales: Any, panel: Any, out: Any, start: Any
) -> Any:
    """Fill ``out[g, start:]`` with the squared distances from a coded query to a panel's points.

    A vector is coded as int8, a step that they are multiples of, and its squared length.
    ``group[g]`` is a query's code, and ``about[g]`` its step, its square, the sum of its code and a
    limit. ``codes`` is (panel, four axes, lane) and ``scales`` is (panel, step or square, lane).
    Returns a mask of the queries that have a result under their limit.
    """
    # Two registers of points at a time, for as many queries as leave their sums in registers too.
    build, hits, width = code.builder, INT64(0), 2 * code.lanes
    floats, together = ir.VectorType(FLOAT32, width), CODED_GROUP if width == LANES else GROUP
    for lane, first in product(range(0, LANES, width), range(0, CODED_GROUP, together)):
        members, lanes = range(first, first + together), range(lane, lane + width)
        products = _coded_products(code, group, about, codes, panel, lanes, members)
        steps, own_squares = (code.read(scales, (panel, i, lane), floats) for i in (0, 1))
        steps = build.fmul(steps, floats(-2.0))
        for g, total in zip(members, products, strict=True):
            step, square, limit = (
                code.splat(code.read(about, (g, i), FLOAT32), width) for i in (0, 1, 3)
            )
            both = build.fadd(square, own_squares)
            squares = code.add_product(both, build.fmul(step, steps), build.sitofp(total, floats))
            code.write(out, (g, build.add(start, start.type(lane))), squares)
            under = build.bitcast(build.fcmp_ordered("<", squares, limit), ir.IntType(width))
            hit = build.zext(build.icmp_unsigned("!=", under, under.type(0)), INT64)
            hits = build.or_(hits, build.shl(hit, INT64(g)))
    return hits
