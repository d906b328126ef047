"""The maps in the page, as finely as there is room for, and each row's neighbours."""

import numpy as np

from beltrami.report.packing import Packed, pack_array, pack_rounded, size_of
from beltrami.report.results import MapView, Report
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# The frame leaves out this share of rows at each end, if they lie further than one frame beyond.
_TAIL = 0.005
# From this many rows on, it may leave out at least one.
_FEWEST = 30
# The bits of a coordinate within the frame, of which the most that fit are used. Twenty allow a
# zoom of 4,000, and twelve one of 16.
_BITS = (20, 16, 14, 12)
# The best map has at least this many.
_BEST_BITS = 16
# Stretch and magnification are shown up to this power of two.
_OCTAVES = 4
# They are rounded to this share of an octave.
_STEP = 0.25
# The bytes that those two and trust take for a row, as measured.
_MEASURES = 1.5
# Morton's curve runs through a grid with this many bits a side: a cell for each of a million rows.
_CURVE_BITS = 10


def _frame(view: MapView) -> tuple[Array, Array, int]:
    """The lowest and highest coordinates that the map shows at first, and the rows beyond them."""
    Y = view.coordinates
    if view.name == "globe":
        return -np.ones(3), np.ones(3), 0
    if view.guides:
        Y = np.vstack([Y, *view.guides])
        return Y.min(axis=0), Y.max(axis=0), 0
    tail = max(1, int(_TAIL * len(Y))) if len(Y) >= _FEWEST else 0
    low, high = np.partition(Y, [tail, -1 - tail], axis=0)[[tail, -1 - tail]]
    reach = (high - low).max() or np.inf
    near = Y[np.all((low - reach <= Y) & (high + reach >= Y), axis=1)]
    return near.min(axis=0), near.max(axis=0), len(Y) - len(near)


def _pack_map(view: MapView, bits: int, n_neighbors: int) -> tuple[Packed, Array]:
    """Also returns its ``steps``: coordinates that run from 0 to 2^bits across the frame."""
    low, high, beyond = _frame(view)
    middle, unit = (low + high) / 2, float((high - low).max()) / 2 or 1.0
    steps = np.rint(((view.coordinates - middle) / unit + 1).astype(float) * 2 ** (bits - 1))
    steps = steps.clip(-(2**30), 2**30).astype(np.int32).T
    area, angle = (np.log2(np.maximum(one, 2.0**-_OCTAVES)) for one in (view.area, view.angle))
    packed = {
        "name": view.name,
        "title": view.title,
        "globe": view.name == "globe",
        "bits": bits,
        "steps": [pack_array(axis) for axis in steps],
        "frame": ((high - low) / 2 / unit).tolist(),
        "beyond": beyond,
        "guides": [((line - middle) / unit).round(4).tolist() for line in view.guides],
        "kept": pack_rounded(view.kept, 0, 1, 1 / n_neighbors),
        "area": pack_rounded(area, -_OCTAVES, _OCTAVES, _STEP),
        "angle": pack_rounded(angle, 0, _OCTAVES, _STEP),
    }
    return packed, steps


def _ranks_along_curve(steps: Array, bits: int) -> Array:
    """Each row's place along Morton's curve through a map. ``neighbors.js`` finds the same."""
    side = 2**_CURVE_BITS
    # A cell's bits, with a zero between each two.
    spread = sum((np.arange(side) >> bit & 1) << 2 * bit for bit in range(_CURVE_BITS))
    across, up = np.take(spread, (steps[:2] >> (bits - _CURVE_BITS)).clip(0, side - 1))
    ranks = np.empty(len(across), np.int32)
    ranks[np.argsort(2 * across + up, kind="stable")] = np.arange(len(across))
    return ranks


def _pack_neighbors(report: Report, ranks: Array, room: float) -> Packed:
    """As many neighbours of each row as fit in ``room`` bytes, and at least one.

    A neighbour is stored as its offset in rank, which is small since the map keeps it near. Offsets
    0, −1, 1, −2 … become 0, 1, 2, 3 …, so that their high bytes are zero. Zero means none.
    """

    def pack(column: int) -> Packed:
        others = report.neighbors[:, column]
        offsets = np.where(others < 0, 0, ranks[others] - ranks)
        return pack_array(2 * np.abs(offsets) - (offsets < 0))

    # The last neighbour is the farthest, and takes the most room.
    count = report.neighbors.shape[1]
    count = int(np.clip(room // size_of(pack(count - 1)), 1, count))
    return {
        "curveBits": _CURVE_BITS,
        "offsets": run_tiles(lambda column, _: pack(column), count, 1),
        "copies": pack_array(report.copies.astype(np.int32)),
    }


def pack_maps(report: Report, for_maps: float, for_neighbors: float) -> Packed:
    """The ``maps`` and the ``neighbors``, in about so many bytes each."""
    n, axes = len(report.row_numbers), sum(view.coordinates.shape[1] for view in report.maps)
    # Base 64 makes four characters of three bytes.
    fitting = 8 * (0.75 * for_maps / n - _MEASURES * len(report.maps)) / axes
    bits = next((some for some in _BITS if some <= fitting), _BITS[-1])

    def pack(at: int, _: int) -> tuple[Packed, Array]:
        own = bits if at else max(bits, _BEST_BITS)
        return _pack_map(report.maps[at], own, report.n_neighbors)

    maps, steps = zip(*run_tiles(pack, len(report.maps), 1), strict=True)
    ranks = _ranks_along_curve(steps[0], maps[0]["bits"])
    return {"maps": list(maps), "neighbors": _pack_neighbors(report, ranks, for_neighbors)}
