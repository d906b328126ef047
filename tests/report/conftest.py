import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("Chromium is not installed")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=executable, chromium_sandbox=not as_root)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails on any script error, dialog or request for another file."""
    pages, trouble = [], []

    def open_page(path, wait=True, **options):
        options = {"viewport": {"width": 1366, "height": 800}, "reduced_motion": "reduce"} | options
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(60_000)
        own = (path.as_uri(), "blob:", "data:")
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda entry: entry.type == "error" and trouble.append(entry.text))
        page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
        page.goto(path.as_uri())
        if wait:
            page.wait_for_selector("body[data-ready] #map[aria-busy=false]")
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not trouble
