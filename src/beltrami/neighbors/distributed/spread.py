"""Points whose rows are spread over the workers of a Dask cluster."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.distributed import tasks
from beltrami.neighbors.distributed.cluster import Blocks, Cluster, Future, block_height
from beltrami.neighbors.input.checks import as_matrix
from beltrami.neighbors.input.copies import earliest_equal
from beltrami.neighbors.input.intake import FEW_COLUMNS, distinct, take_in
from beltrami.neighbors.input.sources import check_sized
from beltrami.neighbors.metrics import Base, MetricLike, rule_of
from beltrami.neighbors.spaces.dense import DenseSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.devices import is_dask_array, on_dask

_NO_POINTS = np.empty(0, np.int32)


def as_spreadable(X: Data) -> Data:
    """``X`` as a Dask array of rows if workers can read it themselves, else as ``as_matrix``."""
    if type(X).__module__.startswith("zarr") and X.ndim == 2:
        import dask.array

        X = dask.array.from_zarr(X)
    if is_dask_array(X) and X.ndim == 2 and X.dtype.kind in "biuf":
        check_sized(X)
        if X.size:
            return X
    return as_matrix(X)


def shell(space: DenseSpace, points: Array = _NO_POINTS, where: Array = _NO_POINTS) -> DenseSpace:
    """These points without their rows, to send to a worker that has those."""
    rows = np.empty((0, space.rows.shape[1]), space.rows.dtype)
    return replace(space, rows=rows, where=where, origin=space.origin[points])


def on_blocks(
    space: DenseSpace, job: Callable[..., Any], *futures: Future
) -> tuple[list[Array], list[Future]]:
    """The points in each block, and ``job(space of those points, *futures)`` beside that block."""
    parts = list(space.rows.split(space.where))
    return [points for _, points, _ in parts], [
        space.rows.on_block(index, partial(tasks.in_block, job, shell(space, points, at)), *futures)
        for index, points, at in parts
    ]


def on_points(
    space: DenseSpace, points: Array, job: Callable[..., Any], *futures: Future
) -> Future:
    """``job(space of these points, *futures)``, with their rows brought to one worker."""
    task = partial(tasks.in_rows, job, shell(space, points))
    return space.rows.on_rows(space.where[points], task, *futures)


def take_in_anywhere(X: Data, metric: MetricLike) -> tuple[Space, Array]:
    """``take_in``, on the workers where the backend is Dask and the rows are dense and wide."""
    rule = rule_of(metric)
    if not (on_dask(X) and rule.base in (Base.SQUARES, Base.ABSOLUTE) and rule.n_columns is None):
        return take_in(X, metric)
    cluster, matrix = Cluster.current(), as_spreadable(X)
    if sp.issparse(matrix) or matrix.shape[1] <= FEW_COLUMNS or matrix.shape[0] < 2:
        return take_in(matrix, metric)
    if cluster is None:
        if on_dask(None):  # Asked for by name, and not just implied by a Dask array.
            raise ValueError(
                "backend='dask' needs a cluster. Start one on this machine with "
                "distributed.Client(), or connect to one with distributed.Client(ADDRESS)."
            )
        return take_in(matrix, metric)
    assert isinstance(metric, str)
    rows = Blocks.of(cluster, matrix, block_height(matrix))
    every, changes = np.arange(rows.shape[0], dtype=np.int32), rule.change is not None
    space = DenseSpace(metric, rows.shape[1], rows, every, every, settled=True, unchanged=changes)
    hashes = [
        rows.on_block(index, partial(tasks.inspect, shell(space), index * rows.height))
        for index in range(len(rows))
    ]

    def differ(a: Array, b: Array) -> Array:
        return np.asarray(on_points(space, np.concatenate([a, b]), tasks.differ).result())

    # Waiting in order reports the earliest bad row.
    earliest = earliest_equal(np.concatenate([h.result() for h in hashes]), differ, rows.height)
    return distinct(space, earliest), earliest
