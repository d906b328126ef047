"""What ``explore`` hands on besides its page: a table of all rows, and a figure of the best map."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from beltrami.formats.columns import as_array
from beltrami.report.drawing import Drawing, paint
from beltrami.report.printed import write_figure
from beltrami.report.ranking import ScoredMap
from beltrami.report.results import Column, Report
from beltrami.report.section import Subject
from beltrami.report.wording import percent, score
from beltrami.runtime.arrays import Array
from beltrami.tables.write import Results
from beltrami.workflows.job import Outcome
from beltrami.workflows.sampling import Sample


def row_results(
    subject: Subject, found: SimpleNamespace, best: ScoredMap, report: Report
) -> Outcome:
    """Each row's place on the best map, and what was measured of it."""
    prepared, columns = subject.columns.prepared, dict[str, Any]()
    names = report.sections["clustering"].values["names"]
    if found.clustering is not None:
        labels = found.clustering.labels
        # Where there are no clusters every row is in cluster 0, as with the command ``cluster``.
        columns["cluster"] = np.zeros(len(prepared.rows), np.int64) if labels is None else labels
        if any(names):
            columns["cluster_name"] = _named(labels, names)
    columns["trust"] = best.quality.per_point
    if found.outliers is not None:
        columns["oddness"] = found.outliers.score
    columns |= found.angles or {}
    if subject.against is not None:
        columns["novelty"] = subject.against.novelty[prepared.rows]
    return Outcome(prepared, Results(columns, best.coordinates, best.origin.name), names=names)


def for_all_rows(outcome: Outcome, sample: Sample, best: Any, clusterer: Any) -> Outcome:
    """The results of a sample, with the others' places and clusters where an estimator made those.

    Equal rows get the place and the cluster of the first.
    """
    results = outcome.results
    columns = {name: sample.with_gaps(values) for name, values in results.columns.items()}
    if "cluster" in columns and hasattr(clusterer, "labels_"):
        columns["cluster"] = sample.for_all(results.columns["cluster"], clusterer.predict)
        if "cluster_name" in columns:
            columns["cluster_name"] = _named(columns["cluster"], outcome.names)
    assert results.coordinates is not None
    coordinates = sample.for_all(results.coordinates, None if best is None else best.transform)
    return replace(
        outcome, prepared=sample.whole, results=Results(columns, coordinates, results.method)
    )


def _named(labels: Array, names: Sequence[str]) -> Any:
    return pa.array(names, pa.large_string()).take(labels)


def write_best_map(report: Report, path: Path) -> None:
    """The best map in the page's first colours, with a caption on how far to trust it."""
    best, n = report.maps[0], len(report.row_numbers)
    column = next((one for one in report.columns if one.name == report.colour), None)
    clusters = report.sections["clustering"].values
    labels = clusters.get("labels")
    values, names = None, []
    if column is not None:
        values = _as_series(column)
    elif labels is not None:
        legend = [f"{k}: {name}" if name else str(k) for k, name in enumerate(clusters["names"])]
        values = pd.Series(pd.Categorical.from_codes(labels, legend), name="Cluster")
    colours = paint(values, n)
    if column is None and labels is not None:
        numbered = [group for group in colours.groups if group.name[:1].isdigit()]
        names = [(g.name.split(":")[0], _middle(best.coordinates[g.rows])) for g in numbered]
    total = report.n_measured
    rows = f"{n:,} rows" if n == total else f"a sample of {n:,} of {total:,} rows"
    caption = (
        f"{best.title} of {rows}. It keeps {percent(best.scores['neighbor_recall'])} of each row's "
        f"{report.n_neighbors} nearest neighbours, and scores "
        f"{score(best.scores['geodesic_correlation'])} out of 1 for the overall layout."
    )
    drawing = Drawing(best.coordinates, colours, report.title, best.guides, names)
    write_figure(drawing, caption, path)


def _middle(places: Any) -> Any:
    """The row nearest to the median, which unlike the median is never in a gap between parts."""
    return places[np.square(places - np.median(places, axis=0)).sum(axis=1).argmin()]


def _as_series(column: Column) -> Any:
    if column.numbers is None:
        assert column.cells is not None
        cells = pd.Series(as_array(column.cells), name=column.name).str.strip()
        return cells.mask(cells == "")
    values = pd.Series(column.numbers, name=column.name, dtype=float)
    return pd.to_datetime(values, unit="D") if column.dated else values
