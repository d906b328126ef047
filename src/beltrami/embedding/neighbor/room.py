"""Where new rows start on a finished map: among their old neighbours, or in room of their own."""

import numpy as np
from scipy.spatial import KDTree

from beltrami.base.interpolation import mixture
from beltrami.base.principal_components import principal_components
from beltrami.embedding.neighbor.perplexity import PLACE_NEIGHBORS
from beltrami.graph.adjacency import label_components, members
from beltrami.layout.placement import settle
from beltrami.neighbors.growth import Growth
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# A row is of a new kind if its neighbourhood has under this part of the old rows' share of all.
# Of a known kind it has all of that share, and inside a new cluster next to none.
_STRANGE = 0.4
# Rounds of averaging that share over neighbours, so that chance makes no row strange.
_ROUNDS = 3
# Old points around which the room that a group needs is measured.
_MEASURED = 64
# Free room is sought in this many directions, which are 6° apart on a plane.
_DIRECTIONS = 64
# Each try is this many times further out than the last, about as fine a step.
_FURTHER = 1.1
# Parts rows that start in one place, as a share of the spacing of the map.
_JITTER = 0.01


def starting_places(growth: Growth, old_positions: Array, seed: int) -> Array:
    """A position for each of the grown cloud's points."""
    cloud, new, rng = growth.cloud, growth.new, np.random.default_rng(seed)
    positions = np.zeros((cloud.n_points, old_positions.shape[1]))
    positions[growth.old] = old_positions
    tree = KDTree(old_positions, balanced_tree=False)
    near = growth.indices[:, :PLACE_NEIGHBORS]
    is_old = ~growth.is_new[near]
    strange, groups = new_kinds(growth)

    # A row of a known kind starts among its old neighbours, of which the nearest count most.
    weights = is_old[~strange] / np.arange(1, near.shape[1] + 1)
    positions[new[~strange]] = settle(positions, near[~strange], weights, a=1.0, b=1.0)

    # A group of a new kind starts in the free room nearest to its old neighbours.
    shapes = principal_components(cloud, positions.shape[1], seed) if groups else positions
    taken: list[tuple[Array, float]] = []
    for group in groups:
        points, links = new[group], near[group][is_old[group]]
        if not len(links):
            links = growth.old[[cloud.between(points[:1], growth.old).argmin()]]
        radius = _radius(tree, len(points), seed)
        centre = _free_place(tree, taken, np.median(positions[links], axis=0), radius, rng)
        taken.append((centre, radius))
        shape = shapes[points] - shapes[points].mean(axis=0)
        positions[points] = centre + shape * (radius / 2 / (np.linalg.norm(shape.std(axis=0)) or 1))
    positions[new] += rng.normal(0, _JITTER * _radius(tree, 1, seed), positions[new].shape)
    return positions


def new_kinds(growth: Growth) -> tuple[Array, list[Array]]:
    """Which new points are of a new kind, and their groups by size, as places in ``growth.new``."""
    n, near = growth.cloud.n_points, growth.indices[:, :PLACE_NEIGHBORS]
    mean = mixture(near, np.full(near.shape, 1 / near.shape[1]), n)
    own = np.mean(~growth.is_new[near], axis=1)
    share, among_new = own, mean[:, growth.new]
    for _ in range(_ROUNDS):
        share = among_new @ share + own * own
    strange = (share < _STRANGE * len(growth.old) / n) | (own == 0)
    at = np.flatnonzero(strange)
    links = among_new[at][:, at]
    groups = members(label_components((links + links.T).tocsr())) if len(at) else []
    return strange, [at[group] for group in groups]


def _radius(tree: KDTree, size: int, seed: int) -> float:
    """The radius of a ball that holds ``size`` points, at the map's usual density."""
    held = min(size, tree.n - 1)
    distances = tree.query(tree.data[sample(tree.n, _MEASURED, seed)], [held + 1])[0]
    return float(np.median(distances) * (size / held) ** (1 / tree.m)) or 1.0


def _free_place(
    tree: KDTree,
    taken: list[tuple[Array, float]],
    home: Array,
    radius: float,
    rng: np.random.Generator,
) -> Array:
    """The place nearest ``home`` for a ball that holds no point and meets no ``taken`` ball."""
    directions = rng.normal(size=(_DIRECTIONS, tree.m))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    centres = np.array([centre for centre, _ in taken]).reshape(-1, tree.m)
    radii = np.array([other for _, other in taken])
    distance = radius / 2
    while True:
        places = home + distance * directions
        clearance = tree.query(places, distance_upper_bound=2 * radius)[0]
        gaps = np.linalg.norm(places[:, None] - centres, axis=2) - radii
        clearance = np.minimum(clearance, gaps.min(axis=1, initial=np.inf))
        if clearance.max() >= radius:
            return np.asarray(places[clearance.argmax()])
        distance *= _FURTHER
