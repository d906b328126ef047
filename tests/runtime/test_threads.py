import gc
import io
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import joblib
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from beltrami.runtime import blas, progress
from beltrami.runtime.threads import checkpoint, overlapping, run_tiles, threads, worker_count
from beltrami.solvers.direct import interruptible


def blas_limits():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_tiles_cover_the_range_in_order():
    with threads(3):
        assert run_tiles(lambda start, stop: (start, stop), 10, 4) == [(0, 4), (4, 8), (8, 10)]


def test_tiles_run_at_once_on_as_many_threads_as_asked():
    meeting = threading.Barrier(3, timeout=30)
    with threads(3):
        assert sorted(run_tiles(lambda *_: meeting.wait(), 3, 1)) == [0, 1, 2]


def test_the_earliest_error_is_the_one_raised():
    def work(start, stop):
        if start >= 2:
            raise ValueError(f"tile {start}")

    with threads(4), pytest.raises(ValueError, match="tile 2"):
        run_tiles(work, 50, 1)


def test_the_blas_limit_is_restored_when_the_last_user_leaves():
    with threadpool_limits(2, "blas"):
        with threads():
            with threads():
                assert blas_limits() == {1}
            assert blas_limits() == {1}
        assert blas_limits() == {2}


def test_the_limit_is_restored_when_another_thread_leaves_last():
    before, entered, left = blas_limits(), threading.Event(), threading.Event()
    seen = []

    def outstay():
        with threads():
            entered.set()
            left.wait(30)
            seen.append(blas_limits())

    other = threading.Thread(target=outstay)
    with threads():
        other.start()
        entered.wait(30)
    left.set()
    other.join()
    assert seen == [{1}]
    assert blas_limits() == before


def test_a_limit_that_each_thread_owns_is_lowered_on_all_of_them_and_restored(monkeypatch):
    """OpenMP's limit belongs to a thread, as MKL's does, so it stands in for that here."""
    import sklearn.cluster  # noqa: F401  (loads OpenMP)

    everything = ThreadpoolController()
    openmp = everything.select(user_api="openmp")
    if sys.platform != "linux" or not openmp.lib_controllers:
        pytest.skip("Needs an OpenMP whose limit is per thread.")

    def limits():
        return {library["num_threads"] for library in openmp.info()}

    def look(*_):
        meeting.wait()
        return limits()

    meeting = threading.Barrier(3, timeout=30)
    with openmp.limit(limits=5):
        libraries = blas._by_scope(everything)
        assert set(openmp.lib_controllers) <= set(libraries.per_thread.lib_controllers)
        monkeypatch.setattr(blas, "_libraries", lambda: libraries)
        with threads(3):
            assert run_tiles(look, 3, 1) == [{1}] * 3
            assert interruptible(limits, "Looking") == {1}
        assert limits() == {5}


def test_a_joblib_worker_takes_only_its_share_of_the_cores():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(worker_count)() for _ in range(2)) == [1, 1]


@pytest.mark.parametrize(("value", "count"), [("3", 3), ("3,1", 3), ("99", 8), ("", 8), ("0", 8)])
def test_omp_num_threads_bounds_all_cores_but_not_a_stated_count(monkeypatch, value, count):
    monkeypatch.setattr("beltrami.runtime.threads._cores", lambda: 8)
    monkeypatch.delitem(sys.modules, "distributed", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    for n_jobs, expected in (None, count), (-1, count), (5, 5):
        with threads(n_jobs):
            assert worker_count() == expected


def test_n_jobs_counts_back_from_all_cores_and_is_checked():
    everything = worker_count()
    with threads(-2):
        assert worker_count() == max(1, everything - 1)
    with pytest.raises(ValueError, match="n_jobs"), threads(0):
        pass


def test_ctrl_c_ends_tiles_that_would_run_for_a_minute(ctrl_c):
    finished = []

    def slow(start, stop):
        for _ in range(6000):
            time.sleep(0.01)
            checkpoint()
        finished.append(start)

    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with threads(2), pytest.raises(KeyboardInterrupt):
        run_tiles(slow, 2, 1)
    assert not finished


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    monkeypatch.setenv("TERM", "xterm")
    run_tiles(lambda *_: None, 3, 1, "Working")
    assert ("Working" in stream.getvalue()) == terminal


def test_importing_the_package_loads_no_table_report_or_extra_library():
    heavy = {"pandas", "pyarrow", "plotly", "jinja2", "torch", "dask", "anndata", "rich"}
    code = f"import sys, beltrami; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_overlapping_steps_run_side_by_side_and_never_on_more_threads_than_asked():
    meeting, busy, most = threading.Barrier(2, timeout=30), set(), []

    def tile(start, stop):
        busy.add(threading.get_ident())
        most.append(len(busy))
        time.sleep(0.001)
        busy.remove(threading.get_ident())
        return start

    def step():
        meeting.wait()
        return run_tiles(tile, 20, 1)

    with threads(3), overlapping(2) as queue:
        results = [one.result() for one in [queue(step) for _ in range(4)]]
    assert results == [list(range(20))] * 4
    assert max(most) <= 3


def test_a_step_takes_over_the_thread_of_one_that_has_ended():
    began, helped = threading.Event(), threading.Event()

    def step():
        owner = threading.get_ident()

        def tile(start, stop):
            began.set()
            helped.wait(0.01) if threading.get_ident() == owner else helped.set()

        run_tiles(tile, 3000, 1)

    with threads(2), overlapping(2) as queue:
        queue(began.wait)
        queue(step).result()
    assert helped.is_set()


def test_an_interruption_ends_the_running_steps_and_starts_no_more():
    began, later = threading.Event(), []

    def endless():
        began.set()
        while True:
            checkpoint()

    with pytest.raises(KeyboardInterrupt), threads(1), overlapping(2) as queue:  # noqa: PT012
        queue(endless)
        queue(lambda: later.append(1))
        began.wait(30)
        raise KeyboardInterrupt
    assert not later


def test_a_run_frees_its_arrays_without_the_garbage_collector():
    gc.disable()
    try:
        with threads(1):
            result = weakref.ref(run_tiles(lambda *_: threading.Event(), 2, 1)[0])
        assert result() is None
    finally:
        gc.enable()
