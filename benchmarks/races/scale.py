"""Large data: a file larger than memory, two Dask workers against one, and growth with the rows."""

import resource
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.spatial import KDTree
from scipy.stats import mode

import beltrami as bt
from beltrami.cli import main
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race, speedup

_SHIFTS = [(down, right) for down in (0, -1, 1) for right in (0, -1, 1, -2, 2)]
_DATA_LIMIT = 3 * 10**9
_CHUNK = 35_000
_MILLION = 1_000_000
# The memory in which 20 million rows are to be mapped.
_SMALL_MACHINE = 4 * 10**9


@dataclass(frozen=True)
class _OnDisk:
    """An .npy file that lasts as long as this does."""

    folder: tempfile.TemporaryDirectory
    labels: np.ndarray

    @property
    def path(self):
        return Path(self.folder.name) / "rows.npy"


def _shifted_images(scale):
    """1,050,000 × 784 float32, 3.3 GB: Fashion-MNIST in [0, 1], moved by up to two pixels."""
    pixels, labels = data.fashion_mnist(scale)
    pixels = pixels.astype(np.uint8).reshape(-1, 28, 28)
    images = _OnDisk(tempfile.TemporaryDirectory(), np.tile(labels, len(_SHIFTS)))
    with images.path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(images.labels), 784)}
        np.lib.format.write_array_header_1_0(file, header)
        for shift in _SHIFTS:
            for part in np.array_split(np.roll(pixels, shift, axis=(1, 2)), 16):
                (part / np.float32(255)).tofile(file)
    return images


def _limited(images):
    resource.setrlimit(resource.RLIMIT_DATA, (_DATA_LIMIT, _DATA_LIMIT))
    return _as_mapped(images)


def _read_chunk(path, block_info):
    start, stop = block_info[None]["array-location"][0]
    return np.array(np.load(path, mmap_mode="r")[start:stop])


def _as_dask_array(images):
    import dask.array as da

    chunks = da.core.normalize_chunks((_CHUNK, -1), (len(images.labels), 784))
    meta = np.empty((0, 0), np.float32)
    return da.map_blocks(_read_chunk, images.path, chunks=chunks, meta=meta, dtype=meta.dtype)


def _as_mapped(images):
    return np.load(images.path, mmap_mode="r")


def _start(n_workers, source, images):
    """Warm one-thread workers, and the rows."""
    from distributed import Client

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    client, rows = Client(n_workers=n_workers, **options), source(images)
    bt.find_neighbors(rows[:10_000], method="approximate", backend="dask")
    return client, rows


def _search(given):
    client, rows = given
    return client, bt.find_neighbors(rows, backend="dask").indices


def _on_cluster(images, output):
    """The client's memory, the scheduler's included, and recall against brute force."""
    client, indices = output
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    client.shutdown()
    X, rows = _as_mapped(images), scores.judged_rows(len(indices))[:200]
    recall = scores.overlap(indices[rows], scores.true_neighbors(X, rows))
    return {"client_GB": peak / 1e9, "client_share": peak / X.nbytes, "recall": recall}


def _dask_race(name, rows, source):
    return Race(
        name,
        f"15 neighbours of the 1,050,000 rows of {rows}",
        _shifted_images,
        [
            Contestant("two workers", _search, prepare=partial(_start, 2, source), warm=0),
            Contestant("one worker", _search, prepare=partial(_start, 1, source), warm=0),
        ],
        _on_cluster,
        lambda results: [
            Goal("speed-up", speedup(results, "two workers", "one worker"), at_least=1.6),
            Goal("client's share", results["two workers"].quality["client_share"], at_most=0.5),
            Goal("recall", results["two workers"].quality["recall"], at_least=0.98),
        ],
    )


def _search_and_map(given):
    started = time.perf_counter()
    neighbors = bt.find_neighbors(given[0], 15)
    return time.perf_counter() - started, neighbors.recall, bt.UMAP().fit_transform(neighbors)


def _many_rows(scale):
    """20M × 50 float16, 2 GB: twenty clusters, each in ten directions of its own, with noise.

    Each is two classes that touch, so that a vote can fail. One row in 100,000 is in a rare group.
    """
    rng, n = np.random.default_rng(0), round(20 * _MILLION * scale)
    centres, axes = 2 * rng.normal(size=(21, 50)), rng.normal(size=(21, 10, 50)) / 2
    axes[20] /= 4
    rows = _OnDisk(tempfile.TemporaryDirectory(), np.empty(n, np.uint8))
    with rows.path.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": (n, 50)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, n, 100_000):
            group = rng.integers(0, 20, min(100_000, n - start))
            group[0] = 20
            latent = rng.standard_normal((len(group), 10), np.float32)
            latent[:, 0] *= 2
            block = 0.1 * rng.standard_normal((len(group), 50), np.float32)
            for k in range(21):
                block[group == k] += centres[k] + latent[group == k] @ axes[k]
            block.astype(np.float16).tofile(file)
            sides = (latent[:, 0] > 0) & (group < 20)
            rows.labels[start : start + len(group)] = 2 * group + sides
    return rows


def _embed_file(rows):
    """The command itself, which is left to find that the memory is short."""
    resource.setrlimit(resource.RLIMIT_DATA, (_SMALL_MACHINE, _SMALL_MACHINE))
    output = rows.path.with_suffix(".parquet")
    assert not main(["embed", str(rows.path), "-o", str(output)])
    return output


def _votes(rows, output):
    """Votes among the first million rows, so that the maps are equally dense, and the rare ones."""
    rare = np.flatnonzero(rows.labels == 40)
    judged = np.union1d(np.arange(min(len(rows.labels), _MILLION)), rare)
    Y, labels = np.column_stack(pq.read_table(output).take(judged).columns), rows.labels[judged]
    asked = np.union1d(np.arange(0, len(Y), 10), np.flatnonzero(labels == 40))
    near = labels[KDTree(Y).query(Y[asked], 16)[1][:, 1:]]
    right = mode(near, axis=1).mode == labels[asked]
    return {"vote": right.mean(), "rare_vote": right[labels[asked] == 40].mean()}


def _past_memory_goals(results):
    many, few = results["20M rows"], results["1M rows, all fitted"]
    return [
        Goal("GB", many.gigabytes, at_most=_SMALL_MACHINE / 1e9),
        Goal("loss of vote", few.quality["vote"] - many.quality["vote"], at_most=0.01),
    ]


RACES = [
    Race(
        "past-memory",
        "beltrami embed, from a float16 file of 50 columns to Parquet, with RLIMIT_DATA at 4 GB",
        _many_rows,
        [
            Contestant("20M rows", _embed_file, warm=0),
            Contestant("1M rows, all fitted", _embed_file, rows=0.05, warm=0),
        ],
        _votes,
        _past_memory_goals,
    ),
    Race(
        "out-of-core",
        "UMAP of a mapped 1,050,000 × 784 float32 file, with RLIMIT_DATA at 3 GB "
        "(the GB shown count the file's cached pages)",
        _shifted_images,
        [Contestant("beltrami", lambda X: bt.UMAP().fit_transform(X), prepare=_limited, warm=0.02)],
        lambda images, Y: {"vote": scores.vote(images.labels, Y)},
    ),
    _dask_race("dask", "that file, which every worker reads", _as_mapped),
    _dask_race("dask-array", "a Dask array, whose rows the workers exchange", _as_dask_array),
    Race(
        "sizes",
        "The search and UMAP of clustered rows of 50 columns",
        data.clusters,
        [
            Contestant(f"{n:,} rows", _search_and_map, rows=n / 1e6, warm=min(1, 20_000 / n))
            for n in (10_000, 100_000, 1_000_000, 5_000_000)
        ],
        lambda _, output: {"search_seconds": output[0], "search_recall": output[1]},
    ),
]
