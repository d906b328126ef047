"""Which rows and columns were used, and what was done to them."""

from beltrami.report.image_layout import image_hint
from beltrami.report.results import Content, Finding
from beltrami.report.section import Panel, Section, Study
from beltrami.report.user_columns import Columns
from beltrami.runtime.wording import counted
from beltrami.tables.preparation import Prepared

# One in this many of the sampled rows is enough to tell pictures from measurements.
_HINT_STEP = 8
_GEOMETRIES = {
    "place": "Each row is a place on the globe.",
    "vectors": "Rows were compared by their vectors.",
    "counts": "They were taken for raw counts, and scaled to equal totals.",
    "text": "Rows were compared by their words.",
}


def describe(study: Study) -> Content:
    prepared = study.columns.prepared
    rows = _part(len(prepared.rows), prepared.table.n_rows, "row")
    headline = f"{rows} and {_features_used(study.columns)} were used."
    finding = Finding("Data", headline, " ".join(_details(study)), "steps")
    return Content(findings=[finding], notes=_notes(study))


def _part(used: int, total: int, noun: str) -> str:
    return counted(total, noun) if used == total else f"{used:,} of {counted(total, noun)}"


def _features_used(columns: Columns) -> str:
    prepared = columns.prepared
    table, width = prepared.table, prepared.X.shape[1]
    if columns.kind == "distances":
        return "the distances between them"
    if columns.kind == "pixels":
        return f"{width:,} pixel values"
    if table.matrix is None:
        return _part(len(prepared.schema.features), columns.count, "column")
    used = counted(width if columns.genes else columns.original.shape[1], "column")
    return f"{used} of {table.matrix_key}" if columns.genes else used


def _treatment(prepared: Prepared) -> str:
    schema = prepared.schema
    if schema.geometry in _GEOMETRIES:
        return _GEOMETRIES[schema.geometry]
    if any(done in ("as it is", "as they are") for done in schema.encoding.describe().values()):
        return "Values were not rescaled."
    if any(schema.roles.get(name) == "category" for name in schema.features):
        return "Each column counts the same, whether it holds numbers or categories."
    return "Columns were put on a common scale."


def _details(study: Study) -> list[str]:
    columns, points = study.columns, study.neighbors.cloud
    prepared, n_rows, said = columns.prepared, len(columns.prepared.rows), []
    if prepared.n_unsampled:
        said.append("They are a sample that keeps rare groups, and all that follows is about it.")
    if columns.genes:
        said.append(f"The {columns.original.shape[1]:,} named columns of X describe the groups.")
    elif columns.kind != "distances":
        said.append(_treatment(prepared))
    if (window := prepared.schema.window) > 1:
        said.append(f"Each point is {window:,} rows in turn.")
    metric = columns.metric if isinstance(columns.metric, str) else "your own"
    if metric not in ("euclidean", "precomputed"):
        said.append(f"Rows were compared by {metric} distance.")
    if prepared.gaps is not None and window == 1:
        gaps = counted(int(prepared.gaps.sum()), "empty cell")
        said.append(f"To place the rows, {gaps} got an estimate from similar rows.")
    if absent := prepared.table.n_rows - n_rows - prepared.n_unsampled - (window - 1):
        own = "their own" if absent > 1 else "its own"
        said.append(f"{counted(absent, 'row')} had no measurements of {own}.")
    if copies := n_rows - points.n_points:
        repeat = "repeat" if copies > 1 else "repeats"
        said.append(f"{counted(copies, 'row')} {repeat} an earlier one.")
        said.append("Equal rows share one place on the maps.")
    if carried := len(prepared.shown):
        said.append(f"{counted(carried, 'other column')} served only for colours and labels.")
    if len(study.drawn) < n_rows:
        said.append(f"The maps show a sample of {len(study.drawn):,} rows.")
    return said


def _notes(study: Study) -> list[str]:
    columns = study.columns
    notes = list(columns.prepared.notes)
    notes += [f"{title}: {text}" for title, text in study.attempts.cautions.items()]
    if columns.are_measurements and columns.prepared.schema.geometry in ("array", "family"):
        notes += image_hint(columns.original[columns.sampled_rows[::_HINT_STEP]])
    if columns.prepared.table.lines is None:
        notes.append("Rows are numbered from 0.")
    return notes


SECTION = Section(
    name="data", title="What was done", describe=describe, panel=Panel("steps", place=60)
)
