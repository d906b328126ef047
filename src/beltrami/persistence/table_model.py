"""A fitted estimator together with the schema of the table that it was fitted on."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from beltrami.formats.options import as_entries
from beltrami.neighbors.input.annotated import AnnotatedFeatures
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import threads
from beltrami.tables.axes import axes_of, check_axes
from beltrami.tables.encoders.counts import Counts
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.preparation import Prepared
from beltrami.tables.read import has_named_arrays, read_table
from beltrami.tables.schema import Schema


@dataclass(frozen=True)
class TableModel:
    """What a command's ``--save-model`` saves.

    ``estimator`` works on prepared features. The methods here take rows in their original units,
    as a path, a DataFrame or an array, and give NaN for a row with no measurements.

    Attributes:
        clusterer: From ``explore``, the clusters that go with the map.
        classes: From ``label``, the class that each of the estimator's codes stands for.
        given: From ``label``, each fitted row's given code or number, or NaN.
    """

    _saved: ClassVar[saved.Fields] = {
        "method": saved.TEXT,
        "schema": saved.Part(Schema),
        "estimator": saved.Value(BaseEstimator),
        "clusterer": saved.Maybe(saved.Value(BaseEstimator)),
        "classes": saved.Maybe(saved.Items("classes")),
        "given": saved.Maybe(saved.Numbers("rows")),
    }

    method: str
    schema: Schema
    estimator: Any
    clusterer: Any = None
    classes: Array | None = None
    given: Array | None = None

    @classmethod
    def of(cls, model: Any, name: str) -> "TableModel":
        """``model``, or one for a loaded estimator that was fitted in Python."""
        if isinstance(model, cls):
            return model
        if not hasattr(model, "n_features_in_"):
            raise ValueError(f"{name} holds a {type(model).__name__}, not a fitted estimator.")
        method = type(model).__name__.lower()
        if (cells := model._annotated) is not None:
            return cls(method, _schema_of_cells(cells, model.n_features_in_), model)
        # The schema matches the names from here on, and passes the estimator plain arrays.
        names = vars(model).pop("feature_names_in_", None)
        columns = None if names is None else tuple(map(str, names))
        schema = Schema(Matrix(model.n_features_in_, columns, in_table=names is not None))
        return cls(method, schema, model)

    def prepare(self, source: Any, **reading: Any) -> Prepared:
        """Read ``source`` and prepare it as the training table was."""
        vouched = bool(reading.get("use"))
        if has_named_arrays(source):
            reading["use"] = reading.get("use") or self.schema.matrix_key
        reading["missing"] = (*self.schema.missing, *as_entries(reading.get("missing")))
        table = read_table(source, **reading)
        by_name = self.schema.encoding.original_names and not reading.get("use")
        if by_name and axes_of(table) is not None:  # Only an AnnData's X has named columns.
            table = read_table(source, **(reading | {"use": "X"}))
        if set(self.schema.features) & {table.matrix_column, *table.packed_names}:
            table = table.unpacked()  # The fitted file was read as a table.
        check_axes(table, self.schema.axes, vouched)
        return self.schema.apply(table)

    def transform(self, source: Any, **reading: Any) -> Array:
        prepared = self.prepare(source, **reading)
        return prepared.spread(np.asarray(self.estimator.transform(prepared.X)))

    def predict(self, source: Any, **reading: Any) -> Array:
        """Each row's cluster or label. Among words, None marks a row with no measurements."""
        prepared = self.prepare(source, **reading)
        answers = self.answers(prepared.X)
        if answers.dtype.kind in "iuf":
            return prepared.spread(answers)
        words = np.full(prepared.table.n_rows, None, object)
        words[prepared.rows] = answers
        return words

    def answers(self, X: Data) -> Array:
        """Clusters or labels for prepared features. A fitted row keeps the label it was given."""
        model = self.estimator if self.clusterer is None else self.clusterer
        if not hasattr(model, "predict"):
            raise ValueError(f"A model of {self.method} has no clusters or labels. Use transform.")
        found = np.array(model.predict(X))
        if self.given is not None:
            with threads(model.n_jobs):
                points, distances = model.cloud_.query(X, 1)
            given = self.given[model.cloud_.first[points[:, 0]]]
            kept = (distances[:, 0] == 0) & ~np.isnan(given)
            found[kept] = given[kept]
        return found if self.classes is None else self.classes[found]

    @property
    def cloud(self) -> Points | None:
        """The fitted rows, if the model holds them."""
        return getattr(self.estimator, "cloud_", getattr(self.clusterer, "cloud_", None))

    @property
    def holds_rows(self) -> bool:
        return self.cloud is not None

    def novelty(self, source: Any, **reading: Any) -> Array:
        prepared = self.prepare(source, **reading)
        return prepared.spread(prepared.with_unseen(self.estimator.novelty(prepared.X)))


def _schema_of_cells(cells: AnnotatedFeatures, n_features: int) -> Schema:
    if cells.counts is None:
        return Schema(Matrix(n_features, cells.genes), matrix_key=cells.key, axes=cells.loadings)
    encoding = Counts(Matrix(cells.counts.n_genes, cells.genes), cells.counts)
    return Schema(encoding, "counts", matrix_key=cells.key)
