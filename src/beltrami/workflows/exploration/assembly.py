"""Puts the measurements, the maps and the user's columns together as a report."""

from collections import Counter

import numpy as np

from beltrami.diagnostics.rows.outliers import Outliers
from beltrami.neighbors.neighbors import Neighbors
from beltrami.neighbors.points import Points
from beltrami.report.results import Cluster, Diagram, MapView, OddRow, Report, Scales
from beltrami.report.wording import joined
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.workflows.exploration import findings, verdicts
from beltrami.workflows.exploration.attempts import Attempts
from beltrami.workflows.exploration.columns import Columns
from beltrami.workflows.exploration.groups import describe_clusters, odd_reason, rows_like
from beltrami.workflows.exploration.images import ImageLayout, image_hint
from beltrami.workflows.exploration.ranking import ScoredMap
from beltrami.workflows.exploration.recipes import recipe
from beltrami.workflows.exploration.settings import Settings
from beltrami.workflows.exploration.survey import Survey

#: A page draws at most this many rows: more add to its size, and nothing to the picture.
MOST_DRAWN = 100_000
# The odd rows that are listed, and the eigenvalues that are drawn.
_LISTED, _EIGENVALUES = 12, 30


def _drawn_rows(n: int, wanted: Array, seed: int) -> Array:
    """All rows, or a sample with ``wanted`` among it; in order."""
    others = np.delete(np.arange(n), wanted)
    return np.union1d(wanted, others[sample(len(others), MOST_DRAWN - len(wanted), seed)])


def _view(
    one: ScoredMap, rows: Array, columns: Columns, settings: Settings, search: int, caution: str
) -> MapView:
    return MapView(
        name=one.name,
        title=one.title,
        about=verdicts.about_method(one),
        verdict=f"{verdicts.verdict(one)} {caution}".strip(),
        coordinates=one.coordinates[rows],
        scores=one.scores,
        kept=one.quality.per_point[rows],
        area=one.distortion.area[rows],
        angle=one.distortion.angle[rows],
        shepard=one.quality.shepard,
        axes=columns.followed_by(one.coordinates),
        recipe=recipe(one.plan, settings, search) if one.plan else None,
    )


def _odd_row(row: int, rows: Array, columns: Columns, cloud: Points, found: Outliers) -> OddRow:
    near = rows_like(cloud, row)
    index, *alike = np.searchsorted(rows, [row, *near[np.isin(near, rows)]]).tolist()
    return OddRow(index, float(found.score[row]), odd_reason(columns, near, found, row), alike)


def _by_reason(left_out: dict[str, str]) -> list[tuple[str, str]]:
    reasons = dict.fromkeys(left_out.values())
    return [(joined([t for t in left_out if left_out[t] == reason]), reason) for reason in reasons]


def _evidence(survey: Survey) -> tuple[Array | None, Scales | None, Diagram | None]:
    spectrum = scales = diagram = None
    if survey.clustering is not None:
        spectrum = survey.clustering.spectrum[:_EIGENVALUES]
    if (found := survey.dimension) is not None:
        scales = Scales(found.sizes, found.by_scale, found.plateau if found.clear else None)
    if (shape := survey.topology) is not None:
        diagram = Diagram(shape.diagrams[1:], shape.features[1:])
    return spectrum, scales, diagram


def assemble(
    columns: Columns,
    neighbors: Neighbors,
    survey: Survey,
    maps: list[ScoredMap],
    layout: ImageLayout | None,
    colour: str | None,
    settings: Settings,
    attempts: Attempts,
) -> Report:
    prepared = columns.prepared
    table, cloud, n = prepared.table, neighbors.cloud, len(prepared.rows)
    odd = np.empty(0, int) if survey.outliers is None else survey.outliers.odd
    rows = _drawn_rows(n, odd[:_LISTED], settings.seed)
    numbers = prepared.rows if table.lines is None else table.lines[prepared.rows]
    word = "line" if table.sep and table.lines is not None else "row"

    colour = colour or columns.most_telling(cloud)

    said = [findings.about_data(columns, cloud, len(rows))]
    if survey.dimension is not None:
        width = prepared.X.shape[1] * columns.telling
        said.append(
            findings.about_dimension(survey.dimension, width, findings.chained_share(cloud))
        )
    if survey.topology is not None:
        said.append(findings.about_shape(survey.topology))
    labels, clusters, matched = None, list[Cluster](), Counter[str]()
    if survey.clustering is not None:
        if (labels := survey.clustering.labels) is not None:
            clusters, matched = describe_clusters(columns, labels, colour, settings.seed)
        said.append(findings.about_clusters(survey.clustering, matched))
    n_pieces = 1 if survey.topology is None else survey.topology.betti[0]
    said += [verdicts.about_best(maps), verdicts.about_distortion(maps[0], n_pieces)]
    odd_rows = []
    if (found := survey.outliers) is not None and len(odd):
        odd_rows = [_odd_row(row, rows, columns, cloud, found) for row in odd[:_LISTED]]
        said.append(findings.about_odd_rows(found, f"{word} {numbers[odd[0]]}", odd_rows[0].reason))

    views = [
        _view(
            one,
            rows,
            columns,
            settings,
            neighbors.n_neighbors,
            attempts.cautions.get(one.title, ""),
        )
        for one in maps
    ]
    followed = [name for view in views for axis in view.axes for name, _ in axis]
    colour = colour or (followed[0] if followed and labels is None else None)
    wanted = {colour or "", *followed, *(t.column for one in clusters for t in one.traits)}
    notes = [*prepared.notes, *(f"{title}: {text}" for title, text in attempts.cautions.items())]
    notes += image_hint(columns.original[columns.some[::8]]) if columns.telling else []
    notes += ["Rows are numbered from 0."] * (table.lines is None)
    spectrum, scales, diagram = _evidence(survey)
    return Report(
        title=table.name
        if settings.file or settings.demo
        else table.name.replace("the", "Your", 1),
        summary="What shape the data has, and how far to trust its maps",
        findings=said,
        notes=notes,
        maps=views,
        left_out=_by_reason(attempts.left_out),
        n_neighbors=maps[0].quality.n_neighbors,
        n_rows=n,
        row_word=word,
        row_numbers=numbers[rows],
        columns=columns.for_page(rows, wanted),
        n_columns=len(prepared.carried) + columns.original.shape[1] * (columns.kind != "distances"),
        colour=colour,
        pictures=None if layout is None else layout.pictures(columns.original, rows),
        labels=None if labels is None else labels[rows],
        n_clusters=0 if labels is None else int(labels.max()) + 1,
        clusters=clusters,
        sure_of_clusters=survey.clustering is not None and survey.clustering.verdict == "clear",
        oddness=None if survey.outliers is None else survey.outliers.score[rows],
        n_odd=len(odd),
        odd_rows=odd_rows,
        spectrum=spectrum,
        scales=scales,
        diagram=diagram,
    )
