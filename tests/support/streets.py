"""Streets, blocks and views, laid out in meters east and north of one point."""

import json
from datetime import date, timedelta

import numpy as np
import shapely

from tests.support.marks import build_view_rows

ORIGIN = (40.74, -73.99)
METERS_PER_DEGREE = 111_195


def to_position(east, north):
    """Return the latitude and the longitude."""
    lon_scale = METERS_PER_DEGREE * np.cos(np.radians(ORIGIN[0]))
    return ORIGIN[0] + north / METERS_PER_DEGREE, ORIGIN[1] + east / lon_scale


def to_degrees(shape):
    return shapely.transform(shape, lambda xy: np.column_stack(to_position(*xy.T)[::-1]))


def write_layer(path, *features):
    """Write GeoJSON from pairs of a shape in meters and its properties, and return `path`."""
    members = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(to_degrees(shape)),
            "properties": properties,
        }
        for shape, properties in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": members}))
    return path


def write_streets(path):
    """Write Broadway, which runs north in two segments, and three streets that cross it."""
    lines = {
        "007": ("Broadway", [(0, 0), (0, 200)]),
        "008": ("Broadway", [(0, 400), (0, 200)]),
        "a/1": ("23rd St", [(0, 0), (200, 0)]),
        "a/2": ("24th St", [(0, 200), (200, 200)]),
        "a/3": ("25th St", [(0, 400), (200, 400)]),
    }
    features = [
        (shapely.LineString(line), {"seg": key, "st_name": name, "lanes": len(name), "side": "=A1"})
        for key, (name, line) in lines.items()
    ]
    return write_layer(path, *features)


def build_visit_rows(name, groups, at, heading, visit_count=1, side="left", first_day=0):
    """Return the rows of `visit_count` equal views at `at` in meters, each on a day of its own."""
    rows = []
    for day in range(first_day, first_day + visit_count):
        captured_at = f"{date(2025, 1, 6) + timedelta(day)}T12:30:00"
        columns = {"heading": heading, "side": side, "captured_at": captured_at}
        rows += build_view_rows(f"{name}-{day}", groups, at=to_position(*at), **columns)
    return rows
