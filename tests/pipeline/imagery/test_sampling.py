"""Selecting photos by period and spacing, and inferring a provider's time zone."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from pipeline.geodesy import compute_earth_points
from pipeline.imagery.sampling import Sampling, assign_periods, infer_time_zone


@pytest.mark.parametrize(("hours", "expected_hours"), [(range(9, 17), 5), (range(14, 22), 0)])
def test_daylight_distinguishes_a_local_clock_from_utc(hours, expected_hours):
    clock_seconds = pd.Timestamp("2015-01-15").timestamp() + 3600 * np.array(hours, float)
    candidates = pd.DataFrame({"seconds": clock_seconds, "lat": 40.7, "lon": -74.0})
    utc_seconds, is_certain = infer_time_zone(candidates)
    assert is_certain
    assert set(utc_seconds - clock_seconds) == {3600 * expected_hours}


def test_selected_points_in_manhattan_are_spaced_and_leave_no_gap(shared):
    points = pd.read_csv(shared / "nyc" / "touchdown_nodes.csv")
    points = points.rename(columns={"latitude": "lat", "longitude": "lon"})
    seconds = 1.7e9 + np.random.default_rng(0).integers(0, 3e7, len(points))
    points = assign_periods(points.assign(seconds=seconds, is_pano=True, key=points.index))
    selected = Sampling().select_photos(points)
    assert selected.equals(Sampling().select_photos(points.sample(frac=1, random_state=1)))
    for period in Sampling().periods:
        period_selection = selected[selected["period"] == period]
        period_points = points[points["period"] == period]
        tree = KDTree(compute_earth_points(period_selection["lat"], period_selection["lon"]))
        distances, _ = tree.query(compute_earth_points(period_points["lat"], period_points["lon"]))
        assert len(period_selection) > 100
        assert not tree.query_pairs(100)
        assert distances.max() <= 100
