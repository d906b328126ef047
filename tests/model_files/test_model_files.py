"""The committed model files load whole, and give the outputs that they gave when written."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

import beltrami as bt
from beltrami.persistence.files import VERSION
from tests.model_files.write import FOLDER, estimator_names, outputs

FILES = sorted(FOLDER.glob("v*/*.bt"))
each_file = pytest.mark.parametrize(
    "path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}"
)
# These place a new row by descent, whose rounding differs between processors.
DESCENDING = ("SNE", "TSNE", "UMAP", "MDS")


def test_every_estimator_has_a_file_in_the_current_format():
    assert set(estimator_names()) <= {path.stem for path in FOLDER.glob(f"v{VERSION}/*.bt")}


@each_file
@pytest.mark.filterwarnings("ignore::beltrami.BeltramiWarning")
def test_a_file_gives_its_recorded_outputs(path):
    with np.load(path.with_suffix(".npz")) as recorded:
        expected = dict(recorded)
    found = outputs(bt.load(path), expected.pop("new"))
    assert expected
    for name, values in expected.items():
        if values.dtype.kind == "f":
            descends = name == "transform" and path.stem.split("-")[0] in DESCENDING
            size = np.abs(values[np.isfinite(values)]).max(initial=0)
            atol = size * (1e-3 if descends else 1e-6)
            np.testing.assert_allclose(found[name], values, rtol=0, atol=atol, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], values, err_msg=name)


def stored_names(path):
    with zipfile.ZipFile(path) as archive:
        objects = json.loads(archive.read("model.json"))["objects"]
    return {
        (each["class"], name)
        for each in objects
        for name in each.get("state", ())
        if "class" in each
    }


@each_file
def test_loading_drops_nothing_and_leaves_no_argument_unset(path, tmp_path):
    model = bt.load(path)
    bt.save(model, tmp_path / "again.bt")
    assert stored_names(path) <= stored_names(tmp_path / "again.bt")
    if isinstance(model, BaseEstimator):
        assert clone(model).get_params() == model.get_params()


def test_a_new_process_finds_every_storable_class_by_itself():
    source = "".join(path.read_text("utf-8") for path in Path(bt.__file__).parent.rglob("*.py"))
    names = re.findall(r"^@storable\n(?:@.*\n)*class (\w+)", source, re.MULTILINE)
    code = "import sys; from beltrami.persistence.encoding import _find_class as find; "
    code += "print(*(find(name).__name__ for name in sys.argv[1:]))"
    done = subprocess.run([sys.executable, "-c", code, *names], capture_output=True, text=True)
    assert "Cloud" in names
    assert done.stdout.split() == names, done.stderr
