"""Small charts, laid out here and written as SVG by ``assets/chart.html``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from beltrami.report.palettes import FEW
from beltrami.runtime.wording import number

#: For the marks that a finding rests on.
BLUE = FEW[0]
#: For all other marks.
GREY = "#9aa1ad"
# An axis has about this many steps between its ticks.
_STEPS = 5


@dataclass(frozen=True)
class Axis:
    """``ticks`` pairs a value with its label."""

    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def pixels(self, values: Any, start: float, stop: float) -> Any:
        """The place of a value, or a list of those of several, along an axis between two pixels."""
        shares = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return np.round(start + (stop - start) * shares, 1).tolist()


@dataclass(frozen=True)
class Marks:
    """Dots of one look, or with ``joined`` a line through them. A ``name`` enters the legend."""

    x: Any
    y: Any
    colour: str = GREY
    size: float = 8
    opacity: float = 1
    joined: bool = False
    name: str = ""

    def path(self, across: list[float], down: list[float]) -> str:
        """The marks at these pixels, in SVG's notation. A dot is a line of no length."""
        points = [f"{x} {y}" for x, y in zip(across, down, strict=True)]
        return "M" + "L".join(points) if self.joined else "".join(f"M{at}h0" for at in points)


@dataclass(frozen=True)
class Chart:
    """Later ``marks`` lie on top."""

    x: Axis
    y: Axis
    marks: Sequence[Marks]


def from_zero(title: str, most: float) -> Axis:
    """An axis that holds 0 to ``most``, with ticks at round numbers."""
    most = float(most) if 0 < most < math.inf else 1.0
    power = 10.0 ** math.floor(math.log10(most / _STEPS))
    step = next(power * times for times in (1, 2, 5, 10, 20) if power * times * _STEPS >= most)
    values = step * np.arange(math.ceil(most / step - 1e-9) + 1)
    return Axis(title, 0, float(values[-1]), [(value, _short(value)) for value in values.tolist()])


def in_turn(title: str, counts: Sequence[int]) -> Axis:
    """An axis on which ``counts`` lie evenly, at 0, 1, 2 and so on."""
    every = math.ceil(len(counts) / (_STEPS + 3))
    ticks = [(float(at), _short(count)) for at, count in enumerate(counts)]
    return Axis(title, -0.5, len(counts) - 0.5, ticks[::every])


def _short(value: float) -> str:
    if value >= 1e9:
        return f"{value:.2g}"
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if value >= 10 * size or (value >= size and letter == "M"):
            return number(value / size) + letter
    return number(value)
