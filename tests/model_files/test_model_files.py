"""The committed model files load whole, and give the outputs that they gave when written."""

import inspect
import json
import subprocess
import sys
import zipfile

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
    if path.parent.name == "v1" and "novelty" in expected:
        # Version 1 recorded a score that missed new kinds of row in many dimensions.
        assert found["novelty"].shape == expected.pop("novelty").shape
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
    """The names of the arguments and attributes of every estimator in a file of any version."""
    with zipfile.ZipFile(path) as archive:
        objects = json.loads(archive.read("model.json"))["objects"]
    return {
        (each["class"], name)
        for each in objects
        if each.get("class") in estimator_names()
        for part in ("arguments", "state")
        for name in each.get(part, ())
    }


@each_file
def test_loading_drops_nothing_and_leaves_no_argument_unset(path, tmp_path):
    model = bt.load(path)
    bt.save(model, tmp_path / "again.bt")
    assert stored_names(path) <= stored_names(tmp_path / "again.bt")
    if isinstance(model, BaseEstimator):
        assert clone(model).get_params() == model.get_params()


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_an_argument_added_since_the_file_was_written_takes_its_default(version, monkeypatch):
    known = inspect.signature(bt.Isomap.__init__)
    added = inspect.Parameter("added", inspect.Parameter.KEYWORD_ONLY, default=7)

    class Isomap(bt.Isomap):
        def __init__(self, *, added=7, **others):
            self.added = added
            super().__init__(**others)

        __init__.__signature__ = known.replace(parameters=[*known.parameters.values(), added])

    monkeypatch.setattr(bt, "Isomap", Isomap)
    assert clone(bt.load(FOLDER / f"v{version}/Isomap.bt")).get_params()["added"] == 7


def test_a_new_process_loads_a_table_model_by_itself():
    code = f"import beltrami; print(beltrami.load({str(FOLDER / 'v1/TableModel.bt')!r}).method)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "pca", done.stderr
