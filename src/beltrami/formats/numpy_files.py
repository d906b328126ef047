"""NumPy's .npy and .npz files, and SciPy's sparse .npz. Pickled arrays are never loaded."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from beltrami.formats import limits
from beltrami.formats.arrays import from_array, from_named
from beltrami.formats.contents import Contents
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.runtime.wording import listing


def read_npy(path: Path, how: Options) -> Contents:
    """The file is mapped into memory, not read."""
    with limits.reading(path.name, "an .npy file of numbers"):
        array = np.lib.format.open_memmap(path, mode="r")
    return from_array(array, path.name)


def write_npy(contents: Contents, path: Path) -> None:
    # By way of memory, since NumPy's own error on a full disk does not give the cause.
    saved = io.BytesIO()
    np.save(saved, np.asarray(contents.matrix), allow_pickle=False)
    path.write_bytes(saved.getbuffer())


def read_npz(path: Path, how: Options) -> Contents:
    with (
        limits.reading(path.name, "an .npz file"),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file) as archive,
    ):
        assert archive.zip is not None
        limits.check_archive(path.name, archive.zip, limits.MAX_BINARY_BYTES)
        if {"format", "shape", "data"} <= set(archive):
            return from_array(_read_sparse(path), path.name)
        arrays, pickled = {}, []
        for key in archive:
            try:
                arrays[key] = np.asarray(archive[key])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                pickled.append(key)
    if (key := how.use or "X") in pickled:
        raise Refusal(
            f"{key!r} in {path.name} holds Python objects. Save it as an array of numbers."
        )
    contents = from_named(arrays, path.name, replace(how, use=key) if key in arrays else how)
    if pickled:
        contents.notes.append(
            f"Left out, since loading Python objects can run code: {listing(pickled)}."
        )
    return contents


def _read_sparse(path: Path) -> Any:
    matrix = scipy.sparse.load_npz(path)
    limits.check_size(path.name, 8 * max(matrix.shape), limits.MAX_BINARY_BYTES)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
