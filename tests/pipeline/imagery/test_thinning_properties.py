"""Thinning by distance, on random positions."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pipeline.geodesy import compute_earth_points
from pipeline.imagery.sampling import thin_by_distance

COORDINATES = st.floats(0, 0.004)


@given(st.lists(st.tuples(COORDINATES, COORDINATES, st.sampled_from("ab")), min_size=1))
def test_thinning_keeps_a_maximal_set_of_distant_photos_in_each_period(rows):
    photos = pd.DataFrame(rows, columns=["lat", "lon", "period"])
    kept = thin_by_distance(photos, 100)
    points = compute_earth_points(photos["lat"], photos["lon"])
    periods = photos["period"].to_numpy(object)
    is_near = np.linalg.norm(points[:, None] - points, axis=-1) <= 100
    is_near &= np.equal.outer(periods, periods)
    # A kept photo is near only itself.
    assert (is_near[kept][:, kept].sum(axis=1) == 1).all()
    assert is_near[:, kept].any(axis=1).all()
