"""Whole tables of several kinds, read as their owners mean them."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import skew

import beltrami as bt
from beltrami.cli import main
from beltrami.report.page import render
from tests.sample_tables import NAMES, ROWS, VALUES, as_csv, features

N = 400
rng = np.random.default_rng(0)


def some(*values):
    return rng.choice(values, N)


MINUTES = pd.date_range("2024-03-01", periods=N, freq="min")
TABLES = {
    "a survey": {
        "Respondent ID": (rng.permutation(N) + 7001, "id"),
        "Submitted": (MINUTES.strftime("%d/%m/%Y %H:%M"), "date"),
        "Age": (rng.integers(18, 80, N), "measurement"),
        "Sex": (some(1, 2), "category"),
        "Children": (some("0", "1", "2", "3+"), "category"),
        "The staff were kind": (
            some("I agree with this very much", "I do not agree at all"),
            "category",
        ),
        "Heard by radio": (some("Radio", ""), "category"),
        "Anything else?": ([f"It took {i} days for the parcel to come" for i in range(N)], "prose"),
    },
    "sales": {
        "Invoice": (rng.integers(536_000, 541_000, N), "id"),
        "Product": ([f"Mug no. {i}" for i in rng.integers(0, 300, N)], "text"),
        "Region code": (some(10, 20, 30, 40), "category"),
        "Quantity": (rng.integers(1, 9, N), "measurement"),
        "Revenue": ([f"${v:,.2f}" for v in rng.lognormal(5, 1.3, N)], "amount"),
        "Profit": (rng.normal(10, 40, N), "measurement"),
        "Paid": (rng.lognormal(11, 0.4, N).round(), "measurement"),
        "Currency": (["USD"] * N, "constant"),
    },
    "a server's log": {
        "ts": (MINUTES.strftime("%Y-%m-%dT%H:%M:%SZ"), "date"),
        "client": ([f"10.0.{i}.{j}" for i, j in rng.integers(0, 255, (N, 2))], "text"),
        "verb": (some("GET", "POST", "PUT"), "category"),
        "status": (some(200, 200, 200, 301, 404, 500), "category"),
        "bytes": (rng.lognormal(8, 2, N).round() * some(0, 1, 1, 1), "amount"),
        "cached": (some("true", "false"), "category"),
    },
    "sensors": {
        "timestamp": (1.7e9 + 60 * np.arange(N), "date"),
        "device_id": (some("A7", "B2"), "id"),
        "pressure": (rng.normal(101_325, 400, N).round(), "measurement"),
        "reading": (np.where(np.arange(N) < 30, 900, 20) + rng.random(N), "measurement"),
        "lat": (rng.uniform(50, 51, N), "latitude"),
        "lng": (rng.uniform(7, 8, N), "longitude"),
    },
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("as_file", [False, True])
def test_each_column_is_what_its_owner_means(tmp_path, table, as_file):
    frame = pd.DataFrame({name: cells for name, (cells, _) in table.items()})
    frame.to_csv(tmp_path / "t.csv", index=False)
    schema = bt.read_features(tmp_path / "t.csv" if as_file else frame).schema
    assert schema.roles == {name: role for name, (_, role) in table.items()}
    for line, (name, (_, role)) in zip(repr(schema).splitlines()[1:], table.items(), strict=True):
        assert line.removeprefix(name).split()[0] == role


def test_columns_of_like_spread_but_other_means_are_standardised():
    values = rng.normal([170, 72, 45], [10, 13, 15], (N, 3))
    X = bt.read_features(pd.DataFrame(values, columns=[*"abc"])).X
    np.testing.assert_allclose(X, (values - values.mean(0)) / values.std(0))
    np.testing.assert_array_equal(
        bt.read_features(pd.DataFrame(values, columns=[*"xyz"])).X, values
    )


@pytest.mark.parametrize("names", [["waist_cm", "weight_kg"], ["Air (°C)", "Wind [km/h]"]])
def test_columns_that_name_other_units_are_no_family(names):
    values = rng.normal([80, 75], [6, 14], (N, 2))
    np.testing.assert_allclose(bt.read_features(pd.DataFrame(values, columns=names)).X.std(0), 1)


def test_skewed_amounts_are_logged_unless_told_otherwise():
    frame = pd.DataFrame(rng.lognormal(8, 1.2, (N, 3)), columns=["milk", "fruit", "soap"])
    prepared = bt.read_features(frame)
    assert np.abs(skew(prepared.X)).max() < 0.8
    np.testing.assert_array_equal(prepared.original(), frame)
    told = bt.read_features(frame, roles={"milk": "measurement"}).X
    np.testing.assert_allclose(
        told[:, 0], (frame.milk - frame.milk.mean()) / frame.milk.std(ddof=0)
    )


CASES = {
    "one prefix": np.r_[
        rng.integers(520_000, 536_000, N - 30), rng.integers(5_280_000, 5_300_000, 30)
    ],
    "five to seven digits": rng.integers(60_000, 1_400_000, N),
    "any six digits": rng.integers(100_000, 999_999, N),
}


@pytest.mark.parametrize("cases", CASES.values(), ids=CASES)
def test_case_numbers_of_which_a_few_repeat_are_ids(cases):
    cases = rng.permutation(np.r_[cases[:-12], cases[:12]])
    frame = pd.DataFrame({"a": rng.random(N), "b": cases, "c": rng.normal(60, 9, N)})
    assert bt.read_features(frame).roles["b"] == "id"


WAVE = 101_325 + 900 * np.sin(np.arange(N) / 9) + rng.normal(0, 30, N)
LONG_MEASUREMENTS = {
    "pressures": rng.normal(101_325, 900, N),
    "pressures with a faulty one": np.r_[999_999, rng.normal(101_325, 900, N - 1)],
    "pressures in steps": 12 * rng.normal(8444, 300, N).round(),
    "pressures over time": WAVE,
}


@pytest.mark.parametrize("values", LONG_MEASUREMENTS.values(), ids=LONG_MEASUREMENTS)
def test_long_numbers_that_behave_like_measurements_are_no_ids(values):
    frame = pd.DataFrame({"a": np.sin(np.arange(N)), "b": values.round().astype(int)})
    assert bt.read_features(frame).feature_names == ["a", "b"]


@pytest.mark.parametrize("n", [20, 40, 300])
@pytest.mark.parametrize("lowest", [97_000, 520_000])
@pytest.mark.parametrize("in_order", [False, True])
def test_ids_stay_ids_in_few_rows_and_in_order_within_groups(n, lowest, in_order):
    ids = lowest + np.random.default_rng(0).integers(0, 6000, (2, n // 2, 50))
    ids = (np.sort(ids, axis=1) if in_order else ids).reshape(n, 50)
    frame = pd.DataFrame(ids).add_prefix("b").assign(a=np.sin(np.arange(n)))
    assert [*bt.read_features(frame, columns="a").schema.roles.values()].count("id") >= 49


def test_named_and_sorted_numbers_are_ids_but_round_amounts_are_not():
    frame = pd.DataFrame({"a": 700 + rng.poisson(4, N).cumsum(), "b": rng.random(N)})
    frame["Ticket No"] = rng.integers(2000, 2100, N)
    frame["pay"] = (pay := rng.integers(30_000, 150_000, N)) - pay % 1000 * (rng.random(N) < 0.4)
    assert bt.read_features(frame).feature_names == ["b", "pay"]


NUMBERED = {
    "first": np.c_[1:41, VALUES],
    "last": np.c_[VALUES, 0:40],
    "shuffled": np.c_[rng.permutation(40), VALUES],
    "filtered": np.c_[np.sort(rng.choice(60, 40, replace=False)), VALUES],
}


@pytest.mark.parametrize("X", NUMBERED.values(), ids=NUMBERED)
def test_a_column_of_an_array_is_left_out_if_it_counts_the_rows(tmp_path, X):
    prepared = bt.read_features(X)
    np.testing.assert_array_equal(prepared.X, VALUES)
    np.testing.assert_array_equal(X[:, int(prepared.source_names[0].split()[1])], VALUES[:, 0])
    assert "counts the rows" in prepared.notes[-1]
    assert bt.read_features(X, columns="*").X is X
    fitted = bt.embed(X, method="pca", save_model=tmp_path / "m.bt")
    placed = bt.load(tmp_path / "m.bt").transform(X[::-3])
    np.testing.assert_allclose(placed, fitted[["dim_1", "dim_2"]][::-3], atol=1e-9)


POINTS = rng.uniform(0, 900, (25, 2))
CITIES = [f"city {letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
DISTANCES = squareform(pdist(POINTS))
SQUARES = {
    "an array": DISTANCES,
    "a frame": pd.DataFrame(DISTANCES),
    "named rows": pd.DataFrame(DISTANCES, CITIES, CITIES),
    "numbered rows": pd.DataFrame(DISTANCES, columns=CITIES).reset_index(),
    "a blank diagonal": pd.DataFrame(DISTANCES).mask(np.eye(25, dtype=bool)),
    "zeros above": pd.DataFrame(np.tril(DISTANCES), CITIES, CITIES),
    "an array with zeros below": np.triu(DISTANCES),
    "the lower triangle": pd.DataFrame(DISTANCES, CITIES, CITIES).where(np.tri(25, dtype=bool)),
    "the upper, with no diagonal": pd.DataFrame(DISTANCES).mask(np.tri(25, dtype=bool)),
}


@pytest.mark.parametrize("square", SQUARES.values(), ids=SQUARES)
def test_a_symmetric_table_with_a_zero_diagonal_holds_distances(square):
    rows = bt.embed(square, method="mds")
    np.testing.assert_allclose(pdist(rows[["dim_1", "dim_2"]]), pdist(POINTS), atol=0.5)
    assert bt.read_features(square, metric="euclidean").metric is None
    with pytest.raises(ValueError, match="holds distances"):
        bt.embed(square, method="pca")


@pytest.mark.parametrize("metric", [None, "precomputed"])
@pytest.mark.parametrize("name", [name for name in SQUARES if "array" not in name])
def test_sorted_rows_of_distances_find_their_own_columns(tmp_path, name, metric):
    order = np.random.default_rng(0).permutation(25)
    SQUARES[name].iloc[order].to_csv(tmp_path / "t.csv", index="upper" in name)
    prepared = bt.read_features(tmp_path / "t.csv", metric=metric)
    assert prepared.metric == "precomputed"
    np.testing.assert_allclose(prepared.X, DISTANCES[np.ix_(order, order)])


def test_a_triangle_that_lacks_its_first_row_is_not_taken_for_measurements():
    frame = pd.DataFrame(np.where(np.tri(25, k=-1), DISTANCES, np.nan), CITIES, CITIES)
    with pytest.raises(ValueError, match=f"without a row for '{CITIES[0]}'"):
        bt.read_features(frame.iloc[1:, :-1])


def test_a_full_square_whose_rows_are_named_one_step_on_is_measurements():
    frame = pd.DataFrame(DISTANCES[1:, :-1] + 1, CITIES[1:], CITIES[:-1])
    assert bt.read_features(frame).feature_names == list(CITIES[:-1])


def test_distances_may_have_other_numbers_beside_them_and_a_gap_on_one_side():
    frame = pd.DataFrame(DISTANCES.copy(), CITIES, CITIES).assign(people=rng.random(25), km2=1.5)
    frame.iloc[2, 7] = np.nan
    np.testing.assert_allclose(bt.read_features(frame).X, DISTANCES)
    frame.iloc[7, 2] = np.nan
    with pytest.raises(ValueError, match=f"'{CITIES[7]}', row 2 .* is missing"):
        bt.read_features(frame)


@pytest.mark.parametrize("name", list(SQUARES)[-2:])
def test_a_triangle_of_distances_in_a_text_file_is_mirrored(tmp_path, name):
    SQUARES[name].set_axis(CITIES).set_axis(CITIES, axis=1).to_csv(tmp_path / "t.csv")
    prepared = bt.read_features(tmp_path / "t.csv")
    assert prepared.metric == "precomputed"
    np.testing.assert_allclose(prepared.X, DISTANCES)


def test_condensed_distances_stand_for_their_square():
    rows = bt.embed(pdist(POINTS), method="mds", metric="precomputed")
    np.testing.assert_allclose(pdist(rows[["dim_1", "dim_2"]]), pdist(POINTS), atol=0.5)


def test_distances_that_differ_there_and_back_are_not_mapped_as_columns():
    rng = np.random.default_rng(0)
    minutes = squareform(pdist(rng.uniform(0, 90, (25, 2)))) * rng.uniform(0.95, 1.05, (25, 25))
    with pytest.raises(ValueError, match="distances must be symmetric"):
        bt.embed(pd.DataFrame(minutes).add_prefix("town "), method="mds")


def test_the_links_of_a_graph_are_no_distances():
    assert bt.read_features(np.where(DISTANCES < 300, DISTANCES, 0)).metric is None
    assert bt.read_features(squareform(pdist(POINTS) < 800).astype(int)).metric is None


@pytest.mark.parametrize("label", ["Subtotal", "East total", "TOTAL", "Summe"])
@pytest.mark.parametrize("above", [False, True])
def test_subtotals_among_the_rows_get_empty_results(tmp_path, label, above):
    rows = [NAMES]
    for part in (slice(0, 15), slice(15, 17), slice(17, 40)):
        total = [[label, *VALUES[part].sum(0).round(2)]]
        rows += total + ROWS[part] if above else ROWS[part] + total
    prepared = features(tmp_path, as_csv([*rows, ["Grand total", *VALUES.sum(0)]]))
    np.testing.assert_array_equal(prepared.original(), VALUES)
    assert prepared.table.n_rows == 44


@pytest.mark.parametrize("label", ["", "All", "合計"])
def test_subtotals_under_any_label_are_known_by_their_sums(tmp_path, label):
    rows = [NAMES]
    for part in (slice(0, 15), slice(15, 17), slice(17, 40)):
        rows += [*ROWS[part], [label, *VALUES[part].sum(0).round(2)]]
    prepared = features(tmp_path, as_csv([*rows, [label, *VALUES.sum(0)]]))
    np.testing.assert_array_equal(prepared.original(), VALUES)


PARTS = slice(0, 15), slice(15, 18), slice(18, 40)


@pytest.mark.parametrize("label", ["Mean", "Average {}", "{} total", "Ø {}", "平均", ""])
@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("decimals", [1, 9])
def test_averages_of_groups_get_empty_results(tmp_path, label, above, decimals):
    rows = [NAMES]
    for group, part in zip("ABC", PARTS, strict=True):
        mean = [[label.format(group), *VALUES[part].mean(0).round(decimals)]]
        rows += mean + ROWS[part] if above else ROWS[part] + mean
    np.testing.assert_array_equal(features(tmp_path, as_csv(rows)).original(), VALUES)


def test_each_group_may_have_several_statistics_beside_a_row_called_max(tmp_path):
    rows = [NAMES]
    for part in PARTS:
        values = VALUES[part]
        rows += [*ROWS[part], ["mean", *values.mean(0)], ["SD", *values.std(0, ddof=1)]]
        rows += [["n", *[len(values)] * 3]]
    rows[5] = ["Max", *rows[5][1:]]
    np.testing.assert_array_equal(features(tmp_path, as_csv(rows)).original(), VALUES)


def test_averages_at_the_foot_are_those_of_the_groups_that_they_name(tmp_path):
    foot = [["Mean oak", *VALUES[::2].mean(0)], ["Mean elm", *VALUES[1::2].mean(0)]]
    prepared = features(tmp_path, as_csv([NAMES, *ROWS, *foot]))
    np.testing.assert_array_equal(prepared.original(), VALUES)


@pytest.mark.parametrize("kind", ["describe", "groupby", "margins"])
def test_the_summaries_of_pandas_get_empty_results(tmp_path, kind):
    frame = pd.DataFrame(VALUES, pd.Index(["oak", "elm"] * 20, name="tree"), [*"abc"])
    foot = {
        "describe": frame.describe(),
        "groupby": frame.groupby("tree").mean(),
        "margins": frame.mean().to_frame("All").T,
    }
    text = pd.concat([frame, foot[kind]]).to_csv()
    np.testing.assert_array_equal(features(tmp_path, text).original(), VALUES)


def test_a_pivot_table_has_each_sum_above_its_rows(tmp_path):
    rows = [NAMES]
    for region, part in zip(["East", "North", "West"], PARTS, strict=True):
        rows += [[region, *VALUES[part].sum(0).round(2)], *ROWS[part]]
    prepared = features(tmp_path, as_csv([*rows, ["Grand Total", *VALUES.sum(0)]]))
    np.testing.assert_array_equal(prepared.original(), VALUES)


def test_a_total_adds_no_value_to_a_category(tmp_path):
    rows = [[*NAMES, "tagged"], *([*row, i % 2] for i, row in enumerate(ROWS))]
    plain = features(tmp_path, as_csv(rows), rules={"categories": "use"}).X
    rows.append(["Total", *VALUES.sum(0), 20])
    np.testing.assert_array_equal(
        features(tmp_path, as_csv(rows), rules={"categories": "use"}).X, plain
    )


def test_a_middle_dose_is_no_average():
    doses = np.resize([1, 3, 2], (60, 1)) * [1, 2, 3] + np.random.default_rng(0).normal(
        0, 0.01, (60, 3)
    )
    frame = pd.DataFrame(doses, columns=[*"abc"]).assign(dose=["low", "high", "middle"] * 20)
    assert len(bt.read_features(frame).rows) == 60


@pytest.mark.parametrize("n_results", [0, 1])
def test_the_centre_points_of_an_experiment_are_no_averages(n_results):
    settings = np.tile([[10, 1, 5], [30, 1, 9], [10, 3, 9], [30, 3, 5], [20, 2, 7]], (8, 1))
    frame = pd.DataFrame(np.c_[settings, VALUES[:, :n_results]]).add_prefix("v")
    assert len(bt.read_features(frame.assign(point=(["corner"] * 4 + ["centre"]) * 8)).rows) == 40


@pytest.mark.parametrize("name", ["All Saints", "Virgin Media"])
def test_a_last_row_that_is_like_many_others_is_no_average(name):
    frame = pd.DataFrame(np.resize([1, 3, 2], (30, 1)) * [1, 2, 3, 4]).add_prefix("v")
    assert (
        len(bt.read_features(frame.assign(name=[*(f"s{i}" for i in range(29)), name])).rows) == 30
    )


@pytest.mark.parametrize("foot", [["Median"], ["Min", "Max"], ["Sum"], ["Mean", "Median", "Count"]])
@pytest.mark.parametrize("levels", [2, 5])
def test_statistics_below_ratings_and_flags_get_empty_results(foot, levels):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, levels, (12, 3)), columns=[*"abc"])
    below = frame.agg([word.lower() for word in foot]).set_axis(foot).round(2)
    assert len(bt.read_features(pd.concat([frame.rename(index="s{}".format), below])).rows) == 12


@pytest.mark.parametrize(("label", "n_rows"), [("error", 40), ("Std. Error", 36)])
def test_failed_readings_of_zero_are_no_standard_errors(label, n_rows):
    failed = np.arange(40) % 10 == 9
    values = np.random.default_rng(0).normal(100, 1, (40, 3)) * ~failed[:, None]
    frame = pd.DataFrame(values, columns=[*"abc"]).assign(run=np.where(failed, label, "ok"))
    assert len(bt.read_features(frame).rows) == n_rows


def test_a_firm_called_total_is_measured(tmp_path):
    rows = [["Total" if i % 5 == 4 else row[0], *row[1:]] for i, row in enumerate(ROWS)]
    assert len(features(tmp_path, as_csv([NAMES, *rows])).X) == 40


@pytest.mark.parametrize("label", ["Total hip", "Subtotal resection", "Average"])
@pytest.mark.parametrize("values", [(2, 2, 2), (60, 2, 2, 2), (60, 8)])
@pytest.mark.parametrize("share", [0.2, 0.45, 0.7])
def test_a_category_that_sounds_like_a_total_loses_no_row(label, values, share):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, values, (300, len(values))))
    frame["operation"] = np.where(rng.random(300) < share, label, "Other")
    assert len(bt.read_features(frame).X) == 300


def test_a_subtotal_that_starts_its_row_need_not_add_up(tmp_path):
    rows = [NAMES, *ROWS[:20], ["Subtotal", *VALUES[:20].mean(0)], *ROWS[20:]]
    np.testing.assert_array_equal(features(tmp_path, as_csv(rows)).original(), VALUES)


SECRET = pd.DataFrame(VALUES, columns=NAMES[1:]).assign(
    diagnosis=["quinsy", "dropsy"] * 20, wage=rng.normal(7e4, 9e3, 40), ward=[*"pq"] * 20
)


def test_an_ignored_column_is_in_no_report_or_model_but_in_the_output(tmp_path):
    SECRET.to_csv(tmp_path / "t.csv", index=False)
    options = {"ignore": ["diagnosis", "wage"], "carry": "ward", "save_model": tmp_path / "m.bt"}
    options["roles"] = {"wage": "amount", "ward": "text"}
    report = bt.explore(tmp_path / "t.csv", methods="pca", **options).report
    assert sorted(column.name for column in report.columns) == ["heat", "length", "mass", "ward"]
    assert "--columns length --columns mass --columns heat" in report.maps[0].recipe.command
    texts = render(report), zipfile.ZipFile(tmp_path / "m.bt").read("model.json").decode()
    assert not any(word in text for text in texts for word in ("diagnosis", "quinsy", "wage"))
    assert list(bt.embed(SECRET, method="pca", **options))[:-2] == list(SECRET)


def test_ignore_covers_a_repeated_heading_and_a_nested_object(tmp_path):
    assert "wage_2" not in bt.read_features(SECRET[[*SECRET, "wage"]], ignore="wage").schema.roles
    SECRET.assign(who=[{"name": "a", "age": 3}] * 40).to_json(tmp_path / "t.json", orient="records")
    assert list(bt.read_features(tmp_path / "t.json", ignore="who").schema.roles) == list(SECRET)


def test_a_turned_table_has_a_row_for_each_column(tmp_path):
    samples = [f"tree {i}" for i in range(40)]
    frame = pd.DataFrame(VALUES.T, columns=samples)
    frame.insert(0, "what", NAMES[1:])
    frame.insert(1, "unit", ["cm", "g", "K"])
    frame.to_csv(tmp_path / "t.csv", index=False)
    expected = bt.embed(pd.DataFrame(VALUES, columns=NAMES[1:]), method="pca")
    for source in (frame, tmp_path / "t.csv"):
        rows = bt.embed(source, method="pca", rows_are="features", save_model=tmp_path / "m.bt")
        assert rows.pop("sample").tolist() == samples
        pd.testing.assert_frame_equal(rows, expected)
        placed = bt.load(tmp_path / "m.bt").transform(source)
        np.testing.assert_allclose(placed, expected[["dim_1", "dim_2"]], atol=1e-9)
    np.testing.assert_array_equal(bt.read_features(VALUES.T, rows_are="features").X, VALUES)


@pytest.mark.parametrize("spelt", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", None])
def test_a_window_is_the_rows_in_turn_by_time(spelt):
    days, order = pd.date_range("2024-01-20", periods=40), rng.permutation(40)
    frame = pd.DataFrame({"when": days.strftime(spelt) if spelt else days, "level": VALUES[:, 0]})
    prepared = bt.read_features(frame.iloc[order].reset_index(drop=True), time="when", window=3)
    expected = np.c_[VALUES[:-2, 0], VALUES[1:-1, 0], VALUES[2:, 0]]
    np.testing.assert_array_equal(
        prepared.spread(prepared.X)[np.argsort(order)], np.r_[np.full((2, 3), np.nan), expected]
    )
    assert prepared.feature_names == ["level[t-2]", "level[t-1]", "level"]


def test_the_flags_reach_the_rules(tmp_path, capsys):
    SECRET.assign(day=range(40)).to_csv(tmp_path / "t.csv", index=False)
    flags = "--carry wage --roles ward=category --roles mass,length=amount --time day --window 2"
    files = [str(tmp_path / "t.csv"), "-o", str(tmp_path / "out.csv")]
    assert main(["embed", *files, "--method", "pca", *flags.split()]) == 0
    said = capsys.readouterr().err
    assert "'length', 'mass', 'heat', 'ward' (--columns" in said
    assert "skewed amounts 'length', 'mass'" in said
    assert pd.read_csv(tmp_path / "out.csv")["dim_1"].isna().sum() == 1


REFUSALS = [
    ({"roles": {"ward": "colour"}}, "A role in `roles` must be one of"),
    ({"roles": "ward"}, "names no role"),
    ({"roles": {"ward": "measurement"}}, "'p' is not a number"),
    ({"roles": {"mass": "vectors"}}, "holds no lists"),
    ({"categories": "yes"}, "`categories` must be one of"),
    ({"lat": "heat"}, "go together"),
    ({"lat": "mass", "lon": "heat"}, "is not a latitude"),
    ({"lat": "heat", "lon": "length", "columns": "mass"}, "do not apply"),
    ({"window": 41}, "more than the 40 rows"),
    ({"time": "ward"}, "'p' is no time"),
    ({"time": "wage", "ignore": "wage"}, "leaves out"),
    ({"carry": "*"}, "All of them are set aside"),
]


@pytest.mark.parametrize(("options", "message"), REFUSALS)
def test_a_bad_choice_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        bt.read_features(SECRET, **options)


ANSWERS = [[*row] for row in np.random.default_rng(0).choice([*"pqr"], (60, 5))]
BOXES = np.where(np.array(ANSWERS) == "p", [*"abcde"], "")[:9].tolist()


@pytest.mark.parametrize(
    ("rows", "n_rows", "first"),
    [
        (ANSWERS, 60, "column_1"),
        ([[*row, ["more", 2, 4][i % 3]] for i, row in enumerate(ANSWERS)], 60, "column_1"),
        ([[*"abcde"], *ANSWERS], 60, "a"),
        ([[*"abcde"], *ANSWERS[:30], [*"abcde"], *ANSWERS[30:]], 60, "a"),
        ([[*"abcde", "who"], *([*row, "me"] for row in BOXES)], 9, "a"),
    ],
    ids=["no header", "none over numbers", "a header", "joined files", "check boxes"],
)
def test_the_first_row_of_a_table_of_words_is_data_if_its_values_come_again(
    tmp_path, rows, n_rows, first
):
    table = features(tmp_path, as_csv(rows)).table
    assert (table.n_rows, next(iter(table.columns))) == (n_rows, first)


def test_the_header_of_words_is_found_over_the_row_numbers_of_pandas(tmp_path):
    table = features(tmp_path, pd.DataFrame(ANSWERS, columns=[*"abcde"]).to_csv()).table
    assert (table.n_rows, list(table.columns)[1:]) == (60, [*"abcde"])


def test_a_duration_is_a_measurement_in_seconds(tmp_path):
    minutes, km = np.random.default_rng(0).uniform(10, 50, (2, 60)).round(1)
    frame = pd.DataFrame({"time": pd.to_timedelta(minutes, "min"), "km": km})
    frame.loc[3, "time"] = pd.NaT
    prepared = bt.read_features(frame)
    assert prepared.feature_names == ["time", "km"]
    np.testing.assert_allclose(prepared.original()[4:, 0], 60 * minutes[4:])
    assert np.argwhere(prepared.gaps).tolist() == [[3, 0]]
    bt.embed(frame, method="pca", output=tmp_path / "out.parquet")
    pd.testing.assert_series_equal(pd.read_parquet(tmp_path / "out.parquet")["time"], frame["time"])
    assert len(bt.embed(frame, method="pca", output=tmp_path / "out.xlsx")) == 60


@pytest.mark.parametrize("missing", ["-77", -77, [-77]])
def test_one_value_stands_for_a_list_of_it(missing):
    frame = pd.DataFrame(VALUES.copy())
    frame.iloc[5, 1] = -77
    prepared = bt.read_features(frame, missing=missing, carry=0)
    assert np.argwhere(prepared.gaps).tolist() == [[5, 0]]
