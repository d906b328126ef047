"""Modules of an extra that is not installed have no docstring examples to collect."""

from importlib.util import find_spec

collect_ignore_glob = [
    f"src/beltrami/backends/{library}_*.py"
    for library in ("torch", "dask")
    if find_spec(library) is None
]
