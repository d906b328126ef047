"""A column of numbers as one feature."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.tables.numbers import are_whole, finite, sampled
from beltrami.tables.table import Table

# A few wild values can inflate a standard deviation until the column no longer counts. Beyond
# this ratio, which skewed but honest columns rarely reach, the spread of the others is used.
_WILD = 5.0
# Among fewer values than this, none can be called wild.
_FEWEST = 20
# The logarithm starts at this quantile of the positive values, so zeros lie beside the small ones.
_KNEE = 0.1


@dataclass(frozen=True)
class Measurement:
    """The feature is (x − center) / scale, after x → asinh(x / knee) if there is a ``knee``.

    That is the logarithm of large amounts, but takes zero and negative numbers too.

    Attributes:
        unit: The one that the cells name, such as kg; None if that is not known.
        steps: The lowest and highest value, if all are whole. Estimates are then so too.
        fill: The value for every gap, in a model from format version 1.
    """

    _saved: ClassVar[saved.Fields] = {
        "name": saved.TEXT,
        "center": saved.NUMBER,
        "scale": saved.POSITIVE,
        "knee": saved.Maybe(saved.POSITIVE),
        "unit": saved.Maybe(saved.TEXT),
        "steps": saved.Maybe(saved.Several(saved.NUMBER)),
        "fill": saved.Maybe(saved.NUMBER),
    }

    name: str
    center: float = 0.0
    scale: float = 1.0
    knee: float | None = None
    unit: str | None = None
    steps: tuple[float, float] | None = None
    fill: float | None = None

    @classmethod
    def as_it_is(cls, name: str, values: Array, unit: str) -> "Measurement":
        values = finite(values)
        steps = (float(values.min()), float(values.max())) if are_whole(values) else None
        return cls(name, unit=unit, steps=steps)

    def standardised(self, values: Array, logarithm: bool) -> tuple["Measurement", bool]:
        """This encoder with a variance of 1, and whether wild values were left out of that."""
        values = finite(values).astype(float, copy=False)
        knee = knee_of(values) if logarithm else None
        center, scale, wild = _moments(values if knee is None else np.arcsinh(values / knee))
        return replace(self, center=center, scale=scale, knee=knee), wild

    @property
    def is_identity(self) -> bool:
        return (self.center, self.scale, self.knee) == (0, 1, None)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    @property
    def original_names(self) -> list[str]:
        return [self.name]

    def read(self, table: Table, names: list[str], rows: Array) -> Array:
        self._check_unit(table, names[0])
        return table.measured(names[0], rows)

    def _check_unit(self, table: Table, name: str) -> None:
        """A bare number is taken to be in the other's unit, unless that is %: is 0.5 half?"""
        read = table.numbers[name]
        if self.unit is None or read.unit == self.unit or not np.any(np.abs(read.values) > 0):
            return
        if (read.unit and self.unit) or "%" in (read.unit, self.unit):
            raise ValueError(
                f"Column {name!r} is in {read.unit or 'plain numbers'}, and the model was fitted "
                f"on {self.unit or 'plain numbers'}. Convert it."
            )

    def absent(self, values: Array) -> Array:
        return np.isnan(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)

    def encode(self, values: Array) -> Array:
        if self.is_identity:
            return values[:, None]
        values = values.astype(float, copy=False)
        if self.knee is not None:
            values = np.arcsinh(values / self.knee)
        return ((values - self.center) / self.scale)[:, None]

    def draw(self, mean: Array, spread: Array, uniform: Array) -> Array:
        values: Array = (mean + spread * ndtri(uniform))[:, 0] * self.scale + self.center
        if self.knee is not None:
            values = self.knee * np.sinh(values).clip(0)
        return values if self.steps is None else np.rint(values).clip(*self.steps)

    def original(self, values: Array) -> Array:
        return values[:, None]

    def describe(self) -> str:
        if self.knee is not None:
            return "logarithm, standardised"
        return "as it is" if self.is_identity else "standardised"


def knee_of(values: Array) -> float | None:
    """Where the logarithm of these amounts begins; None if none is positive."""
    positive = values[values > 0]
    k = int(_KNEE * (len(positive) - 1))
    return float(np.partition(positive, k)[k]) if len(positive) else None


def without_tails(values: Array) -> Array:
    """The values, with the highest and lowest hundredth drawn in to the rest."""
    k = max(1, len(values) // 100)
    low, high = np.sort(values)[[k, -1 - k]]  # Quicker than a partition at two places.
    return np.asarray(values.clip(low, high))


def _moments(values: Array) -> tuple[float, float, bool]:
    """The mean and standard deviation, and whether wild values were left out of them.

    Two values are scaled as if both were equally common, or a rare one would put its rows many
    deviations from all the others.
    """
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 1.0, False
    unit = max(abs(low), abs(high))  # Dividing by it keeps squares from overflowing.
    values, low, high = values / unit, low / unit, high / unit
    if np.all((values == low) | (values == high)):
        return float(unit * values.mean()), float(unit * (high - low) / 2), False
    spread = values.std()
    # A sample shows whether the bulk is so narrow, without ordering all of them.
    if len(values) >= _FEWEST and spread > _WILD / 2 * without_tails(sampled(values)).std():
        bulk = without_tails(values)
        if spread > _WILD * bulk.std() and np.ptp(bulk) > 0:
            return float(unit * bulk.mean()), float(unit * bulk.std()), True
    return float(unit * values.mean()), float(unit * spread), False
