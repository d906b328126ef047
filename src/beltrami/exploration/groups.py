"""What sets each cluster, and each odd row, apart."""

from collections import Counter
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.explain import explain
from beltrami.diagnostics.outliers import Outliers
from beltrami.exploration.columns import Columns
from beltrami.exploration.settings import NEIGHBORS
from beltrami.neighbors.cloud import Cloud
from beltrami.report.results import Cluster, Trait
from beltrami.report.wording import contrast, percent, quoted
from beltrami.runtime.arrays import Array

# A cluster's card lists this many columns, each with an AUC at least this far from a half.
_TRAITS, _NOTABLE = 4, 0.15
# One cell explains an odd row if it lies this many standard deviations from its neighbours'.
_TO_BLAME = 3.0


def _match(line: Any) -> str:
    if line.value is None:
        inside, outside = contrast(line.median_in, line.median_out)
        return f"{quoted(line.column)} is about {inside} here, and {outside} in the rest."
    return (
        f"{quoted(line.column)} is {quoted(line.value)} in {percent(line.median_in)} of its rows, "
        f"and in {percent(line.median_out)} of the rest."
    )


def describe_clusters(
    columns: Columns, labels: Array, seed: int
) -> tuple[list[Cluster], Counter[str]]:
    """Each cluster's card, and how many clusters coincide with a value of each carried column."""
    features = columns.original if columns.telling else np.zeros((len(labels), 1))
    carried = columns.carried or None
    table = explain(features, labels, carried=carried, n_columns=_TRAITS, random_state=seed)
    table = table if carried else table.assign(carried=False)
    clusters, matched = [], Counter[str]()
    for label, size in enumerate(np.bincount(labels).tolist()):
        lines = list(table[table["group"] == label].itertuples())
        traits = [
            Trait(columns.feature_name(int(line.column)), line.auc, line.median_in, line.median_out)
            for line in lines
            if not line.carried and abs(line.auc - 0.5) >= _NOTABLE
        ]
        matches = [line for line in lines if line.carried]
        matched.update(line.column for line in matches if line.value is not None)
        clusters.append(Cluster(size, size / len(labels), list(map(_match, matches[:2])), traits))
    return clusters, matched


def odd_reason(columns: Columns, cloud: Cloud, found: Outliers, row: int) -> str:
    far = "It is unusually far from the rows most like it."
    if not columns.telling or found.column[row] < 0:
        return far
    near = cloud.first[cloud.indices[cloud.inverse[row], :NEIGHBORS]]
    cells = columns.original[np.append(row, near)]
    cells = np.asarray(cells.toarray() if sp.issparse(cells) else cells, float)
    middle = np.median(cells[1:], axis=0)
    j = int(np.abs(cells[0] - middle).argmax() if columns.genes else found.column[row])
    (own, usual), name = contrast(cells[0, j], middle[j]), quoted(columns.feature_name(j))
    if abs(found.deviation[row]) >= _TO_BLAME and not columns.genes:
        return f"{name} is {own}, where the rows most like it have about {usual}."
    return f"{far} It differs most in {name}: {own} against their {usual}."
