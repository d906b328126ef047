"""``update``: new rows join a map whose old rows stay."""

import copy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

import beltrami as bt

X, DIGIT = load_digits(return_X_y=True)
# The new rows are all the nines, and a tenth of the other digits.
IS_NEW = (DIGIT == 9) | (np.arange(len(X)) % 10 == 0)
OLD, NEW = X[~IS_NEW], X[IS_NEW]
each = pytest.mark.parametrize("method", [bt.FaithfulMap, bt.TSNE, bt.UMAP])


@cache
def _fitted(method):
    return method().fit(OLD)


def fitted(method):
    return copy.deepcopy(_fitted(method))


@each
def test_old_rows_stay_and_a_new_kind_gets_room_of_its_own(method):
    model, digits = fitted(method), np.append(DIGIT[~IS_NEW], DIGIT[IS_NEW])
    before = model.embedding_.copy()
    assert model.update(NEW) is model
    assert_array_equal(model.embedding_[: len(OLD)], before)
    right = KNeighborsClassifier(15).fit(model.embedding_, digits).predict(None) == digits
    is_new = np.arange(len(X)) >= len(OLD)
    assert right[~is_new].mean() > 0.97
    assert right[is_new & (digits != 9)].mean() > 0.95
    assert right[digits == 9].mean() > 0.85


@each
def test_added_rows_count_as_fitted_also_in_a_file(method, tmp_path):
    bt.save(fitted(method).update(NEW[:100]), tmp_path / "m.bt")
    model = bt.load(tmp_path / "m.bt").update(NEW[100:])
    assert_array_equal(model.transform(np.vstack([OLD, NEW])), model.embedding_)
    assert not model.novelty(NEW).any()
    assert len(model.component_labels_) == len(X)


@each
def test_copies_share_a_place_with_old_rows_and_with_each_other(method):
    model = fitted(method).update(OLD[:3]).update(np.vstack([NEW[:1], NEW[:1]]))
    added = model.embedding_[len(OLD) :]
    assert_array_equal(added[:3], model.embedding_[:3])
    assert_array_equal(added[3], added[4])


@each
def test_a_far_group_is_a_piece_of_its_own_clear_of_the_rest(method):
    model = fitted(method).update(NEW + 1000)
    old, new = np.split(model.embedding_, [len(OLD)])
    assert not set(model.component_labels_[: len(OLD)]) & set(model.component_labels_[len(OLD) :])
    assert cdist(old, new).min() > np.median(np.sort(cdist(old, old))[:, 1])


@pytest.mark.parametrize("height", [2, 10])
def test_a_new_kind_above_a_flat_sheet_is_not_pressed_onto_it(height):
    rng = np.random.default_rng(0)
    sheet = np.pad(rng.uniform(-10, 10, (1100, 2)), [(0, 0), (0, 4)])
    above = rng.normal(0, 0.5, (40, 6)) + height * np.eye(6)[4]
    model = bt.FaithfulMap().fit(sheet[:800])
    assert model.is_flat_
    Y = model.update(np.vstack([sheet[800:], above])).embedding_
    nearest = np.argsort(cdist(Y[1100:], Y))[:, 1:11]
    assert np.mean(nearest >= 1100) > 0.95


def test_radii_of_an_earlier_fit_grow_with_the_map(tmp_path):
    model = bt.UMAP(output_dens=True).fit(X[:200]).set_params(output_dens=False)
    bt.save(model.update(X[200:230]), tmp_path / "m.bt")
    assert len(bt.load(tmp_path / "m.bt").rad_orig_) == 230


@each
def test_the_same_bits_on_any_number_of_threads(method):
    one, three = (fitted(method).set_params(n_jobs=n).update(NEW) for n in (1, 3))
    assert_array_equal(one.embedding_, three.embedding_)


@each
def test_a_failure_leaves_the_model_as_it_was(method, monkeypatch):
    model = fitted(method)
    before = dict(vars(model))
    with pytest.raises(ValueError, match="Row 1, column 0"):
        model.update(NEW[:2] * [[1], [np.nan]])
    with pytest.raises(ValueError, match="3 features"):
        model.update(NEW[:, :3])
    monkeypatch.setattr("beltrami.layout.descent.checkpoint", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.update(NEW)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())
    assert_array_equal(model.transform(NEW), _fitted(method).transform(NEW))


@each
def test_after_a_fit_to_distances_new_rows_bring_theirs_to_all(method):
    D = cdist(X[:400], X[:400])
    model = method(metric="precomputed").fit(D[:350, :350])
    with pytest.raises(ValueError, match="50 × 400"):
        model.update(D[350:, :350])
    Y = model.update(D[350:]).embedding_
    assert KNeighborsClassifier(5).fit(Y[:350], DIGIT[:350]).score(Y[350:], DIGIT[350:400]) > 0.9
    assert_array_equal(model.transform(D), Y)


def test_a_fit_to_some_distances_cannot_grow():
    lists = bt.find_neighbors(X[:100])
    model = bt.UMAP().fit(bt.Neighbors.from_arrays(lists.indices, lists.distances))
    with pytest.raises(ValueError, match="only some distances"):
        model.update(cdist(X[100:105], X[:105]))


@pytest.mark.parametrize("name", ["TSNE", "UMAP"])
def test_a_model_in_the_first_file_format_grows(name):
    folder = Path(__file__).parents[2] / "model_files" / "v1"
    model, recorded = bt.load(folder / f"{name}.bt"), np.load(folder / f"{name}.npz")
    old, new = np.split(model.update(recorded["new"]).embedding_, [-len(recorded["new"])])
    assert_array_equal(old, recorded["embedding_"])
    assert np.linalg.norm(new - recorded["transform"], axis=1).max() < old.std()
