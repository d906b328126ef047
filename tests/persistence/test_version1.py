from pathlib import Path

import numpy as np

import beltrami as bt


def test_an_isomap_that_added_squares_places_rows_as_it_did(tmp_path):
    # Version 0.1.0 fitted the first 40 rows with metric="sqeuclidean", and gave these for the rest.
    new = np.random.default_rng(0).random((43, 3))[40:]
    recorded = [[0.06629047, -0.14047842], [-0.16092508, 0.03881877], [-0.1935865, 0.09159776]]
    model = bt.load(Path(__file__).with_name("isomap_of_squares_v1.bt"))
    bt.save(model, tmp_path / "again.bt")
    for each in model, bt.load(tmp_path / "again.bt"):
        np.testing.assert_allclose(each.transform(new), recorded, atol=1e-7)
