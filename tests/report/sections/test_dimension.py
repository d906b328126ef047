"""The findings say what is true of data whose shape is known."""

import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from beltrami.report.sections.dimension import chained_share
from tests.data import shared_file


def share(X):
    return chained_share(bt.find_neighbors(X, 5).cloud)


def test_even_steps_around_a_circle_are_a_chain_and_triplets_are_not():
    angle = np.linspace(0, 2 * np.pi, 50, endpoint=False)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    assert share(circle) == 1
    assert share(circle.repeat(3, 0) + np.random.default_rng(0).normal(0, 1e-3, (150, 2))) == 0


@pytest.mark.parametrize("side", [3, 8])
def test_a_grid_is_not_chains(side):
    assert share(np.indices((side, side)).reshape(2, -1).T * 0.1) < 0.1


def test_one_column_leaves_out_projections_without_a_failure():
    result = bt.explore(np.random.default_rng(0).random((30, 1)))
    assert result.left_out == dict.fromkeys(
        ["PCA", "LPP"], "Needs two columns, and this data has one."
    )


@pytest.mark.parametrize("d", [2, 3, 20])
def test_random_rows_are_not_chains(d):
    assert share(np.random.default_rng(0).random((500, d))) < 1 / 3


def test_objects_on_a_turntable_are_curves():
    result = bt.explore(shared_file("coil20.npz"), methods="pca")
    assert "along curves" in result.report.findings[1].headline


def test_a_category_is_one_way_to_vary_however_many_values_it_has():
    values = np.random.default_rng(0).choice([*"abcdefgh"], size=(400, 6))
    result = bt.explore(pd.DataFrame(values, columns=[*"uvwxyz"]), methods="pca")
    found = result.survey.dimension
    assert max(found.dimension, found.interval[1], *found.corrected) <= 6
