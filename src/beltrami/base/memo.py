"""Work that depends only on the data, done once for all that are judged against it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from beltrami.neighbors.points import Points

Result = TypeVar("Result")

_results: WeakKeyDictionary[Points, dict[object, tuple[threading.Lock, dict[object, Any]]]]
_results = WeakKeyDictionary()


def remembered(work: Callable[..., Result], cloud: Points, *arguments: Hashable) -> Result:
    """``work(cloud, *arguments)``. The latest result of each ``work`` lives as long as the cloud.

    A second thread waits for the first one's result. A result must not refer to the cloud, or
    neither would ever be freed.
    """
    lock, latest = _results.setdefault(cloud, {}).setdefault(work, (threading.Lock(), {}))
    with lock:
        if arguments not in latest:
            latest.clear()
            latest[arguments] = work(cloud, *arguments)
        return cast(Result, latest[arguments])
