"""A fitted estimator together with the preparation of the table that it was fitted on."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.tables.axes import check_axes
from beltrami.tables.preparation import Preparation, Prepared
from beltrami.tables.read import has_named_arrays, read_table


@dataclass(frozen=True)
class TableModel:
    """What ``beltrami embed --save-model`` saves.

    ``estimator`` works on prepared features. The methods here take rows in their original units,
    as a path, a DataFrame or an array, and give NaN for a row with no measurements.
    """

    _saved: ClassVar[saved.Fields] = {
        "method": saved.TEXT,
        "preparation": saved.Part(Preparation),
        "estimator": saved.Value(BaseEstimator),
    }

    method: str
    preparation: Preparation
    estimator: Any

    @classmethod
    def of(cls, model: Any, name: str) -> "TableModel":
        """``model``, or one for a loaded estimator that was fitted in Python."""
        if isinstance(model, cls):
            return model
        if not hasattr(model, "n_features_in_"):
            raise ValueError(f"{name} holds a {type(model).__name__}, not a fitted estimator.")
        # The preparation matches the names from here on, and passes the estimator plain arrays.
        names = vars(model).pop("feature_names_in_", None)
        steps = Preparation(model.n_features_in_, None if names is None else list(names))
        return cls(type(model).__name__.lower(), steps, model)

    def prepare(self, source: Any, **reading: Any) -> Prepared:
        """Read ``source`` and prepare it as the training table was."""
        vouched = bool(reading.get("use"))
        if has_named_arrays(source):
            reading["use"] = reading.get("use") or self.preparation.matrix_key
        reading["missing"] = (*self.preparation.missing, *reading.get("missing", ()))
        table = read_table(source, **reading)
        check_axes(table, self.preparation.axes, vouched)
        return self.preparation.apply(table)

    def transform(self, source: Any, **reading: Any) -> Array:
        prepared = self.prepare(source, **reading)
        return prepared.spread(self.estimator.transform(prepared.X))

    def novelty(self, source: Any, **reading: Any) -> Array:
        prepared = self.prepare(source, **reading)
        return prepared.spread(self.estimator.novelty(prepared.X))
