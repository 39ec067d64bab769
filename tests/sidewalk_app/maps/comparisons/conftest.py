"""Surveys of a few corners, whose true differences are known."""

import json
from datetime import date, timedelta

import pytest
import shapely

from tests.support.marks import build_view_rows


@pytest.fixture
def build_visits():
    """A function that returns the rows of weekly visits to one corner, 1 km from the next.

    The sizes of the groups cycle, so every range of six weeks has the same mean.
    """

    def build_rows(corner, first_day, pose, *, weeks=12, hour=12, side="left", extra_people=0):
        rows = []
        for week in range(weeks):
            day = date.fromisoformat(first_day) + timedelta(weeks=week)
            groups = [(1 + week % 2, pose), *[(1, "moving")] * (week % 3 + extra_people)]
            rows += build_view_rows(
                f"{corner}-{day}-{hour}-{side}",
                groups,
                at=(48.8 + corner / 100, 2.35),
                captured_at=f"{day}T{hour:02}:30:00",
                side=side,
            )
        return rows

    return build_rows


@pytest.fixture
def write_corner(tmp_path):
    """A function that writes the area around one corner as GeoJSON, and returns its path."""

    def write_area(corner, name):
        shape = shapely.Point(2.35, 48.8 + corner / 100).buffer(0.002)
        feature = {
            "type": "Feature",
            "geometry": shape.__geo_interface__,
            "properties": {"name": name},
        }
        path = tmp_path / f"corner-{corner}.geojson"
        path.write_text(json.dumps(feature))
        return path

    return write_area
