"""The manual's code and the example scripts run."""

import os
import re
import runpy
import sys
from pathlib import Path

import pytest

import beltrami as bt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A block under the line <!-- not run --> needs the reader's own data or machines.
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def code_of(page):
    return "\n".join(BLOCK.findall(page.read_text(encoding="utf-8")))


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.stem)
def test_the_code_on_each_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(compile(code_of(page), str(page), "exec"), names)
    assert names.keys() - {"__builtins__"}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_each_example_writes_its_picture(script, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", [str(script), "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    assert os.listdir(tmp_path)


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^::: .*\.(\w+)$", reference, re.MULTILINE)) >= set(bt.__all__)
