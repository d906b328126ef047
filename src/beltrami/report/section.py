"""What a section of the report is: a measurement, the words for it, and a part of the page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from beltrami.base.null import Provenance
from beltrami.diagnostics.rows.drift import Drift
from beltrami.neighbors.neighbors import Neighbors
from beltrami.report.attempts import Attempts
from beltrami.report.ranking import ScoredMap
from beltrami.report.results import Content
from beltrami.report.user_columns import Columns
from beltrami.runtime.arrays import Array


@dataclass(frozen=True)
class Against:
    """The ``n_old`` earlier rows, called ``name``, with which the table ends.

    ``column`` says of each row whether it is old or new. ``drift`` is that of the new rows.
    """

    name: str
    column: str
    drift: Drift
    n_old: int

    @property
    def novelty(self) -> Array:
        """For each row of the table; NaN for the old ones."""
        return np.append(self.drift.score, np.full(self.n_old, np.nan))

    def is_old(self, rows: Array) -> Array:
        return rows >= len(self.drift.score)


@dataclass(frozen=True)
class Subject:
    """The data that is measured.

    ``clusterer`` is an estimator that is yet to be fitted, or the name of the column that holds the
    user's own groups.
    """

    columns: Columns
    neighbors: Neighbors
    seed: int
    clusterer: Any
    against: Against | None = None

    @property
    def provenance(self) -> Provenance:
        """What a null needs to know of the features."""
        return self.columns.provenance


@dataclass(frozen=True, kw_only=True)
class Study(Subject):
    """The data and all that was made of it, for the sections to describe.

    Attributes:
        found: Each section's measurement under the section's name; None if it failed.
        maps: Best first.
        drawn: The rows that the page draws, in order.
        colour: The carried column that the user chose, or that the maps show best.
    """

    found: SimpleNamespace
    maps: list[ScoredMap]
    drawn: Array
    colour: str | None
    attempts: Attempts

    @cached_property
    def classes(self) -> tuple[Array, Array] | None:
        """If ``colour`` holds classes: each row's place among its values, and those values."""
        column = self.columns.carried.get(self.colour or "")
        return None if column is None or column.dtype.kind == "f" else pd.factorize(column)


@dataclass(frozen=True)
class Panel:
    """A part of the page below the map, with a link in the header.

    Its template is ``sections/<anchor>.html``, which is given the ``report`` and, as ``section``,
    the ``values`` of its section's ``Content``. Panels are in order of ``place``, and one without
    values is left out if it is ``optional``.
    """

    anchor: str
    place: int
    optional: bool = False


@dataclass(frozen=True, kw_only=True)
class Section:
    """One subject of the report. Every part but its names is optional.

    Attributes:
        name: Its key in ``Report.sections``, and that of its measurement in ``survey``.
        title: What readers call it: in the header, and if its measurement fails or warns.
        measure: Measures the data, before any map is made. A failure does not end the report.
        derive: In place of ``measure``, for a measurement that needs those before it.
        must_draw: The rows of a measurement that the page shows even if it draws only a sample.
        describe: Puts what was found into words, figures and values for the template.
    """

    name: str
    title: str
    measure: Callable[[Subject], Any] | None = None
    derive: Callable[[Subject, SimpleNamespace], Any] | None = None
    must_draw: Callable[[Any], Array] | None = None
    describe: Callable[[Study], Content] = lambda study: Content()
    panel: Panel | None = None
