"""A short float32 stand-in for wide rows: their leading principal components."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from beltrami.neighbors.spaces.dense import CLIP, DenseSpace, centred
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.solvers.principal import principal_axes

# Rows that the axes are learned from. More gave no shorter shortlists on images.
_SAMPLE = 3072
# Rounds of subspace iteration. The axes only order candidates, so rough ones will do.
_ROUNDS = 2
#: The share of a squared length that counts, or rounding would pass for a missed part in far rows.
KEPT_SQUARE = 1 - 1e-5
#: Neighbours share about this much of what the sketch misses, so a query's is scaled by it. Above
#: one half, a row that the sketch misses wholly is nearer to its like than to ordinary rows.
SHARED = 0.55

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, repr=False)
class Sketch:
    """Row x becomes ((x − centre) · scale) @ axes, and last the length that the axes miss."""

    centre: Array
    scale: float
    axes: Array

    @classmethod
    def of(cls, space: DenseSpace, missed: float, most: int, seed: int) -> Self:
        """The fewest axes, up to ``most``, that miss at most that share of the variance."""
        some = space.read(sample(len(space), _SAMPLE, seed))
        # Medians and trimmed lengths keep a few wild rows from deciding anything.
        few = some[:: 1 + len(some) // 128].astype(np.float64)
        lengths = np.linalg.norm(few - np.median(few, axis=0), axis=1)
        usual = few[lengths <= np.quantile(lengths, 0.95)]
        centre, scale = usual.mean(axis=0), 1 / (float(np.median(lengths)) or 1.0)
        rows = centred(some, np.arange(len(some), dtype=np.int32), centre, scale)
        squares = np.maximum(rows[:, -1], 1e-30)
        trimmed = np.minimum(squares, np.quantile(squares, 0.98))
        rows = rows[:, :-1] * np.sqrt(trimmed / squares)[:, None]
        # Finding all the axes takes one pass, which is quicker than iterating on half of them.
        sought = rows.shape[1] if rows.shape[1] <= 2 * most else most + most // 8
        axes, along = principal_axes(rows, sought, _ROUNDS, seed)
        needed = 1 + int(np.searchsorted(np.cumsum(along), (1 - missed) * trimmed.sum()))
        # With the missed length, a sketch fills whole vectors of 16. The first four cost little.
        width = 16 * max(needed // 16 + 1, 4)
        count = min(width - 1, most)
        return cls(centre, scale, np.ascontiguousarray(axes[:, :count]))

    def of_points(self, space: DenseSpace) -> Array:
        """The sketches of the few points in ``space``."""
        rows = centred(*space.locate(np.arange(len(space))), self.centre, self.scale)
        return self._projected(rows[:, :-1], rows[:, -1])

    def in_parts(
        self, space: DenseSpace, work: Callable[[Array], Result], label: str | None = None
    ) -> list[Result]:
        """The results of ``work`` on the sketches of each of a series of parts of ``space``."""
        return space.in_parts(lambda part: work(self.of_points(part)), label)

    def of_queries(self, queries: Array) -> Array:
        """Sketches worked out in float64, so that a query's does not depend on its batch."""
        rows = queries - self.centre
        rows *= self.scale
        np.clip(rows, -CLIP, CLIP, out=rows)
        return self._projected(rows, np.einsum("ij,ij->i", rows, rows)).astype(np.float32)

    @cached_property
    def _padded(self) -> Array:
        """The axes and a column of zeros. BLAS takes a sixth longer without whole vectors."""
        return np.pad(self.axes, ((0, 0), (0, 1)))

    def _projected(self, rows: Array, squares: Array) -> Array:
        out: Array = rows @ self._padded.astype(rows.dtype, copy=False)
        missed = squares * KEPT_SQUARE - np.einsum("ij,ij->i", out, out)
        out[:, -1] = np.sqrt(np.maximum(missed, 0))
        return out
