"""The command and the Python code that make one of the report's maps again."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from beltrami.report.results import Recipe
from beltrami.tables.preparation import Prepared
from beltrami.workflows.options import Shared
from beltrami.workflows.planning import Plan


@dataclass(frozen=True)
class Recipes:
    """What the recipes of one exploration have in common.

    Attributes:
        file: The data's name without its folder, or "-". Data in memory has none.
        neighbors: The option of that name, for the methods that take it.
        search: The number of neighbours found, on which an approximate search depends.
        sample: How many rows were fitted, if not all.
    """

    file: str | None
    shared: Shared
    neighbors: int | None
    search: int
    sample: int | None = None

    def of(self, plan: Plan) -> Recipe:
        return Recipe(self._command(plan), self._code(plan))

    @property
    def _metric(self) -> Any:
        """None for the default."""
        return None if self.shared.metric == "euclidean" else self.shared.metric

    @property
    def _table_options(self) -> dict[str, Any]:
        return _changed(self.shared.reading) | _changed(self.shared.features)

    @property
    def _device_options(self) -> dict[str, Any]:
        """A Dask cluster gives the same map as one machine, and its address is not for readers."""
        computing = self.shared.computing
        on_device = computing.backend == "torch"
        return {"backend": "torch", "device": computing.device} if on_device else {}

    def _command(self, plan: Plan) -> str | None:
        if callable(self._metric):
            return None
        if self.shared.demo:
            words = ["--demo", self.shared.demo]
        elif self.file:
            misread = self.file != "-" and self.file.startswith(("-", "~"))
            words = [f"./{self.file}" if misread else self.file]
        else:
            return None
        options = {
            "method": plan.method.name,
            "dims": 3 if plan.dims == 3 else None,
            "neighbors": self.neighbors if plan.method.takes("neighbors") else None,
            "search": self.search,
            "sample": self.sample,
            "metric": self._metric,
            "seed": self.shared.seed or None,
        }
        for name, value in (options | self._table_options | self._device_options).items():
            words += _flags(name, value)
        command = shlex.join(["beltrami", "embed", *words])
        return command if command.isprintable() else None  # A terminal obeys control characters.

    def _code(self, plan: Plan) -> str:
        source, about_source = [], ""
        if self.file:
            source = [repr(self.file)]
        elif not self.shared.demo:
            source, about_source = ["data"], "  # data is what explore was given."
        metric, about_metric = [], ""
        if callable(self._metric):
            metric, about_metric = ["metric=metric"], "  # metric is your function."
        elif self._metric:
            metric = [f"metric={self._metric!r}"]
        running = {"random_state": self.shared.seed or None} | self._device_options
        arguments = plan.method.arguments(dims=plan.dims, neighbors=self.neighbors)
        reading = {"demo": self.shared.demo} | self._table_options
        if self.sample:
            tuning = {"dims": plan.dims, "n_neighbors": arguments.get("n_neighbors")}
            options = tuning | {"search": self.search, "sample": self.sample} | reading | running
            call = _call("bt.embed", *source, *metric, method=plan.method.name, **options)
            return f"import beltrami as bt\n\nplaced = {call}{about_source or about_metric}"
        features = _call("bt.read_features", *source, *metric, **reading)
        search = _call("bt.find_neighbors", "X", str(self.search), *metric, **running)
        estimator = _call(f"bt.{plan.method.estimator}", **arguments, **running)
        return (
            "import beltrami as bt\n\n"
            f"X = {features}.X{about_source}\n"
            f"neighbors = {search}{about_metric}\n"
            f"Y = {estimator}.fit_transform(neighbors)"
        )


def without_ignored(shared: Shared, prepared: Prepared) -> Shared:
    """Options that give the same features, and do not name the columns that were ignored."""
    given, table, known = shared.features, prepared.table, prepared.schema.roles
    if not given.ignore:
        return shared

    def shown(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in table.select(entries, "") if name in known)

    roles = [f"{name}={role}" for entry, role in given.asked_roles() for name in shown([entry])]
    features = replace(given, ignore=(), carry=shown(given.carry), roles=tuple(roles))
    if table.matrix is None and given.lat is None:
        features = replace(features, columns=tuple(prepared.schema.features))
    return replace(shared, features=features)


def _changed(group: Any) -> dict[str, Any]:
    """The options of a group that differ from their defaults, with lists for tuples."""
    changed = {}
    for one in fields(group):
        value = getattr(group, one.name)
        if value != one.default:
            changed[one.name] = list(value) if isinstance(value, tuple) else value
    return changed


def _flags(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return []
    if value is True:
        return [flag]
    words = []
    for text in map(str, value if isinstance(value, list) else [value]):
        if text.startswith("-"):  # On its own it would be taken for an option.
            words.append(f"{flag}={text}")
        else:
            words += [flag, "tab" if text == "\t" else text]
    return words


def _call(function: str, *first: str, **keywords: Any) -> str:
    named = [f"{name}={value!r}" for name, value in keywords.items() if value is not None]
    return f"{function}({', '.join([*first, *named])})"
