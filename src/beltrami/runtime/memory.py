"""Refuses work that cannot fit in memory, before it starts."""

from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

# Linux lists a process's control groups, by which Docker and Slurm limit it, in the first of these.
_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class _Version(NamedTuple):
    """Where one version of control groups keeps its figures."""

    folder: str
    limit: str
    usage: str
    #: What comes before the name of a figure in ``memory.stat`` that counts subgroups too.
    prefix: str


_V1 = _Version("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
_V2 = _Version("", "memory.max", "memory.current", "")
_CACHED_FILES = ("active_file", "inactive_file")


@cache
def _limiting_groups() -> list[tuple[Path, _Version]]:
    """This process's groups, and their ancestors, that allow less than the machine has."""
    groups: list[tuple[Path, _Version]] = []
    try:
        lines = _MEMBERSHIP.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return groups
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        version, own = _V1 if controllers else _V2, PurePosixPath(path.lstrip("/"))
        # In a container only the root may exist, and is then the container's own group.
        for group in (own, *own.parents):
            folder = _MOUNT / version.folder / group
            with suppress(OSError, ValueError):  # No such group, or its limit is "max".
                if int((folder / version.limit).read_text()) < psutil.virtual_memory().total:
                    groups.append((folder, version))
    return groups


def _room_in(folder: Path, version: _Version) -> int:
    """What a group's limit leaves. Cached files count as free, since they make way."""
    limit, usage = (int((folder / name).read_text()) for name in (version.limit, version.usage))
    figures = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    cached = sum(int(figures.get(version.prefix + name, 0)) for name in _CACHED_FILES)
    return max(limit - usage + cached, 0)


def available_memory() -> int:
    """The bytes that this process can still take, on the machine and under its limits."""
    available = int(psutil.virtual_memory().available)
    for folder, version in _limiting_groups():
        with suppress(OSError, ValueError):  # The group or its limit has since gone.
            available = min(available, _room_in(folder, version))
    return min([available, *_room_in_own_limits()])


def _room_in_own_limits() -> list[int]:
    """What ``ulimit -d`` and ``ulimit -v`` leave, on a system that tells."""
    if not psutil.LINUX:
        return []
    process = psutil.Process()
    used = process.memory_info()
    usage = {psutil.RLIMIT_DATA: used.data, psutil.RLIMIT_AS: used.vms}
    limits = {kind: process.rlimit(kind)[0] for kind in usage}
    return [max(limits[kind] - usage[kind], 0) for kind in usage if limits[kind] >= 0]


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise ``MemoryError`` if ``what``, which needs ``n_bytes``, does not fit in free memory."""
    available = available_memory()
    if n_bytes > available:
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )
