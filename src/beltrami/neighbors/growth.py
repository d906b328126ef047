"""Adds new rows to a point cloud, and searches for the neighbours of those alone."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.distributed.remote import RemoteSearch
from beltrami.neighbors.input.checks import as_matrix, check_finite, check_measurable
from beltrami.neighbors.input.copies import earliest_copies
from beltrami.neighbors.input.intake import narrowest, take_in
from beltrami.neighbors.metrics import change_rows
from beltrami.neighbors.points import Points
from beltrami.neighbors.search.planner import choose_search
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.given import FunctionSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.neighbors.spaces.sparse import tidy
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.memory import require_memory


@dataclass(frozen=True)
class Growth:
    """A ``cloud`` of the old rows followed by the new ones. Its points are in an order of its own.

    Point p of the old cloud is its point ``old[p]``. ``new`` are the points that equal no old one,
    and ``indices`` and ``distances`` list their nearest, old and new alike.
    """

    cloud: Points
    old: Array
    new: Array
    indices: Array
    distances: Array

    @property
    def is_new(self) -> Array:
        return np.bincount(self.new, minlength=self.cloud.n_points) > 0

    def both_directions(self, weights: Array) -> tuple[Sparse, Sparse]:
        """The ``weights`` that the new points give their neighbours, and those they get back.

        Only the rows of new points have entries. An old point's own weights are not known, so it
        is taken to give back what it gets.
        """
        k = weights.shape[1]
        cells = np.repeat(self.new, k), self.indices[:, :k].ravel()
        given = sp.csr_array((weights.ravel(), cells), (self.cloud.n_points,) * 2)
        to_old = given.multiply(~self.is_new).tocsr()
        return given, sp.csr_array((given - to_old).T + to_old)


def grown(cloud: Points, X_new: Data, k: int, seed: int) -> Growth:
    """Add ``X_new``, and find ``k`` neighbours of each new point. ``cloud`` is left as it is.

    Without coordinates, a new row holds its distances to the old rows and then to the new ones.
    An old point's list gains the new points that list it, so it can miss one that does not.
    """
    if not cloud.knows_all_pairs:
        raise ValueError(
            "update needs a fit to rows or to a full matrix of distances, and this one had only "
            "some distances. Fit again with the new rows included."
        )
    matrix = as_matrix(cloud.new_rows(X_new))
    check_finite(matrix)
    check_measurable(matrix)
    space, earliest = (_with_rows if cloud.has_coordinates else _with_distances)(cloud, matrix)
    k = min(k, len(space) - 1)
    search = choose_search(space, k, "auto", seed, may_link=False)
    point_of_row = np.empty(len(earliest), np.int32)
    point_of_row[search.space.origin] = np.arange(len(space))
    inverse = point_of_row[earliest]
    old = inverse[cloud.first]
    new = np.flatnonzero(search.space.origin >= cloud.n_rows).astype(np.int32)
    indices, distances = search.lists_of(new, k)

    width = min(k, cloud.indices.shape[1])
    lists = np.empty((len(space), width), np.int32), np.empty((len(space), width))
    lists[0][old], lists[1][old] = old[cloud.indices[:, :width]], cloud.distances[:, :width]
    lists[0][new], lists[1][new] = indices[:, :width], distances[:, :width]
    mass = cloud.row_mass
    if mass is not None:
        mass = np.append(mass, np.ones(matrix.shape[0]))
    growth = Growth(
        Points(search, inverse, *lists, mass, cloud.annotated), old, new, indices, distances
    )
    _list_in_return(growth)
    return growth


def _with_rows(cloud: Points, matrix: Data) -> tuple[Space, Array]:
    """The distinct rows, and for each old and new row the earliest one equal to it."""
    search = cloud.search
    space = (search.for_storage() if isinstance(search, RemoteSearch) else search).space
    if isinstance(space, DenseSpace):
        size = 8.0 * (len(space) + 2 * matrix.shape[0]) * cloud.width
        require_memory(size, "Adding these rows", "Use transform, which stores none.")
        parts = [space.read(np.arange(len(space))), narrowest(space.prepare(matrix, 0))]
        space = replace(space, settled=False, unchanged=False)
    elif isinstance(space, FunctionSpace):
        parts = [space.rows[space.where], change_rows(space.rule, matrix, 0)]
    else:
        parts = [space.rows[space.where], space.prepare(matrix, 0)]
    if any(map(sp.issparse, parts)):
        rows = tidy(sp.vstack([tidy(part) for part in parts], format="csr"))
    else:
        rows = np.concatenate(parts)
    n, every = len(space), np.arange(rows.shape[0], dtype=np.int32)
    origin = np.append(space.origin, cloud.n_rows + every[: matrix.shape[0]])
    copy_of = np.append(every[:n], earliest_copies(rows)[n:])
    both = replace(space, rows=rows, where=every, origin=origin.astype(np.int32))
    earliest = origin[np.append(cloud.inverse, copy_of[n:])]
    return both.select(np.flatnonzero(copy_of == every)), earliest


def _with_distances(cloud: Points, matrix: Data) -> tuple[Space, Array]:
    """The same, from the new rows' distances to all."""
    n, m = cloud.n_rows, matrix.shape[0]
    if sp.issparse(matrix) or matrix.shape[1] != n + m:
        raise ValueError(
            f"After a fit to distances, update needs a dense {m} × {n + m} matrix: each new row's "
            f"distances to the {n} fitted rows, then to the {m} new ones. This one is "
            f"{'sparse' if sp.issparse(matrix) else f'{m} × {matrix.shape[1]}'}."
        )
    require_memory(16.0 * (n + m) ** 2, "Adding these distances", "Use transform instead.")
    # Copies share the distances of the first, so that they stay copies.
    first = cloud.space.origin[cloud.inverse]
    to_old, among_new = matrix[:, first], matrix[:, n:]
    return take_in(np.block([[cloud.space.rows, to_old.T], [to_old, among_new]]), "precomputed")


def _list_in_return(growth: Growth) -> None:
    """Merge into each old point's list the new points that list it, and are near enough."""
    indices, distances = growth.cloud.indices, growth.cloud.distances
    width = indices.shape[1]
    nearer = ~growth.is_new[growth.indices] & (growth.distances < distances[growth.indices, -1])
    owners = growth.indices[nearer]
    changed = np.unique(owners)
    owners = np.append(np.repeat(changed, width), owners)
    others = np.append(indices[changed], growth.new[np.nonzero(nearer)[0]])
    apart = np.append(distances[changed], growth.distances[nearer])
    order = np.lexsort((apart, owners))
    kept = order[np.searchsorted(owners[order], changed)[:, None] + np.arange(width)]
    indices[changed], distances[changed] = others[kept], apart[kept]
