"""Every processor's way to multiply bytes gives NumPy's sums."""

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from beltrami.runtime.simd import quads
from beltrami.runtime.simd.panels import GROUP, LANES, coded_distances
from beltrami.runtime.simd.quads import BATCH, ROW_STEP, byte_products

AT_HAND = llvm.get_host_cpu_features().flatten().split(",")


@pytest.fixture(params=[*quads._NATIVE, "none"])
def _each_way(request, monkeypatch):
    feature = request.param
    if feature not in [*AT_HAND, "none"]:
        pytest.skip("This processor lacks the instruction.")
    monkeypatch.setattr(quads, "_NATIVE", {f: n for f, n in quads._NATIVE.items() if f == feature})


@pytest.mark.usefixtures("_each_way")
def test_products_of_bytes_are_exact():
    @numba.njit
    def products(query, total, rows, which, out):
        byte_products(query, total, rows, which, 1, out)

    rows = np.random.default_rng(0).integers(-127, 128, (20, 3 * ROW_STEP), np.int8)
    rows[3], rows[4] = -127, 127
    which, out = np.arange(BATCH + 1, dtype=np.uint32)[::-1].copy(), np.zeros(BATCH + 1, np.int32)
    for i in (0, 3, 4):
        products(rows[i : i + 1], int(rows[i].sum()), rows, which, out)
        np.testing.assert_array_equal(out[1:], rows[which[1:]].astype(int) @ rows[i])


@pytest.mark.usefixtures("_each_way")
def test_coded_distances_are_those_of_the_decoded_vectors():
    @numba.njit
    def distances(group, about, codes, scales, out):
        return coded_distances(group, about, codes, scales, 0, out, 1)

    rng = np.random.default_rng(0)
    group, points = (rng.integers(-127, 128, (n, 12), np.int8) for n in (GROUP, LANES))
    left, right = 2.0 * group, 0.5 * points
    expected = ((left[:, None] - right) ** 2).sum(axis=2)
    limits = np.median(expected, axis=1)
    about = np.column_stack([[2] * GROUP, (left**2).sum(1), group.sum(1), limits]).astype("f4")
    scales = np.float32([[[0.5] * LANES, (right**2).sum(1)]])
    out = np.zeros((GROUP, LANES + 1), np.float32)
    masks = distances(group, about, points.view(np.int32).T[None].copy(), scales, out)
    np.testing.assert_allclose(out[:, 1:], expected, rtol=1e-6)
    assert list(masks) == list((expected < limits[:, None]) @ 2 ** np.arange(LANES))
