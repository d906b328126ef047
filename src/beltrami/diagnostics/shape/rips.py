"""The pieces and loops of a Vietoris–Rips filtration, with a cocycle for each loop.

Edges enter by length. The points already joined to both ends of an edge are its lune, and each
makes a triangle with it. Triangles from one connected part of the lune say the same of every loop,
so one from each part is enough (Koyama, Mémoli, Robins and Turner, 2023). Nearly every lune has one
part, and then nothing is born or dies. The work grows as the square of the points, not the cube.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.simd.masks import lowest_lane

_BITS = 64


@dataclass(frozen=True)
class Rips:
    """``pieces`` and ``loops`` hold births and deaths. ``edges`` are pairs, by rising length.

    Loop i lives from edge ``spans[i, 0]`` to edge ``spans[i, 1]``, which fills it. Over that
    span, its cocycle is row ``rows[i]`` of ``values``, and before it zero.
    """

    pieces: Array
    loops: Array
    edges: Array
    spans: Array
    rows: Array
    values: Array
    prime: int

    def turns(self, loop: int) -> Array:
        """(m, m) the whole turns around this loop from one point to another, while it lives."""
        span = slice(*self.spans[loop])
        half, (left, right) = self.prime // 2, self.edges[span].T
        turns = np.zeros((len(self.pieces),) * 2, np.int8)
        turns[left, right] = (self.values[self.rows[loop], span] + half) % self.prime - half
        return np.asarray(turns - turns.T)


@inline_borrowing
def _take_first(members: Array) -> Any:
    """Remove the lowest member of a set of bits, and return it; −1 if there is none."""
    for word in range(len(members)):
        if members[word]:
            bit = lowest_lane(members[word])
            members[word] ^= 1 << bit
            return _BITS * word + bit
    return -1


@inline_borrowing
def _remove_part(joined: Array, point: int, lune: Array, frontier: Array) -> None:
    """Take all that is connected to ``point`` out of the ``lune``."""
    for word in range(len(lune)):
        frontier[word] = 0
    while point >= 0:
        rest = 0
        for word in range(len(lune)):
            frontier[word] |= lune[word] & joined[point, word]
            lune[word] &= ~joined[point, word]
            rest |= lune[word]
        point = _take_first(frontier) if rest else -1


@kernel
def _list_apexes(edges: Array, sets: Array, apexes: Array, starts: Array) -> None:
    """List one point from each part of each edge's lune, as far as ``apexes`` has room.

    ``sets`` are empty: each point's neighbours, and two to work in.
    """
    lune, frontier, count = sets[-1], sets[-2], 0
    for edge in range(len(edges)):
        u, v = edges[edge, 0], edges[edge, 1]
        for word in range(len(lune)):
            lune[word] = sets[u, word] & sets[v, word]
        apex = _take_first(lune)
        while apex >= 0:
            apexes[min(count, len(apexes) - 1)] = apex
            count += 1
            _remove_part(sets, apex, lune, frontier)
            apex = _take_first(lune)
        starts[edge + 1] = count
        sets[u, v // _BITS] |= 1 << (v % _BITS)
        sets[v, u // _BITS] |= 1 << (u % _BITS)


def _apexes(edges: Array, m: int) -> tuple[Array, Array]:
    """The points that make the triangles, and where each edge's points start."""
    starts, room = np.zeros(len(edges) + 1, np.int64), 2 * len(edges)
    while True:
        apexes = np.empty(max(room, starts[-1]), np.int64)
        _list_apexes(edges, np.zeros((m + 2, 1 + m // _BITS), np.int64), apexes, starts)
        if starts[-1] <= len(apexes):
            return apexes, starts


@kernel
def _mark_joins(edges: Array, piece: Array, joins: Array) -> None:
    """Mark the edges that join two pieces. Each point starts as its own ``piece``."""
    for edge in range(len(edges)):
        one, other = piece[edges[edge, 0]], piece[edges[edge, 1]]
        joins[edge] = one != other
        if joins[edge]:
            for point in range(len(piece)):
                piece[point] = one if piece[point] == other else piece[point]


@inline_borrowing
def _along(values: Array, loop: int, birth: int, number: Array, u: int, v: int) -> Any:
    """A loop's cocycle on the edge from u to v."""
    value = np.int64(values[loop, number[u, v]]) if number[u, v] >= birth else 0
    return value if u < v else -value


@inline_borrowing
def _add(cocycle: Array, factor: int, other: Array, start: int, stop: int, prime: int) -> None:
    for edge in range(start, stop):
        if other[edge]:
            cocycle[edge] = (cocycle[edge] + factor * other[edge]) % prime


@kernel
def _follow(
    edges: Array,
    triangles: tuple[Array, Array],
    prime: int,
    number: Array,
    loops: Array,
    values: Array,
) -> None:
    """Fill in the loops' cocycles, and the edges that fill them. ``number`` gets each pair's edge.

    An edge's first triangle gives each cocycle its value there. If a further one does not sum to
    zero, the youngest such loop dies, and mends the rest (de Silva, Morozov and Vejdemo-Johansson).
    """
    (apexes, starts), count, born = triangles, 0, 0
    births, deaths, sums, alive = loops[0], loops[1], loops[2], loops[3]
    for edge in range(values.shape[1]):
        u, v = edges[edge, 0], edges[edge, 1]
        number[u, v] = number[v, u] = edge
        for place in range(count):
            values[alive[place], edge] = 0
        if born < len(births) and births[born] == edge:
            alive[count], values[born, edge] = born, 1
            count, born = count + 1, born + 1
        for at in range(starts[edge], starts[edge + 1]):
            youngest = -1
            for place in range(count):
                loop = alive[place]
                around = _along(values, loop, births[loop], number, u, apexes[at])
                around += _along(values, loop, births[loop], number, apexes[at], v)
                if at == starts[edge]:
                    values[loop, edge] = around % prime if around else 0
                sums[loop] = 0 if at == starts[edge] else (around - values[loop, edge]) % prime
                youngest = place if sums[loop] else youngest
            if youngest < 0:
                continue
            dying = alive[youngest]
            deaths[dying] = edge
            for place in range(youngest):
                loop, factor = alive[place], 0
                while (sums[loop] + factor * sums[dying]) % prime:
                    factor += 1
                if factor:
                    _add(values[loop], factor, values[dying], births[dying], edge + 1, prime)
            count -= 1
            for place in range(youngest, count):
                alive[place] = alive[place + 1]


def rips(distances: Array, prime: int = 2) -> Rips:
    """Persistence modulo a prime below 64, from finite, symmetric distances in single precision."""
    m, distances = len(distances), distances.astype(np.float32)
    # Once a point is joined to all others, the complex is a cone, which has no loop.
    left, right = np.nonzero(np.triu(distances <= distances.max(axis=1).min(), 1))
    order = np.argsort(distances[left, right])
    edges = np.column_stack([left[order], right[order]])
    lengths = distances[edges[:, 0], edges[:, 1]].astype(np.float64)
    (apexes, starts), joins = _apexes(edges, m), np.empty(len(edges), bool)
    _mark_joins(edges, np.arange(m), joins)
    parts = np.diff(starts)
    births = np.flatnonzero((parts == 0) & ~joins)
    values = np.empty((len(births), np.flatnonzero(parts > 1).max(initial=-1) + 1), np.int8)
    loops = np.tile(births, (4, 1))  # Births, deaths, and room to work.
    _follow(edges, (apexes, starts), prime, np.empty((m, m), np.int32), loops, values)
    spans = loops[:2].T
    rows = np.flatnonzero(lengths[spans[:, 0]] < lengths[spans[:, 1]])
    pieces = np.column_stack([np.zeros(m), np.append(lengths[joins], np.inf)])
    return Rips(pieces, lengths[spans[rows]], edges, spans[rows], rows, values, prime)
