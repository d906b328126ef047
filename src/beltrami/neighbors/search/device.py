"""The searches with their scoring on a PyTorch device. Ranking stays on the CPU, in float64."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import InvertedFile, ranked
from beltrami.neighbors.search.nearest import Nearest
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
class _DeviceInvertedFile(InvertedFile):
    """A list's points are scored in one product, against every list that any of them probes."""

    vectors: "Vectors"

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        lists, probes = self.lists, self.probes
        queries, labels = lists.as_queries(lists.sketches(points)), lists.list_of(points)
        query, probed, _ = lists.quantizer.probe(queries, probes.reach)
        shortlists = np.full((len(points), probes.listed), -1, np.int32)
        for label in np.unique(labels):
            own = labels == label
            wanted = np.union1d(probed[own[query]], label)
            among = np.concatenate([np.arange(*lists.starts[c : c + 2]) for c in wanted])
            centroid = lists.quantizer.centroids[label]
            found = self.vectors.lowest(queries[own], among, probes.listed, centroid)[0]
            shortlists[own, : found.shape[1]] = found
        if (short := shortlists[:, -1] < 0).any():
            shortlists[short] = lists.shortlists(queries[short], probes.reach, probes.listed)
        return ranked(self.space, self.space.read(points), points, k, shortlists)


def on_device(search: ExactSearch, *, new_rows: bool = False) -> ExactSearch:
    """``search`` with its scoring on the active PyTorch device, if it has such a form.

    New rows are not scored list by list there, since a row's result would depend on its batch.
    """
    device, space = torch_device(), search.space
    if device is None or not isinstance(space, DenseSpace):
        return search
    from beltrami.neighbors.search.torch_scores import Vectors

    if isinstance(search, InvertedFile) and not new_rows:
        lists = search.lists
        vectors = Vectors(lists.sketches, len(lists), lists.quantizer.centroids.shape[1], device)
        return _DeviceInvertedFile(space, search.sketch, lists, search.probes, search.seed, vectors)
    if type(search) is not ExactSearch or space.absolute:
        return search
    few = space.take(sample(len(space), 64, 0))
    centre = np.median(few, axis=0)
    scale = 1 / (float(np.median(np.abs(few - centre).max(axis=1))) or 1.0)

    def read(points: Array) -> Array:
        return centred(*space.locate(points), centre, scale)[:, :-1]

    return _DeviceExact(space, Vectors(read, len(space), len(centre), device), centre, scale)
