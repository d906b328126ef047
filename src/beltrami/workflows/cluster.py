"""``cluster``: a cluster for each row, and how clear the clusters are."""

from dataclasses import replace
from typing import Any

import numpy as np

from beltrami.clustering.spherical_kmeans import EARTH_RADIUS_KM
from beltrami.persistence.table_model import TableModel
from beltrami.report.group_portraits import group_portraits
from beltrami.report.user_columns import Columns
from beltrami.report.verdicts import batch_caution, verdict_in_words
from beltrami.report.wording import position
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted
from beltrami.tables.rules.vocabulary import named_places
from beltrami.tables.table import Table
from beltrami.tables.target_column import read_weights
from beltrami.tables.write import Results
from beltrami.workflows.command_options import ClusterOptions
from beltrami.workflows.data_frames import as_data_frame
from beltrami.workflows.job import Job, Outcome
from beltrami.workflows.keywords import sort_keywords
from beltrami.workflows.registry import CLUSTERER, GLOBE_CLUSTERER
from beltrami.workflows.sampling import sample_to_fit

# No more clusters than this get a line of their own: about a screenful.
_LISTED = 30


def cluster(data: Data = None, *, clusters: int | None = None, **options: Any) -> Any:
    """Find the clusters of a table, as ``beltrami cluster`` does.

    Args:
        data: An array, a pandas or Polars DataFrame, an AnnData, or the path of a file.
        clusters: How many. By default the data decides, and where it has none, every row is in
            cluster 0.
        **options: The command's options: ``n_neighbors``, ``sample`` and ``save_model``;
            ``lat``, ``lon`` and ``weight``, which name columns, for places on the globe; and those
            that all commands share, such as ``columns``, ``metric``, ``random_state`` and
            ``output``.

    Returns:
        A pandas DataFrame of the input's rows and columns, with ``cluster``, and for places
            ``distance_km``. ``attrs["notes"]`` gives the clusters' sizes and how clear they are.
            ``attrs["names"]`` has each one's name by its number, except on the globe.

    Examples:
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs([60, 40], centers=[[0, 0], [20, 0]], random_state=0)
        >>> cluster(X)["cluster"].value_counts().tolist()
        [60, 40]
    """
    own, shared = sort_keywords("cluster", ClusterOptions, options | {"clusters": clusters})
    job = Job(data, shared)
    return as_data_frame(job, run_cluster(job, own))


def run_cluster(job: Job, own: ClusterOptions) -> Outcome:
    own.check(job.shared)
    job.check_files(save_model=own.save_model)
    with job.shared.computing.active():
        table = job.read()
        job.check_fits(table)
        if job.shared.features.lat is not None:
            outcome = _on_globe(job, own, table)
        else:
            outcome = _on_graph(job, own, table)
        job.write(outcome, own.save_model)
    return outcome


def _on_graph(job: Job, own: ClusterOptions, table: Table) -> Outcome:
    prepared = job.prepare(table)
    if found := next(iter(named_places(prepared.schema.features)), None):
        both = f"{option('lat', found[0])} {option('lon', found[1])}"
        job.say(f"Hint: to cluster these places around centres on the globe, pass {both}.")
    model = CLUSTERER.build(
        job.shared.seed,
        clusters=own.clusters or "auto",
        neighbors=own.neighbors,
        metric=job.shared.metric,
    )
    sample = sample_to_fit(job, prepared, own.sample, CLUSTERER.bytes_a_row, own.neighbors)
    columns = Columns(sample.prepared, None, job.metric)
    with sample.fitting():
        model.fit(sample.prepared.X, provenance=columns.provenance)
    labels = sample.for_all(model.labels_, model.predict)
    verdict = verdict_in_words(model, columns)
    names = [portrait.name for portrait in group_portraits(columns, model.labels_, job.shared.seed)]
    if model.n_clusters_ == 1 and own.clusters is None:
        anyway = f"{option('clusters')} splits them anyway"
        job.say(f"{verdict}, so every row is in cluster 0 ({anyway}).")
    else:
        job.say(*_listed(labels, [name and f": {name}" for name in names]))
    if model.n_clusters_ > 1:
        arbitrary = ", so this split is arbitrary" if model.verdict_ == "none" else ""
        job.say(f"{verdict} (clarity {model.clarity_:.2f} of 1){arbitrary}.")
        job.say(*batch_caution(model.labels_, columns))
    results = Results({"cluster": labels})
    return Outcome(prepared, results, TableModel("cluster", prepared.schema, model), names=names)


def _on_globe(job: Job, own: ClusterOptions, table: Table) -> Outcome:
    job.shared = replace(job.shared, metric="haversine")
    prepared = job.prepare(table)
    weights = None
    if own.weight is not None:
        weights = read_weights(prepared, table.find(own.weight, option("weight")))
    model = GLOBE_CLUSTERER.build(job.shared.seed, clusters=own.clusters or "auto")
    labels = model.fit(prepared.X, sample_weight=weights).labels_
    km = EARTH_RADIUS_KM * model.distances_
    centres = np.degrees(model.cluster_centers_[:_LISTED])
    job.say(*_listed(labels, [_about_centre(c, km[labels == k]) for k, c in enumerate(centres)]))
    if labels.max() == 0 and own.clusters is None:
        job.say(f"There are no clear clusters ({option('clusters')} splits the places anyway).")
    if labels.max() > 0:
        job.say(
            f"Clarity {model.clarity_:.2f} of 1: near 0, places are as close to another centre."
        )
    return Outcome(
        prepared,
        Results({"cluster": labels, "distance_km": km}),
        TableModel("cluster", prepared.schema, model),
    )


def _about_centre(centre: Array, km: Array) -> str:
    """``km`` is the distance from it of each place in its cluster."""
    where = position(centre[0], centre[1], 3)
    mean, most = km.sum() / max(len(km), 1), km.max(initial=0)
    return f", centre {where}, {mean:,.1f} km from it on average and {most:,.1f} km at most"


def _listed(labels: Array, details: list[str] | None = None) -> list[str]:
    """A line for each cluster: its size, then its entry of ``details``."""
    sizes = np.bincount(labels).tolist()
    lines = []
    for k, size in enumerate(sizes[:_LISTED]):
        detail = details[k] if details else ""
        lines.append(f"Cluster {k}: {counted(size, 'row')} ({size / len(labels):.0%}){detail}.")
    if len(sizes) > _LISTED:
        lines.append(f"and {len(sizes) - _LISTED:,} more clusters.")
    return lines
