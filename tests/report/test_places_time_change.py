"""The page's world map and globe, its path through time, and old rows beside new ones."""

import numpy as np
import pandas as pd

import beltrami as bt
from tests.report.driving import (
    choose,
    coloured,
    download,
    drag,
    find,
    names,
    pixels,
    press,
    selection,
    texts,
)

BLUE, ORANGE = (0, 114, 178), (230, 159, 0)
EVERYTHING = [(0.001, 0.001), (0.999, 0.001), (0.999, 0.999), (0.001, 0.999)]


def test_the_globe_hides_its_far_side_and_turns_to_a_place_that_is_found(visit, tmp_path):
    rng = np.random.default_rng(0)
    far = np.arange(300) >= 200
    degrees = np.where(far[:, None], [-20, -150], [20, 30]) + rng.normal(0, 6, (300, 2))
    towns = pd.DataFrame(degrees, columns=["latitude", "longitude"])
    towns["name"] = [f"{'Far' if side else 'Near'} town {i}" for i, side in enumerate(far)]
    towns["side"] = np.where(far, "west", "east")
    bt.explore(towns, color="side", output=tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    page.select_option("#show-names", "none")
    world = pixels(page)
    (north, east), (south, west) = (np.argwhere(coloured(world, c)).mean(0) for c in (BLUE, ORANGE))
    assert north < south
    assert west < east
    assert coloured(world, (0, 0, 0)).sum() == 0
    assert ((world < 250).any(axis=2) & (np.ptp(world, axis=2) < 12)).sum() > 3000  # The graticule.
    choose(page, "Globe")
    assert not coloured(pixels(page), ORANGE).any()
    page.click("[data-tool=lasso]")
    drag(page, EVERYTHING)
    assert selection(page)["side"] == ["east"] * 200
    find(page, "far town 250")
    assert coloured(pixels(page), ORANGE).any()
    assert not coloured(pixels(page), BLUE).any()
    page.select_option("#show-names", "colours")
    for _ in range(4):
        page.click("#zoom-in")
    assert "Far town 250" in names(page)


def test_the_path_joins_rows_in_order_of_time_and_its_marker_moves(visit, tmp_path):
    hours = np.random.default_rng(0).permutation(41)
    turn = 1.5 * np.pi * hours / 40
    when = pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h")
    table = pd.DataFrame({"when": when, "a": np.cos(turn), "b": np.sin(turn)})
    bt.explore(table, time="when", methods="pca", scale="none", output=tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert texts(page, "#legend .ticks > *")[0] == "2024-03-01 00:00"
    page.select_option("#show-names", "none")
    with_path = pixels(page)
    page.click("[data-layer=path]")
    line = (with_path != pixels(page)).any(axis=2)
    # In order of time the line follows the arc. In the table's order it would cross the middle.
    height, width = line.shape
    assert line.sum() > 2 * height
    assert not line[
        int(0.4 * height) : int(0.6 * height), int(0.45 * width) : int(0.55 * width)
    ].any()
    page.focus("#moment")
    press(page, "Home", *["ArrowRight"] * 10)
    assert page.get_attribute("#moment", "aria-valuetext").startswith("2024-03-01 02:00")
    assert not np.array_equal(pixels(page), with_path)


def test_old_rows_are_told_from_new_ones_and_get_no_labels(visit, tmp_path):
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc")) for n in (150, 100))
    new["b"] += 5
    bt.explore(new, against=old, methods="pca", output=tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert texts(page, "#legend > *") == ["batch", "new 100", "old 150"]
    assert texts(page, "#change tbody th") == ["b"]
    page.select_option("#colour", label="Novelty")
    page.locator("#legend").get_by_text("old rows").click()
    page.click("#panel .rows button")
    assert page.inner_text("#panel-title").endswith("of the old file")
    page.click("#zoom-fit")
    drag(page, EVERYTHING)
    page.fill("#name", "all")
    page.click("#name-it")
    lines = download(page, "#save-names").decode("utf-8-sig").split()
    assert lines == ["input_row,label", *(f"{row},all" for row in range(100))]


def test_a_daily_cycle_can_be_coloured_by_the_hour(visit, tmp_path):
    when = pd.date_range("2024-03-01", periods=24 * 12, freq="h")
    # Noon is on one side of the map, midnight on the other, and all else between them.
    light = np.where(when.hour == 12, 10.0, np.where(when.hour == 0, -10.0, 0.0))
    noise = np.random.default_rng(0).normal(0, 0.3, (len(when), 2))
    table = pd.DataFrame({"when": when, "light": light + noise[:, 0], "heat": noise[:, 1]})
    maps = {"given": table[["light", "heat"]].to_numpy()}
    bt.explore(table, methods="pca", embedding=maps, scale="none", output=tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    choose(page, "given")
    page.select_option("#show-names", "none")
    page.select_option("#colour", label="Hour of the day")
    assert texts(page, "#legend .ticks > *")[::2] == ["0:00", "12:00", "24:00"]
    image, width = pixels(page), pixels(page).shape[1]
    midnight, noon = (213, 94, 0), (0, 136, 146)  # The palette's start, and its middle.
    assert coloured(image[:, : width // 4], midnight).any()
    assert not coloured(image[:, : width // 4], noon).any()
    assert coloured(image[:, -width // 4 :], noon).any()
