import subprocess
from unittest.mock import Mock

import pytest

from beltrami.cli.rehearsal import _probe, rehearsing
from beltrami.runtime.kernel_cache import on_miss


@pytest.mark.parametrize(("jobs", "misses", "starts"), [(2, 3, 1), (2, 0, 0), (1, 3, 0)])
def test_one_process_starts_at_the_first_missing_kernel_and_ends_with_the_work(
    monkeypatch, jobs, misses, starts
):
    _probe()  # Or its own miss would count.
    monkeypatch.setattr(subprocess, "Popen", opened := Mock())
    with rehearsing(jobs):
        for call in on_miss * misses:
            call()
    assert (opened.call_count, opened.return_value.kill.call_count) == (starts, starts)
    assert not on_miss


def test_the_process_runs_to_its_end(monkeypatch):
    opened, real = Mock(), subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", opened)
    with rehearsing(2):
        on_miss[0]()
    assert real(opened.call_args.args[0]).wait() == 0
