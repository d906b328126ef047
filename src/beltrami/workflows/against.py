"""``explore --against``: new rows and old ones as one table, with the drift between them."""

from typing import Any

import numpy as np

from beltrami.report.section import Against
from beltrami.runtime.errors import option
from beltrami.tables.preparation import Prepared
from beltrami.tables.stacking import stacked
from beltrami.tables.summaries import body_rows
from beltrami.tables.write import free_names
from beltrami.workflows.drift import drift_since, prepare_old
from beltrami.workflows.job import Job


def prepare_against(job: Job, earlier: Any) -> tuple[Prepared, Against]:
    """The job's rows, then the ``earlier`` ones, with features that are fitted to both."""
    features = job.shared.features
    if features.window and features.time is None:
        raise ValueError(
            f"With {option('against')}, {option('window')} needs {option('time')} to put the rows "
            "of both in order."
        )
    new, old = job.read(), job.read(earlier)
    [batch] = free_names(["batch"], new.columns)
    before = prepare_old(old, job.shared.metric, vars(features))
    if before.metric == "precomputed":
        raise ValueError(f"{option('against')} needs measurements, and {old.name} has distances.")
    drift = drift_since(before, new, job.metric, job.shared.seed)
    body = np.concatenate([body_rows(new), new.n_rows + body_rows(old)])
    prepared = job.prepare(stacked(new, old, batch, ("new", "old")), [batch], body)
    name = old.name if old.name != new.name else "the old rows"
    job.say(f"The rows of {name} follow the new ones, and the column {batch!r} tells them apart.")
    return prepared, Against(name, batch, drift, old.n_rows)
