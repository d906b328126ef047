"""Every entry of the registry works in the commands, and so does one added as the manual says."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import beltrami as bt
from beltrami.cli import main
from beltrami.report.page import render
from beltrami.workflows.registry import CLUSTERER, GLOBE_CLUSTERER, LEARNERS, MAPS

KIND = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 4)) + 3.5 * np.eye(4)[KIND]
FRAME = pd.DataFrame(X, columns=[*"abcd"]).assign(kind=np.array([*"pqr"])[KIND])
DIMS = ["dim_1", "dim_2"]


def separates_the_kinds(Y):
    centres = np.array([Y[k == KIND].mean(0) for k in range(3)])
    return np.mean(np.linalg.norm(Y[:, None] - centres, axis=2).argmin(1) == KIND) > 0.8


@pytest.mark.parametrize("method", MAPS.values(), ids=MAPS)
def test_every_map_runs_through_embed_and_explore(method):
    target = "kind" if method.needs_target else None
    Y = bt.embed(FRAME, method=method.name, target=target)[DIMS].to_numpy()
    assert separates_the_kinds(Y)
    if method.needs_target:
        with pytest.raises(ValueError, match="needs classes"):
            bt.explore(FRAME, methods=method.name)
        return
    result = bt.explore(FRAME, methods=[method.name, f"{method.name}_3d"])
    assert separates_the_kinds(result.maps[method.name])
    assert result.maps[f"{method.name}_3d"].shape == (90, 3)
    assert f"<strong>{method.title}</strong> {method.about}" in html.unescape(render(result.report))


def test_every_option_of_every_entry_is_an_argument_of_its_estimator():
    learners = [method for methods in LEARNERS.values() for method in methods.values()]
    for method in [*MAPS.values(), CLUSTERER, GLOBE_CLUSTERER, *learners]:
        options = dict.fromkeys(set(method.options) - {"target"}, 7)
        arguments = method.build(5, **options).get_params()
        assert arguments.items() >= (method.arguments(**options) | {"random_state": 5}).items()


@pytest.mark.parametrize("method", LEARNERS["classes"])
def test_every_classifier_runs_through_label(method):
    few = FRAME.assign(kind=FRAME["kind"].where(FRAME.index < 15))
    predicted = bt.label(few, target="kind", method=method)["predicted"]
    assert adjusted_rand_score(KIND, predicted) > 0.8


@pytest.mark.parametrize("method", LEARNERS["numbers"])
def test_every_regressor_runs_through_label(method):
    height = 10.5 * KIND
    few = FRAME.assign(height=np.where(FRAME.index < 15, height, np.nan))
    predicted = bt.label(few, target="height", method=method, kind="numbers")["predicted"]
    assert np.corrcoef(predicted, height)[0, 1] > 0.9


def test_a_map_added_as_the_manual_says_works_in_both_commands(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    steps = manual.split("## Adding a method")[1].split("\n## ")[0]
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", steps, re.MULTILINE | re.DOTALL):
        exec(block, names)
    entry = names["entry"]
    monkeypatch.setattr(bt, entry.estimator, names[entry.estimator], raising=False)
    monkeypatch.setitem(MAPS, entry.name, entry)

    assert separates_the_kinds(bt.embed(FRAME, method=entry.name)[DIMS].to_numpy())
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)
    result = bt.explore("t.csv")  # It is tried without being asked for.
    assert entry.about in html.unescape(render(result.report))
    [view] = [one for one in result.report.maps if one.name == entry.name]
    exec(view.recipe.code, names)
    assert main([*view.recipe.command.split()[1:], "-o", "again.npy"]) == 0
    for again in (names["Y"], np.load("again.npy")):
        np.testing.assert_array_equal(again, result.maps[entry.name])
