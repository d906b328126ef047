"""What an exploration was asked to do."""

from dataclasses import dataclass, field
from typing import Any

from beltrami.neighbors.metrics import MetricLike

#: The size of a neighbourhood in every score and sentence.
NEIGHBORS = 15


@dataclass(frozen=True)
class Settings:
    """``file`` is the data's name without its folder, or "-"; data in memory has none.

    ``reading`` and ``features`` are the keywords of ``read_table`` and ``prepare``.
    """

    file: str | None = None
    demo: str | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    features: dict[str, Any] = field(default_factory=dict)
    metric: MetricLike = "euclidean"
    neighbors: int | None = None
    seed: int = 0
    backend: str = "auto"
    device: str | None = None
