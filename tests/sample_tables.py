"""A small table, and ways to save and read it, for the tests of files and commands."""

import csv
import io

import numpy as np

from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table

NAMES = ["kind", "length", "mass", "heat"]
VALUES = np.random.default_rng(0).normal([40, 4000, 0], [5, 800, 0.5], (40, 3)).round(2)
ROWS = [[["oak", "elm"][i % 2], *map(str, row)] for i, row in enumerate(VALUES)]

_RUN = ["=1+1", "@SUM(A1)", "-2+3", " +cmd|x", "+A1", "-$A$1", "-(1)*2", "+1 +f(2)", "-é"]
#: What a spreadsheet would run, and how a CSV must hold it.
FORMULAS = {text: f"'{text}" for text in _RUN} | {
    "\t=A1": "\t'=A1",
    "a;=1+1": "a;'=1+1",
    'a;"@f(1);=2': "a;\"'@f(1);'=2",
    "a\n-f(1)": "a\n'-f(1)",
}
HARMLESS = ["+/-", "@name", "@name hi!", "+44 20 7946 0000", "+1 (555) 010-9999", "-", "--", "="]
HARMLESS += ["-1.10", "-1e-5", "+5%", "-$1,200", "-5 kg", "-inf", "a=b", "-1;-2", "x\n- item"]


def as_csv(rows, sep=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def with_column(name, cells, sep=","):
    """The table as text, with one more column."""
    return as_csv([[*NAMES, name], *([*r, c] for r, c in zip(ROWS, cells, strict=True))], sep)


def features(folder, text, rules=None, **reading):
    path = folder / "t.csv"
    path.write_bytes(text.encode())
    return prepare(read_table(path, **reading), **(rules or {}))


def read_cells(path, sep=","):
    """A text table's columns, by the standard library's reader."""
    with open(path, newline="", encoding="utf-8") as file:
        names, *rows = csv.reader(file, delimiter=sep)
    return {name: [row[j] for row in rows] for j, name in enumerate(names)}
