"""Model files: a zip of ``model.json`` and ``arrays/N.npy``."""

import json
import os
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from beltrami.formats import limits
from beltrami.formats.atomic import atomic
from beltrami.formats.limits import Refusal
from beltrami.persistence import version1
from beltrami.persistence.encoding import Decoder, Encoder
from beltrami.persistence.models import is_model
from beltrami.runtime.arrays import Array

FORMAT, VERSION = "beltrami-model", 2
_MANIFEST = "model.json"
# Labels are the only part of the JSON that grows with the rows; this allows tens of millions.
_MAX_JSON_BYTES = 10**9


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator, a ``Neighbors`` or a ``Graph`` to a model file.

    Except for a ``LinearMap``, the file holds the training rows, which placing new rows needs.
    A model that holds a callable, such as a custom metric, is refused with a ``ValueError``.

    >>> import tempfile, beltrami as bt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bt.save(bt.Isomap(n_components=3), f"{folder}/m.bt")
    ...     bt.load(f"{folder}/m.bt").n_components
    3
    """
    name = type(model).__name__
    if not is_model(model):
        raise ValueError(f"save takes one of Beltrami's own models and a path, not a {name}.")
    encoder = Encoder()
    root = encoder.encode(model, name)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": version("beltrami"),
        "model": root,
        "objects": encoder.objects,
    }
    # Members carry no time, so equal models give equal files. Measurements hardly compress.
    with atomic(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        text = json.dumps(manifest, allow_nan=False)
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED)
        for index, array in enumerate(encoder.arrays):
            with archive.open(
                zipfile.ZipInfo(f"arrays/{index}.npy"), "w", force_zip64=True
            ) as file:
                np.save(file, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file. Loading runs no code from the file: classes come from a fixed list.

    A file written by ``beltrami embed --save-model`` gives a model whose ``transform`` and
    ``novelty`` take a path, a DataFrame or an array, and prepare it as the training table was.
    A truncated, damaged, foreign or newer file gets a ``ValueError`` that says which it is.
    """
    name = Path(path).name
    with open(path, "rb") as file:
        start = file.read(30 + len(_MANIFEST))
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
            raise Refusal(_why_not_a_zip(name, start)) from None
        with archive, limits.reading(name, "a Beltrami model file"):
            manifest = _read_manifest(archive, name, start)
            limits.check_archive(name, archive, limits.MAX_BINARY_BYTES)
            decoder = Decoder(manifest["objects"], lambda index: _read_array(archive, index))
            model = version1.as_model(decoder.decode(manifest["model"]))
            if not is_model(model):
                raise ValueError("it holds no model")
            return model


def is_model_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(30 + len(_MANIFEST))
    return start.endswith(_MANIFEST.encode()) and _starts_as_ours(start)


def _starts_as_ours(start: bytes) -> bool:
    """A zip's first member has its name 30 bytes in, so even a stump can be recognised."""
    return b"PK\3\4".startswith(start[:4]) and _MANIFEST.encode().startswith(start[30:])


def _why_not_a_zip(name: str, start: bytes) -> str:
    if _starts_as_ours(start):
        return f"{name} is truncated: the end of the model file is missing. Copy or save it again."
    return f"{name} is not a Beltrami model file. Make one with bt.save or embed --save-model."


def _read_manifest(archive: zipfile.ZipFile, name: str, start: bytes) -> Any:
    manifest = None
    if _starts_as_ours(start) or _MANIFEST in archive.namelist():
        limits.check_size(name, archive.getinfo(_MANIFEST).file_size, _MAX_JSON_BYTES)
        manifest = json.loads(archive.read(_MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Refusal(_why_not_a_zip(name, b"foreign"))
    if manifest["version"] > VERSION:
        raise Refusal(
            f"{name} was written by a newer Beltrami, in format version {manifest['version']}; "
            f"this one reads up to version {VERSION}. Upgrade Beltrami."
        )
    return manifest


def _read_array(archive: zipfile.ZipFile, index: int) -> Array:
    with archive.open(f"arrays/{index}.npy") as file:
        array: Array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):  # Reaching the end also makes the zip verify its checksum.
            raise ValueError(f"array {index} is longer than its header says")
    return array
