"""Memory limits, on folders laid out as Linux lays out control groups."""

import psutil
import pytest

from beltrami.runtime import memory

MB = 10**6


def v1(limit, usage, cached=0):
    stat = f"inactive_file 7\ntotal_active_file {cached}\ntotal_inactive_file {cached}\n"
    return {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": usage, "memory.stat": stat}


def v2(limit, usage, cached=0):
    stat = f"anon 7\nactive_file {cached}\ninactive_file {cached}\n"
    return {"memory.max": limit, "memory.current": usage, "memory.stat": stat}


@pytest.fixture
def set_groups(tmp_path, monkeypatch):
    def set_groups(membership, groups):
        if membership is not None:
            (tmp_path / "cgroup").write_text(membership)
        for path, files in groups.items():
            (tmp_path / path).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (tmp_path / path / name).write_text(f"{content}".rstrip() + "\n")

    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_MOUNT", tmp_path)
    memory._limiting_groups.cache_clear()
    yield set_groups
    memory._limiting_groups.cache_clear()


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("0::/\n", {".": v2(100 * MB, 90 * MB, 15 * MB)}),
        ("4:memory:/docker/a\n3:cpu:/docker/a\n", {"memory": v1(100 * MB, 90 * MB, 15 * MB)}),
        ("0::/job/step\n", {"job": v2(50 * MB, 10 * MB), "job/step": v2("max", 5 * MB)}),
        (
            "4:memory:/job/step\n0::/\n",
            {"memory/job": v1(50 * MB, 10 * MB), "memory/job/step": v1(50 * MB, MB)},
        ),
    ],
    ids=["Docker", "Docker, version 1", "Slurm", "Slurm, version 1"],
)
def test_work_past_the_tightest_limit_is_refused(set_groups, membership, groups):
    set_groups(membership, groups)
    assert memory.available_memory() == 40 * MB
    memory.require_memory(39 * MB, "A matrix", "Use less.")
    with pytest.raises(MemoryError, match=r"A matrix needs .* Use less"):
        memory.require_memory(41 * MB, "A matrix", "Use less.")


@pytest.mark.parametrize(
    ("membership", "groups"),
    [(None, {}), ("0::/\n", {".": v2("max", MB)}), ("4:memory:/\n", {"memory": v1(2**63 - 1, MB)})],
)
def test_without_a_limit_the_machines_free_memory_counts(set_groups, membership, groups):
    set_groups(membership, groups)
    assert memory.available_memory() == pytest.approx(psutil.virtual_memory().available, rel=0.5)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux tells a process's use of each limit")
@pytest.mark.parametrize(("kind", "used"), [("RLIMIT_DATA", "data"), ("RLIMIT_AS", "vms")])
def test_the_process_s_own_limits_count(kind, used):
    process, kind = psutil.Process(), getattr(psutil, kind)
    before = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), used) + 200 * MB, before[1]))
    try:
        assert memory.available_memory() == pytest.approx(200 * MB, rel=0.1)
    finally:
        process.rlimit(kind, before)
