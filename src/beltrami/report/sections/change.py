"""How the rows differ from earlier ones that they were explored against."""

from dataclasses import dataclass

import numpy as np

from beltrami.graph.kernels import dense
from beltrami.report.results import Content, Finding
from beltrami.report.section import Against, Panel, Section, Study
from beltrami.report.user_columns import Columns
from beltrami.report.wording import contrast, joined, percent, quoted
from beltrami.runtime.arrays import Array
from beltrami.runtime.wording import counted, number

# The columns that the finding names.
_NAMED = 3
# The columns that the panel lists.
_LISTED = 12


@dataclass(frozen=True)
class Moved:
    """A column that moved, by a ``shift`` in some share of rows, with figures for both batches."""

    name: str
    shift: float
    old: str = ""
    new: str = ""


def describe(study: Study) -> Content:
    against = study.against
    if against is None:
        return Content()
    drift = against.drift
    shifts = list(zip(drift.columns, drift.shifts, strict=True))[:_LISTED]
    moved = [_moved(study.columns, against, str(name), shift) for name, shift in shifts]
    moved.sort(key=lambda one: -one.shift)
    novelty = against.novelty[study.columns.prepared.rows[study.drawn]]
    return Content(
        findings=[_finding(against, moved)],
        values={"moved": moved, "earlier": against.name},
        by_row={"novelty": novelty.round(1).astype(np.float32)},
        columns=[one.name for one in moved],
    )


def _moved(columns: Columns, against: Against, name: str, shift: float) -> Moved:
    """Texts, vectors and pixels have no figures, and keep the ``shift`` that the test found."""
    prepared = columns.prepared
    is_old = against.is_old(prepared.rows)
    if prepared.schema.roles.get(name) == "category":
        return _of_category(name, prepared.table.labels(name)[prepared.rows], is_old)
    if (j := columns.place_of(name)) is not None:
        values = dense(columns.original[:, [j]])[:, 0].astype(float)
        gaps = np.isnan(values)
        found = [_of_category(name, np.where(gaps, "", "filled"), is_old)]
        old, new = (np.sort(values[side & ~gaps]) for side in (is_old, ~is_old))
        if len(old) and len(new):
            found.append(_of_numbers(name, old, new))
        return max(found, key=lambda one: one.shift)
    return Moved(name, abs(shift))


def _of_category(name: str, values: Array, is_old: Array) -> Moved:
    """The shares of the value that changed most."""
    labels, codes = np.unique(values, return_inverse=True)
    old, new = (np.bincount(codes[s], minlength=len(labels)) / s.sum() for s in (is_old, ~is_old))
    # Of two values, which move alike, the first is given.
    most = np.abs(new - old).round(9).argmax()
    value = quoted(labels[most]) if labels[most] else "empty"
    figures = (f"{percent(shares[most])} {value}" for shares in (old, new))
    return Moved(name, abs(new - old)[most], *figures)


def _of_numbers(name: str, old: Array, new: Array) -> Moved:
    """The medians of two sorted samples, if at least half of the change shows there.

    Otherwise, as where only the spread or a tail moved, the shares above the value at which the two
    differ most: that of Kolmogorov and Smirnov's statistic.
    """
    medians = np.median(old), np.median(new)
    cuts = np.concatenate([[np.mean(medians)], old, new])
    above = [1 - np.searchsorted(side, cuts, "right") / len(side) for side in (old, new)]
    shifts = np.abs(above[1] - above[0])
    most = shifts.argmax()
    if medians[0] != medians[1] and 2 * shifts[0] >= shifts[most]:
        return Moved(name, shifts[most], *contrast(*medians))
    figures = (f"{percent(shares[most])} above {number(cuts[most])}" for shares in above)
    return Moved(name, shifts[most], *figures)


def _finding(against: Against, moved: list[Moved]) -> Finding:
    drift = against.drift
    scored = drift.score[np.isfinite(drift.score)]
    p = "p < 0.001" if drift.p_value < 0.001 else f"p = {drift.p_value:.2g}"
    rows, outside = counted(len(scored), "row"), percent(float(np.mean(scored > 1)))
    said = [f"Of its {rows}, {outside} lie outside the old ones; up to 5% is usual."]
    if not drift.drifted:
        headline = f"The new batch is like {against.name} ({p})."
    else:
        headline = f"The new batch differs from {against.name} ({p})."
        if changes := [_change(one) for one in moved[:_NAMED]]:
            said.insert(0, f"What moved most is {joined(changes)}.")
    return Finding("Change", headline, " ".join(said), "change")


def _change(one: Moved) -> str:
    figures = f" (from {one.old} to {one.new})" if one.old else ""
    return quoted(one.name) + figures


SECTION = Section(
    name="change", title="Change", describe=describe, panel=Panel("change", place=15, optional=True)
)
