"""``beltrami explore``."""

import sys
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from beltrami.cli.messages import note
from beltrami.cli.options import FLATTENED, File, Output, SharedFlags, new_job
from beltrami.workflows.command_options import ExploreOptions, Pictures
from beltrami.workflows.registry import MAPS

_OFFERED = ", ".join(name for name, method in MAPS.items() if not method.needs_target)
_METHODS = Parameter(
    help=f"The maps to make, joined by commas: {_OFFERED}. Add _3d to a name for three "
    "dimensions. By default, those that suit the data."
)
_OUTPUT = Parameter(
    help="An .html file; - is standard output. By default, a new file in the current folder."
)


@FLATTENED
@dataclass(frozen=True, kw_only=True)
class Flags(ExploreOptions):
    methods: Annotated[tuple[str, ...], _METHODS] = ()
    images: Annotated[Pictures, FLATTENED] = Pictures()
    color: Annotated[str | None, Parameter(name=["--color", "--colour"])] = None


@FLATTENED
@dataclass(frozen=True, kw_only=True)
class ReportFlags(SharedFlags):
    output: Annotated[Output, _OUTPUT] = None


def explore(
    file: File = None, /, *, own: Flags = Flags(), shared: ReportFlags = ReportFlags()
) -> None:
    """Try the methods on a file, and write one offline page about what is in it."""
    from beltrami.cli.rehearsal import rehearsing

    with rehearsing(shared.computing.jobs or None):
        from beltrami.workflows.explore import run_explore

        run_explore(new_job(file, shared, "report", ".html"), own, _announce)


def _announce(step: str) -> None:
    if sys.stderr.isatty():
        note(f"{step}…")
