"""Counts the data's pieces, loops and voids."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from beltrami.base.null import Null, Provenance, draw_rows
from beltrami.base.related_columns import related_columns
from beltrami.base.targets import read_labels
from beltrami.diagnostics.shape.betti import (
    MOST_PIECES,
    POSSIBLE,
    SURE,
    TOUCHING,
    Topology,
    described,
    side_by_side,
    unsearched,
    with_holes_of,
)
from beltrami.diagnostics.shape.persistence import Persistence, persistence
from beltrami.diagnostics.shape.surfaces import classified
from beltrami.geometry.signs import listed_pieces
from beltrami.graph.adjacency import by_size, members
from beltrami.graph.repair.stage import Repaired, repair
from beltrami.neighbors.lengths import in_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import run_tiles, threads

# A piece with fewer distinct rows than this has no room for a sure loop.
_FEWEST = 20
# Nor has one that is fewer covering radii across: twice the lifetime of a sure loop.
_ACROSS = 6.0
# A stray between two sheets would close a loop, so its edges go. Others may be this many times as
# long as a map allows, or chance gaps would widen into holes.
_SLACK = 2.0
# A null sample with no hole counts as having one of this share of a sure strength.
_WEAKEST = 0.25
# Between related columns, a hole this many times as strong as one null sample's is beyond doubt.
# That sample shows the holes that the columns' own values make, as ratings and filled gaps do.
_PLAIN = 3.0
# A group of related columns is studied alone if it has no more than a flat torus needs.
_PART_COLUMNS = 4
# So many such groups are, at most.
_MOST_PARTS = 3
# Rows that a part is studied on. More would not be seen by 400 landmarks.
_PART_ROWS = 10_000
# Closer looks at several loops: the densest share of the points, and the share of the neighbours.
# The first parts strands that a wide neighbourhood joins, the second those that noise joins.
_CLOSER = ((1.0, 1 / 2), (0.8, 2 / 3))
# Two loops that become one grow by at least this factor. Thinning alone adds up to a third.
_LONGER = 1.5


@dataclass(frozen=True)
class _Pieces:
    """Each point's piece, and the holes of the largest pieces: None for one that is too small."""

    piece: Array
    holes: list[Persistence | None]

    def strengths(self) -> tuple[Array, Array]:
        """Those of all loops and of all voids, as multiples of the least that is sure."""
        searched = [one.strengths for one in self.holes if one is not None]
        loops = np.concatenate([[], *(strengths[1] for strengths in searched)])
        voids = np.concatenate([[], *(strengths[2] for strengths in searched)])
        return loops / SURE[0], voids / SURE[1]


def _search(
    cloud: Points, point_of_row: Array, k: int, share: float, seed: int, with_voids: bool = True
) -> _Pieces:
    """``share`` is how much of the whole work this cloud may take."""
    k = min(k, max(cloud.n_points // 4, 2))
    indices, lengths = Repaired(in_lengths(cloud)).neighbors(k, slack=_SLACK)
    listed = np.isfinite(lengths)
    indices = np.where(listed, indices, np.arange(len(indices), dtype=np.int32)[:, None])
    piece, place = np.empty((2, cloud.n_points), np.int32)
    piece[point_of_row] = by_size(listed_pieces(indices, listed)[point_of_row])

    def search(number: int, _: int) -> Persistence | None:
        points = np.flatnonzero(piece == number)
        if len(points) < _FEWEST:
            return None
        place[points] = np.arange(len(points))
        own = share * len(points) / cloud.n_points
        return persistence(place[indices[points]], lengths[points], own, seed, with_voids)

    return _Pieces(piece, run_tiles(search, min(int(piece.max()) + 1, MOST_PIECES), 1))


def _bar(
    cloud: Points, found: _Pieces, k: int, share: float, provenance: Provenance, seed: int
) -> float:
    """The multiple of a sure strength that a hole needs, to beat those of the null."""
    loops, voids = found.strengths()
    strengths = np.concatenate([loops[loops >= 1], voids[voids >= 1]])
    if not len(strengths):
        return 1.0
    # Where the columns are known to be related, holes too weak to be possible ones are not told
    # apart. Their scatter would raise the bar, and take many more samples to settle.
    related = related_columns(cloud, provenance, seed)
    least = _WEAKEST if related == [] else POSSIBLE[0] / SURE[0]

    def strongest(drawn: Points) -> float:
        holes = _search(drawn, drawn.inverse, k, share, seed, bool(np.any(voids >= 1)))
        return float(np.concatenate(holes.strengths()).max(initial=least))

    null = Null.at_full_size(cloud, provenance, seed)
    return null.bar(strengths, strongest, k, _PLAIN if related else np.inf)


def _longest_loop(found: Persistence | None) -> float:
    """The path length at which the last of the possible loops fills in."""
    if found is None:
        return 0.0
    return float(found.diagrams[1][found.strengths[1] >= POSSIBLE[0], 1].max(initial=0))


def _strands_touch(cloud: Points, points: Array, found: Persistence, k: int, seed: int) -> bool:
    """Whether a piece's loops become a longer one without its weakest links.

    A curve that passes close to itself is cut short there into several loops. A true crossing is
    denser than the rest, and stays.
    """
    reach = cloud.nearest(k)[1][points, -1]
    share = len(points) / cloud.n_points
    for densest, nearest in _CLOSER:
        kept = points[reach <= np.quantile(reach, densest, method="higher")]
        few = int(np.ceil(nearest * k))
        part = cloud.subset(kept[sample(len(kept), _PART_ROWS, seed)], few, seed)
        holes = _search(part, part.inverse, few, share, seed, with_voids=False).holes
        if max(map(_longest_loop, holes)) > _LONGER * _longest_loop(found):
            return True
    return False


def _of_piece(
    found: Persistence | None, n_rows: int, bar: float, strands_touch: Callable[[Persistence], bool]
) -> Topology:
    piece = np.zeros(n_rows, np.int32)
    if found is None:
        return unsearched(piece, 1, "there are too few distinct rows")
    pieces, loops, voids = found.strengths
    features = [np.isinf(pieces), loops / SURE[0] > max(bar, 1), voids / SURE[1] > max(bar, 1)]
    coarse = found.diameter < _ACROSS * found.resolution and not features[2].any()
    doubt = "the rows lie too far apart to show any" if coarse else ""
    if features[1].sum() > 1 and not features[2].any() and strands_touch(found):
        doubt = TOUCHING
    counts = described(found.diagrams, found.strengths, features, piece, doubt)
    return replace(counts, cover=found.cover)


def _of_cloud(
    cloud: Points,
    point_of_row: Array,
    k: int,
    share: float,
    provenance: Provenance,
    seed: int,
    loops_only: bool = False,
) -> Topology:
    found = _search(cloud, point_of_row, k, share, seed, not loops_only)
    bar = _bar(cloud, found, k, share, provenance, seed)
    piece = found.piece[point_of_row]
    sizes = np.bincount(piece)
    points = members(found.piece)
    every = [
        _of_piece(one, sizes[i], bar, partial(_strands_touch, cloud, points[i], k=k, seed=seed))
        for i, one in enumerate(found.holes)
    ]
    if not loops_only:
        every = [classified(one, cloud, points[i], seed) for i, one in enumerate(every)]
    if len(sizes) == 1:
        return every[0]
    parts = dict(enumerate(every))
    if len(sizes) > MOST_PIECES:
        every.append(unsearched(piece, len(sizes) - MOST_PIECES, "they were not searched"))
    return side_by_side(every, piece, parts)


def _of_groups(cloud: Points, groups: Data, k: int, seed: int) -> Topology:
    classes, codes = read_labels(groups, cloud.n_rows)
    if not len(classes):
        raise ValueError("No row has a group. Label some rows, or leave groups out.")

    def search(code: int, _: int) -> Topology:
        points, point_of_row = np.unique(cloud.inverse[codes == code], return_inverse=True)
        if len(points) < _FEWEST:
            alone = np.zeros(len(point_of_row), np.int32)
            return unsearched(alone, 1, "there are too few distinct rows")
        part = cloud.subset(points, k, seed)
        share = len(points) / cloud.n_points
        return _of_cloud(part, part.inverse[point_of_row], k, share, Provenance(), seed)

    every = run_tiles(search, len(classes), 1, "Finding loops")
    piece, count = np.full(cloud.n_rows, -1, np.int32), 0
    for code, one in enumerate(every):
        piece[codes == code], count = one.piece + count, count + one.betti[0]
    piece[piece >= 0] = by_size(piece[piece >= 0])
    return side_by_side(every, piece, dict(zip(classes.tolist(), every, strict=True)))


def _of_columns(
    cloud: Points, columns: Array, k: int, provenance: Provenance, seed: int
) -> Topology:
    """The topology of these columns alone, in the rows that have no gap in them."""
    points = draw_rows(cloud, _PART_ROWS, seed)
    if provenance.gaps is not None:
        points = points[~provenance.gaps[np.ix_(cloud.first[points], columns)].any(axis=1)]
    rows = cloud.coordinates(points)[:, columns]
    if len(np.unique(rows, axis=0)) < _FEWEST:
        return unsearched(np.zeros(len(rows), np.int32), 1, "there are too few distinct rows")
    part = repair(Points.of(rows, k, cloud.metric, seed), seed).cloud
    column = None if provenance.column is None else provenance.column[columns]
    return _of_cloud(part, part.inverse, k, 1.0, Provenance(column), seed)


def find_topology(
    cloud: Points, k: int, provenance: Provenance, seed: int, loops_only: bool = False
) -> Topology:
    """``topology``, of rows whose preparation is known. ``loops_only`` seeks no voids or twists."""
    provenance = provenance.shuffling_coordinates(cloud)
    pooled = repair(cloud, seed).cloud
    found = _of_cloud(pooled, pooled.inverse, k, 1.0, provenance, seed, loops_only)
    if any(found.betti[1:]) and provenance.gaps is not None and provenance.has_columns(cloud):
        complete = _of_columns(cloud, np.arange(cloud.width), k, provenance, seed)
        found = with_holes_of(found, complete, ())
    if any(found.betti[1:]):
        return found
    # An independent column adds no hole, but it thins the rows out until they show none.
    for columns in (related_columns(cloud, provenance, seed) or [])[:_MOST_PARTS]:
        is_less = len(columns) < cloud.width or provenance.gaps is not None
        if is_less and len(columns) <= _PART_COLUMNS:
            part = _of_columns(cloud, columns, k, provenance, seed)
            if any(part.betti[1:]):
                return with_holes_of(found, part, tuple(columns.tolist()))
    return found


def topology(
    X: Data,
    groups: Data = None,
    *,
    n_neighbors: int = 15,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> Topology:
    """Count the pieces, loops and voids of the data: its Betti numbers, modulo 2.

    Pieces are those of the neighbour graph. In each, up to 400 landmarks are joined at growing
    path lengths, and a hole counts if it outlasts those that sampling makes: a loop by 3 covering
    radii, a void by 1.5. It must also outlast those of the same rows with each column shuffled.
    Equal rows count once, and so do near-copies if most rows have some.

    Args:
        X: Rows, or a ``Neighbors``.
        groups: A label for each row. Each group is then studied alone, in ``parts``, and the
            totals are theirs. Rows marked None, NaN, "" or −1 are left out.
        n_neighbors: The size of a neighbourhood. A smaller group of rows is never a piece.
        metric: As in ``find_neighbors``.
        random_state: Seeds the landmarks and the shuffling.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> topology(np.column_stack([np.cos(angle), np.sin(angle)]))
        Topology (1, 1, 0): one piece with one closed loop, like a ring
    """
    k, seed = check_count("n_neighbors", n_neighbors, least=2), as_seed(random_state)
    with threads(n_jobs):
        cloud = as_cloud(X, k, metric, seed)
        if groups is None:
            return find_topology(cloud, k, Provenance(), seed)
        return _of_groups(repair(cloud, seed).cloud, groups, k, seed)
