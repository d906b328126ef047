"""Zarr folders."""

from pathlib import Path

from beltrami.formats import h5ad, limits
from beltrami.formats.arrays import from_named
from beltrami.formats.contents import Contents
from beltrami.formats.options import Options
from beltrami.runtime.devices import require


def read(path: Path, how: Options) -> Contents:
    zarr = require("zarr", "Reading Zarr", "zarr")
    with limits.reading(path.name, "a Zarr store"):
        try:
            root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
        except FileNotFoundError:
            raise ValueError("it holds no array or group") from None
        members = {"X": root} if hasattr(root, "shape") else dict(root.members(max_depth=None))
        arrays = {key: members[key] for key in sorted(members) if hasattr(members[key], "shape")}
        if h5ad.is_annotated(root):
            return h5ad.from_zarr(root, sum(a.nbytes for a in arrays.values()), path.name, how)
        return from_named(arrays, path.name, how)
