"""Every processor's way to multiply bytes gives NumPy's sums."""

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from beltrami.runtime.simd import quads
from beltrami.runtime.simd.quads import BATCH, ROW_STEP, byte_products

AT_HAND = llvm.get_host_cpu_features().flatten().split(",")


@pytest.mark.parametrize("feature", [*quads._NATIVE, "none"])
def test_products_of_bytes_are_exact(feature, monkeypatch):
    if feature not in [*AT_HAND, "none"]:
        pytest.skip("This processor lacks the instruction.")
    monkeypatch.setattr(quads, "_NATIVE", {f: n for f, n in quads._NATIVE.items() if f == feature})

    @numba.njit
    def products(query, total, rows, which, out):
        byte_products(query, total, rows, which, 1, out)

    rows = np.random.default_rng(0).integers(-128, 128, (20, 3 * ROW_STEP), np.int8)
    rows[3], rows[4] = -128, 127
    which, out = np.arange(BATCH + 1, dtype=np.uint32)[::-1].copy(), np.zeros(BATCH + 1, np.int32)
    for i in (0, 3, 4):
        products(rows[i : i + 1], int(rows[i].sum()), rows, which, out)
        np.testing.assert_array_equal(out[1:], rows[which[1:]].astype(int) @ rows[i])
