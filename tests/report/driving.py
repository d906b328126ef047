"""What a reader does to the page, and sees in it."""

import base64
import csv
import io
import itertools

import numpy as np
from PIL import Image

LEFT_HALF = [(0.01, 0.01), (0.5, 0.01), (0.5, 0.99), (0.01, 0.99)]
RIGHT_HALF = [(1 - across, down) for across, down in LEFT_HALF]
_VISITS = itertools.count()


class Browser:
    """Keeps one tab for all visits of a kind, since a new one takes longer than most tests."""

    def __init__(self, launched):
        self.launched, self.tabs, self.trouble = launched, {}, []
        self.options = {"viewport": {"width": 1366, "height": 800}, "reduced_motion": "reduce"}

    def _new_tab(self, options):
        page, trouble = self.launched.new_page(**self.options | options), self.trouble
        page.set_default_timeout(60_000)

        def answer(dialog):
            if dialog.type != "beforeunload":
                trouble.append(dialog.message)
            dialog.accept()

        def check(sent):
            is_report = sent.is_navigation_request() and sent.url.startswith("file:")
            if not is_report and not sent.url.startswith(("blob:", "data:")):
                trouble.append(sent.url)

        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", answer)
        page.on("console", lambda entry: entry.type == "error" and trouble.append(entry.text))
        page.on("request", check)
        return page

    def visit(self, path, wait=True, **options):
        if repr(options) not in self.tabs:
            self.tabs[repr(options)] = self._new_tab(options)
        page = self.tabs[repr(options)]
        # A new address, or the browser would keep the last visit's scroll and fields.
        page.goto(f"{path.as_uri()}?{next(_VISITS)}")
        if wait:
            page.wait_for_selector("body[data-ready] #map[aria-busy=false]")
        return page

    def leave(self):
        """What went wrong since the last call."""
        trouble = list(self.trouble)
        self.trouble.clear()
        return trouble


def settle(page):
    page.wait_for_selector("#map[aria-busy=false]")
    page.evaluate("new Promise(requestAnimationFrame)")


def pixels(page, selector="#map"):
    settle(page)
    url = page.locator(selector).first.evaluate("canvas => canvas.toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image))[..., :3]


def coloured(image, colour):
    """Which pixels have about that colour."""
    return np.abs(image.astype(int) - colour).max(axis=2) < 50


def where(image, colour):
    """The mean share of the width at which a colour appears; None if it does not."""
    columns = np.nonzero(coloured(image, colour))[1]
    return columns.mean() / image.shape[1] if len(columns) else None


def texts(page, selector):
    """The text of each such element, with single spaces."""
    settle(page)
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def names(page):
    """The names on the map."""
    settle(page)
    return page.locator("#names li").all_text_contents()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def spot(page, across, down):
    box = page.locator("#map").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, shares):
    settle(page)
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
    headings, *rows = csv.reader(io.StringIO(text, newline=""))
    return {name: [row[j] for row in rows] for j, name in enumerate(headings)}


def type_query(page, query):
    """Replace the search box's text, key by key."""
    page.click("#search")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(query)


def find(page, query):
    type_query(page, query)
    page.keyboard.press("Enter")
