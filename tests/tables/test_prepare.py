"""The table rules: what is a feature, and what is done to it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA

from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from tests.data import shared_file, swiss_roll
from tests.sample_tables import NAMES, ROWS, VALUES, as_csv, features, with_column

rng = np.random.default_rng(2)
COLUMNS = {
    "row numbers": ("n", range(1, 41), "id"),
    "shuffled row numbers": ("n", rng.permutation(40), "id"),
    "a counter that restarts": ("sample", [*range(1, 26), *range(1, 16)], "id"),
    "a named key": ("customerId", rng.integers(0, 9, 40), "id"),
    "zip codes": ("Zip", rng.integers(10000, 99999, 40), "id"),
    "leading zeros": ("area", [f"{n:05}" for n in rng.integers(0, 20000, 40)], "id"),
    "small padded codes": ("area", [f"{n:03}" for n in range(0, 240, 6)], "id"),
    "repeated accounts": ("account", rng.integers(10**9, 10**10, 10).repeat(4), "id"),
    "huge integers": ("tweet", [10**22 + int(n) ** 3 for n in rng.integers(0, 10**7, 40)], "id"),
    "years": ("built", rng.integers(1950, 2020, 40), "date"),
    "days as numbers": ("seen", 20240100 + rng.integers(1, 29, 40), "date"),
    "dates": ("seen", [f"2024-01-{n:02}" for n in rng.integers(1, 29, 40)], "date"),
    "seats": ("seat", [f"{n}{'ACF'[n % 3]}" for n in range(40)], "text"),
    "class codes": ("label", rng.integers(0, 3, 40), "class"),
    "classes in blocks": ("cultivar", np.repeat([1, 2, 3, 4], 10), "class"),
    "subjects": ("Subject", rng.integers(100, 110, 40), "id"),
    "a key in capitals": ("CUSTOMERID", rng.integers(0, 9, 40), "id"),
    "months": ("Month", rng.integers(1, 13, 40), "date"),
    "clock times": ("time", 1.7e9 + rng.random(40), "date"),
    "a word that ends like a key": ("acid", rng.integers(0, 9, 40), "feature"),
    "true or false": ("alive", rng.random(40) > 0.5, "category"),
    "one value": ("dose", [1e6] * 40, "constant"),
    "nothing": ("remark", [""] * 40, "empty"),
    "tickets": ("ticket", [f"PC {n}" if n % 3 else n * n for n in range(40)], "mixed"),
    "zeros and ones": ("smoker", rng.integers(0, 2, 40), "category"),
    "scores": ("rating", rng.integers(1, 6, 40), "feature"),
    "a sorted measurement": ("depth", np.sort(rng.integers(0, 5000, 40)), "feature"),
    "different prices": ("price", rng.choice(900_000, 40, replace=False), "feature"),
    "a traded volume": ("Volume", rng.integers(10**8, 10**9, 40), "feature"),
    "heights like years": ("Summit (m)", rng.integers(1900, 2100, 40), "feature"),
    "doses in turn": ("dose", [1, 2, 3, 4, 5] * 8, "feature"),
    "a row for each age": ("age", range(18, 58), "feature"),
    "a logger's clock": ("Time (s)", np.arange(40) / 4, "date"),
    "sorted durations": ("time", np.sort(rng.exponential(3, 40)), "feature"),
    "a target of numbers": ("target", rng.random(40), "outcome"),
    "a span up to a date": ("days_since_order_date", np.arange(40) * 7 % 31, "feature"),
    "a span named after a key": ("minutes_on_phone", np.arange(40) * 7 % 31, "feature"),
    "a rate by class": ("PupilsPerClass", np.arange(40) * 7 % 11, "feature"),
    "a key with a preposition": ("ship_to_zip", np.arange(40) * 7 % 31, "id"),
    "prices like years": ("rent", [f"${n}" for n in rng.integers(1900, 2100, 40)], "feature"),
}


@pytest.mark.parametrize(("name", "cells", "role"), COLUMNS.values(), ids=COLUMNS)
def test_each_kind_of_column_gets_its_role_and_is_mentioned(tmp_path, name, cells, role):
    prepared = features(tmp_path, with_column(name, cells))
    assert prepared.roles[name] == role
    assert prepared.X.shape[1] == 3 + (role == "feature")
    assert any(repr(name) in note for note in prepared.notes)


def test_a_few_rows_that_happen_to_count_up_are_measurements():
    frame = pd.DataFrame({"n": range(1, 6), "waist": range(70, 75), "hip": [90, 95, 99, 91, 93]})
    assert prepare(read_table(frame)).feature_names == ["waist", "hip"]


def test_the_places_of_a_grid_are_features_but_the_row_names_of_r_are_not():
    x, y = np.divmod(np.arange(40), 8)
    grid = pd.DataFrame({"x": x, "y": y, "z": VALUES[:, 0]})
    assert prepare(read_table(grid)).feature_names == [*"xyz"]
    saved = pd.DataFrame({"X": range(1, 41), "y": VALUES[:, 1], "z": VALUES[:, 0]})
    assert prepare(read_table(saved)).feature_names == [*"yz"]


VECTORS = rng.normal(size=(300, 24))
KEYS, (PIXELS, LABELS) = rng.choice(10**6, 300, replace=False), load_digits(return_X_y=True)
BLOCKS = {
    "a key before vectors": ([KEYS], VECTORS, []),
    "a key and a class before vectors": ([KEYS, LABELS[:300]], VECTORS, []),
    "a class after vectors": ([], VECTORS, [rng.choice([-1, 1], 300)]),
    "a class before pixels": ([LABELS[:300]], PIXELS[:300], []),
    "a class after pixels": ([], PIXELS[:300], [LABELS[:300]]),
    "answers only": ([], rng.integers(1, 6, (300, 24)), []),
    "a common word before rare ones": ([], rng.poisson([2] + [0.02] * 59, (300, 60)), []),
}


@pytest.mark.parametrize(("before", "block", "after"), BLOCKS.values(), ids=BLOCKS)
def test_unnamed_keys_and_classes_beside_a_block_are_not_features(tmp_path, before, block, after):
    frame = pd.concat(map(pd.DataFrame, [*before, block, *after]), axis=1)
    prepared = features(tmp_path, frame.to_csv(header=False, index=False))
    np.testing.assert_array_equal(prepared.original(), block)


def test_a_score_beside_measurements_in_mixed_units_is_a_feature():
    frame = pd.DataFrame(load_breast_cancer().data[:300]).assign(grade=LABELS[:300])
    assert "grade" in prepare(read_table(frame)).feature_names


def test_the_raw_penguins_keep_their_six_measurements():
    prepared = prepare(read_table(shared_file("penguins-raw.csv")))
    frame = pd.read_csv(shared_file("penguins-raw.csv")).iloc[:, [9, 10, 11, 12, 14, 15]]
    assert prepared.feature_names == list(frame)
    assert prepared.table.n_rows == 344
    np.testing.assert_array_equal(prepared.rows, frame.dropna(how="all").index)
    expected = ((frame - frame.mean()) / frame.std(ddof=0)).iloc[prepared.rows]
    np.testing.assert_allclose(np.where(prepared.gaps, np.nan, prepared.X), expected, atol=1e-12)


DIGITS = load_digits().data[:300]
FAMILIES = {
    "pixels": (DIGITS, False),
    "coordinates": (swiss_roll(300)[0], False),
    "components": (PCA(30).fit_transform(DIGITS), False),
    "text embeddings": (rng.normal(0.3, [1e-8, 4, *[1] * 62], (200, 64)), False),
    "embeddings and a price": (rng.normal(0.3, [50, *[1] * 63], (200, 64)), True),
    "spectra": (rng.normal(size=(200, 60)).cumsum(axis=1), False),
    "shares": (rng.dirichlet([20, 3, 0.1, 0.1], 200), False),
    "word counts": (rng.poisson(2 * rng.random(80) ** 4 + 0.05, (200, 80)), False),
    "counts and an income": (np.c_[rng.poisson(0.5, (200, 60)), rng.integers(9e4, size=200)], True),
    "wine chemistry": (load_wine().data, True),
    "tumour shapes": (load_breast_cancer().data, True),
}


@pytest.mark.parametrize(("X", "mixed"), FAMILIES.values(), ids=FAMILIES)
def test_only_mixed_units_are_standardised(X, mixed):
    prepared = prepare(read_table(pd.DataFrame(X)))
    assert prepared.separate_columns == mixed
    if not mixed:
        np.testing.assert_allclose(prepared.X, X, atol=1e-9)
        return
    np.testing.assert_allclose(prepared.X.std(0), 1)
    scaled = prepare(read_table(pd.DataFrame(X)), scale="standard")
    np.testing.assert_allclose(scaled.X, (X - X.mean(0)) / X.std(0), atol=1e-9)


def test_an_array_is_used_as_it_is_unless_asked():
    assert prepare(read_table(VALUES)).X is VALUES
    scaled = prepare(read_table(VALUES), scale="standard").X
    np.testing.assert_allclose(scaled, (VALUES - VALUES.mean(0)) / VALUES.std(0))


def test_a_table_of_mostly_flags_uses_them():
    frame = pd.get_dummies(pd.DataFrame({"size": VALUES[:, 0], "kind": [*"abcd"] * 10}))
    np.testing.assert_array_equal(prepare(read_table(frame)).original(), frame.astype(float))


def test_a_rare_flag_does_not_make_outliers(tmp_path):
    prepared = features(tmp_path, with_column("twin", [1] + [0] * 39), {"categories": "use"})
    assert np.ptp(prepared.X[:, -1]) == 2


def test_one_wild_value_does_not_flatten_its_column(tmp_path):
    X = features(tmp_path, with_column("depth", [1e7, *VALUES[1:, 0]])).X
    assert 0.7 < X[1:, -1].std() < 1.3


def test_distances_that_look_like_row_numbers_are_all_kept():
    distances = np.abs(np.subtract.outer(range(12), range(12)))
    prepared = prepare(read_table(pd.DataFrame(distances)), metric="precomputed")
    np.testing.assert_array_equal(prepared.X, distances)


FEET = {
    "total": [["Total", *VALUES.sum(0)]],
    "unlabelled total": [["", *VALUES.sum(0)]],
    "total of one column": [["TOTAL:", "", VALUES[:, 1].sum().round(), ""]],
    "statistics": [["Mean", *VALUES.mean(0).round(2)], ["St. dev.", *VALUES.std(0, ddof=1)]],
}


@pytest.mark.parametrize("foot", FEET.values(), ids=FEET)
def test_totals_are_kept_but_not_measured(tmp_path, foot):
    prepared = features(tmp_path, as_csv([NAMES, *ROWS, *foot]))
    assert prepared.table.n_rows == 40 + len(foot)
    np.testing.assert_array_equal(prepared.original(), VALUES)


@pytest.mark.parametrize("name", ["Total", "Max"])
def test_a_row_that_is_only_named_like_a_statistic_is_measured(tmp_path, name):
    rows = [[f"p{i}", i, 7 * i % 50 + 0.5] for i in range(300)]
    assert len(features(tmp_path, as_csv([["name", "n", "age"], *rows, [name, 300, 9]])).X) == 301


def test_a_few_small_counts_that_happen_to_add_up_are_all_measured(tmp_path):
    assert len(features(tmp_path, "a,b,c\n1,1,0\n0,1,1\n1,0,1\n2,2,2\n").X) == 4


def test_a_row_without_measurements_gets_no_invented_ones(tmp_path):
    prepared = features(tmp_path, as_csv([NAMES, ["ash", "", "NA", ""], *ROWS]))
    np.testing.assert_array_equal(prepared.spread(prepared.original()), [[np.nan] * 3, *VALUES])


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"columns": ["mass,length"]}, ["mass", "length"]),
        ({"columns": ["Mass", "n"]}, ["mass", "n"]),
        ({"columns": ["*t*"]}, ["length", "heat"]),
        ({"ignore": ["heat"]}, ["length", "mass"]),
        ({"reserved": ["mass"]}, ["length", "heat"]),
    ],
)
def test_the_user_can_choose_the_features(tmp_path, rules, expected):
    assert features(tmp_path, with_column("n", range(40)), rules).feature_names == expected


def test_a_misspelt_column_gets_a_suggestion(tmp_path):
    with pytest.raises(ValueError, match=r"`ignore`.*no column 'lenght'. Did you mean 'length'"):
        features(tmp_path, as_csv([NAMES, *ROWS]), {"ignore": ["lenght"]})


def test_an_earlier_map_is_not_a_measurement():
    frame = pd.DataFrame(np.hstack([VALUES, VALUES]), columns=[*"abc", "dim_1", "dim_2", "novelty"])
    assert prepare(read_table(frame)).feature_names == [*"abc"]
    assert prepare(read_table(frame[["dim_1", "dim_2"]])).feature_names == ["dim_1", "dim_2"]


def test_vectors_named_like_a_map_are_told_from_the_map_made_of_them():
    own = [f"dim_{j}" for j in range(3)]
    frame = pd.DataFrame(VECTORS[:, :5], columns=[*own, "dim_1_beltrami", "dim_2_beltrami"])
    assert prepare(read_table(frame)).feature_names == own


def test_an_empty_column_does_not_shift_new_rows_without_a_header(tmp_path):
    codes = np.repeat([1, 2], 20)
    steps = features(tmp_path, as_csv(np.c_[VALUES, codes])).schema
    (tmp_path / "new.csv").write_text("41.5,,0.25,1\n40.5,,0.5,2\n")
    X = steps.apply(read_table(tmp_path / "new.csv")).original(estimates=False)
    np.testing.assert_array_equal(X[0], [41.5, np.nan, 0.25])


def test_a_code_for_no_value_is_found_in_the_target_too(tmp_path):
    text = with_column("yield", [-999, *VALUES[1:, 0]])
    assert np.isnan(
        features(tmp_path, text, {"reserved": ["yield"]}).table.numbers["yield"].values[0]
    )


@pytest.mark.parametrize(("fitted", "new"), [("{}%", "0.5"), ("0.{}", "50%")])
def test_percentages_are_not_mixed_with_fractions(fitted, new):
    frame = pd.DataFrame({"share": [fitted.format(n) for n in (15, 27, 44)]})
    steps = prepare(read_table(frame)).schema
    with pytest.raises(ValueError, match="and the model was fitted on"):
        steps.apply(read_table(pd.DataFrame({"share": [new]})))


def test_a_point_in_new_rows_is_doubted_after_a_fit_on_decimal_commas(tmp_path):
    steps = features(tmp_path, "a\tb\n1,5\t4.100\n2,25\t3.050\n7,5\t8.800\n").schema
    (tmp_path / "new.tsv").write_text("a\tb\n2\t4.200\n")
    with pytest.raises(ValueError, match="could have decimals or thousands"):
        steps.apply(read_table(tmp_path / "new.tsv"))
    assert steps.apply(read_table(tmp_path / "new.tsv", decimal=",")).original()[0, 1] == 4200


def test_a_saved_index_is_no_feature_for_a_model_of_an_array(tmp_path):
    steps = prepare(read_table(VALUES)).schema
    pd.DataFrame(VALUES).to_csv(tmp_path / "new.csv")
    np.testing.assert_array_equal(steps.apply(read_table(tmp_path / "new.csv")).X, VALUES)
    pd.DataFrame(VALUES[:, :2]).to_csv(tmp_path / "new.csv")
    with pytest.raises(ValueError, match="has 2 with numbers"):
        steps.apply(read_table(tmp_path / "new.csv"))


def test_a_code_for_no_value_is_not_silently_ignored_in_an_array():
    with pytest.raises(ValueError, match="`missing` is for tables"):
        prepare(read_table(VALUES, missing=["-999"]))


def test_new_rows_are_matched_by_name_and_get_the_stored_steps(tmp_path):
    steps = features(tmp_path, as_csv([NAMES, *ROWS])).schema
    new = pd.DataFrame({"Heat": [0.25], "other": [5], "mass": [3900], "length": [41]})
    expected = ([41, 3900, 0.25] - VALUES.mean(0)) / VALUES.std(0)
    np.testing.assert_allclose(steps.apply(read_table(new)).X, [expected])
    with pytest.raises(ValueError, match=r"lacks 1 column.*'mass'"):
        steps.apply(read_table(new.drop(columns="mass")))


def test_new_rows_in_another_unit_are_refused():
    steps = prepare(read_table(pd.DataFrame({"mass": ["1.5 kg", "2 kg", "4 kg"]}))).schema
    with pytest.raises(ValueError, match="is in g, and the model was fitted on kg"):
        steps.apply(read_table(pd.DataFrame({"mass": ["1500 g"]})))
