"""What a reader does to the page, and sees in it."""

import base64
import csv
import io

import numpy as np
from PIL import Image

LEFT_HALF = [(0.01, 0.01), (0.5, 0.01), (0.5, 0.99), (0.01, 0.99)]


def settle(page):
    page.wait_for_selector("#map[aria-busy=false]")
    page.evaluate("new Promise(requestAnimationFrame)")


def pixels(page, selector="#map"):
    settle(page)
    url = page.locator(selector).first.evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"))


def spot(page, across, down):
    box = page.locator("#map").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, shares):
    page.locator("#map").scroll_into_view_if_needed()
    first, *others = [spot(page, *share) for share in shares]
    page.mouse.move(*first)
    page.mouse.down()
    for point in others:
        page.mouse.move(*point)
    page.mouse.up()


def choose(page, title):
    page.locator("#gallery").get_by_title(title, exact=True).click()
    settle(page)


def download(page, selector):
    with page.expect_download() as started:
        page.click(selector)
    return started.value.path().read_bytes()


def selection(page):
    """The downloaded CSV's columns."""
    text = download(page, "#download").decode("utf-8-sig")
    names, *rows = csv.reader(io.StringIO(text, newline=""))
    return {name: [row[j] for row in rows] for j, name in enumerate(names)}


def type_query(page, query):
    """Replace the search box's text, key by key."""
    page.click("#search")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(query)


def find(page, query):
    type_query(page, query)
    page.keyboard.press("Enter")
