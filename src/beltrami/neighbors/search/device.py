"""The searches with their scoring on a PyTorch device. Ranking stays on the CPU, in float64."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import CellSearch
from beltrami.neighbors.search.scan import Nearest
from beltrami.neighbors.spaces.dense import DenseSpace, centred, product_slack
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import torch_device
from beltrami.runtime.seeds import sample

if TYPE_CHECKING:
    from beltrami.neighbors.search.torch_scores import Vectors

# An exact search lists this many more than it needs, so that nearly every list proves complete.
_SPARE = 12


@dataclass(frozen=True, eq=False, repr=False)
class _DeviceExact(ExactSearch):
    """Shortlists by a lower bound. One that the bound cannot prove complete is made again."""

    space: DenseSpace
    vectors: "Vectors"
    centre: Array
    scale: float

    @property
    def tile(self) -> int:
        return 4 * self.space.tile

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        space, every = self.space, np.arange(len(self.space), dtype=np.int32)
        left = centred(queries, np.arange(len(own), dtype=np.int32), self.centre, self.scale)
        slack = product_slack(queries.shape[1])
        lists, bounds = self.vectors.lowest(left[:, :-1], every, k + _SPARE, slack=slack)
        nearest = Nearest(own, k, space.origin).offer(lists, space.pairs(queries, lists))
        doubtful = np.flatnonzero(~(nearest.raw[:, -1] * self.scale**2 + 1e-30 < bounds))
        if len(doubtful):
            found = super().nearest(queries[doubtful], own[doubtful], k)
            nearest.points[doubtful], nearest.raw[doubtful] = found.points, found.raw
        return nearest


@dataclass(frozen=True, eq=False, repr=False)
class _DeviceCells(CellSearch):
    """A cell's points are scored in one product, against every cell that any of them visits."""

    vectors: "Vectors"

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        table, effort = self.table, self.effort
        queries, homes = table.as_queries(table.sketches(points)), table.cells(points)
        visitors, cells, _ = table.partition.visits(queries, effort.reach)
        lists = np.full((len(points), effort.listed), -1, np.int32)
        for home in np.unique(homes):
            own = homes == home
            visited = np.union1d(cells[own[visitors]], home)
            among = np.concatenate([np.arange(*table.starts[c : c + 2]) for c in visited])
            centre = table.partition.centres[home]
            found = self.vectors.lowest(queries[own], among, effort.listed, centre)[0]
            lists[own, : found.shape[1]] = found
        if (short := lists[:, -1] < 0).any():
            lists[short] = table.shortlists(queries[short], effort.reach, effort.listed)
        return self.ranked(self.space.read(points), points, k, lists)


def on_device(search: ExactSearch, *, new_rows: bool = False) -> ExactSearch:
    """``search`` with its scoring on the active PyTorch device, if it has such a form.

    New rows are not scored cell by cell there, since a row's result would depend on its batch.
    """
    device, space = torch_device(), search.space
    if device is None or not isinstance(space, DenseSpace):
        return search
    from beltrami.neighbors.search.torch_scores import Vectors

    if isinstance(search, CellSearch) and not new_rows:
        table = search.table
        vectors = Vectors(table.sketches, len(table), table.partition.centres.shape[1], device)
        return _DeviceCells(space, search.sketch, table, search.effort, search.seed, vectors)
    if type(search) is not ExactSearch or space.absolute:
        return search
    few = space.take(sample(len(space), 64, 0))
    centre = np.median(few, axis=0)
    scale = 1 / (float(np.median(np.abs(few - centre).max(axis=1))) or 1.0)

    def read(points: Array) -> Array:
        return centred(*space.locate(points), centre, scale)[:, :-1]

    return _DeviceExact(space, Vectors(read, len(space), len(centre), device), centre, scale)
