"""The page by keyboard, on a phone, in the dark and on paper."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.report import trees
from tests.report.driving import (
    LEFT_HALF,
    choose,
    coloured,
    find,
    pixels,
    press,
    settle,
    spot,
    texts,
)
from tests.report.trees import CODES, ELM, OAK

FOCUS = "document.activeElement.id"


def tab_to(page, name, key="Tab"):
    for _ in range(40):
        press(page, key)
        if page.evaluate(FOCUS) == name:
            return
    pytest.fail(f"{key} does not lead to {name}")


def test_tab_passes_every_control_and_leaves_an_open_list_and_the_map(page):
    find(page, "0042")
    press(page, "Backspace")
    assert page.is_visible("#matches")
    page.evaluate("addEventListener('focusin', ({ target }) => (target.dataset.reached = ''))")
    controls = page.locator(":is(a, button, input, select, #map):visible")
    press(page, *["Tab"] * (controls.count() + 8))
    assert page.is_hidden("#matches")
    assert controls.evaluate_all("all => all.filter((one) => !('reached' in one.dataset))") == []


def test_the_keyboard_alone_picks_a_row_draws_a_box_and_names_it(page):
    tab_to(page, "map", "Shift+Tab")
    assert "Arrows move the cross" in page.inner_text("#keys")
    press(page, "ArrowLeft", "Enter")
    assert page.inner_text("#panel-title") == "Line 2"
    press(page, "Escape")
    assert page.is_hidden("#panel")
    # A box over the upper left of the map, whose rows are oaks from the second half of the table.
    press(page, "ArrowUp", "Space", *["ArrowLeft"] * 14, *["ArrowUp"] * 13, "Enter")
    tab_to(page, "download")
    with page.expect_download() as started:
        press(page, "Enter")
    codes = [line.split(",")[1] for line in started.value.path().read_text().splitlines()[1:]]
    assert 20 < len(codes) <= 30
    assert codes == CODES[::2][-len(codes) :]
    tab_to(page, "name", "Shift+Tab")
    page.keyboard.type("tall\n")
    assert texts(page, "#named li button")[0] == f"tall{len(codes)}"
    assert page.evaluate(FOCUS) == "map"
    home = pixels(page)
    press(page, "+", "Shift+ArrowLeft")
    assert not np.array_equal(pixels(page), home)
    press(page, "0", "/")
    assert np.array_equal(pixels(page), home)
    assert page.evaluate(FOCUS) == "search"


def test_on_a_phone_the_map_stays_in_sight_and_a_finger_picks_and_lassoes(visit, trees_report):
    phone = {"viewport": {"width": 390, "height": 664}, "has_touch": True, "is_mobile": True}
    page = visit(trees_report.page, **phone)
    for button in (page.locator(".scores button").first, page.get_by_title("split").first):
        button.tap()
        box = page.locator("#map").bounding_box()
        assert 0 <= box["y"] <= 664 - box["height"]
    settle(page)
    page.touchscreen.tap(*trees.spot_of(page, 0))
    assert page.inner_text("#panel-title") == "Line 2"
    page.tap("[data-tool=lasso]")
    touch = page.context.new_cdp_session(page)
    for kind, share in zip(["touchStart", *["touchMove"] * 3], LEFT_HALF, strict=True):
        x, y = spot(page, *share)
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.inner_text("#panel-title") == "60 rows selected (50%)"
    page.tap("#search")
    page.keyboard.type("male")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_theme_follows_the_system_and_its_button(visit, trees_report):
    def brightness():
        settle(page)
        return np.median(Image.open(io.BytesIO(page.screenshot())).convert("L"))

    page = visit(trees_report.page, color_scheme="dark")
    assert brightness() < 40
    page.click("#theme")
    assert brightness() > 230


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_paper_gets_the_findings_the_legend_and_a_map_in_true_proportions(
    visit, trees_report, tmp_path
):
    page = visit(trees_report.page, color_scheme="dark")
    choose(page, "split")
    page.mouse.click(*trees.spot_of(page, 0))  # The panel hides the findings on the screen.
    page.pdf(path=tmp_path / "r.pdf", format="A4")
    read = ["pdftotext", "-raw", tmp_path / "r.pdf", "-"]
    text = "".join(subprocess.run(read, capture_output=True, check=True).stdout.decode().split())
    for finding in trees_report.result.report.findings:
        assert "".join(finding.headline.split()) in text
    assert "kindelm(60)oak(60)" in text
    assert "Lasso" not in text

    press(page, "Escape")
    page.pdf(path=tmp_path / "r.pdf", format="A4")
    draw = ["pdftoppm", "-r", "100", "-l", "1", "-png", tmp_path / "r.pdf"]
    sheet = Image.open(io.BytesIO(subprocess.run(draw, capture_output=True, check=True).stdout))
    sheet = np.asarray(sheet.convert("RGB"))
    assert np.median(sheet) == 255
    # Each kind is a column of dots, and the two are as far apart as they are tall.
    oaks, elms = (coloured(sheet, colour) for colour in (OAK, ELM))
    left, right = oaks.sum(axis=0).argmax(), elms.sum(axis=0).argmax()
    lines = np.flatnonzero(elms[:, right])
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 30) + 1)
    assert max(map(np.ptp, runs)) == pytest.approx(right - left, rel=0.04)
    assert page.get_attribute("html", "data-theme") == "dark"
