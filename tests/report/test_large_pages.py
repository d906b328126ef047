"""Pictures, samples, and pages with too little room for everything."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from beltrami.report import assembly
from beltrami.report.packing import size_of
from beltrami.report.page import render
from beltrami.report.payload import payload
from beltrami.report.pictures import pack_pictures
from tests.report.driving import LEFT_HALF, drag, find, pixels, selection, texts, type_query


@pytest.mark.parametrize(
    ("shape", "options", "shown"),
    [
        ((9, 12), {}, lambda image: image[..., None]),
        (
            (108,),
            {"image_shape": "9x12", "transpose": True},
            lambda x: x.reshape(9, 12, 1).swapaxes(0, 1),
        ),
        ((3, 8, 10), {}, lambda image: image.transpose(1, 2, 0)),
    ],
    ids=["grey", "transposed", "channels first"],
)
def test_a_thumbnail_is_its_rows_picture(visit, tmp_path, shape, options, shown):
    X = np.random.default_rng(0).integers(0, 256, (60, *shape), np.uint8)
    bt.explore(X, methods="pca", **options).to_html(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    with_pictures = pixels(page)
    page.click("#show-pictures")
    assert (with_pictures < 250).mean() > 3 * (pixels(page) < 250).mean()
    find(page, "41")
    image = pixels(page, "#panel canvas")
    np.testing.assert_array_equal(image, np.broadcast_to(shown(X[41]), image.shape))


@pytest.mark.parametrize("room", [3_000_000, 1_000_000, 200_000])
def test_pictures_lose_shades_and_then_pixels_to_fit_their_room(room):
    images = np.random.default_rng(0).integers(0, 256, (3000, 24, 24, 1), np.uint8)
    packed = pack_pictures(images, room)
    assert room / 5 < size_of(packed) <= room
    assert (packed["width"] == 24) == (room >= 1_000_000)


def test_a_sample_is_announced_and_keeps_its_odd_rows_and_their_numbers(
    visit, tmp_path, monkeypatch
):
    monkeypatch.setattr(assembly, "MOST_DRAWN", 100)
    X = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
    X[555, 2] = 40
    result = bt.explore(X, methods="pca")
    assert len(result.maps["pca"]) == 600
    result.to_html(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert "a sample of 100 rows" in page.inner_text("#findings")
    assert "1 row far outside the frame" in page.inner_text("#status")
    type_query(page, "nowhere")
    assert "covers a sample: 100 of 600 rows" in page.inner_text("#matches")
    page.click(".odd button")
    assert "covers a sample" in page.inner_text("#panel")
    table = selection(page)
    assert table["row"] == ["555"]
    assert [np.float32(table[f"column {j}"][0]) for j in range(4)] == X[555].tolist()


def test_a_page_of_an_analysed_sample_says_so_in_its_lists(visit, tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 4))
    bt.explore(X, methods="pca", sample=100, output=tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    type_query(page, "nowhere")
    for part in ("#matches", "#odd", "#clusters"):
        assert "covers a sample: 100 of 600 rows" in page.inner_text(part)


def test_columns_that_do_not_fit_are_cut_or_left_out_and_the_page_says_so():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 60))).add_prefix("c")
    frame["essay"] = [rng.bytes(1000).hex() for _ in range(200)]
    report = bt.explore(frame, methods="pca", color="c59").report
    data = payload(report, 80_000)
    held = [column["name"] for column in data["columns"]]
    assert size_of(data) < 81_000
    assert {"essay", "c59"} < set(held)
    page = render(report, 80_000)
    assert f"holds {len(held)} of the 61 columns" in page
    assert "<bdi>essay</bdi> are cut short" in page


def test_numbers_in_any_notation_colour_by_their_values(visit, tmp_path):
    values = np.random.default_rng(0).uniform(1000, 2000, (50, 2)).round(1)
    values[:2, 0] = 1000, 2000
    lines = [f"{a:.1f};{b:.1f}".replace(".", ",") for a, b in values]
    (tmp_path / "t.csv").write_text("\n".join(["a;b", *lines]))
    bt.explore(tmp_path / "t.csv", methods="pca", color="a").to_html(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    assert texts(page, "#legend .ticks > *") == ["1000", "1250", "1500", "1750", "2000"]
    find(page, "line 2")
    assert selection(page)["a"] == ["1000,0"]


def test_a_full_page_has_fewer_neighbours_and_rounded_numbers_that_no_download_passes_on(
    visit, tmp_path
):
    X = np.random.default_rng(0).normal(size=(3000, 8)) * np.arange(8, 0, -1)
    report = bt.explore(X, methods="pca", scale="none").report
    (tmp_path / "r.html").write_text(render(report, 100_000), "utf-8")
    page = visit(tmp_path / "r.html")
    find(page, "17")
    listed = texts(page, "#neighbors bdi")
    nearest = np.argsort(np.linalg.norm(X - X[17], axis=1))[1:]
    assert 1 <= len(listed) < 15
    assert listed == [f"Row {row}" for row in nearest[: len(listed)]]
    rough = texts(page, "#panel dd")[0].removeprefix("about ").replace("−", "-")
    assert float(rough) == pytest.approx(X[17, 0], abs=1)
    assert "column 0" not in selection(page)
    assert "only rounded values" in page.inner_text("#steps")


def test_all_of_many_rows_are_drawn_as_their_density_and_each_can_be_found(visit, tmp_path):
    n, rng = 600_000, np.random.default_rng(0)
    small = bt.explore(rng.normal(size=(50, 2)), methods="pca").report
    # An even square, whose right half has nine times the rows of its left.
    Y = rng.random((n, 2)) * [0.5, 1]
    Y[n // 10 :, 0] += 0.5
    ones = np.ones(n)
    report = replace(
        small,
        sections={name: replace(one, by_row={}, packed={}) for name, one in small.sections.items()},
        maps=[replace(small.maps[0], coordinates=Y, kept=ones, area=ones, angle=ones)],
        columns=[],
        n_rows=n,
        n_measured=n,
        row_numbers=np.arange(n),
        neighbors=(np.arange(n)[:, None] + 1) % n,
        copies=np.zeros(n, int),
    )
    (tmp_path / "r.html").write_text(render(report), "utf-8")
    page = visit(tmp_path / "r.html")
    ink = 255 - pixels(page)[100:-100, :, 2].mean(axis=0)
    middle = len(ink) // 2
    assert 0 < 3 * ink[middle - 150 : middle - 10].mean() < ink[middle + 10 : middle + 150].mean()
    drag(page, LEFT_HALF)
    count = int(page.inner_text("#panel-title").split()[0].replace(",", ""))
    assert count == pytest.approx(n / 10, rel=0.05)
    find(page, "599999")
    assert page.inner_text("#panel-title") == "Row 599999"
    assert texts(page, "#neighbors bdi") == ["Row 0"]
