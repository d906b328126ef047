"""A small table with awkward text, and maps of it on which each row's place is known."""

from types import SimpleNamespace

import numpy as np

import beltrami as bt
from tests.sample_tables import as_csv

N = 120
SIDE = np.arange(N) % 2
RNG = np.random.default_rng(0)
LENGTH = (RNG.normal(20, 1, N) + 12 * SIDE).round(1)
MASS = (RNG.normal(4000, 100, N) - 900 * SIDE).round()
NOISE = RNG.normal(0, 0.1, N).round(2)
NOISE[7] = 1.5
CODES = [f"{i:04d}" for i in range(N)]
KINDS = ["oak" if side == 0 else "elm" for side in SIDE]
SEXES = ["MALE" if i % 3 == 0 else "FEMALE" for i in range(N)]
MARKUP = ["</script><b>x", "<img src=x onerror=alert(1)>", "<!--<script>", "{{ 7 * 7 }} &amp;"]
FORMULAS = ["=1+1", "@SUM(A1)", "-2+3", " +cmd|x", "a;=1+1"]
TOWNS = ["Łódź Górna", "São Paulo", "Łódź", "Melodz"]
HOSTILE_NAME = "<img src=x>"
NOTES = [*MARKUP, *FORMULAS, 'a "b",\nc', "NA", "-1.10", *TOWNS, *["plain"] * (N - 16)]
# A map that has the oaks on its left, the elms on its right, and row 0 alone near its middle.
SPLIT = np.column_stack([2.0 * SIDE - 1, np.linspace(-1, 1, N)])
SPLIT[0] = -0.2, 0
# The first two colours, which go to names in alphabetical order.
ELM, OAK = (0, 114, 178), (230, 159, 0)


def explored(folder):
    noise = (f"{x:.3f}" for x in NOISE)
    cells = zip(CODES, KINDS, SEXES, NOTES, LENGTH, MASS, noise, strict=True)
    names = ["code", "kind", "sex", HOSTILE_NAME, "length", "<b>mass", "=noise"]
    source = folder / "<i>trees&.csv"
    source.write_text(as_csv([names, *cells]), "utf-8")
    maps = {"split": SPLIT, "<u>mirror": -SPLIT}
    result = bt.explore(source, methods="pca,pca_3d", embedding=maps, categories="carry")
    result.to_html(folder / "report.html")
    return SimpleNamespace(result=result, page=folder / "report.html", source=source)


def spot_of(page, row):
    """The page's pixel for a row on the map ``SPLIT``, which fills 92% of the frame."""
    box = page.locator("#map").bounding_box()
    half = 0.46 * min(box["width"], box["height"])
    middle = (SPLIT.min(axis=0) + SPLIT.max(axis=0)) / 2
    across, up = (SPLIT[row] - middle) * half
    return box["x"] + box["width"] / 2 + across, box["y"] + box["height"] / 2 - up
