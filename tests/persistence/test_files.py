"""Model files keep everything, run nothing, and say what is wrong with a bad one."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import beltrami as bt
from beltrami.embedding.linear import LinearMap
from beltrami.formats import limits
from beltrami.persistence.table_model import TableModel
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.schema import Schema
from tests.sample_tables import VALUES

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def model():
    return LinearMap(2, keep_rows=True).fit(VALUES)


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "whole.bt"
    bt.save(model, path)
    return path


def rewritten(saved, change=None, **members):
    """A copy of the file whose manifest went through ``change``, with some members replaced."""
    with zipfile.ZipFile(saved) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(parts["model.json"])
    if change:
        change(manifest)
    path = saved.with_name("changed.bt")
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (parts | {"model.json": json.dumps(manifest)} | members).items():
            archive.writestr(name, data)
    return path


def test_a_loaded_model_gives_the_same_bits_and_the_same_file(model, saved, tmp_path):
    loaded = bt.load(saved)
    np.testing.assert_array_equal(loaded.transform(VALUES + 1), model.transform(VALUES + 1))
    np.testing.assert_array_equal(loaded.novelty(VALUES + 1), model.novelty(VALUES + 1))
    bt.save(loaded, tmp_path / "again.bt")
    assert (tmp_path / "again.bt").read_bytes() == saved.read_bytes()


def test_a_search_and_a_graph_can_be_saved(tmp_path):
    neighbors, graph = bt.find_neighbors(VALUES, 5), bt.build_graph(VALUES, n_neighbors=5)
    bt.save(neighbors, tmp_path / "n.bt")
    bt.save(graph, tmp_path / "g.bt")
    np.testing.assert_array_equal(bt.load(tmp_path / "n.bt").indices, neighbors.indices)
    assert (bt.load(tmp_path / "g.bt").adjacency != graph.adjacency).nnz == 0


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
LEAVES |= st.floats(width=32).map(np.float32) | st.lists(st.integers(0, 9)).map(np.array)
TREES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(max_size=5), inner)
    ),
    max_leaves=8,
)


@settings(QUICK, max_examples=60)
@given(TREES)
def test_any_plain_value_comes_back_with_its_type(saved, value):
    bt.save(LinearMap(method=value), saved.with_name("value.bt"))
    assert repr(bt.load(saved.with_name("value.bt")).method) == repr(value)


def test_labels_sparse_matrices_and_generators_come_back(tmp_path):
    labels, matrix = np.array(["a", None, 3], object), scipy.sparse.eye_array(3, format="csc")
    bt.save(
        LinearMap(method=[labels, matrix], random_state=np.random.default_rng(1)), tmp_path / "m"
    )
    loaded = bt.load(tmp_path / "m")
    assert list(loaded.method[0]) == ["a", None, 3]
    np.testing.assert_array_equal(loaded.method[1].toarray(), np.eye(3))
    assert loaded.random_state.random() == np.random.default_rng(1).random()


def test_what_the_user_set_on_a_model_comes_back(tmp_path):
    model = LinearMap().set_output(transform="pandas").fit(VALUES)
    model.batch = "March"
    bt.save(model, tmp_path / "m.bt")
    loaded = bt.load(tmp_path / "m.bt")
    assert loaded.batch == "March"
    assert list(loaded.transform(VALUES).columns) == ["linearmap0", "linearmap1"]


@pytest.mark.parametrize("name", ["cloud_", "transform", "_dtype"])
def test_a_note_cannot_stand_in_for_a_field_or_a_method(saved, name):
    with pytest.raises(ValueError, match="given twice"):
        bt.load(
            rewritten(saved, lambda manifest: manifest["objects"][0]["notes"].update({name: 1}))
        )


def test_a_callable_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(ValueError, match=r"Isomap\.metric is a callable"):
        bt.save(bt.Isomap(metric=lambda a, b: 1.0), tmp_path / "m.bt")
    assert not list(tmp_path.iterdir())


def test_a_file_cut_anywhere_is_called_truncated(saved):
    whole = saved.read_bytes()
    for length in [*range(60), *range(60, len(whole), 97)]:
        saved.with_name("cut.bt").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="is truncated"):
            bt.load(saved.with_name("cut.bt"))


@pytest.mark.parametrize("kind", ["text", "pickle", "npz", "another program's zip"])
def test_a_foreign_file_is_called_foreign(tmp_path, kind):
    data = io.BytesIO()
    if kind == "npz":
        np.savez(data, X=VALUES)
    elif kind.endswith("zip"):
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr("model.json", '{"layers": []}')
    else:
        data.write(b"a,b\n1,2\n" if kind == "text" else pickle.dumps(LinearMap()))
    (tmp_path / "m.bt").write_bytes(data.getvalue())
    with pytest.raises(ValueError, match="is not a Beltrami model file"):
        bt.load(tmp_path / "m.bt")


def test_a_newer_file_asks_for_an_upgrade(saved):
    with pytest.raises(ValueError, match=r"newer Beltrami.*version 99"):
        bt.load(rewritten(saved, lambda manifest: manifest.update(version=99)))


@pytest.mark.parametrize("name", ["Path", "pathlib.Path", "save"])
def test_only_listed_classes_are_built(saved, name):
    with pytest.raises(ValueError, match="not a class of this Beltrami"):
        bt.load(rewritten(saved, lambda manifest: manifest["objects"][0].update({"class": name})))


def test_a_pickled_array_is_not_loaded(saved):
    data = io.BytesIO()
    np.save(data, np.array([{}]))
    with pytest.raises(ValueError, match=r"damaged.*allow_pickle"):
        bt.load(rewritten(saved, **{"arrays/0.npy": data.getvalue()}))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("indices", lambda a: a + 40, "neighbors points outside"),
        ("inverse", lambda a: a - 1, "point_of_row points outside"),
        ("distances", lambda a: a[1:], "neighbors has the shape"),
        ("embedding_", lambda a: a[1:], "embedding_ has the shape"),
    ],
)
def test_arrays_that_do_not_fit_each_other_are_refused(saved, tmp_path, name, change, message):
    broken = bt.load(saved)
    state = vars(broken if name.endswith("_") else broken.cloud_)
    state[name] = change(state[name])
    bt.save(broken, tmp_path / "m.bt")
    with pytest.raises(ValueError, match=f"damaged.*{message}"):
        bt.load(tmp_path / "m.bt")


@pytest.mark.parametrize("indptr", [[0, 2**30, 2**30, 0], [0, 2**31 - 1, -2, 3]])
def test_a_sparse_row_that_reaches_past_the_entries_is_refused(tmp_path, indptr):
    graph = bt.Graph(np.ones((3, 3)))
    graph.adjacency.indptr = np.array(indptr, np.int32)
    bt.save(graph, tmp_path / "g.bt")
    with pytest.raises(ValueError, match=r"damaged.*ends before it starts"):
        bt.load(tmp_path / "g.bt")


def test_a_table_model_needs_a_scale_for_each_feature(model, tmp_path):
    # A single scale would be broadcast over all the features.
    steps = Schema(Matrix(VALUES.shape[1], scale=np.ones(1)))
    bt.save(TableModel("pca", steps, model), tmp_path / "m.bt")
    with pytest.raises(ValueError, match=r"damaged.*scale has the shape \(1,\)"):
        bt.load(tmp_path / "m.bt")


def test_the_unpacked_size_is_limited(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BINARY_BYTES", 1000)
    with pytest.raises(ValueError, match="once unpacked"):
        bt.load(saved)


@QUICK
@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_changed_byte_is_noticed_or_changes_nothing(model, saved, place, flip):
    data = bytearray(saved.read_bytes())
    data[place * 7919 % len(data)] ^= flip
    saved.with_name("flipped.bt").write_bytes(data)
    try:
        loaded = bt.load(saved.with_name("flipped.bt"))
    except ValueError as error:
        message = str(error)
    else:
        np.testing.assert_array_equal(loaded.transform(VALUES + 1), model.transform(VALUES + 1))
        return
    assert message.startswith("flipped.bt ")
