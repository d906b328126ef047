"""Every processor's way to multiply bytes gives NumPy's sums."""

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from beltrami.runtime.simd import quads
from beltrami.runtime.simd.panels import CODED_GROUP, LANES, coded_distances
from beltrami.runtime.simd.quads import BATCH, ROW_STEP, byte_distance, byte_products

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
        byte_products(query, 0, total, rows, which, 1, out)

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
    group, points = (rng.integers(-127, 128, (n, 12), np.int8) for n in (CODED_GROUP, LANES))
    left, right = 2.0 * group, 0.5 * points
    expected = ((left[:, None] - right) ** 2).sum(axis=2)
    limits = expected.min(axis=1) + rng.choice([-1, 1], CODED_GROUP)
    about = np.column_stack([[2] * CODED_GROUP, (left**2).sum(1), group.sum(1), limits]).astype(
        "f4"
    )
    scales = np.float32([[[0.5] * LANES, (right**2).sum(1)]])
    out = np.zeros((CODED_GROUP, LANES + 1), np.float32)
    hits = distances(group, about, points.view(np.int32).T[None].copy(), scales, out)
    np.testing.assert_allclose(out[:, 1:], expected, rtol=1e-6)
    assert hits == (expected.min(axis=1) < limits) @ 2 ** np.arange(CODED_GROUP)


def test_distances_between_bytes_are_exact_at_any_width():
    distance = numba.njit(lambda rows, i, j: byte_distance(rows, i, rows, j))
    for width in ROW_STEP, ROW_STEP + 1, 3 * ROW_STEP - 1, 3 * ROW_STEP:
        rows = np.random.default_rng(0).integers(0, 256, (4, width), np.uint8)
        rows[2], rows[3] = 0, 255
        for i, j in (0, 1), (2, 3), (3, 2):
            assert distance(rows, i, j) == ((rows[i].astype(int) - rows[j]) ** 2).sum()
