"""The cell in which each row differs most from the rows like it."""

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.patches import gaps_from_neighbors
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.compilation import kernel
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles

# Cells of the sample that gives each column's spread.
_SPREAD_CELLS = 2_000_000
# A value is a column's habit, and no event, if more than this many rows go as far.
_RARE = 3
# It then counts as this many standard deviations.
_RARE_CELL = 3.0
# A rarer one counts as fewer than this many, unless it is large against the other columns too.
_MOST_MUTED = 4.95


def _column_units(cloud: Points, indices: Array, seed: int) -> tuple[Array, Array, Array]:
    """What counts as one standard deviation of each column: surely, and at least, up and down.

    A column that is mostly one value, such as a border pixel, has next to none, and its rare other
    values are no events. So its sure unit is the other columns', and its least unit on each side
    is one that covers the values that it takes now and then.
    """
    size = max(500, _SPREAD_CELLS // cloud.width)
    points = np.flatnonzero(cloud.mass)
    points = points[sample(len(points), size, seed)]
    rows, shares = cloud.coordinates(points), cloud.mass[points] / cloud.mass[points].sum()
    if sp.issparse(rows):
        spread = np.sqrt(np.maximum(shares @ rows.power(2) - (shares @ rows) ** 2, 0))
        usual = np.sqrt(np.mean(rows.data**2)) / 2 if rows.nnz else 1.0
        units = np.where((rows != 0).mean(axis=0) < 0.25, np.maximum(spread, usual), spread)
        return units, units, units
    rows = rows - rows[0]
    spread = np.sqrt(shares @ np.square(rows - shares @ rows))
    steady = np.equal(*np.quantile(rows[:: 1 + len(rows) // 500], [0.25, 0.75], axis=0))
    usual = np.median(spread[~steady]) if not steady.all() else np.ptp(rows, axis=0).max() / 2
    widest = np.where(steady, np.maximum(spread, usual or 1.0), spread)
    if not steady.any():
        return widest, widest, widest
    # A rare value that the sample missed leaves no trace in it, so its column keeps the wide unit.
    least = np.where(spread > 0, spread, widest)
    gaps = gaps_from_neighbors(cloud, np.column_stack([points, indices[points]]))
    rare = min(_RARE, len(gaps) - 1)
    low, high = np.partition(gaps, [rare, -1 - rare], axis=0)[[rare, -1 - rare]] / _RARE_CELL
    return widest, np.clip(high, least, widest), np.clip(-low, least, widest)


@kernel
def _sizes(gaps: Array, per_sure: Array, per_up: Array, per_down: Array, sizes: Array) -> None:
    """Each gap in its column's sure unit or, if that is more, in its least unit but muted.

    Muting changes nothing up to ``_RARE_CELL``, then levels off short of ``_MOST_MUTED``.
    """
    room = _MOST_MUTED - _RARE_CELL
    for i in range(len(gaps)):
        for j in range(len(per_sure)):
            faint = max(gaps[i, j] * per_up[j], gaps[i, j] * per_down[j])
            beyond = max(faint - _RARE_CELL, 0.0)
            muted = faint - beyond + room * beyond / (room + beyond)
            sizes[i, j] = max(abs(gaps[i, j]) * per_sure[j], muted)


def worst_cells(
    cloud: Points, indices: Array, filled: Array | None, seed: int
) -> tuple[Array, Array]:
    """Each point's column that differs most from its neighbours' mean, and by how much.

    ``filled`` marks the rows' cells that were gaps, which are never to blame.
    """
    sure, up, down = _column_units(cloud, indices, seed)
    columns, deviations = np.empty(cloud.n_points, np.int64), np.empty(cloud.n_points)

    def blame(start: int, stop: int) -> None:
        gaps = gaps_from_neighbors(
            cloud, np.column_stack([np.arange(start, stop), indices[start:stop]])
        )
        if sp.issparse(gaps):
            sizes = abs(gaps)
            sizes.data /= sure[sizes.indices]
        else:
            sizes = np.empty(gaps.shape)
            _sizes(gaps, 1 / sure, 1 / up, -1 / down, sizes)
            if filled is not None:
                sizes[filled[cloud.first[start:stop]]] = 0
        columns[start:stop] = sizes.argmax(axis=1)
        cells = np.arange(stop - start), columns[start:stop]
        deviations[start:stop] = np.copysign(sizes[cells], gaps[cells])

    run_tiles(blame, cloud.n_points, np.clip(rows_per_tile(len(up), 2**17), 128, 4096))
    return columns, deviations
