"""Work on more rows than memory holds, a block at a time: here, or on a Dask cluster's workers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.distributed.cluster import Blocks, Cluster
from beltrami.neighbors.input.checks import check_finite, rows_per_tile
from beltrami.neighbors.input.sources import release, scratch
from beltrami.neighbors.metrics import MetricLike, change_rows, rule_of
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.devices import on_dask, using
from beltrami.runtime.threads import run_tiles

#: From a model and some rows to arrays with an entry for each row. A cluster pickles it.
Work: TypeAlias = Callable[[Any, Data], Sequence[Array]]

# Rows in a block: a thread then needs under 100 MB, and works for about half a second.
_ROWS = 2**15
# The cells in a block of dense rows, if that makes fewer.
_CELLS = 2**23


def in_blocks(work: Work, model: Any, X: Data, metric: MetricLike, label: str) -> list[Array]:
    """``work(model, X)``, where no row's result depends on the others.

    Each block's results go to a temporary file as they are made. A row that ``metric`` does not
    take is refused under its number in ``X``.
    """
    n, height = X.shape[0], _height(X)
    if n <= height or metric == "precomputed":
        return list(work(model, X))
    checked = partial(_checked, work, metric)
    # One row gives the results' types, and lets the model tune its search before it is shared.
    with here():
        results = [_room_for(n, first) for first in checked(0, X[:1], model)]

    def keep(start: int, found: Sequence[Array]) -> None:
        for result, block in zip(results, found, strict=True):
            result[start : start + len(block)] = block
            release(result)
        release(X)

    if on_dask(None) and (cluster := Cluster.current()):
        _on_cluster(cluster, checked, model, X, keep, label)
    else:
        run_tiles(lambda a, b: keep(a, checked(a, X[a:b], model)), n, height, label)
    return results


def here() -> AbstractContextManager[None]:
    """Keep the enclosed work off the cluster, so that its result can be sent there whole."""
    return using("cpu" if on_dask(None) else "auto")


def _height(X: Data) -> int:
    return _ROWS if sp.issparse(X) else min(_ROWS, rows_per_tile(X.shape[1], _CELLS))


def _checked(work: Work, metric: MetricLike, start: int, block: Data, model: Any) -> Any:
    check_finite(block, start)
    change_rows(rule_of(metric), block, start)
    return work(model, block)


def _room_for(n: int, first: Array) -> Array:
    """An array of ``n`` entries like the first. It lies column by column, as Arrow takes it."""
    shape = (n, *first.shape[1:])
    return np.empty(shape, object) if first.dtype == object else scratch(shape[::-1], first.dtype).T


def _on_cluster(
    cluster: Cluster,
    checked: Callable[..., Any],
    model: Any,
    X: Data,
    keep: Callable[[int, Sequence[Array]], None],
    label: str,
) -> None:
    """Workers read their own blocks of a file that they all see. Other rows are sent in turn."""
    height, sent = _height(X), cluster.put(model)
    shared = None if sp.issparse(X) else Blocks.of_shared_file(cluster, X, height)

    def steps(index: int) -> None:
        start, job = index * height, partial(checked, index * height)
        if shared is None:
            found = cluster.submit(job, cluster.put(X[start : start + height]), sent)
        else:
            found = shared.on_block(index, job, sent)
        keep(start, found.result())

    cluster.drive(steps, -(-X.shape[0] // height), label, sent)
