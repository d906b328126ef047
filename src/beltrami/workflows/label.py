"""``label``: a column's empty cells filled from the few that are known, or the rows to ask for."""

from dataclasses import replace
from typing import Any

import numpy as np

from beltrami.persistence.table_model import TableModel
from beltrami.report.image_layout import image_layout, parse_shape
from beltrami.runtime.arrays import Data
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.semisupervised.suggest import suggest_labels
from beltrami.semisupervised.suspect import LOOKS_WRONG, suspect_labels
from beltrami.tables.answers import LABEL, ROW, row_numbers, with_answers
from beltrami.tables.preparation import Prepared
from beltrami.tables.table import Table
from beltrami.tables.target_column import Target, read_target
from beltrami.tables.write import Results
from beltrami.workflows.command_options import LabelOptions
from beltrami.workflows.data_frames import as_data_frame
from beltrami.workflows.job import Job, Outcome
from beltrami.workflows.keywords import sort_keywords
from beltrami.workflows.registry import LEARNERS, Method

# Enough neighbours for the learner and the check of labels to share one search.
_NEIGHBORS = 20


def label(data: Data = None, *, target: str | None = None, **options: Any) -> Any:
    """Fill a column's empty cells and flag labels that look wrong, as ``beltrami label`` does.

    Args:
        data: An array, a pandas or Polars DataFrame, an AnnData, or the path of a file.
        target: The name of the column to fill, with classes or numbers. It is left as it is.
        **options: The command's options: ``method``, ``kind``, ``suggest``, ``labels`` (files or
            DataFrames), ``pictures``, ``image_shape``, ``transpose`` and ``save_model``, and those
            that all commands share, such as ``columns``, ``metric``, ``random_state`` and
            ``output``.

    Returns:
        A pandas DataFrame of the input's rows and columns, with ``predicted``, ``confidence`` and
            ``suspect``. With ``suggest``, only the rows most worth labelling, best first, with
            ``input_row``. ``attrs["notes"]`` lists what was done to the data.

    Examples:
        >>> import pandas as pd
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs([30, 30], centers=[[0, 0], [20, 0]], shuffle=False, random_state=0)
        >>> frame = pd.DataFrame(X, columns=["x", "y"]).assign(side=["west", *[None] * 58, "east"])
        >>> label(frame, target="side")["predicted"][[1, 58]].tolist()
        ['west', 'east']
    """
    labels = options.get("labels")
    if labels is not None and not isinstance(labels, list | tuple):
        options["labels"] = [labels]
    own, shared = sort_keywords("label", LabelOptions, options | {"target": target})
    job = Job(data, shared)
    return as_data_frame(job, run_label(job, own))


def run_label(job: Job, own: LabelOptions) -> Outcome:
    own.check()
    job.check_files(save_model=own.save_model, also_reads=own.labels, also_writes=[own.pictures])
    with job.shared.computing.active():
        table = job.read()
        if not own.suggest:
            job.check_fits(table)
        prepared, name, target = _prepare(job, own, table)
        if own.suggest:
            return _suggest(job, own, own.suggest, prepared, name, target)
        assert target is not None
        outcome = _fill(job, prepared, target, _learner(own.method, name, target))
        job.write(outcome, own.save_model)
    return outcome


def _prepare(job: Job, own: LabelOptions, table: Table) -> tuple[Prepared, str, Target | None]:
    """The features, the name of the column of labels, and its labels if there are any yet."""
    if own.labels:
        answers, name = with_answers(table, own.labels, own.target)
        prepared = job.prepare(table, [name]).piled()
        source = replace(prepared, table=replace(answers, missing=prepared.table.missing))
    elif own.target is not None:
        name = table.find(own.target, option("target"))
        source = prepared = job.prepare(table, [name]).piled()
    else:
        return job.prepare(table), "", None
    target = read_target(source, name, own.kind)
    job.say(*target.notes)
    return prepared, name, target


def _kind(target: Target) -> str:
    return "numbers" if target.classes is None else "classes"


def _learner(method: str | None, name: str, target: Target) -> Method:
    if len(np.unique(target.y[target.known])) < 2:
        raise ValueError(
            f"{name!r} needs at least two different values to learn from. "
            f"{option('suggest', 20)} finds the rows most worth labelling."
        )
    offered = LEARNERS[_kind(target)]
    if method is None:
        return next(iter(offered.values()))
    if method not in offered:
        other = next(kind for kind in LEARNERS if method in LEARNERS[kind])
        raise ValueError(
            f"{option('method', method)} is for {other}. "
            f"Leave it out, or pass {option('kind', other)}."
        )
    return offered[method]


def _fill(job: Job, prepared: Prepared, target: Target, learner: Method) -> Outcome:
    """A given label is kept, and its confidence is how well it agrees with the rows around it."""
    known, seed = target.known, job.shared.seed
    neighbors = job.search(prepared, _NEIGHBORS)
    model = learner.build(seed).fit(neighbors, target.y)
    doubt = suspect_labels(neighbors, target.y, kind=_kind(target), random_state=seed)
    suspect = doubt > LOOKS_WRONG
    if known.all():
        done = "No cell is empty, so the labels were only checked"
    else:
        done = f"Predicted {counted(int((~known).sum()), 'row')}"
    if getattr(model, "calibrated_", False) and not known.all():
        job.say(f"{done}. Confidence is the chance of being right, as measured on the labels.")
    else:
        job.say(f"{done}. Confidence ranks the rows from 0 to 1; it is not a probability.")
    if suspect.any():
        marked = counted(int(suspect.sum()), "given label")
        worst = prepared.table.place(int(prepared.rows[doubt.argmax()]))
        job.say(f"Marked {marked} as suspect, worst at {worst}.")
    columns = {
        "predicted": target.spelled(np.where(known, target.y, model.transduction_)),
        "confidence": np.where(known, 1 - doubt, model.confidence_).astype(float).round(4),
        "suspect": suspect,
    }
    classes = None if target.classes is None else target.spelled(np.arange(len(target.classes)))
    given = np.where(known, target.y, np.nan)
    saved = TableModel(learner.name, prepared.schema, model, classes=classes, given=given)
    return Outcome(prepared, Results(columns), saved)


def _suggest(
    job: Job, own: LabelOptions, n: int, prepared: Prepared, name: str, target: Target | None
) -> Outcome:
    """Write the ``n`` rows most worth labelling, with room for their labels, and their pictures."""
    table = prepared.table
    layout = image_layout(prepared, parse_shape(own.images.image_shape), own.images.transpose)
    if own.pictures and layout is None:
        example = option("image_shape", "28x28")
        raise ValueError(f"{option('pictures')} needs the pictures' size, such as {example}.")
    free = len(prepared.rows) - (int(target.known.sum()) if target else 0)
    if n > free:
        raise ValueError(
            f"{option('suggest', n)} asks for more than the {free:,} rows without a label."
        )
    y = target.y if target else None
    picked = suggest_labels(job.search(prepared, _NEIGHBORS), n, y=y, random_state=job.shared.seed)
    where = "counting from 0" if table.lines is None else "as a spreadsheet numbers it"
    job.say(f"The most useful row is first. {ROW} is its row in the input, {where}.")

    added: dict[str, Any] = {ROW: row_numbers(table)[prepared.rows]}
    if name not in table.columns:
        added[name or LABEL] = [""] * len(prepared.rows)
    outcome = Outcome(prepared, Results(added), only=prepared.rows[picked])
    job.write(outcome)
    if own.pictures and layout:
        from beltrami.report.contact_sheet import write_contact_sheet

        images = layout.pictures(prepared.original(), picked)
        write_contact_sheet(images, added[ROW][picked], own.pictures)
        job.say(f"Wrote their pictures to {own.pictures}.")
    output = job.shared.output
    if output is None or output.suffix.lower() != ".npy":
        again = f"{option('labels')} and this table"
        if own.target:
            again += f" and the same {option('target')}"
        job.say(f"Fill in the labels, then run label on the input with {again}.")
    return outcome
