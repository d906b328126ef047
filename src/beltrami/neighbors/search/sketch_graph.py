"""The links between points that a walk follows, with each point's sketch coded in a row of its own.

Where the spectrum is flat, as in embeddings of text, a row's neighbours are spread over most of
the lists. A walk from the nearest few lists finds the rest far sooner than probing them would.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search import walk
from beltrami.neighbors.search.codes import from_zero, query_scales
from beltrami.neighbors.search.sketch import SHARED
from beltrami.neighbors.search.walk import Trail, follow, forget, keep, meet
from beltrami.runtime.arrays import Array, aligned_empty
from beltrami.runtime.compilation import kernel
from beltrami.runtime.simd.prefetch import prefetch
from beltrami.runtime.simd.quads import BATCH, ROW_STEP, byte_products
from beltrami.runtime.threads import run_tiles

# At most this share of the points count as unlike the others,
_UNLIKE = 0.03
# and none whose sketch misses less than this many times the median length.
_TYPICAL = 1.3


@kernel
def _walk(
    queries: tuple[Array, Array],
    seeds: Array,
    graph: tuple[Array, Array, Array],
    products: Array,
    trail: Trail,
    beams: Array,
    width: int,
) -> None:
    (links, codes, scales), (own_codes, about), points = graph, queries, trail[1]
    for i in range(len(beams)):
        step, square, total = about[i, 0], about[i, 1], int(about[i, 2])
        done, count = 0, meet(seeds, i, trail, 0)
        while done < count:
            for start in range(done, count, BATCH):
                for c in range(start, start + BATCH):
                    prefetch(scales, points[np.uint64(c)] * scales.strides[0])
                byte_products(own_codes, i, total, codes, points, start, products)
            for c in range(np.uint64(done), np.uint64(count)):
                across = (step + step) * scales[points[c], 0] * np.float32(products[c])
                keep(beams, i, square + scales[points[c], 1] - across, points[c])
            done, count = count, follow(beams, i, width, links, trail, count)
        forget(trail, count)


@dataclass(frozen=True, eq=False, repr=False)
class SketchGraph:
    """A new row starts from the lists within ``reach``. The codes are offsets from zero.

    A point whose sketch misses a length over ``most_missed`` is unlike the others.
    """

    reach: float
    links: Array
    codes: Array
    scales: Array
    most_missed: float
    #: The columns of a sketch, without the padding of its code.
    width: int

    @classmethod
    def of(cls, reach: float, links: Array, sketches: Callable[[Array], Array], width: int) -> Self:
        """``sketches(points)`` gives those of some points, in ``width`` columns."""
        codes = aligned_empty((len(links), width + -width % ROW_STEP), np.int8)
        scales = np.empty((len(links), 2), np.float32)

        def code(start: int, stop: int) -> Array:
            some = sketches(np.arange(start, stop))
            codes[start:stop], scales[start:stop] = from_zero(some)
            return some[:, -1].copy()

        missed = np.concatenate(run_tiles(code, len(links), rows_per_tile(width, 2**17)))
        most = max(np.quantile(missed, 1 - _UNLIKE), _TYPICAL * np.median(missed))
        return cls(reach, links, codes, scales, float(most), width)

    def as_queries(self, points: Array) -> tuple[Array, Array]:
        """These points' codes and scales, with the share of the missed length that they score."""
        codes = self.codes.take(points, axis=0)
        codes[:, self.width - 1] = np.rint(SHARED * codes[:, self.width - 1])
        return codes, self.scales.take(points, axis=0)

    def is_unlike(self, points: Array) -> Array:
        return np.asarray(
            self.codes[points, self.width - 1] * self.scales[points, 0] > self.most_missed
        )

    def walk(self, queries: tuple[Array, Array], seeds: Array, size: int, beam: int) -> Array:
        """The ``size`` best points that each coded query meets from its ``seeds``.

        It follows the links of the best ``beam``.
        """
        beams = walk.empty_beams(len(seeds), max(beam, size))
        trail, graph = walk.empty_trail(len(self.links)), (self.links, self.codes, self.scales)
        products = np.empty_like(trail[1], np.int32)
        _walk((queries[0], query_scales(*queries)), seeds, graph, products, trail, beams, beam)
        return walk.beam_points(beams[:, :size])
