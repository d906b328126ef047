"""Places and vectors."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import haversine_distances

import beltrami as bt

rng = np.random.default_rng(0)
DEGREES = np.c_[rng.uniform(-60, 60, 80), rng.uniform(-180, 180, 80)]
DEGREES[:2] = [-17, 179.9], [-17, -179.9]
TOWNS = pd.DataFrame(DEGREES, columns=["Latitude", "Longitude"]).assign(
    people=rng.lognormal(9, 1, 80)
)
ANGLES = haversine_distances(np.radians(DEGREES))[np.triu_indices(80, 1)]
CHORDS = 2 * 6371.0088 * np.sin(ANGLES / 2)


def test_places_lie_on_the_globe_and_a_lone_quantity_colours_them():
    prepared = bt.read_features(TOWNS)
    np.testing.assert_allclose(pdist(prepared.X), CHORDS, rtol=1e-9)
    assert prepared.carried == ["people"]
    np.testing.assert_array_equal(prepared.original(), DEGREES)


@pytest.mark.parametrize("names", [["reclat", "reclong"], ["latitud", "longitud"], ["LAT", "LON"]])
def test_a_place_is_known_under_its_usual_names_and_beside_categories(names):
    frame = pd.DataFrame(DEGREES, columns=names).assign(**{k: [*"pq"] * 40 for k in "abc"})
    np.testing.assert_allclose(pdist(bt.read_features(frame).X), CHORDS, rtol=1e-9)


def sexagesimal(degrees, sides, style):
    minutes, seconds = divmod(round(abs(degrees) * 3600, 4), 60)
    parts = {"d": int(minutes // 60), "m": int(minutes % 60), "s": round(seconds, 4)}
    marks = {"side": sides[int(degrees < 0)], "sign": "-" * int(degrees < 0)}
    return style.format(dd=abs(degrees), mm=minutes % 60 + seconds / 60, **parts, **marks)


@pytest.mark.parametrize(
    "style",
    [
        *("{dd}{side}", "{dd} {side}", "{side} {dd}", "{dd}° {side}", "{d}°{m}'{s:f}\"{side}"),
        *("{d}º {m}′ {s:f}″ {side}", "{sign}{d}°{mm:.7f}'", "{side}{d:03} {mm:.7f}"),
        *("{sign}{d}:{m:02}:{s:07.4f}", "{d}-{m}-{s:f}{side}", "{d} deg {m}' {s:f}\" {side}"),
    ],
)
@pytest.mark.parametrize("degrees", [DEGREES, -np.abs(DEGREES) / 100], ids=["all", "south-west"])
def test_hemispheres_minutes_and_seconds_give_the_same_places(tmp_path, style, degrees):
    cells = [[sexagesimal(a, "NS", style), sexagesimal(b, "EW", style)] for a, b in degrees]
    pd.DataFrame([*cells, ["", "NA"]], columns=["lat", "lon"]).to_csv(tmp_path / "t.csv")
    prepared = bt.read_features(tmp_path / "t.csv")
    assert prepared.schema.geometry == "place"
    np.testing.assert_allclose(prepared.original(), degrees, atol=1e-7)


def test_hemispheres_may_have_columns_of_their_own(tmp_path):
    (lat, lon), (south, west) = np.abs(DEGREES).T, (DEGREES < 0).T
    sides = np.where(south, "S", "N"), np.where(west, "West", "East")
    frame = pd.DataFrame({"lat": lat, "NS": sides[0], "lon": lon, "EW": sides[1]})
    np.testing.assert_array_equal(bt.read_features(frame).original(), DEGREES)
    fitted = bt.embed(frame, method="pca", save_model=tmp_path / "m.bt")
    placed = bt.load(tmp_path / "m.bt").transform(frame[["EW", "lat", "lon", "NS"]])
    np.testing.assert_allclose(placed, fitted[["dim_1", "dim_2"]], atol=0.01)
    regions = bt.read_features(frame.drop(columns="NS"))
    np.testing.assert_array_equal(regions.original(), np.abs(DEGREES))


@pytest.mark.parametrize("cell", ["12.5E", "-12.5S", "12°75'N", "12.5 30 N"])
def test_a_latitude_that_is_none_is_named(cell):
    frame = pd.DataFrame({"a": ["10N", "11S", cell], "b": ["1E", "2W", "3E"]})
    with pytest.raises(ValueError, match="Column 'a', row 2"):
        bt.read_features(frame, lat="a", lon="b")


def test_a_grid_of_whole_degrees_is_a_place_and_a_slip_is_named():
    lat, lon = np.divmod(np.arange(400), 20)
    assert bt.read_features(pd.DataFrame({"lat": lat, "lon": lon})).schema.geometry == "place"
    with pytest.raises(ValueError, match="'999' is outside -90 to 90"):
        bt.read_features(pd.DataFrame({"lat": [999, *lat[1:]], "lon": lon}))


@pytest.mark.parametrize("values", [DEGREES, np.radians(DEGREES)], ids=["degrees", "radians"])
def test_the_haversine_metric_gets_radians(values):
    prepared = bt.read_features(pd.DataFrame(values, columns=["lat", "lon"]), metric="haversine")
    np.testing.assert_allclose(prepared.X, np.radians(DEGREES))


def test_beside_measurements_a_place_weighs_as_one_column():
    prepared = bt.read_features(TOWNS.assign(rain=rng.normal(800, 90, 80)))
    assert prepared.source_names == ["Latitude, Longitude", "people", "rain"]
    np.testing.assert_allclose(np.bincount(prepared.sources, prepared.X.var(axis=0)), 1)
    assert np.corrcoef(pdist(prepared.X[:, :3]), CHORDS)[0, 1] == pytest.approx(1)


def test_named_columns_are_the_whole_geometry():
    frame = TOWNS.set_axis(["north", "east", "people"], axis=1).assign(rain=rng.random(80))
    rows = bt.embed(frame, lat="north", lon="east", method="pca", dims=3)
    np.testing.assert_allclose(pdist(rows[["dim_1", "dim_2", "dim_3"]]), CHORDS, rtol=1e-5)


def test_each_latitude_goes_with_its_own_longitude():
    names = ["pickup_lat", "dropoff_lat", "dropoff_lon", "pickup_lon"]
    prepared = bt.read_features(pd.DataFrame(rng.uniform(40, 41, (50, 4)), columns=names))
    assert prepared.source_names == ["pickup_lat, pickup_lon", "dropoff_lat, dropoff_lon"]


VECTORS = rng.normal(size=(60, 8)).round(4)
SIDES = pd.DataFrame({"price": rng.normal(9, 1, 60), "weight": rng.normal(300, 50, 60)})
SPELLINGS = {
    "arrays": lambda v: v,
    "lists": lambda v: v.tolist(),
    "JSON": lambda v: str(v.tolist()),
    "NumPy's print": str,
    "NumPy's scalars": lambda v: str(list(v)),
    "PostgreSQL": lambda v: "{" + ",".join(map(str, v)) + "}",
}


@pytest.mark.parametrize("spelt", SPELLINGS.values(), ids=SPELLINGS)
def test_vectors_are_the_features_and_a_row_without_one_gets_none(spelt):
    prepared = bt.read_features(SIDES.assign(embedding=[None, *map(spelt, VECTORS[1:])]))
    assert (prepared.carried, prepared.rows.tolist()) == (list(SIDES), list(range(1, 60)))
    np.testing.assert_allclose(prepared.X, VECTORS[1:])


def test_a_damaged_vector_costs_only_its_own_row():
    cells = [str(v.tolist()) for v in VECTORS]
    cells[:4] = "[]", "[0.1, 0.2, 0.", "[1, 2]", cells[3].replace(str(VECTORS[3, 0]), "null")
    prepared = bt.read_features(SIDES.assign(embedding=cells))
    np.testing.assert_allclose(prepared.X, VECTORS[4:])
    assert any("4 rows with no vector" in note for note in prepared.notes)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_longest_of_several_lists_is_used_and_all_come_back(tmp_path, name):
    frame = SIDES.assign(
        box=VECTORS[:, :3].tolist(),
        embedding=[None, *VECTORS[1:].tolist()],
        tokens=[list(range(2 + i % 7)) for i in range(60)],
    )
    (frame.to_csv if name == "t.csv" else frame.to_parquet)(tmp_path / name, index=False)
    np.testing.assert_allclose(bt.read_features(tmp_path / name).X, VECTORS[1:])
    np.testing.assert_allclose(bt.read_features(tmp_path / name, columns="box").X, VECTORS[:, :3])
    rows = bt.embed(tmp_path / name, method="pca", save_model=tmp_path / "m.bt")
    assert list(rows) == [*frame, "dim_1", "dim_2"]
    assert rows["dim_1"].isna().tolist() == [True] + [False] * 59
    placed = bt.load(tmp_path / "m.bt").transform(VECTORS[1:])
    np.testing.assert_allclose(placed, rows[["dim_1", "dim_2"]][1:], atol=1e-9)


@pytest.mark.parametrize(
    "form", ["[{}]", "array({}, dtype=float32)", "tensor([{}], device='cuda:0')", "tensor({})"]
)
def test_a_vector_is_read_inside_what_a_library_prints_around_it(form):
    values = np.random.default_rng(0).normal(size=(30, 6))
    frame = pd.DataFrame(values[:, :2]).assign(e=[form.format(row) for row in values.tolist()])
    np.testing.assert_array_equal(bt.read_features(frame).X, values)


LONG = np.random.default_rng(1).normal(size=(60, 1100))
COLUMNS = {
    "batches of one": list(LONG[:, None]),
    "no brackets": [" ".join(map(str, row)) for row in LONG],
}


@pytest.mark.parametrize("cells", COLUMNS.values(), ids=COLUMNS)
def test_long_vectors_keep_every_digit_and_come_before_tokens(cells):
    frame = SIDES.assign(tokens=np.arange(60 * 1200).reshape(60, -1).tolist(), embedding=cells)
    np.testing.assert_array_equal(bt.read_features(frame).X, LONG)


def test_arrows_tensors_and_lists_of_flags_are_vectors():
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS)
    for cells, expected in (tensors, VECTORS), ((VECTORS > 0).tolist(), VECTORS > 0):
        table = pa.table({"price": SIDES["price"], "embedding": cells})
        np.testing.assert_array_equal(bt.read_features(table).X, expected)


def test_vectors_that_were_saved_without_their_middle_are_refused(tmp_path):
    SIDES.assign(embedding=list(LONG)).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(
        ValueError, match=r"'embedding' holds vectors that were saved with '\.\.\.'"
    ):
        bt.read_features(tmp_path / "t.csv")
    assert bt.read_features(tmp_path / "t.csv", carry="embedding").feature_names == list(SIDES)
