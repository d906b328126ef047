"""``beltrami embed``."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from beltrami.cli.options import FLATTENED, File, SharedFlags, new_job
from beltrami.workflows.command_options import EmbedOptions, Tuning
from beltrami.workflows.registry import DEFAULT_MAP, MAPS

_METHOD = Parameter(help=f"One of {', '.join(MAPS)}.", show_default=True)


@FLATTENED
@dataclass(frozen=True, kw_only=True)
class Flags(EmbedOptions):
    method: Annotated[str, _METHOD] = DEFAULT_MAP
    tuning: Annotated[Tuning, FLATTENED] = Tuning()


def embed(
    file: File = None, /, *, own: Flags = Flags(), shared: SharedFlags = SharedFlags()
) -> None:
    """Add the coordinates of one map to a table, as dim_1, dim_2 and so on."""
    from beltrami.workflows.embed import run_embed

    run_embed(new_job(file, shared, own.method), own)
