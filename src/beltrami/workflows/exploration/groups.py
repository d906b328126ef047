"""What sets each cluster, and each odd row, apart."""

from collections import Counter
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.rows.explain import explain
from beltrami.diagnostics.rows.outliers import Outliers
from beltrami.neighbors.points import Points
from beltrami.report.results import Cluster, Trait
from beltrami.report.wording import contrast, joined, percent, quoted
from beltrami.runtime.arrays import Array
from beltrami.workflows.exploration.columns import Columns
from beltrami.workflows.exploration.settings import NEIGHBORS

# A cluster's card lists this many columns, each with an AUC at least this far from a half.
_TRAITS, _NOTABLE = 4, 0.15
# Only so many clusters get a card. It names so many classes, each with at least this share.
_CARDS, _MIXED, _MINOR = 24, 3, 0.08
# One cell explains an odd row if it lies this many standard deviations from its neighbours'.
_TO_BLAME = 3.0


def _match(line: Any) -> str:
    if line.value is None:
        inside, outside = contrast(line.median_in, line.median_out)
        return f"{quoted(line.column)} is about {inside} here, and {outside} in the rest."
    return (
        f"{quoted(line.column)} is {quoted(line.value)} in {percent(line.median_in)}, "
        f"against {percent(line.median_out)} elsewhere."
    )


def _mixture(name: str, values: Array) -> str:
    common = Counter(values.tolist()).most_common(_MIXED)
    shares = [(value, count / len(values)) for value, count in common]
    parts = [f"{quoted(v) if v else 'empty'} in {percent(s)}" for v, s in shares if s >= _MINOR]
    return (
        f"{quoted(name)} is {joined(parts)} of its rows." if parts else f"{quoted(name)} is mixed."
    )


def describe_clusters(
    columns: Columns, labels: Array, colour: str | None, seed: int
) -> tuple[list[Cluster], Counter[str]]:
    """The largest clusters' cards, and how many coincide with a value of each carried column.

    Each card says which classes of the column ``colour`` the cluster is made of.
    """
    features = columns.original if columns.telling else np.zeros((len(labels), 1))
    carried, groups = columns.carried or None, np.where(labels < _CARDS, labels, -1)
    table = explain(features, groups, carried=carried, n_columns=_TRAITS, random_state=seed)
    table = table if carried else table.assign(carried=False)
    classes = {n: v for n, v in columns.carried.items() if n == colour and v.dtype.kind != "f"}
    clusters, matched = [], Counter[str]()
    for label, size in enumerate(np.bincount(labels)[:_CARDS].tolist()):
        lines = list(table[table["group"] == label].itertuples())
        traits = [
            Trait(columns.feature_name(int(line.column)), line.auc, line.median_in, line.median_out)
            for line in lines
            if not line.carried and abs(line.auc - 0.5) >= _NOTABLE
        ]
        matched.update(line.column for line in lines if line.carried and line.value is not None)
        said = [_mixture(name, values[labels == label]) for name, values in classes.items()]
        said += [_match(line) for line in lines if line.carried and line.column not in classes]
        clusters.append(Cluster(size, size / len(labels), said[:2], traits))
    return clusters, matched


def rows_like(cloud: Points, row: int) -> Array:
    return np.asarray(cloud.first[cloud.indices[cloud.inverse[row], :NEIGHBORS]])


def odd_reason(columns: Columns, near: Array, found: Outliers, row: int) -> str:
    """``near`` are the rows most like it."""
    if columns.kind == "pixels" and abs(found.deviation[row]) >= _TO_BLAME:
        return "Part of it differs sharply from the pictures most like it."
    if not columns.telling or found.column[row] < 0:
        return "It is unusually far from the rows most like it."
    cells = columns.original[np.append(row, near)]
    cells = np.asarray(cells.toarray() if sp.issparse(cells) else cells, float)
    middle = np.median(cells[1:], axis=0)
    j = int(np.abs(cells[0] - middle).argmax() if columns.genes else found.column[row])
    (own, usual), name = contrast(cells[0, j], middle[j]), quoted(columns.feature_name(j))
    if abs(found.deviation[row]) >= _TO_BLAME and not columns.genes:
        return f"{name} is {own}, where the rows most like it have about {usual}."
    return (
        f"It is far from the rows most like it, above all in {name}: {own} against their {usual}."
    )
