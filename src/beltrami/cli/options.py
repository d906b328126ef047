"""How the options of ``workflows`` appear on the command line, and what it assumes for them."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from cyclopts import Group, Parameter

from beltrami.cli.messages import note
from beltrami.workflows.options import Computing, Features, Reading, Shared

if TYPE_CHECKING:
    from beltrami.workflows.job import Job

#: Makes a flag of each field of a group of options, with no prefix.
FLATTENED = Parameter(name="*")

File: TypeAlias = Annotated[
    Path | None,
    Parameter(
        help="CSV, a workbook, Parquet, JSON Lines, ARFF, .mtx, .vec, .npy, .npz, .h5ad, .h5, "
        ".zarr and more; - is standard input."
    ),
]
Output: TypeAlias = Annotated[Path | None, Parameter(name=["--output", "-o"])]
FeatureFlags: TypeAlias = Annotated[
    Features, Parameter(name="*", group=Group("Choosing features", sort_key=0))
]
ReadingFlags: TypeAlias = Annotated[
    Reading, Parameter(name="*", group=Group("Reading the file", sort_key=1))
]
ComputingFlags: TypeAlias = Annotated[
    Computing, Parameter(name="*", group=Group("Threads, machines and devices", sort_key=2))
]


@FLATTENED
@dataclass(frozen=True, kw_only=True)
class SharedFlags(Shared):
    output: Output = None
    features: FeatureFlags = Features()
    reading: ReadingFlags = Reading()
    computing: ComputingFlags = Computing()


def new_job(file: Path | None, shared: Shared, word: str, suffix: str | None = None) -> "Job":
    """A job that prints its notes. Its output is by default a new file with ``word`` in its name.

    ``suffix`` is that file's, where it is not a table.
    """
    from beltrami.workflows.job import Job

    output = shared.output or new_name(file, shared.demo, word, suffix)
    return Job(file, replace(shared, output=output, computing=_implied(shared.computing)), note)


def new_name(file: Path | None, demo: str | None, word: str, suffix: str | None) -> Path:
    """A name in the current folder, such as penguins-umap.csv, that no file has yet."""
    if suffix is None:
        from beltrami.formats.registry import default_suffix

        suffix = default_suffix(file)
    name = demo or ("stdin" if file is None or str(file) == "-" else file.absolute().name)
    stem = Path(name.removesuffix(".gz").removesuffix(".GZ")).stem
    path, numbers = Path(f"{stem}-{word}{suffix}"), count(2)
    while path.exists():
        path = Path(f"{stem}-{word}-{next(numbers)}{suffix}")
    return path


def _implied(computing: Computing) -> Computing:
    """A command has no Dask client but that of --scheduler, and a device implies PyTorch."""
    if computing.backend == "dask" and not computing.scheduler:
        raise ValueError("--backend dask and --scheduler ADDRESS go together.")
    if computing.device and not (computing.backend or computing.scheduler):
        return replace(computing, backend="torch")
    return computing
