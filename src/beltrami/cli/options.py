"""Options and checks that the commands share."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from beltrami.cli.messages import note
from beltrami.formats.atomic import check_writable
from beltrami.formats.options import Options
from beltrami.runtime.errors import check_count

if TYPE_CHECKING:
    from beltrami.tables.preparation import Prepared
    from beltrami.tables.table import Table

File: TypeAlias = Annotated[
    Path | None,
    Parameter(
        help="CSV, TSV, gzip, xlsx, Parquet, .npy, .npz, .h5ad, .h5 or .zarr; - is standard input."
    ),
]
Demo: TypeAlias = Annotated[
    Literal["digits", "swiss-roll"] | None, Parameter(help="Use built-in data instead of a file.")
]
Output: TypeAlias = Annotated[
    Path | None,
    Parameter(
        name=["--output", "-o"],
        help="A .csv, .tsv, .xlsx, .parquet, .npy or .h5ad file; - is CSV on standard output. "
        "By default, a new file in the current folder.",
    ),
]
Metric: TypeAlias = Annotated[
    str | None,
    Parameter(
        help="euclidean (the default), cosine, correlation, manhattan, jaccard, haversine, "
        "hellinger, fisher_rao, wasserstein or precomputed."
    ),
]
Neighbors: TypeAlias = Annotated[int | None, Parameter(help="Neighbours of each row.")]
Seed: TypeAlias = Annotated[int, Parameter(help="The same seed gives the same result.")]
Jobs: TypeAlias = Annotated[int | None, Parameter(help="Threads to use; all cores by default.")]
_Repeated: TypeAlias = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*", group=Group("Reading the file", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """How to read a file, where it does not say so itself.

    Parameters
    ----------
    sep
        The character between cells, or tab or space.
    decimal
        The decimal mark: . or ,
    encoding
        The encoding of text that is not UTF-8, such as cp1252 or utf-16.
    header
        The line that holds the column names, or 0 if there is none.
    sheet
        The name or number of a workbook's sheet.
    use
        The array that holds the features, in a file with several.
    missing
        A further way in which the file writes "no value", such as -999. May be repeated.
    """

    missing: _Repeated = ()

    def read(self, file: Path | None, demo: str | None = None) -> "Table":
        if (file is None) == (demo is None):
            raise ValueError("Give one file, or try --demo digits or --demo swiss-roll.")
        from beltrami.tables.demos import demo_table
        from beltrami.tables.read import read_table

        return read_table(demo_table(demo) if demo else file, **vars(self))


@Parameter(name="*", group=Group("Choosing features", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Features:
    """Overrules the table rules.

    Parameters
    ----------
    columns
        Use just these columns as features: names joined by commas, where * matches anything.
    ignore
        Only carry these columns along.
    scale
        Whether to standardise the features; auto does so when their units differ.
    """

    columns: _Repeated = ()
    ignore: _Repeated = ()
    scale: Literal["auto", "standard", "none"] = "auto"

    def prepare(
        self, table: "Table", metric: str | None = None, reserved: tuple[str, ...] = ()
    ) -> "Prepared":
        """Apply the table rules, and print each decision."""
        from beltrami.tables.prepare import prepare

        prepared = prepare(table, **vars(self), metric=metric, reserved=reserved)
        note(*prepared.notes)
        return prepared


@Parameter(name="*", group=Group("Other machines and devices", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Computing:
    """Where the heavy steps run.

    Parameters
    ----------
    backend
        cpu is this machine's cores, dask a cluster, and torch a GPU.
    device
        For torch: cpu, cuda, cuda:1 and so on; CUDA where there is one by default.
    scheduler
        The address of a Dask scheduler, such as tcp://127.0.0.1:8786.
    """

    backend: Literal["cpu", "dask", "torch"] | None = None
    device: str | None = None
    scheduler: str | None = None

    @contextmanager
    def active(self, jobs: int | None = None) -> Iterator[None]:
        """Run the enclosed work there, with ``jobs`` threads on this machine."""
        from beltrami.runtime.devices import require, using
        from beltrami.runtime.threads import threads

        implied = "dask" if self.scheduler else "torch" if self.device else "cpu"
        backend = self.backend or implied
        if (backend == "dask") != bool(self.scheduler):
            raise ValueError("--backend dask and --scheduler ADDRESS go together.")
        with ExitStack() as stack:
            stack.enter_context(using(backend, self.device))
            if self.scheduler:
                distributed = require("distributed", "--scheduler", "dask")
                stack.enter_context(distributed.Client(self.scheduler))
            stack.enter_context(threads(jobs))
            yield


READING, FEATURES, COMPUTING = Reading(), Features(), Computing()


def check_numbers(**given: int | None) -> None:
    """Refuse a count that is too small, under the name of its flag."""
    for name, value in given.items():
        if value is not None and not (name == "jobs" and value < 0):
            check_count(f"--{name}", value, least=0 if name == "seed" else 1)


def default_output(file: Path | None, demo: str | None, ending: str) -> Path:
    """A name in the current folder, such as penguins-umap.csv, that no file has yet."""
    stem = demo or ("stdin" if file is None or str(file) == "-" else file.name)
    stem = Path(stem.removesuffix(".gz").removesuffix(".GZ")).stem
    word, suffix = ending.split(".")
    paths = (Path(f"{stem}-{word}{f'-{n}' if n > 1 else ''}.{suffix}") for n in count(1))
    return next(path for path in paths if not path.exists())


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Before any work, refuse outputs that cannot be written or would replace a file in use."""
    used = [(path.expanduser(), "an input") for path in inputs if path and str(path) != "-"]
    for output in (path for path in outputs if path and str(path) != "-"):
        for other, what in used:
            both = output.exists() and other.exists()
            if output.samefile(other) if both else output.resolve() == other.resolve():
                raise ValueError(f"The output {output} is also {what}. Choose another name.")
        if output.is_file() and Path("-") in inputs and _is_standard_input(output):
            raise ValueError(f"The output {output} is also an input. Choose another name.")
        check_writable(output)
        used.append((output, "another output"))


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError):  # A replaced sys.stdin need not be a file.
        return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    return False
