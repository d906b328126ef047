"""What a race is, and how one contestant is timed."""

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# A run shorter than this many seconds is repeated, and the best of the runs counts.
_SHORT = 8.0


@dataclass(frozen=True)
class Result:
    """``gigabytes`` is the peak resident memory of the process and its children, data included."""

    seconds: float
    gigabytes: float
    quality: dict[str, float]


@dataclass(frozen=True)
class Goal:
    """A measured figure, with the bound or bounds that it should keep."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)


@dataclass(frozen=True)
class Contestant:
    """``run`` is timed. It gets the race's data, or what ``prepare`` makes of that, untimed.

    ``rows`` multiplies the race's scale, for races of one method against itself. ``warm`` is the
    share of the data that it first runs on, so that compilation is not timed; 0 times a cold run.
    """

    name: str
    run: Callable[[Any], Any]
    peer: bool = False
    prepare: Callable[[Any], Any] = lambda data: data
    rows: float = 1.0
    warm: float = 0.1
    most_runs: int = 3


@dataclass(frozen=True)
class Race:
    """``data`` takes a scale, 1 for full size. ``judge`` scores (data, output).

    ``goals`` takes the results by contestant. It is skipped if it needs one that did not run.
    """

    name: str
    title: str
    data: Callable[[float], Any]
    contestants: list[Contestant]
    judge: Callable[[Any, Any], dict[str, float]] = lambda data, output: {}
    goals: Callable[[dict[str, Result]], list[Goal]] = field(default=lambda results: [])


def speedup(results: dict[str, Result], ours: str, *peers: str) -> float:
    """How many times faster ``ours`` is than the fastest of ``peers``."""
    return min(results[peer].seconds for peer in peers) / results[ours].seconds


def _peak_gigabytes() -> float:
    peaks = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return max(peak.ru_maxrss for peak in peaks) * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(race: Race, contestant: Contestant, scale: float) -> tuple[Result, Any]:
    """Time one contestant in this process. Also returns its output."""
    scale *= contestant.rows
    if contestant.warm:
        contestant.run(
            contestant.prepare(race.data(min(scale, max(scale * contestant.warm, 0.02))))
        )
    data = race.data(scale)
    given, times, peak = contestant.prepare(data), [], 0.0
    while not times or (
        contestant.warm and min(times) < _SHORT and len(times) < contestant.most_runs
    ):
        output = None
        started = time.perf_counter()
        output = contestant.run(given)
        times.append(time.perf_counter() - started)
        peak = peak or _peak_gigabytes()
    quality = {name: float(value) for name, value in race.judge(data, output).items()}
    return Result(min(times), peak, quality), output
