"""``beltrami cluster``."""

from typing import Annotated

from beltrami.cli.options import FLATTENED, File, SharedFlags, new_job
from beltrami.workflows.command_options import ClusterOptions


def cluster(
    file: File = None,
    /,
    *,
    own: Annotated[ClusterOptions, FLATTENED] = ClusterOptions(),
    shared: SharedFlags = SharedFlags(),
) -> None:
    """Add a cluster to each row, and say how clear the clusters are."""
    from beltrami.workflows.cluster import run_cluster

    run_cluster(new_job(file, shared, "clusters"), own)
