"""Tasks and blocks of rows on a ``dask.distributed`` cluster.

Everything reaches the workers as a task, never by ``scatter``: the scheduler remembers how a
task's result was made, and makes it again if its worker dies. Tasks give the same result anywhere.
"""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeAlias
from uuid import uuid4

import numpy as np

from beltrami.neighbors.distributed.mapped import MappedFile
from beltrami.neighbors.distributed.stores import check_stores_are_shared
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.progress import progress
from beltrami.runtime.threads import threads

#: A ``distributed.Future``: a result that stays on the workers.
Future: TypeAlias = Any

# A block is at most this many bytes, the size of chunk that Dask aims for itself.
_BLOCK_BYTES = 2**27
# Smaller data is still cut into this many blocks, so that several workers have work.
_FEWEST_BLOCKS = 8
# A block of fewer rows than this would not repay its task.
_FEWEST_ROWS = 256
# Dask warns of a message to the scheduler above 10 MB.
_MESSAGE_BYTES = 2**23
# Parts under way for each worker thread: enough that none waits for the client or the network.
_IN_FLIGHT = 2

# The default of ``submit``'s ``worker``, for which None has another meaning.
_OF_PART = "the part's"
#: While a part is being driven: its worker, and the results to keep there.
_home: ContextVar[tuple[str | None, Sequence[Future]]] = ContextVar("home", default=(None, ()))


def _run(job: Callable[..., Any], count: int, *arguments: Any) -> Any:
    """``job`` on the first ``count`` arguments. The rest are named only to keep them here."""
    with threads(1):  # A worker runs as many tasks at once as it has threads.
        return job(*arguments[:count])


def _name(job: Any) -> str:
    """The innermost function in ``job``, which is what the dashboard should call the task."""
    while isinstance(job, partial):
        job = next(filter(callable, job.args), job.func)
    return str(getattr(job, "__name__", type(job).__name__).strip("_"))


def _unpickle(*pieces: bytes) -> Any:
    return pickle.loads(b"".join(pieces))


def _cut(at: Array, block: Array) -> Array:
    return np.asarray(block[at])


@dataclass(frozen=True)
class Cluster:
    client: Any

    @classmethod
    def current(cls) -> Self | None:
        """The cluster of the current client, if there is one."""
        distributed = sys.modules.get("distributed")
        try:
            return cls(distributed.Client.current()) if distributed else None
        except ValueError:
            return None

    def submit(
        self, job: Callable[..., Any], *futures: Future, worker: str | None = _OF_PART
    ) -> Future:
        """Run ``job`` on the results of ``futures``. Bind other arguments with ``partial``.

        ``worker`` is preferred: by default that of the part being driven. None leaves it to Dask.
        """
        if self.client.status != "running":
            raise ValueError(
                "The Dask client that holds these rows is closed. Keep it open while the result "
                "is in use, or save the result first."
            )
        home, kept = (None, ()) if worker is None else _home.get()
        worker = home if worker == _OF_PART else worker
        return self.client.submit(
            partial(_run, job, len(futures)),
            *futures,
            *kept,
            key=f"{_name(job)}-{uuid4().hex}",
            workers=worker,
            allow_other_workers=worker is not None,  # Should it die.
        )

    def put(self, value: Any) -> Future:
        """Hand the workers a value of any size."""
        whole = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        pieces = (whole[a : a + _MESSAGE_BYTES] for a in range(0, len(whole), _MESSAGE_BYTES))
        return self.submit(_unpickle, *(self.submit(partial(bytes, piece)) for piece in pieces))

    def drive(self, steps: Callable[[int], None], n_parts: int, label: str, *kept: Future) -> None:
        """Call ``steps(part)``, which submits tasks and waits for them, for a few parts at once.

        Each part goes to a worker that has room, since Dask would send them all to the one that
        made ``kept``. Every task names ``kept``, or Dask would drop the other workers' copies.
        """
        free: SimpleQueue[str | None] = SimpleQueue()
        # One ticket for each part that a worker may have under way, dealt out in rounds.
        counts = self.client.nthreads() or {None: 1}
        for turn in range(_IN_FLIGHT * max(counts.values())):
            for worker, count in counts.items():
                if turn < _IN_FLIGHT * count:
                    free.put(worker)

        def run(part: int) -> None:
            worker = free.get()
            _home.set((worker, [future for future in kept if future is not None]))
            try:
                steps(part)
            finally:
                free.put(worker)

        pool = ThreadPoolExecutor(free.qsize())
        try:
            with progress(label, n_parts) as advance:
                for _ in pool.map(run, range(n_parts)):
                    advance()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def block_height(X: Data) -> int:
    """Rows in a block. It does not depend on the number of workers, and so neither do results."""
    most = max(1, _BLOCK_BYTES // (X.shape[1] * X.dtype.itemsize))
    height = int(min(most, max(-(-X.shape[0] // _FEWEST_BLOCKS), _FEWEST_ROWS)))
    chunk = getattr(X, "chunksize", (0,))[0]
    return chunk if height / 2 <= chunk <= 2 * height else height  # Rechunking moves the rows.


@dataclass(frozen=True, eq=False)
class Blocks:
    """Rows that the workers hold, ``height`` to a block, or read from a ``file`` they all see."""

    cluster: Cluster
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    height: int
    futures: Sequence[Future]
    file: MappedFile | None = None
    readers: Sequence[str] = ()

    @classmethod
    def of(cls, cluster: Cluster, X: Data, height: int) -> Self:
        """The rows of a Dask array, a memory map, or an array in the client's memory."""
        make = partial(cls, cluster, X.shape, X.dtype, height)
        if not isinstance(X, np.ndarray):
            check_stores_are_shared(cluster.client, X)
            return make(cluster.client.compute(list(X.rechunk((height, -1)).to_delayed().ravel())))
        if (shared := cls.of_shared_file(cluster, X, height)) is not None:
            return shared
        return make([cluster.put(np.array(X[a : a + height])) for a in range(0, len(X), height)])

    @classmethod
    def of_shared_file(cls, cluster: Cluster, X: Array, height: int) -> Self | None:
        """None unless ``X`` is a map of a file that every worker sees."""
        file = MappedFile.of(X)
        seen = cluster.client.run(file.is_here) if file else {}
        if seen and all(seen.values()):
            return cls(cluster, (len(X), X.shape[1]), X.dtype, height, [], file, list(seen))
        return None

    def __len__(self) -> int:
        return -(-self.shape[0] // self.height)

    def on_block(self, index: int, job: Callable[..., Any], *futures: Future) -> Future:
        """``job(block, *futures)``, where the block is."""
        if self.file is None:
            return self.cluster.submit(job, self.futures[index], *futures, worker=None)
        rows = slice(index * self.height, (index + 1) * self.height)
        # Dealt out in turn, since Dask would send them all to wherever ``futures`` are.
        worker = _home.get()[0] or self.readers[index % len(self.readers)]
        return self.cluster.submit(partial(self.file.on_slice, job, rows), *futures, worker=worker)

    def split(self, at: Array) -> Iterator[tuple[int, Array, Array]]:
        """For each block that holds some of the rows ``at``: which of them, and where in it."""
        blocks = at // self.height
        order = np.argsort(blocks, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
            yield int(blocks[places[0]]), places, (at[places] % self.height).astype(np.int32)

    def on_rows(self, at: Array, job: Callable[..., Any], *futures: Future) -> Future:
        """``job(rows, places, *futures)`` on one worker; ``rows[places]`` are the rows ``at``."""
        if self.file is not None:
            return self.cluster.submit(partial(self.file.on_rows, job, at), *futures)
        parts = list(self.split(at))
        places = np.empty(len(at), np.int32)
        places[np.concatenate([part[1] for part in parts])] = np.arange(len(at))
        pieces = [self.on_block(index, partial(_cut, local)) for index, _, local in parts]
        return self.cluster.submit(partial(_on_pieces, job, places, len(pieces)), *pieces, *futures)

    def __getitem__(self, at: Array) -> Array:
        """A few rows, brought to the client."""
        if self.file is not None:
            return self.file[at]
        rows = np.empty((at.size, self.shape[1]), self.dtype)
        parts = list(self.split(at.ravel())) if at.size else []
        pieces = [self.on_block(index, partial(_cut, local)) for index, _, local in parts]
        for part, piece in zip(parts, self.cluster.client.gather(pieces), strict=True):
            rows[part[1]] = piece
        return rows.reshape(*at.shape, self.shape[1])


def _on_pieces(job: Callable[..., Any], places: Array, n_pieces: int, *arguments: Any) -> Any:
    return job(np.concatenate(arguments[:n_pieces]), places, *arguments[n_pieces:])
