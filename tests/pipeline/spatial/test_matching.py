"""Snapping views to street sides, and assigning them to the areas that they face."""

import numpy as np
import pytest
import shapely

from pipeline.spatial.facing import assign_views_to_areas
from pipeline.spatial.network import MAX_SNAP_METERS, SLOT_COUNT, StreetNetwork
from pipeline.spatial.proximity import ProximityIndex
from tests.support.streets import to_degrees, to_position


def snap_view(lines, at, heading, is_sideview=True):
    network = StreetNetwork(to_degrees(np.array([shapely.from_wkt(line) for line in lines])))
    lat, lon = to_position(*np.array([at], float).T)
    (side,) = network.snap_views(lat, lon, np.array([heading], float), np.array([is_sideview]))
    return None if side < 0 else (side // SLOT_COUNT, network.get_side_names(np.array([side]))[0])


AVENUE = "LINESTRING (0 -100, 0 100)"
STREET = "LINESTRING (100 0, -100 0)"
BEND = "LINESTRING (0 0, 0 100, 80 110)"


@pytest.mark.parametrize(
    ("lines", "at", "heading", "expected"),
    [
        ([AVENUE], (-4, 50), 90, (0, "east")),
        ([AVENUE], (4, 50), 270, (0, "west")),
        ([STREET], (50, 0), 350, (0, "north")),
        ([AVENUE], (4, 50), 10, (0, "both")),
        ([AVENUE], (4, 50), np.nan, (0, "both")),
        ([AVENUE], (29, 50), 90, (0, "east")),
        ([AVENUE], (31, 50), 90, None),
        ([AVENUE], (np.nan, np.nan), 90, None),
        # In the crossing, the street that the view looks across is taken, although it is farther.
        ([AVENUE, STREET], (6, 1), 90, (0, "east")),
        ([AVENUE, STREET], (1, 6), 180, (1, "south")),
        # A street that is digitized once in each direction.
        (["LINESTRING (0 100, 0 -100)", AVENUE], (3, 7), 90, (0, "east")),
        # The inner sidewalk keeps its name around the bend.
        ([BEND], (50, 106), 180, (0, "east")),
        (["MULTILINESTRING ((0 0, 0 50), (0 90, 0 60))"], (0, 80), 90, (0, "east")),
    ],
)
def test_a_view_snaps_to_the_side_that_it_faces(lines, at, heading, expected):
    assert snap_view(lines, at, heading) == expected


def test_snapping_agrees_with_brute_force_however_lines_are_directed():
    random = np.random.default_rng(0)
    lines = shapely.linestrings(random.uniform(0, 600, (30, 3, 2)))
    east, north, heading = random.uniform(0, [[600], [600], [360]], (3, 1500))
    views = (*to_position(east, north), heading, np.zeros(1500, bool))
    sides = StreetNetwork(to_degrees(lines)).snap_views(*views)
    assert (sides == StreetNetwork(to_degrees(shapely.reverse(lines))).snap_views(*views)).all()

    distances = shapely.distance(shapely.points(east, north)[:, None], lines)
    nearest = distances.min(axis=1)
    assert (sides[nearest < MAX_SNAP_METERS - 0.1] >= 0).all()
    assert (sides[nearest > MAX_SNAP_METERS + 0.1] < 0).all()
    snapped = np.flatnonzero(sides >= 0)
    snapped_distances = distances[snapped, sides[snapped] // SLOT_COUNT]
    assert snapped_distances == pytest.approx(nearest[snapped], abs=0.01)


def test_a_street_may_cross_the_antimeridian():
    network = StreetNetwork(np.array([shapely.LineString([(179.999, -16.8), (-179.999, -16.8)])]))
    sides = network.snap_views(*np.array([[-16.8], [-179.9999], [180]]), np.array([True]))
    assert network.get_side_names(sides).tolist() == ["south"]
    assert abs(network.locate_sides(sides, 0)[1][0]) == pytest.approx(180)


CURB_BLOCKS = [shapely.box(-100, 0, -8, 100), shapely.box(8, 0, 100, 100)]
TOUCHING_BLOCKS = [shapely.box(-100, 0, 0, 100), shapely.box(0, 0, 100, 100)]


@pytest.mark.parametrize(
    ("shapes", "layers", "at", "heading", "expected"),
    [
        (CURB_BLOCKS, [0, 0], (-5, 50), 90, [1]),
        (CURB_BLOCKS, [0, 0], (-5, 50), 270, [0]),
        (CURB_BLOCKS, [0, 0], (-5, 50), 0, []),
        (CURB_BLOCKS, [0, 0], (-5, 50), np.nan, []),
        (CURB_BLOCKS, [0, 0], (126, 50), 270, []),
        (CURB_BLOCKS, [0, 0], (50, 50), np.nan, [1]),
        (TOUCHING_BLOCKS, [0, 0], (-3, 50), 90, [1]),
        (TOUCHING_BLOCKS, [0, 0], (-3, 50), 270, [0]),
        (TOUCHING_BLOCKS, [0, 0], (-30, 50), 90, [0]),
        # A lot hides the one behind it, but not an area of another file.
        ([shapely.box(8, 0, 12, 100), shapely.box(12, 0, 50, 100)], [0, 0], (0, 50), 90, [0]),
        ([CURB_BLOCKS[1], shapely.box(-500, -500, 500, 500)], [0, 1], (0, 50), 90, [0, 1]),
        # An area that is drawn along the road keeps the views that look out of it.
        ([shapely.box(-3, 0, 3, 100)], [0], (0, 50), 90, [0]),
    ],
)
def test_an_area_takes_the_views_that_face_it(shapes, layers, at, heading, expected):
    lat, lon = to_position(*np.array([at], float).T)
    polygons = to_degrees(np.array(shapes))
    _, areas = assign_views_to_areas(polygons, np.array(layers), lat, lon, np.array([heading]))
    assert sorted(areas) == expected


def test_distances_are_in_meters_in_every_direction():
    index = ProximityIndex(to_degrees(shapely.points([(49, 0), (0, 51), (-30, -30)])))
    origin = to_degrees(shapely.points([(0, 0)]))
    assert sorted(index.find_within(origin, 50)[1]) == [0, 2]
    features, meters = index.find_nearest(np.append(origin, None))
    assert features.tolist() == [2, -1]
    assert meters[0] == pytest.approx(42.43, abs=0.01)
    assert index.find_nearest(origin, 42)[0].tolist() == [-1]
