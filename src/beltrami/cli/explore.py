"""``beltrami explore``: try the methods on a file and write a report."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from beltrami.cli import options
from beltrami.cli.messages import note
from beltrami.cli.options import COMPUTING, FEATURES, READING, Computing, Features, Reading
from beltrami.workflows.registry import METHODS

_OFFERED = ", ".join(name for name, method in METHODS.items() if not method.needs_target)
_Methods = Annotated[
    tuple[str, ...],
    Parameter(
        help=f"The maps to make, joined by commas: {_OFFERED}. Add _3d to a name for three "
        "dimensions. By default, those that suit the data.",
        show_default=False,
    ),
]


def _report_path(output: Path | None, file: Path | None, demo: str | None) -> Path:
    path = output or options.default_output(file, demo, "report.html")
    if str(path) != "-" and path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(
            f"The report is a web page, so {path.name} should end in .html. "
            "For a table of coordinates, use beltrami embed."
        )
    return path


def explore(
    file: options.File = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    methods: _Methods = (),
    embedding: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    image_shape: str | None = None,
    transpose: Annotated[bool, Parameter(show_default=False)] = False,
    color: Annotated[str | None, Parameter(name=["--color", "--colour"])] = None,
    neighbors: options.Neighbors = None,
    metric: options.Metric = None,
    demo: options.Demo = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    features: Features = FEATURES,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Try the methods on a file, and write one offline page about what is in it.

    Parameters
    ----------
    output
        An .html file; - is standard output. By default, a new file in the current folder.
    embedding
        A map made elsewhere, to score beside ours: a file of 2 or 3 columns, or a key of an
        .h5ad file's obsm. May be repeated.
    image_shape
        Show each row as a picture of this height and width, such as 28x28 or 32x32x3.
    transpose
        The pictures are stored column by column.
    color
        The column to colour by when the page opens.
    """
    options.check_numbers(neighbors=neighbors, jobs=jobs, seed=seed)
    path = _report_path(output, file, demo)
    options.check_outputs([path], [file, *embedding])

    from beltrami.neighbors.metrics import check_metric
    from beltrami.report.page import render
    from beltrami.tables.demos import IMAGE_SHAPES
    from beltrami.workflows.exploration.explore import explore_prepared
    from beltrami.workflows.exploration.images import parse_shape
    from beltrami.workflows.exploration.planning import asked_plans
    from beltrami.workflows.exploration.settings import Settings

    asked_plans(methods)  # A slip in these is refused before a large file is read.
    shape = parse_shape(image_shape) or IMAGE_SHAPES.get(demo or "")
    settings = Settings(
        file=file.name if file else None,
        demo=demo,
        reading=vars(reading),
        features=vars(features),
        metric=check_metric(metric or "euclidean"),
        neighbors=neighbors,
        seed=seed,
        backend=computing.backend or ("torch" if computing.device else "auto"),
        device=computing.device,
    )
    with computing.active(jobs):
        prepared = features.prepare(reading.read(file, demo), metric)
        result = explore_prepared(
            prepared,
            settings,
            methods=methods,
            embedding=embedding,
            image_shape=shape,
            transpose=transpose,
            color=color,
            announce=lambda step: note(f"{step}…") if sys.stderr.isatty() else None,
        )
        if str(path) == "-":
            sys.stdout.buffer.write(render(result.report).encode("utf-8", "replace"))
        else:
            result.to_html(path)
    report = result.report
    note(*report.notes[len(prepared.notes) :])
    note(*(f"Left out {titles}. {reason}" for titles, reason in report.left_out))
    note(*(finding.headline for finding in report.findings[1:]))
    if str(path) != "-":
        note(f"Wrote {path}. Open it in a browser. It contains rows of your data.")
