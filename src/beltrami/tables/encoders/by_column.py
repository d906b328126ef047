"""A table's features as its columns side by side, each by its own encoder."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pyarrow as pa
import scipy.sparse

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles
from beltrami.runtime.wording import counted, listing
from beltrami.tables.encoders.category import Category
from beltrami.tables.encoders.gaps import Mixture, rows_to_fit, without_piles
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.encoders.measurement import Measurement
from beltrami.tables.encoders.points import Place, Vector
from beltrami.tables.encoders.protocol import ColumnEncoder, Encoded
from beltrami.tables.table import Table, at_rows

# Rows encoded at a time: enough to hide the cost of a call for each column.
_TILE = 4096
_ENCODER = saved.OneOf(measurement=Measurement, category=Category, place=Place, vector=Vector)


@dataclass(frozen=True)
class ByColumn:
    """``similar`` estimates the gaps. One source alone needs none: a row without it has nothing."""

    _saved: ClassVar[saved.Fields] = {
        "encoders": saved.Several(_ENCODER),
        "similar": saved.Maybe(saved.Part(Mixture)),
    }

    encoders: tuple[ColumnEncoder, ...]
    similar: Mixture | None = None

    def __post_init__(self) -> None:
        if self.similar is not None and len(self.similar.center) != self._width:
            raise ValueError("the estimates of gaps are for other features")

    def fitted(self, values: list[Array]) -> "ByColumn":
        """With estimates for gaps, from what each encoder read."""
        if len(self.encoders) == 1:
            return self
        some = sample(len(values[0]), rows_to_fit(self._width), seed=0)
        return replace(self, similar=Mixture.of(self._with_gaps(values, some)))

    @cached_property
    def _spans(self) -> list[slice]:
        """Where each encoder's features are."""
        ends = np.cumsum([0, *(len(encoder.feature_names) for encoder in self.encoders)])
        return [slice(start, stop) for start, stop in pairwise(ends.tolist())]

    @property
    def _width(self) -> int:
        return int(self._spans[-1].stop)

    @cached_property
    def columns(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.columns]

    @cached_property
    def feature_names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.feature_names]

    @cached_property
    def original_names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.original_names]

    @cached_property
    def sources(self) -> tuple[list[str], Array]:
        widths = [span.stop - span.start for span in self._spans]
        names = [", ".join(encoder.columns) for encoder in self.encoders]
        return names, np.repeat(np.arange(len(names)), widths)

    def describe(self) -> dict[str, str]:
        return {name: encoder.describe() for encoder in self.encoders for name in encoder.columns}

    def encode(self, table: Table, rows: Array) -> Encoded:
        values = self._read(table, rows)
        absent = np.array([e.absent(v) for e, v in zip(self.encoders, values, strict=True)])
        kept = np.flatnonzero(~absent.all(axis=0))
        values, rows = [at_rows(each, kept) for each in values], at_rows(rows, kept)
        gaps, notes, twins = at_rows(absent.T, kept), [], None
        if gappy := [self.sources[0][j] for j in np.flatnonzero(gaps.any(axis=0))]:
            values, twins = self._estimated(values, gaps)
            how = "Estimated {} from similar rows" if self.similar else "Filled {} with the median"
            notes.append(f"{how.format(counted(gaps.sum(), 'missing cell'))}: {listing(gappy)}.")
        unseen = {
            encoder.name: new
            for encoder, codes in zip(self.encoders, values, strict=True)
            if isinstance(encoder, Category) and (new := encoder.unseen(codes)).any()
        }
        counts = np.sum(list(unseen.values()), axis=0) if unseen else None
        if counts is not None:
            notes.append(
                f"Novelty is raised for {counted(int(np.count_nonzero(counts)), 'row')} with a "
                f"category that the model has not seen, in {listing(unseen)}."
            )
        return Encoded(self._stacked(values), rows, gaps if gappy else None, counts, notes, twins)

    def original(self, table: Table, rows: Array, estimates: bool) -> Array:
        values = self._read(table, rows)
        if estimates:
            absent = [e.absent(v) for e, v in zip(self.encoders, values, strict=True)]
            values, _ = self._estimated(values, np.array(absent).T)
        blocks = [e.original(v) for e, v in zip(self.encoders, values, strict=True)]
        dtype = np.result_type(np.float32, *{block.dtype for block in blocks})
        return np.concatenate([block.T for block in blocks], dtype=dtype).T

    def _read(self, table: Table, rows: Array) -> list[Array]:
        if table.matrix is not None and not all(map(table.match, self.columns)):
            if len(self.encoders) == 1 and isinstance(self.encoders[0], Vector):
                return [np.asarray(_dense(Matrix(self._width).gathered(table, rows)))]
            table = self._from_array(table)
        names = iter(table.require(self.columns))
        return [e.read(table, [next(names) for _ in e.columns], rows) for e in self.encoders]

    def _from_array(self, table: Table) -> Table:
        """New rows may be an array in the original units, whose columns are the features'."""
        reader = Matrix(len(self.columns), tuple(self.columns))
        matrix = _dense(reader.gathered(table, np.arange(table.n_rows)))
        return Table(table.name, dict(zip(self.columns, map(pa.array, matrix.T), strict=True)))

    def _with_gaps(self, values: list[Array], rows: Array) -> Array:
        """The features of some rows, with NaN for gaps."""
        X = np.empty((self._width, len(rows))).T
        for encoder, span, each in zip(self.encoders, self._spans, values, strict=True):
            X[:, span] = encoder.encode(each[rows])
            X[encoder.absent(each[rows]), span] = np.nan
        return X

    def _estimated(self, values: list[Array], gaps: Array) -> tuple[list[Array], Array | None]:
        """The values, with an estimate in each of the ``gaps``; and ``Encoded.twins``."""
        sources, rows = np.flatnonzero(gaps.any(axis=0)), np.flatnonzero(gaps.any(axis=1))
        filled, similar = list(values), self.similar
        for j in sources:
            filled[j] = values[j].astype(float if values[j].dtype.kind == "f" else values[j].dtype)
        if similar is None or not len(rows):
            for j in sources:
                filled[j][gaps[:, j]] = getattr(self.encoders[j], "fill", np.nan)
            return filled, None

        def seed(start: int, stop: int) -> Array:
            return similar.seeds(self._with_gaps(values, rows[start:stop]))

        own_seeds = np.concatenate(run_tiles(seed, len(rows), _TILE))
        all_seeds, first = without_piles(own_seeds, gaps[rows])

        def work(start: int, stop: int) -> None:
            some, seeds = rows[start:stop], all_seeds[start:stop]
            groups = similar.groups(self._with_gaps(values, some), seeds)
            for j in sources:
                here = gaps[some, j]
                draws = similar.draws(groups[here], seeds[here], self._spans[j])
                filled[j][some[here]] = self.encoders[j].draw(*draws)

        run_tiles(work, len(rows), _TILE)
        twins = np.arange(len(gaps))
        twins[rows] = rows[first]
        return filled, None if np.array_equal(all_seeds, own_seeds) else twins

    def _stacked(self, values: list[Array]) -> Array:
        """Single precision where that loses nothing, as with pixels."""
        n = len(values[0])
        kinds = {e.encode(v[:1]).dtype for e, v in zip(self.encoders, values, strict=True)}
        dtype = np.result_type(np.float32, *kinds)
        if len(values) == 1:
            return self.encoders[0].encode(values[0]).astype(dtype, copy=False)
        remedy = f"Use fewer rows or {option('columns')}."
        require_memory(dtype.itemsize * n * self._width, "The table of features", remedy)
        X = np.empty((n, self._width), dtype)

        def work(start: int, stop: int) -> None:
            blocks = [e.encode(v[start:stop]) for e, v in zip(self.encoders, values, strict=True)]
            if self._width == len(blocks):  # Single columns are quickest to join end to end.
                X[start:stop] = np.concatenate([block.T for block in blocks]).T
            else:
                np.concatenate(blocks, axis=1, out=X[start:stop])

        run_tiles(work, n, _TILE)
        return X


def _dense(matrix: Array) -> Array:
    if not scipy.sparse.issparse(matrix):
        return matrix
    require_memory(
        8 * np.prod(matrix.shape, dtype=float), "The table of features", "Use fewer rows."
    )
    return np.asarray(matrix.toarray())  # type: ignore[attr-defined]
