"""The searches on a PyTorch device: quick products shortlist, and float64 distances rank.

A shortlist that rounding may have left incomplete is made again, at last on the CPU. The index is
the CPU's, so a fitted model is the same whatever searched it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import InvertedFile
from beltrami.neighbors.search.nearest import Nearest
from beltrami.neighbors.search.probes import least_reach
from beltrami.neighbors.search.runner import Held, Runner
from beltrami.neighbors.search.sketch import Result, Sketch
from beltrami.neighbors.search.validation import Validation
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import torch_device
from beltrami.runtime.threads import run_tiles

if TYPE_CHECKING:
    from beltrami.neighbors.search.torch_rows import DeviceRows

# Queries in one product: enough for tensor cores to run at full speed.
_QUERIES = 2048
# An exact search gathers the doubtful queries of this many products, since a retry reads all rows.
_PRODUCTS_PER_TILE = 4
# A shortlist has this many places to spare, or half of k if that is more, to prove complete.
_SPARE = 12
# A retry's shortlist is this many times as long, which gets past most ties.
_LONGER = 4
# With this many validation queries, the tiles' recall is known to about 0.001.
_VALIDATION_QUERIES = 1024
# Points sketched at a time: enough to hide the launches, few enough to keep every thread coding.
_SKETCHES = 4096


@dataclass(frozen=True, eq=False, repr=False)
class _DeviceSearch(ExactSearch):
    space: DenseSpace
    rows: "DeviceRows"

    def _attempt(
        self,
        nearest: Nearest,
        queries: Array,
        pending: Array,
        among: Array | None = None,
        *,
        retry: bool = False,
        error_share: float = 1.0,
    ) -> Array:
        """Fill the lists of the ``pending`` queries, and return those that remain in doubt."""
        from beltrami.neighbors.search.torch_shortlists import Shortlists

        k = nearest.raw.shape[1]
        size = (k + 1 + max(_SPARE, k // 2)) * (_LONGER if retry else 1)
        doubtful = [pending[:0]]
        for start in range(0, len(pending), _QUERIES):
            part = pending[start : start + _QUERIES]
            lists = Shortlists.of(self.rows, queries[part], among, size, precise=retry)
            found = Nearest(nearest.own[part], k, self.space.origin).offer(lists.points, lists.raw)
            _put(nearest, part, found)
            if size < len(self.space):
                doubtful.append(part[~lists.hold_all_within(found.raw[:, -1], error_share)])
        return np.concatenate(doubtful)


class _DeviceExact(_DeviceSearch):
    """Gives the CPU's result, since a list counts only if the worst rounding cannot change it."""

    @property
    def tile(self) -> int:
        return min(_PRODUCTS_PER_TILE * _QUERIES, rows_per_tile(self.space.rows.shape[1], 2**23))

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        return self.nearest(points, points, k)

    def nearest(self, queries: Array, own: Array, k: int) -> Nearest:
        """``queries`` may also be the numbers of points."""
        nearest = Nearest(own, k, self.space.origin)
        doubtful = self._attempt(nearest, queries, np.arange(len(own)))
        doubtful = self._attempt(nearest, queries, doubtful, retry=True)
        for start in range(0, len(doubtful), self.space.tile):
            part = doubtful[start : start + self.space.tile]
            rows = queries[part] if queries.ndim == 2 else self.space.take(queries[part])
            _put(nearest, part, super().nearest(rows, own[part], k))
        return nearest


@dataclass(frozen=True, eq=False, repr=False)
class _DeviceInvertedFile(_DeviceSearch):
    """A tile's points are near each other, and are compared with all the lists that it probes."""

    index: InvertedFile
    #: (tiles, lists) flags.
    probed: Array

    @classmethod
    def of(cls, index: InvertedFile, runner: "DeviceRunner") -> Self:
        """A point gains from its tile's other probes, so the reach is tuned anew, for tiles."""
        space, lists, probes = index.space, index.lists, index.probes

        def least_remoteness(start: int, stop: int) -> Array:
            points = np.arange(start, stop)
            _, probed, remoteness = lists.quantizer.probe(lists.sketches(points), probes.reach)
            least = np.full(len(lists.quantizer), np.inf, np.float32)
            np.minimum.at(least, probed, remoteness)
            return least

        least = np.stack(run_tiles(least_remoteness, len(space), _QUERIES))
        known = Validation.of(runner, space, probes.k, index.seed, _VALIDATION_QUERIES)
        needed = least[known.points[:, None] // _QUERIES, lists.list_of(known.neighbors)]
        reach = least_reach(needed, probes.recall)
        return cls(space, runner.rows.renumbered(space), index, least <= reach)

    @property
    def tile(self) -> int:
        return _QUERIES

    def nearest_to_points(self, points: Array, k: int) -> Nearest:
        lists, probes = self.index.lists, self.index.probes
        probed = self.probed[np.unique(points // _QUERIES)].any(axis=0)
        among = np.flatnonzero(np.repeat(probed, np.diff(lists.starts)))
        nearest, doubtful = Nearest(points, k, self.space.origin), np.arange(len(points))
        if len(among) >= probes.listed:
            # This search needs no proof, and the columns' errors mostly cancel each other.
            likely = self.space.rows.shape[1] ** -0.5
            doubtful = self._attempt(nearest, points, doubtful, among, error_share=likely)
        if len(doubtful):
            _put(nearest, doubtful, self.index.nearest_to_points(points[doubtful], k))
        return nearest


def _put(nearest: Nearest, queries: Array, found: Nearest) -> None:
    nearest.points[queries], nearest.raw[queries] = found.points, found.raw


@dataclass(frozen=True, eq=False, repr=False)
class _DeviceSketch(Sketch):
    rows: "DeviceRows"

    def in_parts(
        self, space: DenseSpace, work: Callable[[Array], Result], label: str | None = None
    ) -> list[Result]:
        sketches = self.rows.renumbered(space).sketcher(self)
        tile = min(_SKETCHES, rows_per_tile(2 * self.rows.width, self.rows.size))
        return run_tiles(lambda a, b: work(sketches(a, b)), len(space), tile, label)


class DeviceRunner(Runner):
    """Sends the points to the device once, for the steps of an index that read them all."""

    may_link = False  # A device compares whole tiles with whole lists.

    def __init__(self, space: DenseSpace, device: Any) -> None:
        self._space, self._device = space, device

    @cached_property
    def rows(self) -> "DeviceRows":
        from beltrami.neighbors.search.torch_rows import DeviceRows

        return DeviceRows(self._space, self._device)

    def on_blocks(self, space: DenseSpace, job: Callable[..., Any], *held: Held) -> list[Held]:
        return [job(space, *map(self._twin, held))]

    def _twin(self, held: Held) -> Held:
        if isinstance(held, Sketch) and self.rows.holds_exact:
            return _DeviceSketch(held.centre, held.scale, held.axes, self.rows)
        return held

    def true_neighbors(self, space: DenseSpace, points: Array, k: int) -> Array:
        if not self.rows.holds_rounded:
            return super().true_neighbors(space, points, k)
        return _DeviceExact(space, self.rows.renumbered(space)).nearest_to_points(points, k).points


def device_runner(space: Space) -> DeviceRunner | None:
    """None unless a PyTorch device is active, and products give the distances of ``space``."""
    device = torch_device()
    if device is None or not isinstance(space, DenseSpace) or space.absolute:
        return None
    return DeviceRunner(space, device)


def on_device(
    search: ExactSearch, runner: DeviceRunner | None = None, *, new_rows: bool = False
) -> ExactSearch:
    """``search`` on the active PyTorch device, if it has such a form.

    New rows do not share their probes there, since a row's result would depend on its batch.
    """
    runner, space = runner or device_runner(search.space), search.space
    if runner is None or not isinstance(space, DenseSpace):
        return search
    if type(search) is ExactSearch:
        return _DeviceExact(space, runner.rows.renumbered(space))
    # To send every tile the rows that it probes would take longer than the CPU's whole search.
    if isinstance(search, InvertedFile) and not new_rows and runner.rows.holds_rounded:
        return _DeviceInvertedFile.of(search, runner)
    return search
