"""Where a command's table goes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from beltrami.cli.messages import note
from beltrami.cli.options import check_outputs, default_output

if TYPE_CHECKING:
    from beltrami.tables.preparation import Prepared
    from beltrami.tables.write import Results

# These keep their format by default. CSV would lose their types, and turn text into formulas.
_KEPT = {".parquet": "parquet", ".pq": "parquet", ".h5ad": "h5ad"}
_KEPT |= dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "xlsx")


def choose_output(
    output: Path | None,
    file: Path | None,
    demo: str | None,
    word: str,
    *,
    model: Path | None = None,
    save_model: Path | None = None,
) -> Path:
    """The table's path, checked before any work. By default it is a new name with ``word``."""
    suffix = _KEPT.get(file.suffix.lower(), "csv") if file else "csv"
    path = output or default_output(file, demo, f"{word}.{suffix}")
    check_outputs([path, save_model], [file, model])
    from beltrami.persistence.files import is_model_file
    from beltrami.tables.write import output_format

    output_format(path)
    if is_model_file(path):
        raise ValueError(f"The output {path} is a model file. Choose another name.")
    if save_model is not None and str(save_model) == "-":
        raise ValueError("--save-model needs the name of a file.")
    taken = save_model is not None and save_model.is_file() and save_model.stat().st_size
    if save_model and taken and not is_model_file(save_model):
        raise ValueError(f"{save_model} exists and is not a model file. Choose another name.")
    return path


def write(prepared: "Prepared", results: "Results", path: Path, only: Any = None) -> None:
    from beltrami.runtime.wording import counted
    from beltrami.tables.write import write_results

    note(*write_results(prepared, results, path, only))
    if str(path) != "-":
        n = prepared.table.n_rows if only is None else len(only)
        note(f"Wrote {counted(n, 'row')} to {path}.")
