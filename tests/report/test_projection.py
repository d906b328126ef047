import numpy as np
import pytest

from beltrami.report.projection import project

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("lats", "lons", "name"),
    [((-80, 80), (-170, 170), "Equal Earth"), ((55, 75), (170, 200), "Lambert's azimuthal")],
)
def test_areas_are_kept_with_north_up_and_east_to_the_right(lats, lons, name):
    lat, lon, step = RANDOM.uniform(*lats, 500), RANDOM.uniform(*lons, 500), 1e-5
    flat = project(np.r_[lat, lat, lat + step], np.r_[lon, lon + step, lon])
    here, east, north = flat.coordinates.reshape(3, -1, 2)
    (a, b), (c, d) = (east - here).T, (north - here).T
    assert flat.name == name
    np.testing.assert_allclose(
        (a * d - b * c) / np.radians(step) ** 2, np.cos(np.radians(lat)), 1e-3
    )
    assert a.min() > 0
    assert d.min() > 0


def test_the_world_has_equal_earths_published_proportions():
    flat = project(RANDOM.uniform(-80, 80, 100), RANDOM.uniform(-170, 170, 100))
    width, height = np.ptp(np.vstack(flat.graticule), axis=0)
    assert width / height == pytest.approx(2.05458, abs=1e-4)


def test_the_seam_runs_where_there_are_no_places():
    lon = np.r_[np.linspace(20, 340, 3000)]
    x = project(np.zeros(3000), (lon + 180) % 360 - 180).coordinates[:, 0]
    assert np.all(np.diff(x) > 0)
