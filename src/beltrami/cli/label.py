"""``beltrami label``."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from beltrami.cli.options import FLATTENED, File, SharedFlags, new_job
from beltrami.workflows.command_options import LabelOptions, Pictures
from beltrami.workflows.registry import LEARNERS

_OFFERED = " ".join(f"For {kind}: {', '.join(methods)}." for kind, methods in LEARNERS.items())


@FLATTENED
@dataclass(frozen=True, kw_only=True)
class Flags(LabelOptions):
    images: Annotated[Pictures, FLATTENED] = Pictures()
    method: Annotated[str | None, Parameter(help=f"{_OFFERED} The first is the default.")] = None


def label(
    file: File = None, /, *, own: Flags = Flags(), shared: SharedFlags = SharedFlags()
) -> None:
    """Fill a column's empty cells from the few that are known, and flag those that look wrong."""
    from beltrami.workflows.label import run_label

    run_label(new_job(file, shared, "to-label" if own.suggest else "labelled"), own)
