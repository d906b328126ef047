"""A fit to more rows than memory allows: of a sample, after which the others are placed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.base.novelty import collected
from beltrami.formats.columns import spread_column
from beltrami.neighbors.blocks import here, in_blocks
from beltrami.neighbors.input.sources import is_mapped
from beltrami.neighbors.points import Points
from beltrami.neighbors.rare_groups import sample_with_rare_groups
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.devices import torch_device
from beltrami.runtime.errors import check_count, option
from beltrami.runtime.memory import available_memory, require_memory
from beltrami.runtime.wording import counted
from beltrami.tables.preparation import Prepared
from beltrami.workflows.job import Job

# The sizes that a sample may have unasked. They are few, so that a run seldom depends on how much
# memory happens to be free. A million rows take under 2 GB and a minute.
_SIZES = (1_000_000, 300_000, 100_000, 30_000, 10_000)
# The share of the free memory that a fit may take, which leaves room for error in its estimate.
_SHARE = 0.8
# Fits run side by side only within this share, since that saves no more than time.
_SHARE_SIDE_BY_SIDE = 0.3
# The bytes of a fit that do not grow with the rows, such as the distances among landmarks.
_WORKSPACE = 300_000_000
# Bytes for each further neighbour of a row, in the lists and the graph; measured on t-SNE and UMAP.
_BYTES_A_NEIGHBOR = 25
# The labelled rows that a sample keeps of each class: several neighbourhoods.
_ROWS_A_CLASS = 64


@dataclass(frozen=True)
class Sample:
    """The rows to fit, ``prepared``, among those of the ``whole`` table.

    ``rows`` are their places in ``whole.X``; None if they are all of it.
    """

    job: Job
    whole: Prepared
    prepared: Prepared
    rows: Array | None = None

    @property
    def size(self) -> int | None:
        """None if all rows are fitted."""
        return None if self.rows is None else len(self.rows)

    def of(self, values: Any) -> Any:
        """The sample's entries of ``values``, which has one for each row of ``whole.X``."""
        return values if values is None or self.rows is None else values[self.rows]

    def fitting(self) -> AbstractContextManager[None]:
        """Encloses the fit. That of a sample runs on this machine."""
        return nullcontext() if self.rows is None else here()

    def for_all(self, fitted: Array, place: Callable[[Data], Array] | None) -> Array:
        """All rows' results: the sample's ``fitted`` ones, and ``place`` of the others, or NaN."""
        if self.rows is None:
            return np.asarray(self.whole.alike(fitted))
        if place is None:
            results = np.full((len(self.whole.rows), *fitted.shape[1:]), np.nan, np.float32)
        else:
            [results] = in_blocks(_placed, place, self.whole.X, self.job.metric, "Placing rows")
        results[self.rows] = fitted
        return results

    def with_gaps(self, values: Any) -> Any:
        """A column of the sample's, as one of all rows that is empty for the others."""
        return (
            values if self.rows is None else spread_column(values, self.rows, len(self.whole.rows))
        )


def _placed(place: Callable[[Data], Array], block: Data) -> tuple[Array]:
    with collected():  # Among so many rows some are far out, and they are no news.
        return (np.asarray(place(block)),)


def sample_to_fit(
    job: Job,
    whole: Prepared,
    asked: int | None,
    bytes_a_row: int,
    n_neighbors: int | None,
    y: Array | None = None,
) -> Sample:
    """``asked`` rows; else all, or as many as memory allows, if the fit takes ``bytes_a_row``.

    ``y`` is each row's class, or −1. The sample then has rows of every class.
    """
    n = len(whole.rows)
    if job.metric == "precomputed":
        if asked is not None:
            raise ValueError(
                f"{option('sample')} needs rows, and {whole.table.name} has distances."
            )
        return Sample(job, whole, whole)
    cost = _cost(bytes_a_row, n_neighbors)
    size = (
        _fitting_size(whole.X, cost) if asked is None else check_count(option("sample"), asked, 2)
    )
    if size >= n:
        return Sample(job, whole, whole)
    why = f"All {n:,} rows would need about {n * cost / 1e9:,.1f} GB. " if asked is None else ""
    job.say(
        f"{why}Fitting a sample of {counted(size, 'row')} that keeps rare groups "
        f"({option('sample', size)})."
    )
    whole = whole.piled()
    rows = sample_with_rare_groups(whole.X, size, job.metric, job.shared.seed)
    rows = rows if y is None else _with_every_class(rows, y, job.shared.seed)
    return Sample(job, whole, whole.at(rows), rows)


def fits_at_once(cloud: Points, bytes_a_row: int, n_neighbors: int) -> int:
    """How many such fits may run side by side: one on a device, or where memory is short."""
    room = _SHARE_SIDE_BY_SIDE * available_memory() if torch_device() is None else 0
    return max(1, int(room // (_WORKSPACE + _cost(bytes_a_row, n_neighbors) * cloud.n_rows)))


def _cost(bytes_a_row: int, n_neighbors: int | None) -> int:
    return bytes_a_row + _BYTES_A_NEIGHBOR * (n_neighbors or 0)


def _with_every_class(rows: Array, y: Array, seed: int) -> Array:
    """As many rows, of which at most half are exchanged for the labelled rows of scarce classes."""
    rng, sizes = np.random.default_rng(seed), np.bincount(y + 1)[1:]
    enough = np.clip(len(rows) // (2 * len(sizes)), 1, _ROWS_A_CLASS)
    drawn = np.bincount(y[rows] + 1, minlength=len(sizes) + 1)[1:]
    keys = np.full(len(y), np.inf, np.float32)
    keys[rows] = rng.random(len(rows), np.float32)
    for scarce in np.flatnonzero(drawn < np.minimum(sizes, enough)):
        keys[rng.permutation(np.flatnonzero(y == scarce))[:enough]] = -1
    return np.sort(np.argpartition(keys, len(rows) - 1)[: len(rows)])


def _fitting_size(X: Data, cost: int) -> int:
    """The search copies rows that are in memory, and a sample is first gathered there."""
    n, room = X.shape[0], _SHARE * available_memory()
    row = 12 * X.nnz / n if sp.issparse(X) else X[0].nbytes
    if n <= _SIZES[-1] or n * (cost + (0 if is_mapped(X) else row)) <= room:
        return int(n)
    size = next(
        (size for size in _SIZES if size < n and size * (cost + 2 * row) <= room), _SIZES[-1]
    )
    require_memory(size * (cost + 2 * row), f"A fit to even {size:,} rows", "Use fewer columns.")
    return size
