import numpy as np
import pandas as pd

import beltrami as bt

RANDOM = np.random.default_rng(0)
PLACES = pd.DataFrame({"lat": RANDOM.uniform(-60, 70, 400), "lon": RANDOM.uniform(-150, 150, 400)})


def test_places_are_shown_on_a_world_map_and_a_globe():
    result = bt.explore(PLACES)
    assert list(result.maps) == ["world", "globe"]
    np.testing.assert_array_equal(np.argsort(result.maps["world"][:, 1]), np.argsort(PLACES["lat"]))
    np.testing.assert_allclose(result.maps["globe"][:, 1], np.sin(np.radians(PLACES["lat"])))
    assert result.report.maps[0].guides


def test_asked_methods_replace_them_and_a_model_is_of_a_method(tmp_path):
    assert list(bt.explore(PLACES, methods="pca").maps) == ["pca"]
    bt.explore(PLACES[:60], save_model=tmp_path / "places.bt")
    assert bt.load(tmp_path / "places.bt").transform(PLACES[:5]).shape[0] == 5


def test_rows_in_time_have_a_path_and_dates_a_scale():
    days = pd.date_range("2024-01-01", periods=60)[RANDOM.permutation(60)]
    frame = pd.DataFrame(RANDOM.normal(size=(60, 2)), columns=["a", "b"])
    frame = frame.assign(day=days, paid=days.strftime("%d/%m/%Y"))
    report = bt.explore(frame, time="day", methods="pca").report
    np.testing.assert_array_equal(report.path, np.argsort(days))
    dated = [column.numbers for column in report.columns if column.dated]
    np.testing.assert_array_equal(dated, [days.to_numpy().astype("datetime64[D]").astype(int)] * 2)
