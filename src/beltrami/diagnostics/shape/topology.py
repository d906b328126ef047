"""Counts the data's pieces, loops and voids."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from beltrami.base.targets import read_labels
from beltrami.diagnostics.shape.persistence import persistence
from beltrami.graph.adjacency import by_size, label_components
from beltrami.graph.paths.edges import listed_lengths
from beltrami.graph.repair.stage import Repaired, repair
from beltrami.neighbors.lengths import in_lengths
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import as_cloud
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles, threads

# The strength of a sure loop and of a sure void: their lifetimes, in covering radii.
_SURE = (3.0, 1.5)
# That of a possible one. On blobs, rolls and tables, chance seldom gave more.
_POSSIBLE = (2.3, 1.0)
# Only so many of the largest pieces are searched for loops and voids.
_MOST_PIECES = 30
# A piece with fewer distinct rows than this has no room for a sure loop.
_FEWEST = 20
# Nor has one that is fewer covering radii across: twice the lifetime of a sure loop.
_ACROSS = 6.0
# A stray between two sheets would close a loop, so its edges go. Others may be this many times as
# long as a map allows, or chance gaps would widen into holes.
_SLACK = 2.0
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_FAMILIAR = {(1, 0): "like a ring", (0, 1): "like a sphere", (2, 1): "like a torus"}


@dataclass(frozen=True, repr=False)
class Topology:
    """The shape of the data, as far as bending and stretching cannot change it.

    Attributes:
        betti: The number of pieces, loops and voids. Only sure loops and voids are counted.
        possible: The same, with the doubtful ones.
        clear: Whether nothing is doubtful, and the rows are dense enough to have shown a loop.
        description: The finding in words.
        diagrams: For pieces, loops and voids, an (m, 2) array of the path lengths at which each
            is born and dies. A void that outlives the search dies where the search ends.
        strengths: Each of those lifetimes, in units of the sampling's resolution.
        features: Which of them ``betti`` counts.
        piece: (n,) the piece of each row, 0 being the largest; −1 for a row in no group.
        parts: The ``Topology`` of each group, by label, or else of each of several pieces.
    """

    betti: tuple[int, int, int]
    possible: tuple[int, int, int]
    clear: bool
    description: str
    diagrams: list[Array]
    strengths: list[Array]
    features: list[Array]
    piece: Array
    parts: dict[Any, "Topology"] = field(default_factory=dict)

    def __repr__(self) -> str:
        lines = [f"{name}: {part.betti} {part.description}" for name, part in self.parts.items()]
        lines[_MOST_PIECES:] = ["…"] * (len(lines) > _MOST_PIECES)
        return "\n  ".join([f"Topology {self.betti}: {self.description}", *lines])


def _counted(count: int, noun: str) -> str:
    return f"{_NUMBERS[count] if count < 10 else f'{count:,}'} {noun}{'s' * (count != 1)}"


def _topology(
    diagrams: list[Array],
    strengths: list[Array],
    piece: Array,
    doubt: str = "",
    parts: dict[Any, Topology] | None = None,
) -> Topology:
    """Count the features that are strong enough, and put the result in words."""
    features = [np.isinf(strengths[0]), strengths[1] >= _SURE[0], strengths[2] >= _SURE[1]]
    pieces, loops, voids = (int(mask.sum()) for mask in features)
    maybe = [int(np.sum(s >= least)) for s, least in zip(strengths[1:], _POSSIBLE, strict=True)]
    nouns = "closed loop", "enclosed void"
    found = [_counted(n, noun) for n, noun in zip((loops, voids), nouns, strict=True) if n]
    text = _counted(pieces, "piece")
    if found:
        text += f" with {' and '.join(found)}"
        if pieces == 1 and maybe == [loops, voids] and (loops, voids) in _FAMILIAR:
            text += f", {_FAMILIAR[loops, voids]}"
    more = zip((maybe[0] - loops, maybe[1] - voids), (loops, voids), ("loop", "void"), strict=True)
    if weak := [_counted(n, f"{'further ' * bool(sure)}{noun}") for n, sure, noun in more if n]:
        doubt = f"{' and '.join(weak)} may be real or may be chance"
    if doubt:
        text += f"; {'the rest is' if found else 'loops and voids are'} unclear: {doubt}"
    elif not found:
        text += " with no loops or voids"
    betti, possible = (pieces, loops, voids), (pieces, maybe[0], maybe[1])
    return Topology(
        betti, possible, not doubt, text, diagrams, strengths, features, piece, parts or {}
    )


def _unsearched(piece: Array, count: int, doubt: str) -> Topology:
    diagrams = [np.tile([0, np.inf], (count, 1)), np.empty((0, 2)), np.empty((0, 2))]
    return _topology(diagrams, [np.full(count, np.inf), np.empty(0), np.empty(0)], piece, doubt)


def _joined(every: list[Topology], piece: Array, parts: dict[Any, Topology]) -> Topology:
    """The topology of separate things side by side."""
    diagrams = [np.concatenate([one.diagrams[j] for one in every]) for j in range(3)]
    strengths = [np.concatenate([one.strengths[j] for one in every]) for j in range(3)]
    unclear = sum(one.betti[0] for one in every if not one.clear)
    doubt = f"too little to go on in {_counted(unclear, 'piece')}" if unclear else ""
    return _topology(diagrams, strengths, piece, doubt, parts)


def _of_piece(indices: Array, lengths: Array, n_rows: int, share: float, seed: int) -> Topology:
    piece = np.zeros(n_rows, np.int32)
    if len(indices) < _FEWEST:
        return _unsearched(piece, 1, "there are too few distinct rows")
    found = persistence(indices, lengths, share, seed)
    coarse = found.diameter < _ACROSS * found.resolution and not any(found.strengths[2] >= _SURE[1])
    doubt = "the rows lie too far apart to show any" if coarse else ""
    return _topology(found.diagrams, found.strengths, piece, doubt)


def _of_cloud(cloud: Points, point_of_row: Array, k: int, share: float, seed: int) -> Topology:
    """``share`` is how much of the whole work this cloud may take."""
    k = min(k, max(cloud.n_points // 4, 2))
    indices, lengths = Repaired(in_lengths(cloud)).neighbors(k, slack=_SLACK)
    listed = np.isfinite(lengths)
    indices = np.where(listed, indices, np.arange(len(indices), dtype=np.int32)[:, None])
    piece = np.empty(cloud.n_points, np.int32)
    piece[point_of_row] = by_size(label_components(listed_lengths(indices, lengths))[point_of_row])
    sizes, place = np.bincount(piece[point_of_row]), np.empty(cloud.n_points, np.int32)
    count = len(sizes)

    def search(number: int, _: int) -> Topology:
        points = np.flatnonzero(piece == number)
        place[points] = np.arange(len(points))
        own = share * len(points) / cloud.n_points
        return _of_piece(place[indices[points]], lengths[points], sizes[number], own, seed)

    every = run_tiles(search, min(count, _MOST_PIECES), 1)
    if count == 1:
        return every[0]
    parts = dict(enumerate(every))
    if count > _MOST_PIECES:
        every.append(_unsearched(piece, count - _MOST_PIECES, "they were not searched"))
    return _joined(every, piece[point_of_row], parts)


def _of_groups(cloud: Points, groups: Data, k: int, seed: int) -> Topology:
    classes, codes = read_labels(groups, cloud.n_rows)
    if not len(classes):
        raise ValueError("No row has a group. Label some rows, or leave groups out.")

    def search(code: int, _: int) -> Topology:
        points, point_of_row = np.unique(cloud.inverse[codes == code], return_inverse=True)
        if len(points) < _FEWEST:
            alone = np.zeros(len(point_of_row), np.int32)
            return _unsearched(alone, 1, "there are too few distinct rows")
        part = cloud.subset(points, k, seed)
        return _of_cloud(part, part.inverse[point_of_row], k, len(points) / cloud.n_points, seed)

    every = run_tiles(search, len(classes), 1, "Finding loops")
    piece, count = np.full(cloud.n_rows, -1, np.int32), 0
    for code, one in enumerate(every):
        piece[codes == code], count = one.piece + count, count + one.betti[0]
    piece[piece >= 0] = by_size(piece[piece >= 0])
    return _joined(every, piece, dict(zip(classes.tolist(), every, strict=True)))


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
    radii, a void by 1.5. Equal rows count once, and so do near-copies if most rows have some.

    Args:
        X: Rows, or a ``Neighbors``.
        groups: A label for each row. Each group is then studied alone, in ``parts``, and the
            totals are theirs. Rows marked None, NaN, "" or −1 are left out.
        n_neighbors: The size of a neighbourhood. A smaller group of rows is never a piece.
        metric: As in ``find_neighbors``.
        random_state: Seeds the landmarks.
        n_jobs: The number of threads; all cores by default.

    Examples:
        >>> angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> topology(np.column_stack([np.cos(angle), np.sin(angle)]))
        Topology (1, 1, 0): one piece with one closed loop, like a ring
    """
    k, seed = check_count("n_neighbors", n_neighbors, least=2), as_seed(random_state)
    with threads(n_jobs):
        cloud = repair(as_cloud(X, k, metric, seed), seed).cloud
        if groups is None:
            return _of_cloud(cloud, cloud.inverse, k, 1.0, seed)
        return _of_groups(cloud, groups, k, seed)
