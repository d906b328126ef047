"""The command and the Python code that make one of the report's maps again."""

import shlex
from typing import Any

from beltrami.report.results import Recipe
from beltrami.workflows.exploration.planning import Plan
from beltrami.workflows.exploration.settings import Settings

_DEFAULTS = {"scale": "auto", "metric": "euclidean", "backend": "auto"}


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that differ from their default."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value not in (None, (), [], _DEFAULTS.get(name))
    }


def _call(function: str, *first: str, **options: Any) -> str:
    named = [f"{name}={value!r}" for name, value in _given(options).items()]
    return f"{function}({', '.join([*first, *named])})"


def _command(plan: Plan, settings: Settings, search: int, shared: dict[str, Any]) -> str | None:
    if settings.demo:
        words = ["--demo", settings.demo]
    elif settings.file and isinstance(settings.metric, str):
        dashed = settings.file != "-" and settings.file.startswith(("-", "~"))
        words = ["./" * dashed + settings.file]
    else:
        return None
    options: dict[str, Any] = {"method": plan.method.name, "dims": 3 if plan.dims == 3 else None}
    options |= {"neighbors": settings.neighbors if plan.method.takes("neighbors") else None}
    options |= {"search": search, "metric": settings.metric, "seed": settings.seed or None}
    for name, value in _given(options | settings.reading | settings.features | shared).items():
        for text in map(str, value if isinstance(value, list) else [value]):
            # A value that starts with a dash would be taken for an option.
            words += [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    command = shlex.join(["beltrami", "embed", *("tab" if w == "\t" else w for w in words)])
    return command if command.isprintable() else None  # A terminal obeys control characters.


def _code(plan: Plan, settings: Settings, search: int, shared: dict[str, Any]) -> str:
    source = [] if settings.demo else [repr(settings.file) if settings.file else "data"]
    named = isinstance(settings.metric, str)
    metric = [] if settings.metric == "euclidean" else [f"metric={settings.metric!r}"]
    metric = metric if named else ["metric=metric"]
    seed = settings.seed or None
    neighbors = _call("bt.find_neighbors", "X", str(search), *metric, random_state=seed, **shared)
    arguments = plan.method.arguments(dims=plan.dims, neighbors=settings.neighbors, seed=seed)
    estimator = f"bt.{plan.method.estimator}"
    options = {"demo": settings.demo} | settings.reading | settings.features
    steps = [
        f"X = {_call('bt.read_features', *source, *metric, **options)}.X"
        + ("  # data is what explore was given." if source == ["data"] else ""),
        f"neighbors = {neighbors}" + ("" if named else "  # metric is your function."),
        f"Y = {_call(estimator, **arguments, **shared)}.fit_transform(neighbors)",
    ]
    return "\n".join(["import beltrami as bt", "", *steps])


def recipe(plan: Plan, settings: Settings, search: int) -> Recipe:
    """``search`` is the number of neighbours found, on which an approximate search depends."""
    # A cluster gives the same map as one machine, and its address is not for readers.
    on_device = settings.backend == "torch"
    shared = {"backend": "torch", "device": settings.device} if on_device else {}
    return Recipe(_command(plan, settings, search, shared), _code(plan, settings, search, shared))
