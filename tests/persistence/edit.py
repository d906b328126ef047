"""Edits the model files named on the command line in many ways, and uses those that still load.

It runs in a process of its own, so that a crash fails a test and does not end them all.
"""

import io
import json
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

import beltrami as bt
from tests.model_files.write import outputs

# What a loaded model may raise when its parts agree in shape but not in meaning.
ERRORS = (ValueError, IndexError, ArithmeticError, MemoryError)


def edited_arrays(array):
    if not array.ndim or array.dtype.kind not in "iuf":
        return
    yield array[: len(array) // 2]
    yield array[..., :-1]
    yield array[::-1]
    extremes = [np.nan, np.inf, -1e30] if array.dtype.kind == "f" else [-7, 2**30]
    for value in [0, *extremes]:
        yield np.full(array.shape, value).astype(array.dtype)


def edited_manifests(manifest):
    for entry in manifest["objects"]:
        state = entry.get("state")
        for name, value in list(state.items()) if isinstance(state, dict) else ():
            if type(value) in (int, float):
                for state[name] in (0, -3, 10**6):
                    yield json.dumps(manifest)
                state[name] = value


def edits(members):
    for name, content in members.items():
        if name.endswith(".json"):
            yield from ((name, text) for text in edited_manifests(json.loads(content)))
            continue
        for array in edited_arrays(np.load(io.BytesIO(content))):
            data = io.BytesIO()
            np.save(data, array)
            yield name, data.getvalue()


def try_edits(path, scratch):
    """How many edited files were tried, and how many of them were refused at loading."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    new, tried, refused = np.load(path.with_suffix(".npz"))["new"], 0, 0
    for name, content in edits(members):
        tried += 1
        print(path.name, name, tried, file=sys.stderr, flush=True)
        with zipfile.ZipFile(scratch, "w") as archive:
            for member, data in (members | {name: content}).items():
                archive.writestr(member, data)
        try:
            model = bt.load(scratch)
        except ValueError:
            refused += 1
            continue
        with suppress(*ERRORS):
            outputs(model, new)
    return tried, refused


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for argument in sys.argv[1:]:
            print(*try_edits(Path(argument), Path(folder) / "edited.bt"))
