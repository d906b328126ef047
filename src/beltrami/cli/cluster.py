"""``beltrami cluster``: add a cluster to each row."""

import shlex
from typing import TYPE_CHECKING, Any

from beltrami.cli import options
from beltrami.cli.messages import note
from beltrami.cli.options import COMPUTING, FEATURES, READING, Computing, Features, Reading
from beltrami.cli.output import choose_output, write

if TYPE_CHECKING:
    from beltrami.tables.preparation import Prepared

_VERDICTS = {
    "clear": "The clusters are clear",
    "weak": "The clusters are weak: they overlap, or shift when rows are left out",
    "none": "There are no clear clusters",
}
# No more clusters than this get a line of their own.
_LISTED = 30


def cluster(
    file: options.File = None,
    /,
    *,
    output: options.Output = None,
    clusters: int | None = None,
    neighbors: options.Neighbors = None,
    metric: options.Metric = None,
    lat: str | None = None,
    lon: str | None = None,
    weight: str | None = None,
    demo: options.Demo = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    features: Features = FEATURES,
    reading: Reading = READING,
    computing: Computing = COMPUTING,
) -> None:
    """Add a cluster to each row, and say how clear the clusters are.

    Parameters
    ----------
    clusters
        How many; chosen from the data by default.
    lat
        The column of latitudes in degrees. With --lon, clusters places on the globe.
    lon
        The column of longitudes in degrees.
    weight
        With --lat and --lon: a column that says how much each place counts, such as population.
    """
    options.check_numbers(clusters=clusters, neighbors=neighbors, jobs=jobs, seed=seed)
    if (lat is None) != (lon is None) or (weight is not None and lat is None):
        raise ValueError("--lat and --lon go together, and --weight needs both.")
    if lat is not None and (neighbors or metric or features != FEATURES):
        raise ValueError(
            "--lat and --lon cluster by position alone, so --neighbors, --metric, --columns, "
            "--ignore and --scale do not apply."
        )
    path = choose_output(output, file, demo, "clusters")

    from beltrami.tables.places import place_columns, prepare_places, read_weights
    from beltrami.tables.write import Results, output_format

    with computing.active(jobs):
        table = reading.read(file, demo)
        output_format(path, table)
        shared = {"n_clusters": clusters or "auto", "random_state": seed}
        if lat is not None and lon is not None:
            prepared = prepare_places(table, table.find(lat, "--lat"), table.find(lon, "--lon"))
            note(*prepared.notes)
            weights = read_weights(prepared, table.find(weight, "--weight")) if weight else None
            columns = _on_globe(prepared, weights, shared)
        else:
            if found := place_columns(table):
                flags = shlex.join(["--lat", found[0], "--lon", found[1]])
                note(f"Hint: to cluster these rows as places on the globe, pass {flags}.")
            prepared = features.prepare(table, metric)
            given = {"n_neighbors": neighbors, "metric": metric}
            columns = _on_graph(prepared, shared | {k: v for k, v in given.items() if v})
        write(prepared, Results(columns), path)


def _on_graph(prepared: "Prepared", arguments: dict[str, Any]) -> dict[str, Any]:
    from beltrami.clustering.spectral_clustering import SpectralClustering

    model = SpectralClustering(**arguments).fit(prepared.X)
    verdict = f"{_VERDICTS[model.verdict_]} (clarity {model.clarity_:.2f} of 1)"
    if model.n_clusters_ == 1 and arguments["n_clusters"] == "auto":
        note(f"{_VERDICTS['none']}, so every row is in cluster 0 (--clusters splits them anyway).")
    else:
        _list(_sizes(model.labels_))
        arbitrary = ", so this split is arbitrary" if model.verdict_ == "none" else ""
        note(*[f"{verdict}{arbitrary}."] * (model.n_clusters_ > 1))
    return {"cluster": model.labels_}


def _on_globe(prepared: "Prepared", weights: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    import numpy as np

    from beltrami.clustering.spherical_kmeans import EARTH_RADIUS_KM, SphericalKMeans

    model = SphericalKMeans(metric="haversine", **arguments).fit(prepared.X, sample_weight=weights)
    labels, km = model.labels_, EARTH_RADIUS_KM * model.distances_
    lines = _sizes(labels)
    for k, (lat, lon) in enumerate(np.degrees(model.cluster_centers_[: min(len(lines), _LISTED)])):
        own = km[labels == k]
        lines[k] += (
            f", centre {abs(lat):.3f}°{'NS'[int(lat < 0)]} {abs(lon):.3f}°{'EW'[int(lon < 0)]}, "
            f"{own.sum() / max(len(own), 1):,.1f} km from it on average "
            f"and {own.max(initial=0):,.1f} km at most"
        )
    _list(lines)
    if len(lines) > 1:
        note(f"Clarity {model.clarity_:.2f} of 1: near 0, places are as close to another centre.")
    return {"cluster": labels, "distance_km": km}


def _sizes(labels: Any) -> list[str]:
    import numpy as np

    from beltrami.runtime.wording import counted

    return [
        f"Cluster {k}: {counted(int(size), 'row')} ({size / len(labels):.0%})"
        for k, size in enumerate(np.bincount(labels))
    ]


def _list(lines: list[str]) -> None:
    more = [f"and {len(lines) - _LISTED:,} more clusters"] * (len(lines) > _LISTED)
    note(*(f"{line}." for line in [*lines[:_LISTED], *more]))
