"""``beltrami transform``."""

from pathlib import Path

from beltrami.cli.options import ComputingFlags, File, Output, ReadingFlags, new_job
from beltrami.workflows.options import Computing, Reading, Shared


def transform(
    model: Path,
    file: File,
    /,
    *,
    output: Output = None,
    update: Path | None = None,
    verbatim: bool = False,
    reading: ReadingFlags = Reading(),
    computing: ComputingFlags = Computing(),
) -> None:
    """Give new rows a saved model's map, clusters or labels, and their novelty.

    A novelty above 1 is outside the fitted data.

    Parameters
    ----------
    model
        A file written by --save-model, or by bt.save.
    output
        A table in any format that embed writes. By default, a new file in the current folder.
    update
        Add the rows to a faithful, tsne or umap map, where a new kind gets room of its own, and
        save the grown model under this new name. The fitted rows do not move.
    verbatim
        In CSV, put no apostrophe before text that a spreadsheet would run as a formula.
    """
    from beltrami.workflows.transform import run_transform

    shared = Shared(output=output, verbatim=verbatim, reading=reading, computing=computing)
    run_transform(new_job(file, shared, "placed"), model, update)
