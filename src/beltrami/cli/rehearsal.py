"""A second process that compiles the kernels of a report's later steps, on the first run ever.

Numba compiles on one core, and that is most of the first report. This process runs those steps on
a few random rows, and leaves their kernels in the cache for the report.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from beltrami.runtime.compilation import kernel
from beltrami.runtime.kernel_cache import on_miss
from beltrami.runtime.threads import threads, worker_count

# The rows and columns of a small table, which takes the same kernels as most first reports.
_SHAPE = (150, 6)


@kernel
def _probe() -> None:
    """Finds the cache empty before the slow imports, which the second process has to make too."""


@contextmanager
def rehearsing(n_jobs: int | None) -> Iterator[None]:
    """Start that process if the enclosed work has to compile and may use two cores."""
    started: list[subprocess.Popen[bytes]] = []
    with threads(n_jobs):
        has_spare_core = worker_count() > 1

    def start() -> None:
        if not started and has_spare_core:
            quiet = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", __name__]
            with suppress(OSError):  # The report then compiles all by itself.
                started.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))

    on_miss.append(start)
    try:
        _probe()
        yield
    finally:
        on_miss.remove(start)
        for process in started:
            process.kill()
            process.wait()


def rehearse() -> None:
    import gc

    gc.disable()  # The process is short-lived, and compiling makes many objects.
    import numpy as np
    from scipy.spatial.distance import pdist

    import beltrami as bt
    from beltrami.workflows.registry import MAPS

    X = np.random.default_rng(0).normal(size=_SHAPE)
    with threads(1):
        # Given distances need none of the search's kernels, which the report is compiling.
        neighbors = bt.find_neighbors(pdist(X), metric="precomputed")
        bt.ClusterTree().fit(neighbors)
        bt.explain(X, X[:, 0] > 0)
        bt.quality(neighbors, X[:, :2])
        # The report makes its maps in the opposite order, so the two meet in the middle.
        for method in MAPS.values():
            if method.by_default and not method.needs_columns:
                method.build(0).fit(neighbors)


if __name__ == "__main__":
    rehearse()
