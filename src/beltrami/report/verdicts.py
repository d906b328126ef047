"""The verdict on clusters in words, for the report and the command line alike."""

from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from beltrami.report.user_columns import Columns
from beltrami.report.wording import quoted
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

_VERDICTS = {
    "clear": "The clusters are clear",
    "weak": "The clusters are weak: they divide the rows usefully, but not all at gaps",
    "column": "The clusters only restate the values of {column}",
    "path": "There are no clear clusters: the rows follow each other along a path",
    "repeats": "There are no clear clusters: the rows are repeats, in many small groups",
    "none": "There are no clear clusters",
}
# A column restates the clusters from this adjusted Rand index: all but a few rows in a hundred.
_SAME = 0.9
# Rows on which they are compared.
_ROWS = 5000


def verdict_in_words(tree: Any, columns: Columns) -> str:
    """A fitted ``ClusterTree``'s verdict, as a sentence without its full stop."""
    prepared, name = columns.prepared, ""
    if tree.column_ is not None:
        name = quoted(prepared.source_names[prepared.sources[tree.column_]])
    if tree.verdict_ == "path" and tree.n_clusters_ > 1:
        return "The rows follow each other along a path, and the clusters are states that it visits"
    return _VERDICTS[tree.verdict_].format(column=name)


def batch_caution(labels: Array, columns: Columns) -> list[str]:
    """A sentence, if the clusters are the values of a carried column."""
    rows = sample(len(labels), _ROWS, 0)
    for name, values in columns.carried.items():
        if values.dtype.kind != "f":
            classes = np.unique(values[rows], return_inverse=True)[1]
            if adjusted_rand_score(classes, labels[rows]) >= _SAME:
                return [
                    f"If {quoted(name)} tells how the rows were collected, as a batch does, the "
                    "clusters show nothing else: they are its values."
                ]
    return []
