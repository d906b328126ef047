"""``label``: classes, numbers, suspect labels and suggestions."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import r2_score

import beltrami as bt
from tests.data import shared_file, swiss_roll
from tests.sample_tables import read_cells


def save(X, answers, known):
    frame = pd.DataFrame(X).add_prefix("x")
    frame["answer"] = np.where(known, np.asarray(answers, object), "")
    frame.to_csv("t.csv", index=False)
    return frame


def firsts(y, n):
    return pd.Series(y).groupby(y).cumcount().to_numpy() < n


BLOBS, BLOB = make_blobs(150, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
CODES = np.array(["007", "=1+1", "é"])[BLOB]


def test_two_moons_are_labelled_from_one_label_each(run):
    X, y = make_moons(300, noise=0.05, random_state=0)
    names = np.array(["upper", "lower"])[y]
    frame = save(X, names, firsts(y, 1))
    said = run("label t.csv --target answer").err
    cells = read_cells("t-labelled.csv")
    assert (cells["predicted"], cells["answer"]) == (list(names), list(frame["answer"]))
    assert all(0 <= float(cell) <= 1 for cell in cells["confidence"])
    assert "not a probability" in said


@pytest.mark.parametrize(
    "method", ["blend", "propagation", "spreading", "poisson", "laprls", "lapsvm"]
)
def test_each_method_spells_classes_as_they_were_given(run, method):
    save(BLOBS, CODES, firsts(BLOB, 3))
    run(f"label t.csv --target answer --method {method} -o out.csv --verbatim")
    assert read_cells("out.csv")["predicted"] == list(CODES)


def test_digits_are_classes_and_confidence_ranks_the_answers(run):
    X, y = load_digits(return_X_y=True)
    known = firsts(y, 3)
    np.savez("t.npz", X=X, y=np.where(known, y, -1))
    run("label t.npz --target y -o out.parquet")
    frame = pd.read_parquet("out.parquet")[~known]
    right = frame["predicted"] == y[~known]
    assert right.mean() >= 0.88
    assert right[frame["confidence"] > frame["confidence"].median()].mean() >= 0.97


def test_numbers_are_filled_along_the_roll(run):
    X, flat = swiss_roll(1000)
    save(X, flat[:, 0], np.arange(1000) < 20)
    run("label t.csv --target answer -o out.csv")
    predicted = pd.read_csv("out.csv")["predicted"]
    np.testing.assert_allclose(predicted[:20], flat[:20, 0])
    assert r2_score(flat[20:, 0], predicted[20:]) >= 0.9


def test_a_wrong_label_is_flagged_and_kept(run):
    given = np.array([*"abc"])[np.where(np.arange(150) == 7, (BLOB + 1) % 3, BLOB)]
    save(BLOBS, given, np.arange(150) < 120)
    said = run("label t.csv --target answer -o out.csv").err
    frame = pd.read_csv("out.csv")
    assert list(np.flatnonzero(frame["suspect"])) == [7]
    assert (frame["predicted"][7], frame["confidence"][:120].idxmin()) == (given[7], 7)
    assert "worst at line 9" in said


def test_a_second_run_does_not_learn_from_the_first(run):
    save(BLOBS, BLOB, firsts(BLOB, 3))
    run("label t.csv --target answer -o one.csv")
    assert "Using 2 features" in run("label one.csv --target answer -o two.csv").err
    assert read_cells("two.csv")["predicted_beltrami"] == list(map(str, BLOB))


def test_penguins_of_unknown_sex_get_one_of_the_two(run):
    run("label --target sex -o out.csv", shared_file("penguins.csv"))
    cells = read_cells("out.csv")
    assert (cells["sex"].count("NA"), cells["predicted"].count("")) == (11, 2)
    assert set(cells["predicted"]) == {"male", "female", ""}


@pytest.mark.parametrize("target", ["", "--target answer"])
def test_suggestions_cover_the_groups_when_nothing_is_labelled(run, target):
    save(BLOBS, CODES, False)
    run(f"label t.csv {target} --suggest 3")
    frame = pd.read_csv("t-to-label.csv")
    rows = frame["input_row"] - 2
    np.testing.assert_allclose(frame[["x0", "x1"]], BLOBS[rows])
    assert sorted(BLOB[rows]) == [0, 1, 2]


def test_suggestions_go_where_labels_are_lacking(run):
    save(BLOBS, CODES, firsts(BLOB, 5) & (BLOB < 2))
    run("label t.csv --target answer --suggest 1 -o out.npy")
    assert list(BLOB[np.load("out.npy")]) == [2]


def test_a_classifier_saved_in_python_labels_a_file(run):
    frame = save(BLOBS, CODES, firsts(BLOB, 3))
    bt.save(bt.LabelSpreading().fit(frame[["x0", "x1"]], frame["answer"]), "m.bt")
    run("transform m.bt t.csv -o out.csv --verbatim")
    assert read_cells("out.csv")["predicted"] == list(CODES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--target"),
        ("--target anser", "Did you mean 'answer'"),
        ("--target answer", "at least two different values"),
        ("--target x0 --method poisson", "is for classes"),
        ("--target answer --suggest 148", "more than the 147 rows"),
        ("--target answer --suggest 0", "--suggest must be"),
        ("--target answer --kind numbers", "'a' is not a number"),
    ],
)
def test_bad_input_gets_one_message(run, options, message):
    save(BLOBS, ["a"] * 150, np.arange(150) < 3)
    run(f"label t.csv {options}", fails=message)


@pytest.mark.parametrize("name", ["t.npy", "t.csv"])
@pytest.mark.parametrize("ask", ["ask.csv", "ask.xlsx"])
def test_suggested_rows_are_filled_in_and_handed_back(run, name, ask):
    np.save("t.npy", BLOBS)
    pd.DataFrame(BLOBS, columns=["a", "b"]).to_csv("t.csv", index=False)
    run(f"label {name} --suggest 6 -o {ask}")
    run(f"label {name} --labels {ask}", fails="is empty")
    text = ask.endswith(".csv")
    asked = (pd.read_csv if text else pd.read_excel)(ask)
    first = 2 if name == "t.csv" else 0
    names = np.array(["ant", "bee", "cat"])[BLOB]
    asked["label"] = names[asked["input_row"] - first]
    (asked.to_csv if text else asked.to_excel)(ask, index=False)
    run(f"label {name} --labels {ask} -o all.csv")
    assert read_cells("all.csv")["predicted"] == list(names)
    run(f"label {name} --labels {ask} -o {ask}", fails="also an input")
    run(f"label {name} --labels {ask} --suggest 6 -o more.csv")
    more = pd.read_csv("more.csv")
    assert more["label"].isna().all()
    assert not set(more["input_row"]) & set(asked["input_row"])


def test_handed_back_labels_join_the_target_and_must_be_of_the_same_rows(run):
    frame = save(BLOBS, CODES, firsts(BLOB, 1) & (BLOB == 0))
    run("label t.csv --target answer --suggest 6 -o ask.csv")
    asked = pd.read_csv("ask.csv")
    asked["answer"] = CODES[asked["input_row"] - 2]
    asked.to_csv("ask.csv", index=False)
    run("label t.csv --target answer --labels ask.csv -o all.csv --verbatim")
    cells = read_cells("all.csv")
    assert (cells["predicted"], cells["answer"]) == (list(CODES), list(frame["answer"]))
    frame[::-1].to_csv("t.csv", index=False)
    run("label t.csv --target answer --labels ask.csv", fails="in its first order")
    frame[:3].to_csv("t.csv", index=False)
    run("label t.csv --target answer --labels ask.csv", fails="is not a row of t.csv")


def test_suggested_pictures_are_shown_under_their_rows(run, tmp_path):
    np.save("t.npy", load_digits().data[:200])
    run("label t.npy --suggest 12 --pictures ask.html", fails="--image-shape")
    run("label t.npy --suggest 12 --pictures ask.html --image-shape 8x8 -o ask.csv")
    page = (tmp_path / "ask.html").read_text("utf-8")
    shown = re.findall(r'<figcaption>(\d+)</figcaption><img [^>]*base64,(.*?)"', page)
    assert [number for number, _ in shown] == read_cells("ask.csv")["input_row"]
    for number, png in shown:
        picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(png))))
        np.testing.assert_allclose(picture, load_digits().images[int(number)] * 255 / 16, atol=0.5)
