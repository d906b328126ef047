import base64
import zlib

import numpy as np

from beltrami.report.column_packing import pack_columns
from beltrami.report.results import Column


def unpacked(packed):
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["bytes"])), np.uint8)
    kind = np.dtype(packed["type"]).newbyteorder("<")
    return planes.reshape(kind.itemsize, -1).T.copy().view(kind).ravel()


def test_a_rounded_column_that_is_mostly_zero_keeps_its_zeros_gaps_and_other_values():
    rng = np.random.default_rng(0)
    numbers = np.where(rng.random(100_000) < 0.01, rng.uniform(1, 2, 100_000), 0)
    numbers[5] = np.nan
    [packed] = pack_columns([Column("gene", 0, True, True, None, numbers)], 12_000)
    assert packed["rounded"]
    rounded = unpacked(packed["values"])[unpacked(packed["codes"])]
    np.testing.assert_allclose(rounded, numbers, rtol=0.03)
