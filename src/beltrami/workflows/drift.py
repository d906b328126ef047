"""``drift``: new rows held against old ones, which may be arrays, tables or a fitted model."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.base import novelty
from beltrami.base.estimator import Estimator
from beltrami.diagnostics.rows.drift import (
    ROWS,
    Drift,
    by_novelty,
    find_drift,
    with_gaps,
    with_words,
)
from beltrami.neighbors.input.components import SAMPLE, leading_axes
from beltrami.neighbors.input.counts import CountAxes
from beltrami.neighbors.metrics import MetricLike
from beltrami.neighbors.neighbors import Neighbors, as_cloud, check_columns
from beltrami.neighbors.points import Points
from beltrami.persistence.table_model import TableModel
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.seeds import RandomState, as_seed, sample
from beltrami.runtime.threads import threads
from beltrami.tables.choices import Choices
from beltrami.tables.encoders.counts import Counts
from beltrami.tables.encoders.words import Words, texts_of, weighed_words
from beltrami.tables.features import read_features
from beltrami.tables.preparation import Prepared

# Axes of pooled texts. A topic that is large enough to show is among the first few.
_TOPICS = 30


def drift(
    old: Any,
    new: Data,
    *,
    metric: MetricLike = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> Drift:
    """Test whether new rows come from the source of old ones, and find what has changed.

    At most 1% of batches from that source are said to have drifted. The test takes each row to be
    drawn by itself, so a later stretch of a time series seldom passes.

    Args:
        old: Rows, a ``Neighbors``, a fitted estimator, or a model that a command saved. A DataFrame
            or a file is prepared as the commands prepare it, with its categories as features.
        new: Rows of the same kind.
        metric: As in ``find_neighbors``. A model has its own.
        random_state: Seeds the samples.
        n_jobs: The number of threads; all cores by default.
        **options: For tables, those of ``read_features``.

    Examples:
        >>> import numpy as np
        >>> old, new = np.random.default_rng(0).normal(size=(2, 300, 4))
        >>> drift(old, new).drifted
        False
        >>> drift(old, new + [0, 0, 1, 0])
        Drift: the batch differs from the old rows (p < 0.001), most in 2.
    """
    seed = as_seed(random_state)
    is_table = isinstance(old, str | os.PathLike) or hasattr(old, "columns") or hasattr(old, "obsm")
    with threads(n_jobs):
        if isinstance(old, TableModel):
            prepared = old.prepare(new, **options)
            score = prepared.with_unseen(old.estimator.novelty(prepared.X))
            return table_drift(fitted_rows(old), prepared, score, seed)
        if is_table and not isinstance(old, Neighbors):
            reading = {name: value for name, value in options.items() if not hasattr(Choices, name)}
            return drift_since(prepare_old(old, metric, options), new, metric, seed, **reading)
        if options:
            raise TypeError(f"{next(iter(options))}= is for tables, and the old rows are not one.")
        if isinstance(old, Estimator):
            score = old.novelty(new)
            if not hasattr(old, "cloud_"):
                return by_novelty(score, old.subspace_.n_rows)
            cloud, names = old.cloud_, getattr(old, "feature_names_in_", None)
        else:
            cloud = as_cloud(old, novelty.SEARCHED, metric, seed)
            names = old.columns if isinstance(old, Neighbors) else None
            check_columns(names, new)
            score = _novelty(cloud, new)
        fitted_axes = cloud.annotated is not None and cloud.annotated.counts is not None
        found = find_drift(cloud, new, score, seed, fitted_axes)
    return found if names is None else replace(found, columns=[names[j] for j in found.columns])


def fitted_rows(model: TableModel) -> Points | int:
    """The rows that a model was fitted to, or if it holds none, how many its summary rests on."""
    return model.cloud or int(model.estimator.subspace_.n_rows)


def _pooled_components(before: Prepared, after: Prepared, seed: int) -> list[Array]:
    """Old and new rows of counts or text, on axes found in both, which so treat them alike."""
    encoding = before.schema.encoding
    parts = [(one.table, one.rows[sample(len(one.rows), ROWS, seed)]) for one in (before, after)]
    if isinstance(encoding, Counts):
        counts = sp.vstack([sp.csr_array(encoding.counts.gathered(*part)) for part in parts])
        X = CountAxes.of(counts).project(counts, after.table.name)[0]
    else:
        assert isinstance(encoding, Words)
        texts = [texts_of(table, table.require(encoding.names), rows) for table, rows in parts]
        weighed = weighed_words(texts[0] + texts[1])
        assert weighed is not None  # The old texts alone share words.
        X = weighed[2] @ leading_axes(weighed[2], _TOPICS)[0]
    return np.split(X, [len(parts[0][1])])


def table_drift(
    cloud: Points | int, prepared: Prepared, score: Array, seed: int, before: Prepared | None = None
) -> Drift:
    """The drift of a prepared table whose rows have this novelty, in its own columns and rows.

    ``before`` is the old table, if that is at hand.
    """
    fitted_axes = prepared.schema.geometry in ("counts", "text")
    if isinstance(cloud, int):
        found = by_novelty(score, cloud)
    elif fitted_axes and before is not None:
        old, new = _pooled_components(before, prepared, seed)
        found = find_drift(Points.of(old, 1, "euclidean", seed), new, score, seed, False)
        found = replace(found, columns=[0] * len(found.columns))  # All come from one source.
    else:
        found = find_drift(cloud, prepared.X, score, seed, fitted_axes)
    if isinstance(cloud, Points) and isinstance(words := prepared.schema.encoding, Words):
        # A new topic lies near the middle of the old components, and shows only in its words.
        rows = sample(prepared.table.n_rows, SAMPLE, seed)
        shares, counts = words.usage(prepared.table, rows)
        found = with_words(found, shares, min(cloud.n_rows, SAMPLE), counts, len(rows))
    if prepared.schema.n_fitted and (prepared.schema.gap_shares or prepared.gaps is not None):
        features = np.unique(prepared.sources, return_index=True)[1]
        found = with_gaps(found, *_gaps(prepared, seed), features)
    shifts: dict[str, float] = {}
    for feature, shift in zip(found.columns, found.shifts, strict=True):
        shifts.setdefault(prepared.source_names[prepared.sources[feature]], shift)
    return Drift(found.p_value, prepared.spread(score), list(shifts), list(shifts.values()))


def _gaps(prepared: Prepared, seed: int) -> tuple[Array, Array]:
    """Which sources are gaps: in old rows with the fitted shares, and in a sample of the new."""
    schema, none = prepared.schema, np.zeros(len(prepared.source_names), bool)
    n, rows = min(schema.n_fitted or 0, ROWS), sample(len(prepared.rows), ROWS, seed)
    old = (np.arange(n)[:, None] + 0.5) / n < np.asarray(schema.gap_shares or none)
    return old, np.tile(none, (len(rows), 1)) if prepared.gaps is None else prepared.gaps[rows]


def _novelty(cloud: Points, new: Data) -> Array:
    return novelty.novelty_scores(cloud, *cloud.query(new, novelty.SEARCHED))


def prepare_old(old: Any, metric: MetricLike | None, options: dict[str, Any]) -> Prepared:
    """The features of a table that others are to be held against."""
    before = read_features(old, metric=metric, **options)
    by_column = before.schema.geometry in ("columns", "family")
    if by_column and options.get("categories", "auto") == "auto":
        # A map does well without its one or two categories, but a change in them is drift.
        return read_features(old, metric=metric, **options | {"categories": "use"})
    return before


def drift_since(
    before: Prepared, new: Data, metric: MetricLike, seed: int, **reading: Any
) -> Drift:
    cloud = as_cloud(before.X, novelty.SEARCHED, before.metric or metric, seed)
    after = TableModel("", before.schema, None).prepare(new, **reading)
    return table_drift(cloud, after, after.with_unseen(_novelty(cloud, after.X)), seed, before)
