import html
import io
import re
import sys

import numpy as np
import pytest

from beltrami.cli import main
from tests.sample_tables import NAMES, ROWS, as_csv


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trees.csv").write_text(as_csv([NAMES, *ROWS, ["ash", "", "", ""]]))
    return tmp_path


def recipes(page, kind):
    return [html.unescape(text) for text in re.findall(f'<pre class="{kind}">(.*?)<', page, re.S)]


def test_a_report_gets_a_new_name_and_holds_no_path_of_this_machine(folder, capsys):
    (folder / "trees-report.html").write_text("mine")
    assert main(["embed", "trees.csv", "--method", "pca", "-o", "flat.csv"]) == 0
    arguments = ["--methods", "isomap", "--embedding", str(folder / "flat.csv")]
    assert main(["explore", str(folder / "trees.csv"), *arguments]) == 0
    page, printed = (folder / "trees-report-2.html").read_text("utf-8"), capsys.readouterr()
    assert (folder / "trees-report.html").read_text() == "mine"
    assert "40 of 41 rows and 3 of 4 columns were used" in page
    assert "<strong>flat.csv</strong> was made elsewhere" in page
    assert folder.name not in page
    assert sys.prefix not in page
    assert recipes(page, "command") == ["beltrami embed trees.csv --method isomap --search 30"]
    assert "most faithful of 2 maps" in printed.err
    assert not printed.out


def test_standard_input_and_output(folder, monkeypatch, capsys):
    text = (folder / "trees.csv").read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    assert main(["explore", "-", "--methods", "pca", "-o", "-"]) == 0
    page = capsys.readouterr().out
    assert page.startswith("<!doctype html>")
    assert recipes(page, "command") == ["beltrami embed - --method pca --search 30"]


@pytest.mark.parametrize(("demo", "rows"), [("digits", 1797), ("swiss-roll", 2000)])
def test_the_demos_need_no_file(folder, demo, rows):
    assert main(["explore", "--demo", demo, "--methods", "pca"]) == 0
    page, names = (folder / f"{demo}-report.html").read_text("utf-8"), {}
    assert ('id="show-pictures"' in page) == (demo == "digits")
    exec(recipes(page, "code")[0], names)
    assert np.shape(names["Y"]) == (rows, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one file, or try --demo"),
        (["absent.csv"], "There is no file absent.csv"),
        (["trees.csv", "-o", "trees.csv"], "should end in .html"),
        (["trees.csv", "-o", "no/r.html"], "there is no folder"),
        (["trees.csv", "--methods", "best"], "Each of --methods must be one of"),
        (["trees.csv", "--metric", "near"], "metric"),
        (["trees.csv", "--embedding", "absent.npy"], "There is no file absent.npy"),
        (["trees.csv", "--image-shape", "2x2"], "needs 4 features"),
        (["trees.csv", "--color", "knid"], "Did you mean 'kind'"),
        (["trees.csv", "--neighbors", "0"], "--neighbors must be"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(folder, capsys, arguments, message):
    assert main(["explore", *arguments]) == 1
    errors = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Error")]
    assert len(errors) == 1
    assert message in errors[0]
    assert [path.name for path in folder.iterdir()] == ["trees.csv"]
