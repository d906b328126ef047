"""Write the report on handwritten digits, and take its picture in Chromium."""

import argparse
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from beltrami.cli import main as beltrami


def screenshot(page_file, chromium, path):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.goto(page_file.as_uri())
        page.wait_for_selector("body[data-ready] #map[aria-busy=false]")
        opening = page.locator(".opening").bounding_box()
        top = {"x": 0, "y": 0, "width": 1400, "height": opening["y"] + opening["height"] + 20}
        page.screenshot(path=path, clip=top, full_page=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="make only two of the maps")
    parser.add_argument("--out", type=Path, default=Path("docs/img"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        page_file = Path(folder) / "report.html"
        methods = ["--methods", "pca,umap"] if options.quick else []
        if beltrami(["explore", "--demo", "digits", "-o", str(page_file), *methods]):
            raise SystemExit(1)
        if chromium := shutil.which("chromium"):
            screenshot(page_file, chromium, options.out / "report.png")
        else:
            print(f"Chromium is not installed. Open {shutil.copy(page_file, options.out)}.")


if __name__ == "__main__":
    main()
