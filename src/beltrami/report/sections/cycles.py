"""Whether rows that have dates repeat by the day, the week or the year."""

import numpy as np

from beltrami.diagnostics.shape.calendar import Cycle, calendar_cycles
from beltrami.graph.kernels import dense
from beltrami.report.results import Content, Finding
from beltrami.report.section import Section, Study, Subject
from beltrami.report.wording import joined, percent, quoted
from beltrami.runtime.seeds import sample

# The most rows and features that are looked at.
_ROWS = 50_000
_FEATURES = 200
# The columns that the finding names.
_NAMED = 3
_CLOCKS = {"daily": "hour of the day", "weekly": "day of the week", "yearly": "time of year"}


def _date_column(subject: Subject) -> str | None:
    prepared = subject.columns.prepared
    dates = (name for name in prepared.shown if prepared.roles[name] == "date")
    return prepared.schema.time or next(dates, None)


def measure(subject: Subject) -> list[Cycle]:
    columns, prepared, name = subject.columns, subject.columns.prepared, _date_column(subject)
    if name is None or columns.kind == "distances":
        return []
    rows = sample(len(prepared.rows), _ROWS, subject.seed)
    days = columns.days(name, rows)
    if days is None:
        return []
    rows, days = rows[~np.isnan(days)], days[~np.isnan(days)]
    # The last features are a row's own, and any before them those of its window.
    width = min(prepared.X.shape[1] // prepared.schema.window, _FEATURES)
    return calendar_cycles(dense(prepared.X[:, -width:][rows]).astype(float), days, subject.seed)


def describe(study: Study) -> Content:
    cycles = study.found.cycles
    if not cycles:
        return Content()
    headline = f"The rows follow a {joined([cycle.name for cycle in cycles])} cycle."
    detail = " ".join(_explains(study, cycle) for cycle in cycles)
    on_page = {"column": _date_column(study), "names": [cycle.name for cycle in cycles]}
    finding = Finding("Cycle", headline, detail, "explorer")
    return Content(findings=[finding], packed={"cycles": on_page})


def _explains(study: Study, cycle: Cycle) -> str:
    prepared, start = study.columns.prepared, f"The {_CLOCKS[cycle.name]} explains"
    if not study.columns.are_measurements or study.columns.are_components:
        return f"{start} {percent(cycle.explained.mean())} of their variance."
    sources, shares = prepared.sources[-len(cycle.explained) :], dict[str, float]()
    for j in np.argsort(-cycle.explained, kind="stable"):
        shares.setdefault(prepared.source_names[sources[j]], cycle.explained[j])
    named = [f"{percent(share)} of {quoted(name)}" for name, share in shares.items()]
    return f"{start} {joined(named[:_NAMED])}, by variance."


SECTION = Section(name="cycles", title="Cycles", measure=measure, describe=describe)
