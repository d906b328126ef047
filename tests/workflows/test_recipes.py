"""The command and the code on the page give the very map that it shows."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from beltrami.cli import main
from beltrami.neighbors.search import planner as choice
from tests.data import swiss_roll
from tests.sample_tables import as_csv

REFERENCE = (Path(__file__).parents[2] / "docs/reference.md").read_text("utf-8")


def from_code(view, **names):
    for module, name in re.findall("from (.*) import (.*)", view.recipe.code):
        assert f"::: {module}.{name}\n" in REFERENCE
    exec(view.recipe.code, names)
    return names["Y"]


def from_command(view):
    program, *arguments = shlex.split(view.recipe.command)
    assert (program, main([*arguments, "-o", "again.npy"])) == ("beltrami", 0)
    return np.load("again.npy")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_method_is_reproduced_with_its_options(tmp_path):
    X = np.column_stack([swiss_roll(90)[0], np.random.default_rng(0).random((90, 2))]).round(3)
    X[5, 1] = -77
    name = "-it's $(touch x) `touch y`.csv"
    (tmp_path / name).write_text(as_csv([["a", "b", "c", "it's; d", "-e"], *X], sep="|"))
    options = {"ignore": ["it's; d", "-e"], "sep": "|", "missing": ["-77"], "scale": "standard"}
    options |= {"metric": "cosine", "n_neighbors": 12, "random_state": 3}
    methods = "pca,ica,isomap,eigenmaps,diffusion,mds,kpca,lpp,lle,ltsa,umap,tsne,sne,umap_3d"
    result = bt.explore(tmp_path / name, methods=methods, **options)
    assert len(result.maps) == 14
    for view in result.report.maps:
        np.testing.assert_array_equal(from_code(view), result.maps[view.name], view.name)
        np.testing.assert_array_equal(from_command(view), result.maps[view.name], view.name)

    command = view.recipe.command
    echoed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True)
    assert echoed.splitlines() == shlex.split(command)
    assert {path.name for path in tmp_path.iterdir()} == {name, "again.npy"}


def test_a_map_on_an_approximate_search_is_reproduced(monkeypatch):
    monkeypatch.setattr(choice, "_QUICK", 0)
    monkeypatch.setattr(choice, "is_worthwhile", lambda *_: True)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6)) @ rng.normal(size=(6, 40)) + rng.normal(0, 0.5, (1500, 40))
    np.save("x.npy", X)
    assert type(bt.find_neighbors(X, 30).cloud.search).__name__ == "InvertedFile"
    result = bt.explore("x.npy", methods="umap")
    for again in (from_code, from_command):
        np.testing.assert_array_equal(again(result.report.maps[0]), result.maps["umap"])


def test_data_in_memory_gets_code_and_no_command():
    data = pd.DataFrame(swiss_roll(60)[0] * [1, 100, 1], columns=list("abc"))
    result = bt.explore(data, methods="isomap", columns=data.columns[:2])
    (view,) = result.report.maps
    assert view.recipe.command is None
    np.testing.assert_array_equal(from_code(view, data=data), result.maps["isomap"])
