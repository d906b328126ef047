"""The promises that every estimator keeps."""

import multiprocessing
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_info

import beltrami as bt
from beltrami.persistence.models import record_of
from tests.base.estimators import (
    CLASSES,
    each,
    fit,
    fitted,
    is_euclidean,
    is_map,
    mapped,
    on_roll,
    roll,
    score,
    takes_distances,
    thirds,
)


def fresh_rows():
    return roll(500, seed=1)[0]


@each()
def test_a_training_row_gets_its_fitted_value(estimator):
    model = on_roll(estimator)
    assert_array_equal(mapped(model, roll()[0][::3]), fitted(model)[::3])


@each()
def test_a_row_close_to_a_training_row_lands_close_to_it(estimator):
    model = on_roll(estimator)
    gaps = np.abs(mapped(model, roll()[0][:200] + 1e-5) - fitted(model)[:200])
    assert gaps.max() < 1e-3 * fitted(model).std()


@each(is_map)
def test_a_new_row_lands_among_its_neighbours(estimator):
    model = on_roll(estimator)
    nearest = cdist(fresh_rows(), roll()[0]).argmin(axis=1)
    gaps = np.linalg.norm(mapped(model, fresh_rows()) - fitted(model)[nearest], axis=1)
    assert np.median(gaps) < 0.15 * np.linalg.norm(fitted(model).std(axis=0))


@each()
def test_a_result_does_not_depend_on_the_batch(estimator):
    model = on_roll(estimator)
    together = mapped(model, fresh_rows())
    for row in 0, 137, 499:
        assert_allclose(mapped(model, fresh_rows()[[row]])[0], together[row], rtol=1e-7, atol=1e-7)


@each()
def test_few_fresh_rows_are_novel(estimator):
    assert np.mean(on_roll(estimator).novelty(fresh_rows()) > 1) <= 0.05


@each(is_euclidean)
def test_a_far_row_is_finite_and_novel_and_warned_of_once(estimator):
    model, far = on_roll(estimator), np.array([[3000.0, 2000, -1000], [0, 4000, 0]])
    with pytest.warns(bt.BeltramiWarning, match="far outside") as caught:
        result = mapped(model, far)
    assert len(caught) == 1
    assert np.isfinite(result).all()
    assert model.novelty(far).min() > 100


@each(takes_distances)
def test_after_a_fit_on_distances_new_rows_are_distances(estimator):
    X, arc = roll()
    model = fit(estimator, cdist(X, X), arc, metric="precomputed")
    assert score(model) > score(on_roll(estimator)) - 0.05
    assert_array_equal(mapped(model, cdist(X[:50], X)), fitted(model)[:50])
    assert np.isfinite(mapped(model, cdist(fresh_rows()[:50], X))).all()


@each()
def test_one_search_serves_every_method(estimator):
    X, arc = roll()
    model = fit(estimator, bt.find_neighbors(X, 3, metric=estimator.metric), arc)
    assert score(model) > score(on_roll(estimator)) - 0.03
    assert_array_equal(mapped(model, X[:50]), fitted(model)[:50])


@each()
def test_the_same_bits_on_any_number_of_threads(estimator):
    X, arc = roll(2600)
    one, three = (fit(estimator, X, arc, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(fitted(one), fitted(three))
    assert_array_equal(mapped(one, fresh_rows()), mapped(three, fresh_rows()))


@each()
def test_any_form_of_the_input_in_two_threads_and_a_forked_child_agree(estimator):
    def refit(form):
        return fitted(fit(estimator, form, arc))

    (X, arc), expected = roll(), fitted(on_roll(estimator))
    frame = pd.DataFrame(np.asfortranarray(X, np.float32), columns=list("abc"))
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(refit, [sp.csr_matrix(X), frame]):
            assert_array_equal(result, expected)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(refit(X)), daemon=True)
    child.start()
    sender.close()
    try:
        assert receiver.poll(120)
        assert_array_equal(receiver.recv(), expected)
    finally:
        child.kill()


@each(lambda estimator: has_fit_parameter(estimator, "sample_weight"))
@pytest.mark.parametrize("least", [0, 1])
def test_weights_act_like_copies(estimator, least):
    X, arc = roll(300)
    y = np.where(np.arange(300) % 7, np.nan, thirds(arc) if is_classifier(estimator) else arc)
    weights = np.random.default_rng(0).integers(least, 4, 300)
    weighted = clone(estimator).fit(X, y, sample_weight=weights)
    copied = clone(estimator).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert np.isfinite(fitted(weighted)).all()
    assert_allclose(fitted(weighted).repeat(weights, axis=0), fitted(copied), atol=1e-6)
    # A near-copy of a fitted row is drawn to it, and only one model has the weightless rows.
    rows = fresh_rows()[cdist(fresh_rows(), X).min(axis=1) > 1.5]
    assert len(rows) > 20
    assert_allclose(mapped(weighted, rows), mapped(copied, rows), atol=1e-6)


@each(lambda estimator: has_fit_parameter(estimator, "sample_weight"))
def test_a_row_of_weight_zero_gets_its_fitted_value_too(estimator, tmp_path):
    X, arc = roll(300)
    y = np.where(np.arange(300) % 7, np.nan, thirds(arc) if is_classifier(estimator) else arc)
    model = clone(estimator).fit(X, y, sample_weight=np.arange(300) % 3)
    assert_allclose(mapped(model, X), fitted(model), atol=1e-6)
    if is_classifier(estimator):
        bt.save(model, tmp_path / "model")
        shares = bt.load(tmp_path / "model").label_distributions_
        assert_allclose(model.predict_proba(X), shares, atol=1e-6)


@each()
def test_input_and_global_state_are_left_alone(estimator):
    X, arc = roll()
    given, random_state = X.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    on_roll(estimator)
    limits = threadpool_info()
    model = fit(estimator, given, arc)
    assert_array_equal(given, X)
    assert_array_equal(np.random.get_state()[1], random_state)  # noqa: NPY002
    assert threadpool_info() == limits
    given[:] = 0  # Nor does the model lean on the caller's array.
    assert_array_equal(mapped(model, X[:50]), fitted(model)[:50])


@each()
def test_a_pickled_or_saved_model_gives_the_same_results(estimator, tmp_path):
    model, rows = on_roll(estimator), fresh_rows()[:50]
    bt.save(model, tmp_path / "m.bt")
    assert not record_of(model).notes, "a fitted attribute is not declared in _saved"
    pickled, loaded = pickle.loads(pickle.dumps(model)), bt.load(tmp_path / "m.bt")
    by_row = set() if hasattr(model, "cloud_") else {"embedding_", "component_labels_"}
    assert vars(pickled).keys() == vars(model).keys()
    assert vars(loaded).keys() == vars(model).keys() - by_row
    for copy in pickled, loaded:
        assert_array_equal(mapped(copy, rows), mapped(model, rows))
        assert_array_equal(copy.novelty(rows), model.novelty(rows))


@each(is_map)
def test_set_output_gives_named_columns_and_keeps_the_index(estimator):
    frame = pd.DataFrame(roll(60)[0], columns=list("abc"), index=np.arange(60)[::-1])
    model = clone(estimator).set_output(transform="pandas")
    for result in model.fit_transform(frame), model.transform(frame):
        assert list(result.columns) == list(model.get_feature_names_out())
        assert list(result.index) == list(frame.index)
    with pytest.raises(ValueError, match="feature names"):
        model.transform(frame[list("bac")])


@each()
def test_new_rows_need_a_fit_and_the_same_columns(estimator):
    with pytest.raises(NotFittedError):
        mapped(clone(estimator), fresh_rows())
    with pytest.raises(ValueError, match="2 features"):
        mapped(on_roll(estimator), fresh_rows()[:, :2])


# LLE's exact matrix is sparse, and does fit.
@each(lambda e: hasattr(e, "n_landmarks") and not isinstance(e, bt.LocallyLinearEmbedding))
def test_exact_work_that_cannot_fit_is_refused(estimator):
    if estimator.get_params().get("kernel") == "linear":
        estimator = clone(estimator).set_params(kernel="laplacian")
    with pytest.raises(MemoryError, match="GB"):
        fit(estimator, *roll(200_000), n_landmarks=None)


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_scikit_learns_own_checks_pass(cls):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bt.BeltramiWarning)
        results = check_estimator(cls(), on_fail=None, on_skip=None)
    errors = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    failed = {name: f"{error!r} {error.__cause__!r}" for name, error in errors.items()}
    if cls().metric == "cosine":  # Some checks feed rows of zeros, which have no direction.
        failed = {name: text for name, text in failed.items() if "is all zero" not in text}
    assert not failed
