"""Groups in the page: their names at each zoom, the grain, and the cards."""

import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from tests.report.driving import LEFT_HALF, drag, find, names, pixels, press, selection, texts

# Two sides of two shops each, far apart on a map that is the two features themselves.
RNG = np.random.default_rng(0)
SHOP = np.arange(400) % 4
PLACES = np.array([[-30, 3], [-30, -3], [30, 3], [30, -3]])[SHOP] + RNG.normal(0, 0.4, (400, 2))
SHOPS = pd.DataFrame(PLACES.round(2), columns=["x", "y"]).assign(
    churn=np.where(RNG.random(400) < np.where(SHOP < 2, 0.6, 0.1), "yes", "no"),
    calls=np.where(RNG.random(400) < np.where(SHOP == 0, 0.45, 0.02), RNG.random(400), 0),
    note=[
        f"On day {i} they all bought {['figs', 'nuts', 'tea', 'jam'][i % 4]} in the shop"
        for i in range(400)
    ],
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("shops") / "report.html"
    options = {"columns": ["x", "y"], "scale": "none", "color": "churn"}
    bt.explore(SHOPS, methods="pca", clusters=2, output=path, **options)
    return path


def test_names_go_from_broad_to_fine_with_the_zoom_and_with_the_grain(visit, path):
    page = visit(path)
    broad = names(page)
    assert sorted(broad) == sorted(texts(page, ".cluster h3"))
    assert sorted(name.split(",")[0] for name in broad) == ["high x", "low x"]
    page.click("#zoom-in")
    finer = set(names(page))
    assert len(finer) >= 2
    assert not finer & set(broad)
    page.click("#zoom-fit")
    page.select_option("#colour", label="Cluster")
    assert sorted(texts(page, "#legend button bdi")) == sorted(broad)
    page.focus("#grain")
    press(page, "ArrowRight")
    assert page.inner_text("#grain-count") == "4 groups"
    assert texts(page, "#legend button bdi") == texts(page, ".cluster h3")
    assert sorted(names(page)) == sorted(texts(page, ".cluster h3"))
    assert finer <= set(names(page))
    page.locator(".cluster", has_text="jam").get_by_text("Show on map").click()
    table = selection(page)
    assert table["row"] == [str(row) for row in np.flatnonzero(SHOP == 3)]
    assert len(set(table["cluster"])) == 1


def test_a_card_has_the_maps_colours_its_rate_typical_rows_and_the_panels_numbers(visit, path):
    page = visit(path)
    west = SHOPS[SHOP < 2]
    card = page.locator(".cluster", has_text="figs")
    rate = np.mean(west["churn"] == "yes")
    assert f"“churn” is “yes” in {rate:.0%}" in card.inner_text()
    pixels(page)
    colours = "all => all.map((one) => [one.style.background, one.getBoundingClientRect().width])"
    (no, narrow), (yes, wide) = card.locator(".mix i").evaluate_all(colours)
    assert [no, yes] == [one for one, _ in page.locator("#legend .swatch").evaluate_all(colours)]
    assert wide / (narrow + wide) == pytest.approx(rate, abs=0.01)
    drag(page, LEFT_HALF if selection_is_west(page) else [(1 - x, y) for x, y in LEFT_HALF])
    parts = "tbody tr, :scope > p"
    on_card = card.locator(parts).all_inner_texts()
    assert (
        page.locator("#panel-body").locator(parts).all_inner_texts()[1:][: len(on_card)] == on_card
    )
    assert f"{west['x'].median():.3g}".replace("-", "−") in card.locator("tbody").inner_text()
    card.locator(".typical button").first.click()
    assert SHOP[int(selection(page)["row"][0])] < 2


def selection_is_west(page):
    """Whether the map has the western shops on its left, since PCA may mirror it."""
    drag(page, LEFT_HALF)
    return float(selection(page)["x"][0]) < 0


def test_a_comparison_has_words_and_shows_shares_where_the_medians_are_equal(visit, path):
    page = visit(path)
    find(page, "figs")
    page.click("#compare")
    find(page, "nuts")
    assert texts(page, "#panel .words") == ["A figs", "B nuts"]
    shares = [f"{np.mean(SHOPS['calls'][shop == SHOP] > 0):.0%}" for shop in (0, 1)]
    lines = texts(page, "#panel tbody tr")
    assert " ".join(["↑calls above 0", *shares]) in lines
    assert all(line.split()[-1] != line.split()[-2] for line in lines)


def test_every_grain_under_many_clusters_gives_each_group_its_own_colour(visit, tmp_path):
    X = np.random.default_rng(0).random((1500, 2))
    bt.explore(X, methods="pca", clusters=60, output=tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert texts(page, "#legend button bdi")[40:] == ["20 others"]
    page.focus("#grain")
    for _ in range(int(page.get_attribute("#grain", "max"))):
        press(page, "ArrowLeft")
        count = int(page.inner_text("#grain-count").split()[0])
        swatches = page.locator("#legend .swatch")
        colours = swatches.evaluate_all("all => all.map((one) => one.style.background)")
        assert len(set(colours)) == len(colours) == count
