import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from beltrami.base.targets import label_mass, read_labels


@pytest.mark.parametrize("unknown", [None, np.nan, "", "-1", -1, pd.NA])
@pytest.mark.parametrize("wrap", [list, pd.Series, lambda y: np.array(y, object)])
def test_unknown_is_never_a_class(unknown, wrap):
    classes, codes = read_labels(wrap(["b", unknown, "a", "b"]), 4)
    assert list(classes) == ["a", "b"]
    assert list(codes) == [1, -1, 0, 1]


def test_numbers_keep_their_type():
    classes, codes = read_labels([3, None, None, 7], 4)
    assert classes.dtype.kind == "i"
    assert list(codes) == [0, -1, -1, 1]


def test_minus_one_and_one_are_both_classes_with_a_warning():
    with pytest.warns(bt.BeltramiWarning, match="both are taken as classes"):
        classes, codes = read_labels([1, -1, 1], 3)
    assert (list(classes), list(codes)) == ([-1, 1], [1, 0, 1])
    assert list(read_labels([1, -1, 1], 3, signed=False)[1]) == [0, -1, 0]


@pytest.mark.parametrize("signed", [True, False])
def test_minus_one_is_a_class_where_another_mark_means_unknown(signed):
    assert list(read_labels([1, -1, np.nan], 3, signed)[1]) == [1, 0, -1]
    assert list(read_labels([1, -1, None, 0], 4, signed)[1]) == [2, 0, -1, 1]
    assert list(read_labels(["1", "-1", "", "0"], 4, signed)[1]) == [2, 0, -1, 1]
    assert list(read_labels(["cat", -1, None], 3, signed)[1]) == [0, -1, -1]


@pytest.mark.parametrize(
    ("y", "message"),
    [([0.5, 1], "continuous"), (["a", 2], "mix numbers and text"), ([1], "2 rows but 1 labels")],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, 2)


def test_the_labels_of_copies_are_pooled():
    cloud = bt.find_neighbors([[0.0], [5], [0], [0]], 1).cloud
    counts = label_mass(cloud, np.array([0, -1, 1, 1]), 2).toarray()
    assert counts[cloud.inverse].tolist() == [[1, 2], [0, 0], [1, 2], [1, 2]]
    weighted = label_mass(cloud.weighted([0.5, 1, 2, 0]), np.array([0, -1, 1, 1]), 2).toarray()
    assert weighted[cloud.inverse[0]].tolist() == [0.5, 2]
