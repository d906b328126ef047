"""Which cells of a target are unknown, and whether the others are classes or numbers."""

import numpy as np
import pandas as pd
import pytest

from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from beltrami.tables.target_column import read_target
from tests.sample_tables import VALUES, features, with_column


def target(folder, cells, kind="auto", name="answer"):
    text = with_column(name, np.resize(np.array(cells, object), 40))
    return read_target(features(folder, text, {"reserved": [name]}), name, kind)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["b", "a", "", "NA", "?", "Unknown", "-1", " a "], ["a", "b"]),
        (["b", "a", "None"], ["a", "b"]),
        (["mild", "None", ""], ["mild", "None"]),
        (["NA", "ZA", "BW", ""], ["BW", "NA", "ZA"]),
        (["NA", "NY", "CA"], ["CA", "NY"]),
        (["+", "-", ""], ["+", "-"]),
        ([0, 1, 2, -1], ["0", "1", "2"]),
        ([0, 1, -1], ["0", "1"]),
        ([0, 1, -1, ""], ["-1", "0", "1"]),
        ([0, 1, -1, "NA"], ["-1", "0", "1"]),
        ([2, 1, -1, "?"], ["-1", "1", "2"]),
        ([1, -1], ["-1", "1"]),
        ([10, 2, "2.0", "", 30], ["2", "10", "30"]),
        (["007", "07", "7", ""], ["007", "07", "7"]),
        (["True", "False", ""], ["False", "True"]),
        ([*range(10), *[""] * 30], [str(n) for n in range(10)]),
    ],
)
def test_unknown_is_never_a_class_and_no_class_is_taken_for_unknown(tmp_path, cells, classes):
    found = target(tmp_path, cells)
    assert list(found.classes) == classes
    spelled = [str(cell).strip().removesuffix(".0") for cell in cells]
    assert list(found.y[: len(cells)]) == [
        classes.index(s) if s in classes else -1 for s in spelled
    ]


@pytest.mark.parametrize(
    "values", [[1.5, -1, 7.25], [23, 61, 35, 48, 19, 70], list(range(30))], ids=str
)
def test_quantities_are_numbers(tmp_path, values):
    found = target(tmp_path, [*values, *[""] * (40 - len(values))])
    assert found.classes is None
    np.testing.assert_array_equal(found.y[found.known], values)


def test_slips_of_the_shift_key_are_not_classes_but_genotypes_are(tmp_path):
    found = target(tmp_path, ["male", "Male", "Male", "Male.", "AA", "Aa", "aa", "b", "B", ""])
    assert list(found.classes) == ["AA", "Aa", "B", "aa", "b", "Male"]
    assert list(found.y[:4]) == [5] * 4


def test_the_kind_can_be_chosen(tmp_path):
    assert target(tmp_path, [1, 2, 3, ""], "numbers").classes is None
    assert list(target(tmp_path, [0.5, 1.5, 3, ""], "classes").classes) == ["0.5", "1.5", "3"]


def test_many_codes_are_classes_under_a_name_that_says_so(tmp_path):
    assert len(target(tmp_path, range(30), name="label").classes) == 30


def test_a_stray_word_among_numbers_is_named(tmp_path):
    with pytest.raises(ValueError, match="'high' is not a number"):
        target(tmp_path, [*VALUES[1:, 0], "high"])


def test_a_categorical_of_numbers_holds_classes():
    frame = pd.DataFrame(VALUES).assign(answer=pd.Categorical([10, 2, -1, None] * 10))
    found = read_target(prepare(read_table(frame)), "answer")
    assert (list(found.classes), list(found.y[:4])) == (["-1", "2", "10"], [2, 1, 0, -1])
