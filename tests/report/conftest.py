import os
import shutil

import pytest

from tests.report import trees
from tests.report.driving import Browser, choose


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("Chromium is not installed")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=executable, chromium_sandbox=not as_root)
        yield Browser(launched)
        launched.close()


@pytest.fixture
def visit(chromium):
    """Opens a report. The test fails on any script error, dialog or request for another file."""
    yield chromium.visit
    assert not chromium.leave()


@pytest.fixture(scope="session")
def trees_report(tmp_path_factory):
    """The exploration of ``trees``, its page and its table."""
    return trees.explored(tmp_path_factory.mktemp("trees"))


@pytest.fixture
def page(visit, trees_report):
    """The page of ``trees``, on the map that has the oaks on its left and the elms on its right."""
    page = visit(trees_report.page)
    choose(page, "split")
    return page
