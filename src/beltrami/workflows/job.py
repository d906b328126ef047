"""The steps that every command takes around its own work: check, read, prepare and deliver."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from beltrami.formats.atomic import atomic
from beltrami.formats.options import STANDARD_STREAM
from beltrami.graph.graph import Graph
from beltrami.neighbors.metrics import check_metric
from beltrami.neighbors.neighbors import Neighbors, find_neighbors
from beltrami.persistence.files import save
from beltrami.persistence.table_model import TableModel
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import check_count, option
from beltrami.runtime.wording import counted
from beltrami.tables.demos import DEMOS, demo_table
from beltrami.tables.preparation import Prepared
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from beltrami.tables.table import Table
from beltrami.tables.turning import turned
from beltrami.tables.write import Results, output_format, write_results
from beltrami.workflows.options import Shared
from beltrami.workflows.outputs import check_model_path, check_outputs, check_table_path


@dataclass(frozen=True)
class Outcome:
    """What a command made. ``only`` picks some of the table's rows; by default all go out."""

    prepared: Prepared
    results: Results
    model: TableModel | None = None
    only: Array | None = None
    #: The name of each cluster; "" for one that has none.
    names: Sequence[str] = ()


def paths_among(sources: Iterable[Any]) -> list[Path]:
    """Those sources of data that are files."""
    return [Path(one).expanduser() for one in sources if isinstance(one, str | os.PathLike)]


@dataclass
class Job:
    """One run of a command.

    Attributes:
        data: A path or data in memory; None if ``shared.demo`` stands in for it.
        shared: The options. Once the table is prepared, they hold any metric that it implies.
        listener: Is told each note as it is made. The command line prints them.
        notes: What was decided and found so far, a line each.
    """

    data: Any
    shared: Shared
    listener: Callable[[str], None] = lambda note: None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if (self.data is None) == (self.shared.demo is None):
            demos = " or ".join(option("demo", name) for name in DEMOS)
            raise ValueError(f"Give one file, or try {demos}.")
        if isinstance(self.data, Neighbors | Graph):
            raise ValueError(
                f"This works on rows and columns, and a {type(self.data).__name__} has lost them. "
                "Pass the data itself, or its distances with metric='precomputed'."
            )
        check_count(option("seed"), self.shared.seed, least=0)
        check_metric(self.metric)

    @property
    def file(self) -> Path | None:
        return next(iter(paths_among([self.data])), None)

    @property
    def metric(self) -> Any:
        return self.shared.metric or "euclidean"

    def say(self, *notes: str) -> None:
        for note in notes:
            self.notes.append(note)
            self.listener(note)

    def check_files(
        self,
        *,
        save_model: Path | None = None,
        also_reads: Sequence[Any] = (),
        also_writes: Sequence[Path | None] = (),
    ) -> None:
        """Refuse a table, a model or another output that could not be written after the work."""
        output = self.shared.output
        outputs, inputs = [output, *also_writes], paths_among([self.data, *also_reads])
        check_outputs(outputs, inputs)
        if output is not None:
            check_table_path(output)
        self.check_model(save_model, outputs, inputs)

    def check_model(
        self, path: Path | None, outputs: list[Path | None], inputs: list[Path]
    ) -> None:
        if path is not None:
            check_outputs([*outputs, path], inputs)
            check_model_path(path)
            if callable(self.metric):
                raise ValueError("A model file cannot hold a function. Give the metric by name.")

    def check_fits(self, table: Table) -> None:
        """Refuse a table that the output's format has no room for."""
        if self.shared.output is not None:
            output_format(self.shared.output, table)

    def read(self, source: Any = None) -> Table:
        """The job's data, or another ``source`` that is read in the same way."""
        if source is None:
            source = self.data if self.shared.demo is None else demo_table(self.shared.demo)
        table = read_table(source, self.shared.metric, **vars(self.shared.reading))
        return turned(table) if self.shared.features.rows_are == "features" else table

    def prepare(
        self, table: Table, reserved: Sequence[str] = (), body: Array | None = None
    ) -> Prepared:
        """Apply the table rules. ``reserved`` columns have another use, and are not features."""
        features, metric = vars(self.shared.features), self.shared.metric
        prepared = prepare(table, **features, metric=metric, reserved=reserved, body=body)
        self.shared = replace(self.shared, metric=self.shared.metric or prepared.metric)
        self.say(*prepared.notes)
        return prepared

    def search(self, prepared: Prepared, n_neighbors: int) -> Neighbors:
        seed = self.shared.seed
        return find_neighbors(prepared.X, n_neighbors, metric=self.metric, random_state=seed)

    def write(self, outcome: Outcome, save_model: Path | None = None) -> None:
        """Write the table and the model, where each is asked for."""
        with self.saving(outcome.model, save_model):
            if self.shared.output is not None:
                self.write_table(outcome, self.shared.output)

    def write_table(self, outcome: Outcome, path: Path) -> None:
        prepared, only = outcome.prepared, outcome.only
        self.say(*write_results(prepared, outcome.results, path, only, self.shared.verbatim))
        if path != STANDARD_STREAM:
            n_rows = prepared.table.n_rows if only is None else len(only)
            self.say(f"Wrote {counted(n_rows, 'row')} to {path}.")

    @contextmanager
    def saving(self, model: TableModel | None, path: Path | None) -> Iterator[None]:
        """Write the model, if asked. It takes its name only if the enclosed writing succeeds."""
        if model is None or path is None:
            yield
            return
        with atomic(path) as temporary:
            save(model, temporary)
            yield
        held = "the features of your rows" if model.holds_rows else "none of your rows"
        self.say(f"Wrote the model to {path}. It holds {held}.")
