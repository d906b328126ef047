"""HDF5 files."""

from pathlib import Path
from typing import Any

from beltrami.formats import cell_ranger, h5ad, limits
from beltrami.formats.arrays import from_named
from beltrami.formats.contents import Contents
from beltrami.formats.options import Options
from beltrami.runtime.devices import require


def read(path: Path, how: Options) -> Contents:
    h5py = require("h5py", "Reading HDF5", "hdf5")
    with limits.reading(path.name, "an HDF5 file"), h5py.File(path, "r") as file:
        if h5ad.is_annotated(file):
            return h5ad.read(path, how)
        keys: list[str] = []
        file.visit(keys.append)
        arrays = {key: file[key] for key in sorted(keys) if _is_own_array(file[key])}
        # An array that the user names is taken as it is.
        if cell_ranger.groups_in(arrays) and (how.use or "").strip("/") not in arrays:
            return cell_ranger.from_hdf5(arrays, path.name, how)
        return from_named(arrays, path.name, how)


def _is_own_array(item: Any) -> bool:
    """A dataset whose values are in another file could disclose that file."""
    return bool(getattr(item, "shape", None)) and not (item.external or item.is_virtual)
