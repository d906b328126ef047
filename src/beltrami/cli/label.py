"""``beltrami label``: fill a column's empty cells from the few that are known."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from beltrami.cli import options
from beltrami.cli.messages import note
from beltrami.cli.options import COMPUTING, FEATURES, READING, Computing, Features, Reading
from beltrami.cli.output import choose_output, write

if TYPE_CHECKING:
    from beltrami.tables.preparation import Prepared
    from beltrami.tables.target_column import Target

_CLASSIFIERS = {
    "propagation": "LabelPropagation",
    "spreading": "LabelSpreading",
    "poisson": "PoissonLearning",
    "laprls": "LapRLSClassifier",
    "lapsvm": "LapSVM",
}
# Enough neighbours for the learner and the check of labels to share one search.
_NEIGHBORS = 20


def label(
    file: options.File = None,
    /,
    *,
    target: str | None = None,
    output: options.Output = None,
    suggest: int | None = None,
    labels: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    pictures: Path | None = None,
    image_shape: str | None = None,
    transpose: Annotated[bool, Parameter(show_default=False)] = False,
    kind: Literal["auto", "classes", "numbers"] = "auto",
    method: Literal["propagation", "spreading", "poisson", "laprls", "lapsvm"] | None = None,
    metric: options.Metric = None,
    demo: options.Demo = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    features: Features = FEATURES,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Fill a column's empty cells from the few that are known, and flag those that look wrong.

    Parameters
    ----------
    target
        The column to fill. It is left as it is; the answers go in a new column, predicted.
    suggest
        Instead, write this many rows that are the most worth labelling next.
    labels
        A file from --suggest, with its labels filled in. May be repeated.
    pictures
        With --suggest, an .html file that shows those rows as pictures.
    image_shape
        The pictures' height and width, such as 28x28 or 32x32x3.
    transpose
        The pictures are stored column by column.
    kind
        What the target holds.
    method
        By default, propagation for classes. Numbers always use laprls.
    """
    options.check_numbers(suggest=suggest, jobs=jobs, seed=seed)
    if target is None and suggest is None and not labels:
        raise ValueError("Name the column to fill with --target, or ask for rows with --suggest.")
    if suggest and method:
        raise ValueError("--suggest does not use --method.")
    if pictures and not (suggest and pictures.suffix.lower() == ".html"):
        raise ValueError("--pictures goes with --suggest, and names an .html file.")
    if (image_shape or transpose) and not pictures:
        raise ValueError("--image-shape and --transpose go with --pictures FILE.html.")
    path = choose_output(output, file, demo, "to-label" if suggest else "labelled")
    options.check_outputs([path, pictures], [file, *labels])

    from beltrami.tables.answers import LABEL, ROW, row_numbers, with_answers
    from beltrami.tables.target_column import read_target
    from beltrami.tables.write import Results, output_format
    from beltrami.workflows.exploration.images import image_layout, parse_shape

    with computing.active(jobs):
        table = reading.read(file, demo)
        output_format(path, None if suggest else table)
        if labels:
            answers, name = with_answers(table, labels, target)
        else:
            name = "" if target is None else table.find(target, "--target")
        prepared = features.prepare(table, metric, (name,))
        layout = image_layout(prepared, parse_shape(image_shape), transpose)
        if pictures and layout is None:
            raise ValueError("--pictures needs the pictures' size, such as --image-shape 28x28.")
        source = prepared
        if labels:
            source = replace(prepared, table=replace(answers, missing=prepared.table.missing))
        given = read_target(source, name, kind) if name else None
        note(*given.notes if given else ())
        if suggest:
            picked = _suggestions(prepared, given, suggest, metric, seed)
            added: dict[str, Any] = {ROW: row_numbers(table)[prepared.rows]}
            if name not in table.columns:
                added[name or LABEL] = [""] * len(prepared.rows)
            write(prepared, Results(added), path, prepared.rows[picked])
            if pictures and layout:
                from beltrami.report.contact_sheet import write_contact_sheet

                images = layout.pictures(prepared.original(), picked)
                write_contact_sheet(images, added[ROW][picked], pictures)
                note(f"Wrote their pictures to {pictures}.")
            if path.suffix.lower() != ".npy":
                again = "--labels and this file" + " and the same --target" * bool(target)
                note(f"Fill in the labels, then run label on the input with {again}.")
        elif given:
            estimator = _estimator(given, name, method, seed)
            columns = _fill(prepared, given, estimator, _search(prepared, metric, seed))
            write(prepared, Results(columns), path)


def _search(prepared: "Prepared", metric: str | None, seed: int) -> Any:
    from beltrami.neighbors.neighbors import find_neighbors

    return find_neighbors(prepared.X, _NEIGHBORS, metric=metric or "euclidean", random_state=seed)


def _suggestions(
    prepared: "Prepared", given: "Target | None", n: int, metric: str | None, seed: int
) -> Any:
    from beltrami.semisupervised.suggest import suggest_labels

    free = len(prepared.rows) - (int(given.known.sum()) if given else 0)
    if n > free:
        raise ValueError(f"--suggest {n} asks for more than the {free:,} rows without a label.")
    y = given.y if given else None
    picked = suggest_labels(_search(prepared, metric, seed), n, y=y, random_state=seed)
    where = "counting from 0" if prepared.table.lines is None else "as a spreadsheet numbers it"
    note(f"The most useful row is first. input_row is its row in the input, {where}.")
    return picked


def _estimator(given: "Target", name: str, method: str | None, seed: int) -> Any:
    import numpy as np

    import beltrami

    if len(np.unique(given.y[given.known])) < 2:
        raise ValueError(
            f"{name!r} needs at least two different values to learn from. "
            "--suggest 20 finds the rows most worth labelling."
        )
    if given.classes is None and method not in (None, "laprls"):
        raise ValueError(f"--method {method} is for classes. Leave it out, or pass --kind classes.")
    chosen = "LapRLSRegressor" if given.classes is None else _CLASSIFIERS[method or "propagation"]
    return getattr(beltrami, chosen)(random_state=seed)


def _fill(prepared: "Prepared", given: "Target", estimator: Any, neighbors: Any) -> dict[str, Any]:
    """A given label is kept, and its confidence is how well it agrees with the rows around it."""
    import numpy as np

    from beltrami.runtime.wording import counted
    from beltrami.semisupervised.suspect import LOOKS_WRONG, suspect_labels

    known = given.known
    estimator.fit(neighbors, given.y)
    kind = "numbers" if given.classes is None else "classes"
    doubt = suspect_labels(neighbors, given.y, kind=kind, random_state=estimator.random_state)
    suspect = doubt > LOOKS_WRONG
    done = f"Predicted {counted(int((~known).sum()), 'row')}"
    done = "No cell is empty, so the labels were only checked" if known.all() else done
    note(f"{done}. Confidence ranks the rows from 0 to 1; it is not a probability.")
    if suspect.any():
        worst = prepared.table.place(int(prepared.rows[doubt.argmax()]))
        note(f"Marked {counted(int(suspect.sum()), 'given label')} as suspect, worst at {worst}.")
    return {
        "predicted": given.spelled(np.where(known, given.y, estimator.transduction_)),
        "confidence": np.where(known, 1 - doubt, estimator.confidence_).astype(float).round(4),
        "suspect": suspect,
    }
