"""The page, driven in Chromium."""

import io

import numpy as np
import pytest
from PIL import Image

import beltrami as bt
from tests.report.driving import (
    LEFT_HALF,
    choose,
    download,
    drag,
    find,
    pixels,
    selection,
    spot,
    type_query,
)
from tests.sample_tables import as_csv

N = 120
SIDE = np.arange(N) % 2
RNG = np.random.default_rng(0)
LENGTH = (RNG.normal(20, 1, N) + 12 * SIDE).round(1)
MASS = (RNG.normal(4000, 100, N) - 900 * SIDE).round()
NOISE = RNG.normal(0, 0.1, N).round(2)
NOISE[7] = 1.5
CODES = [f"{i:04d}" for i in range(N)]
KINDS = ["oak" if side == 0 else "elm" for side in SIDE]
MARKUP = ["</script><b>x", "<img src=x onerror=alert(1)>", "<!--<script>", "{{ 7 * 7 }} &amp;"]
FORMULAS = ["=1+1", "@SUM(A1)", "-2+3", " +cmd|x", "a;=1+1"]
HOSTILE_NAME = "<img src=x>"
NOTES = [*MARKUP, *FORMULAS, 'a "b",\nc', "NA", "-1.10", *["plain"] * (N - 12)]
# A map that has the oaks on its left, the elms on its right, and row 0 alone near its middle.
SPLIT = np.column_stack([2.0 * SIDE - 1, np.linspace(-1, 1, N)])
SPLIT[0] = -0.2, 0
OAK, ELM = (230, 159, 0), (0, 114, 178)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    cells = zip(CODES, KINDS, NOTES, LENGTH, MASS, (f"{x:.3f}" for x in NOISE), strict=True)
    names = ["code", "kind", HOSTILE_NAME, "length", "<b>mass", "=noise"]
    source = folder / "<i>trees&.csv"
    source.write_text(as_csv([names, *cells]))
    maps = {"split": SPLIT, "<u>mirror": -SPLIT}
    result = bt.explore(source, methods="pca,pca_3d", embedding=maps)
    result.to_html(folder / "report.html")
    return result, folder / "report.html"


@pytest.fixture
def page(visit, report):
    return visit(report[1])


def where(image, colour):
    """The mean share of the width at which a colour appears; None if it does not."""
    columns = np.nonzero(np.abs(image.astype(int) - colour).max(axis=2) < 45)[1]
    return columns.mean() / image.shape[1] if len(columns) else None


def test_switching_maps_moves_the_dots_and_the_text_that_follows_them(visit, report):
    page = visit(report[1], reduced_motion="no-preference")
    choose(page, "split")
    image = pixels(page)
    assert where(image, OAK) < 0.35 < 0.65 < where(image, ELM)
    assert "made elsewhere" in page.inner_text("#reproduce")
    choose(page, "<u>mirror")
    image = pixels(page)
    assert where(image, ELM) < 0.35 < 0.65 < where(image, OAK)
    page.locator(".scores").get_by_text("PCA", exact=True).click()
    assert "--method pca" in page.inner_text("#reproduce")
    assert "length" in page.inner_text(".caption:visible")


def test_every_way_of_colouring_gives_its_own_picture_and_legend(page):
    choose(page, "split")
    assert page.inner_text("#legend").split() == ["elm", "oak"]
    labels = ["Trust", "Magnification", "Oddness", "Cluster", "length"]
    seen = set()
    for label in labels:
        page.select_option("#colour", label=label)
        seen.add(pixels(page).tobytes())
    assert len(seen) == len(labels)
    assert page.inner_text("#legend").split() == [f"{LENGTH.min():g}", f"{LENGTH.max():g}"]
    assert where(pixels(page), (68, 1, 84)) < 0.35  # Viridis starts dark, and oaks are short.


def test_a_lasso_selects_just_its_rows_explains_them_and_stays_lit_on_other_maps(page):
    choose(page, "split")
    drag(page, LEFT_HALF)
    assert page.inner_text("#panel-title") == "60 rows selected (50%)"
    lines = [line.split() for line in page.locator("#panel tbody tr").all_inner_texts()]
    medians = [f"{np.median(LENGTH[side == SIDE]):.3g}" for side in (0, 1)]
    assert ["↓length", *medians] in lines
    assert ["↑kind:", "oak", "100%", "0%"] in lines
    assert "noise" not in page.inner_text("#panel")
    choose(page, "<u>mirror")
    image = pixels(page)
    assert where(image, ELM) is None
    assert where(image, OAK) > 0.65
    assert selection(page)["code"] == CODES[::2]
    page.click("#clear")
    assert where(pixels(page), ELM) < 0.35


def test_the_download_has_cells_as_they_came_and_no_formulas(page):
    choose(page, "split")
    drag(page, [(0.01, 0.01), (0.99, 0.01), (0.99, 0.8), (0.8, 0.99), (0.01, 0.99)])
    table = selection(page)
    assert table["line"][:3] == ["2", "3", "4"]
    assert table["code"] == CODES
    assert table["'=noise"] == [f"{x:.3f}" for x in NOISE]
    guarded = ["'=1+1", "'@SUM(A1)", "'-2+3", "' +cmd|x", "a;'=1+1"]
    assert table[HOSTILE_NAME] == [*MARKUP, *guarded, *NOTES[9:]]


def test_planted_markup_stays_text_in_the_title_hover_legend_search_and_panel(page):
    assert page.inner_text("h1") == "<i>trees&.csv"
    choose(page, "split")
    box = page.locator("#map").bounding_box()
    page.mouse.move(*spot(page, 0.5 - 0.2 * 0.45 * box["height"] / box["width"], 0.5))
    for text in ("Line 2", HOSTILE_NAME, MARKUP[0], "<b>mass", "0000"):
        assert text in page.inner_text("#tip")
    page.select_option("#colour", label=HOSTILE_NAME)
    assert set(MARKUP) <= set(page.locator("#legend button").all_inner_texts())
    find(page, "onerror")
    assert page.inner_text("#panel-title") == "Line 3"
    assert MARKUP[1] in page.inner_text("#panel")
    assert page.locator("img, b, u, h1 i").count() == 0


def test_search_legend_cluster_cards_and_odd_rows_all_select(page):
    find(page, "0042")
    assert selection(page)["code"] == ["0042"]
    find(page, "line 5")
    assert selection(page)["code"] == ["0003"]
    type_query(page, "no such thing")
    assert page.inner_text("#matches") == "No row matches."
    page.locator("#legend").get_by_text("elm").click()
    assert selection(page)["code"] == CODES[1::2]
    page.locator(".cluster", has_text="oak").get_by_text("Show on map").click()
    assert selection(page)["code"] == CODES[::2]
    assert "“=noise” is 1.5" in page.inner_text(".odd tbody tr")
    page.click(".odd button")
    assert selection(page)["code"] == ["0007"]


def test_the_search_box_takes_typing_and_lets_tab_through(page):
    type_query(page, "00421")
    page.keyboard.press("Backspace")
    assert page.input_value("#search") == "0042"
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('#matches') !== null")
    page.keyboard.press("Enter")
    assert selection(page)["code"] == ["0042"]


def test_the_map_zooms_and_a_solid_one_turns(page):
    home = pixels(page)
    page.click("#zoom-in")
    assert not np.array_equal(pixels(page), home)
    choose(page, "3-D PCA")
    before = pixels(page)
    drag(page, [(0.4, 0.5), (0.6, 0.5)])
    assert not np.array_equal(pixels(page), before)
    assert page.is_hidden("#panel")
    page.click("#zoom-fit")
    assert np.array_equal(pixels(page), before)


def test_the_map_and_each_chart_export_as_images(page):
    image = np.asarray(Image.open(io.BytesIO(download(page, "#save-map"))).convert("RGB"))
    assert image.shape[1] == 2000
    assert None not in (where(image, OAK), where(image, ELM))
    for name in ("dimension", "levels", "persistence", "shepard"):
        assert download(page, f"[data-chart={name}]:visible button").startswith(b"<svg")


def test_on_a_phone_nothing_overflows_and_a_finger_picks_and_lassoes(visit, report):
    page = visit(report[1], viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    choose(page, "split")
    page.locator("#map").scroll_into_view_if_needed()
    page.touchscreen.tap(*spot(page, 0.5 - 0.2 * 0.45, 0.5))
    assert page.inner_text("#panel-title") == "Line 2"
    page.tap("[data-tool=lasso]")
    touch = page.context.new_cdp_session(page)
    for kind, share in zip(["touchStart", *["touchMove"] * 3], LEFT_HALF, strict=True):
        x, y = spot(page, *share)
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.inner_text("#panel-title") == "60 rows selected (50%)"
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_report_works_inside_a_notebook_cell(visit, report, tmp_path):
    path = tmp_path / "notebook.html"
    path.write_text(f"<meta charset=utf-8>{report[0]._repr_html_()}", encoding="utf-8")
    frame = visit(path, wait=False).frame_locator("iframe")
    frame.locator("#legend").get_by_text("elm").click()
    assert frame.locator("#panel-title").inner_text() == "60 rows selected (50%)"
