"""Work that depends only on the data, done once for all that are judged against it."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from beltrami.neighbors.points import Points

Result = TypeVar("Result")

_results: WeakKeyDictionary[Points, dict[object, tuple[object, Any]]] = WeakKeyDictionary()


def remembered(work: Callable[..., Result], cloud: Points, *arguments: Hashable) -> Result:
    """``work(cloud, *arguments)``. The latest result of each ``work`` lives as long as the cloud.

    A result must not refer to the cloud, or neither would ever be freed.
    """
    known = _results.setdefault(cloud, {})
    latest = known.get(work)
    if latest is None or latest[0] != arguments:
        latest = known[work] = arguments, work(cloud, *arguments)
    return cast(Result, latest[1])
