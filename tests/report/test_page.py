"""The page, driven in Chromium: its maps, colours, search, selections and downloads."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import beltrami as bt
from tests.report import trees
from tests.report.driving import (
    LEFT_HALF,
    RIGHT_HALF,
    choose,
    coloured,
    download,
    drag,
    find,
    names,
    pixels,
    press,
    selection,
    settle,
    texts,
    type_query,
    where,
)
from tests.report.trees import CODES, ELM, HOSTILE_NAME, LENGTH, MARKUP, NOISE, OAK, SIDE, N

INK = (26, 33, 48)


def title(page):
    return page.inner_text("#panel-title") if page.is_visible("#panel") else None


def test_the_report_of_a_small_table_is_under_a_megabyte(trees_report):
    assert trees_report.page.stat().st_size < 1_000_000


def test_switching_maps_moves_the_dots_and_the_text_that_follows_them(visit, trees_report):
    page = visit(trees_report.page, reduced_motion="no-preference")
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
    assert texts(page, "[data-chart=shepard]:visible h3") == ["Shepard plot of PCA"]


def test_every_way_of_colouring_gives_its_own_picture_and_a_titled_legend(page):
    assert texts(page, "#legend > *") == ["kind", "elm 60", "oak 60"]
    labels = ["Trust", "Magnification", "Oddness", "Cluster", "length"]
    seen = set()
    for label in labels:
        page.select_option("#colour", label=label)
        seen.add(pixels(page).tobytes())
        assert page.inner_text("#legend .title") == label
    assert len(seen) == len(labels)
    ticks = [float(text) for text in texts(page, "#legend .ticks > *")]
    assert ticks == pytest.approx(np.linspace(LENGTH.min(), LENGTH.max(), 5), abs=0.5)
    assert where(pixels(page), (68, 40, 110)) < 0.35  # Viridis starts dark, and oaks are short.


def test_a_lasso_selects_just_its_rows_explains_them_and_stays_lit_on_other_maps(page):
    drag(page, [(0.01, 0.01), (0.5, 0.01), (0.5, 0.45), (0.01, 0.45)])
    table = selection(page)
    inside = np.isin(CODES, table["code"])
    box = page.locator("#map").bounding_box()
    above = [trees.spot_of(page, row)[1] < box["y"] + 0.45 * box["height"] for row in range(N)]
    np.testing.assert_array_equal(inside, (SIDE == 0) & above)
    assert title(page) == f"{inside.sum()} rows selected ({inside.mean():.0%})"
    lines = texts(page, "#panel tbody tr")
    [length] = [line.split()[1:] for line in lines if line.startswith("↓length")]
    medians = [np.median(LENGTH[side]) for side in (inside, ~inside)]
    assert list(map(float, length)) == pytest.approx(medians, abs=0.051)
    assert f"↑kind: oak 100% {np.mean(SIDE[~inside] == 0):.0%}" in lines
    assert not any("noise" in line or "sex" in line for line in lines)
    choose(page, "<u>mirror")
    image = pixels(page)
    assert where(image, ELM) is None
    assert where(image, OAK) > 0.65
    page.click("#clear")
    assert where(pixels(page), ELM) < 0.35


def test_the_download_has_cells_as_they_came_and_no_formulas(page):
    drag(page, [(0.01, 0.01), (0.99, 0.01), (0.99, 0.8), (0.8, 0.99), (0.01, 0.99)])
    table = selection(page)
    assert table["line"][:3] == ["2", "3", "4"]
    assert table["code"] == CODES
    assert table["'=noise"] == [f"{x:.3f}" for x in NOISE]
    guarded = ["'=1+1", "'@SUM(A1)", "'-2+3", "' +cmd|x", "a;'=1+1"]
    assert table[HOSTILE_NAME] == [*MARKUP, *guarded, *trees.NOTES[9:]]


def test_planted_markup_stays_text_in_the_title_hover_legend_search_panel_and_names(page):
    assert page.inner_text("h1") == "<i>trees&.csv"
    page.mouse.move(*trees.spot_of(page, 0))
    page.wait_for_selector("#tip")
    for text in ("Line 2", HOSTILE_NAME, MARKUP[0], "<b>mass", "0000"):
        assert text in page.inner_text("#tip")
    page.select_option("#colour", label=HOSTILE_NAME)
    assert set(MARKUP) <= set(texts(page, "#legend button bdi"))
    find(page, "onerror")
    assert title(page) == "Line 3"
    assert MARKUP[1] in page.inner_text("#panel")
    page.fill("#name", MARKUP[1])
    page.click("#name-it")
    assert MARKUP[1] in page.inner_text("#named")
    assert page.locator("img, b, u, h1 i").count() == 0


def test_a_search_lights_its_matches_and_never_selects_a_longer_word_unseen(page):
    whole = coloured(pixels(page), OAK).sum()
    type_query(page, "elm")
    assert where(pixels(page), OAK) is None
    assert where(pixels(page), ELM) > 0.65
    press(page, "Escape")
    assert coloured(pixels(page), OAK).sum() == whole
    assert title(page) is None
    type_query(page, "male")
    assert texts(page, "#choices > *") == [
        "sex: MALE 40 rows",
        "sex: FEMALE 80 rows, inside a word",
    ]
    press(page, "Enter", "ControlOrMeta+z")
    assert title(page) is None
    press(page, "ControlOrMeta+Shift+z")
    assert selection(page)["sex"] == ["MALE"] * 40
    type_query(page, "male")
    press(page, "ArrowDown", "Enter")
    assert selection(page)["sex"] == ["FEMALE"] * 80


def test_a_search_ignores_accents_puts_the_exact_match_first_and_finds_numbers_and_columns(page):
    type_query(page, "LODZ")
    found = [text.removeprefix(f"{HOSTILE_NAME}: ") for text in texts(page, "#choices bdi")]
    assert found == ["Łódź", "All 2 rows that match", "Łódź Górna", "Melodz"]
    assert "0014 · oak · FEMALE" in texts(page, "#choices > *")[0]
    page.get_by_text("All 2 rows that match").click()
    assert selection(page)["code"] == ["0012", "0014"]
    for query, code in {"sao pa": "0013", "0042": "0042", "line 5": "0003"}.items():
        find(page, query)
        assert selection(page)["code"] == [code]
    find(page, "leng")
    assert page.inner_text("#legend .title") == "length"
    type_query(page, "no such thing")
    assert page.inner_text("#matches").strip() == "Nothing matches."


def test_a_click_lists_a_rows_true_neighbours_and_joins_them_on_the_map(page, trees_report):
    page.select_option("#show-names", "none")
    assert not coloured(pixels(page), INK).any()
    page.mouse.click(*trees.spot_of(page, 0))
    assert title(page) == "Line 2"
    X = bt.read_features(trees_report.source, categories="carry").X
    nearest = np.argsort(cdist(X[:1], X)[0])[1:16]
    assert texts(page, "#neighbors bdi") == [f"code {CODES[row]}" for row in nearest]
    on_map = cdist(trees.SPLIT[:1], trees.SPLIT)[0]
    ranks = [int(re.sub(r"\D", "", text)) for text in texts(page, "#neighbors .rank")]
    assert ranks == [np.sum(on_map < on_map[row]) for row in nearest]
    dark, box = pixels(page).max(axis=2) < 200, page.locator("#map").bounding_box()
    for row in nearest:
        halfway = np.mean([trees.spot_of(page, 0), trees.spot_of(page, row)], axis=0)
        x, y = (halfway - [box["x"], box["y"]]).astype(int)
        assert dark[y - 1 : y + 2, x - 1 : x + 2].any()
    page.locator("#neighbors button").last.click()
    assert selection(page)["code"] == [CODES[nearest[-1]]]
    assert page.evaluate("document.querySelector('#panel-body').scrollTop") == 0


def test_legend_entries_toggle_and_each_step_can_be_undone(page):
    elm, oak = page.locator("#legend button").all()
    elm.click()
    assert selection(page)["code"] == CODES[1::2]
    oak.click()
    assert title(page) == "120 rows selected (100%)"
    elm.click()
    assert [one.get_attribute("aria-pressed") for one in (elm, oak)] == ["false", "true"]
    oak.click()
    assert title(page) is None
    press(page, "ControlOrMeta+z")
    assert selection(page)["code"] == CODES[::2]
    page.click("#undo")
    assert title(page) == "120 rows selected (100%)"
    page.click("#redo")
    assert title(page) == "60 rows selected (50%)"


def test_two_selections_are_compared_with_each_other_and_not_with_the_rest(page):
    drag(page, LEFT_HALF)
    page.click("#compare")
    drag(page, [(0.5, 0.01), (0.99, 0.01), (0.99, 0.5), (0.5, 0.5)])
    second = np.isin(CODES, selection(page)["code"])
    assert texts(page, "#panel .side") == ["A 60 rows", f"B {second.sum()} rows"]
    [mass] = [line.split()[1:] for line in texts(page, "#panel tbody tr") if "mass" in line]
    medians = [np.median(trees.MASS[side]) for side in (SIDE == 0, second)]
    assert [float(text.replace(",", "")) for text in mass] == pytest.approx(medians, abs=0.5)
    first_colour, second_colour = ELM, OAK
    assert where(pixels(page), first_colour) < 0.35 < 0.65 < where(pixels(page), second_colour)


def test_named_selections_download_as_labels_that_label_spreads(page, trees_report, tmp_path):
    for corners, name in ((LEFT_HALF, "wrong"), (LEFT_HALF, "chêne, tall"), (RIGHT_HALF, "orme")):
        drag(page, [(across, 0.3 * down) for across, down in corners])
        page.click("#name")
        page.keyboard.type(f"{name}\n")
    page.get_by_label("Remove the name wrong").click()
    assert names(page)[:2] in (["chêne, tall", "orme"], ["orme", "chêne, tall"])
    page.click("#colour-names")
    assert texts(page, "#legend button bdi") == ["chêne, tall", "orme", "no name"]
    (tmp_path / "labels.csv").write_bytes(download(page, "#save-names"))
    assert 20 < len((tmp_path / "labels.csv").read_bytes().splitlines()) < N / 2
    labelled = bt.label(trees_report.source, labels=tmp_path / "labels.csv", categories="carry")
    assert labelled["predicted"].tolist() == ["chêne, tall", "orme"] * (N // 2)


def test_a_name_that_label_would_take_for_a_gap_is_refused(page):
    drag(page, LEFT_HALF)
    page.click("#name")
    page.keyboard.type("NA\n")
    assert "Use another name" in page.locator("#name").evaluate("name => name.validationMessage")
    assert page.is_hidden("#named")
    page.keyboard.type("M\n")
    assert texts(page, "#named bdi") == ["NAM", "i-trees-labels.csv"]


def test_an_odd_row_leads_to_the_map_and_those_under_the_threshold_are_marked(page):
    lines = texts(page, ".odd tbody tr")
    assert "“=noise” is 1.5" in lines[0]
    assert texts(page, ".odd .tag") == ["odd", *["under the threshold"] * 4]
    page.click(".odd button")
    box = page.locator("#map").bounding_box()
    assert 0 <= box["y"] <= 800 - box["height"]
    assert selection(page)["code"] == ["0007"]


def test_zoom_keeps_rows_in_view_and_makes_dots_larger_and_a_solid_map_turns(page):
    page.select_option("#show-names", "none")
    sizes = []
    for _ in range(7):  # The middle of this map is empty, but for one row beside it.
        page.click("#zoom-in")
        sizes.append(coloured(pixels(page), OAK).sum())
    assert 0 < sizes[4] < sizes[6]
    choose(page, "3-D PCA")
    before = pixels(page)
    drag(page, [(0.4, 0.5), (0.6, 0.5)])
    assert not np.array_equal(pixels(page), before)
    assert title(page) is None
    page.click("#zoom-fit")
    assert np.array_equal(pixels(page), before)


def test_the_map_exports_on_white_and_each_chart_as_svg(page):
    page.click("#theme")
    settle(page)
    image = np.asarray(Image.open(io.BytesIO(download(page, "#save-map"))).convert("RGB"))
    assert image.shape[1] == 2000
    assert (image[0] == 255).all()
    assert where(image, OAK) < 0.4 < 0.6 < where(image, ELM)
    for name in ("dimension", "levels", "persistence", "shepard"):
        chart = ElementTree.fromstring(download(page, f"[data-chart={name}]:visible button"))
        marks = [one.get("d") for one in chart if one.get("class") == "marks"]
        assert chart.tag == "{http://www.w3.org/2000/svg}svg"
        assert any(marks)
    assert marks[0].count("M") == 800


def test_the_report_works_inside_a_notebook_cell(visit, trees_report, tmp_path):
    path = tmp_path / "notebook.html"
    path.write_text(f"<meta charset=utf-8>{trees_report.result._repr_html_()}", encoding="utf-8")
    frame = visit(path, wait=False).frame_locator("iframe")
    frame.locator("#legend").get_by_text("elm").click()
    assert frame.locator("#panel-title").inner_text() == "60 rows selected (50%)"
