"""The geometry of views and who is counted in them, through `analyze` with marks for people."""

import pandas as pd
import pytest
from PIL.ExifTags import Base

from tests.support.marks import write_panorama, write_photo

pytestmark = pytest.mark.sqlite_only

SPHERE = {"ProjectionType": "equirectangular"}


def compute_box_centers(people):
    return ((people[["x1", "y1"]].to_numpy() + people[["x2", "y2"]].to_numpy()) / 2).tolist()


def test_exif_orientation_is_applied(analyze, photos, table):
    write_photo(photos / "a.jpg", marks=[(0, 0, 100, 30)], main={Base.Orientation: 6})
    analyze()
    assert compute_box_centers(table("persons")) == [pytest.approx([465, 50], abs=2)]


@pytest.mark.parametrize(
    ("size", "tags", "is_panorama"),
    [
        ((2000, 1000), {}, True),
        ((1998, 999), {}, False),
        ((2002, 1000), {}, False),
        ((2000, 1000), {"gpano": {"ProjectionType": "rectilinear"}}, False),
        ((1000, 500), {"gpano": SPHERE}, True),
    ],
)
def test_panorama_is_identified_by_shape_or_gpano(analyze, photos, table, size, tags, is_panorama):
    write_photo(photos / "a.jpg", size, **tags)
    analyze()
    assert table("photos")["is_panorama"].tolist() == [is_panorama]
    assert len(table("sideviews")) == (2 if is_panorama else 1)


@pytest.mark.parametrize(("heading", "bearings"), [(90.0, [0, 180]), (None, [-1, -1])])
def test_yaw_of_90_degrees_is_the_center_of_the_right_view(
    analyze, photos, table, heading, bearings
):
    write_panorama(photos / "a.jpg", [90], heading=heading)
    analyze()
    views = table("sideviews")
    assert views[["side", "count"]].to_numpy().tolist() == [["left", 0], ["right", 1]]
    assert views["heading"].fillna(-1).tolist() == bearings
    assert compute_box_centers(table("persons")) == [pytest.approx([800, 440], abs=2)]


def test_projection_has_equal_degrees_per_pixel(analyze, photos, table):
    write_panorama(photos / "a.jpg", [-150, -120, -30])
    analyze()
    assert [x for x, _ in compute_box_centers(table("persons"))] == pytest.approx(
        [160, 480, 1440], abs=2
    )


def test_cropped_panorama_keeps_its_horizon(analyze, photos, table):
    crop = {"FullPanoWidthPixels": 4000, "FullPanoHeightPixels": 2000, "CroppedAreaTopPixels": 700}
    crop |= {"CroppedAreaImageWidthPixels": 4000, "CroppedAreaImageHeightPixels": 1000}
    write_photo(photos / "a.jpg", (4000, 1000), [(2985, 250, 3015, 350)], gpano=SPHERE | crop)
    write_photo(photos / "halved.jpg", (2000, 500), [(1492, 125, 1508, 175)], gpano=SPHERE | crop)
    analyze()
    assert compute_box_centers(table("persons")) == [pytest.approx([800, 400], abs=2)] * 2


def test_panorama_cropped_above_the_street_fails(analyze, photos, table):
    crop = {
        "FullPanoWidthPixels": 4000,
        "CroppedAreaTopPixels": 0,
        "CroppedAreaImageHeightPixels": 900,
    }
    write_photo(photos / "sky.jpg", (4000, 900), gpano=SPHERE | crop)
    assert "cropped to 0%" in analyze()
    assert table("sideviews")["count"].isna().all()


@pytest.mark.parametrize(
    ("pose", "column", "row", "expected"),
    [
        # With the right side dipped by 10 degrees, the horizon there lies 10 degrees up.
        ({"PoseRollDegrees": 10}, 2880, 960 - 107, [800, 400]),
        # With the nose up 10 degrees, the horizon 45 degrees to the right lies 7.05 down.
        ({"PosePitchDegrees": 10}, 1920 + 484.6, 960 + 75.2, [320, 400]),
    ],
)
def test_horizon_is_leveled(analyze, photos, table, pose, column, row, expected):
    mark = (column - 10, row - 20, column + 10, row + 20)
    write_photo(photos / "a.jpg", (3840, 1920), [mark], gpano=SPHERE | pose)
    analyze()
    assert compute_box_centers(table("persons")) == [pytest.approx(expected, abs=3)]


@pytest.mark.parametrize(("seconds", "headings", "count"), [(10, [270, 90], 1), (40, [0, 180], 0)])
def test_neighbors_give_the_streets_direction(analyze, photos, table, seconds, headings, count):
    """The camera faces east while it travels north, so the right sidewalk is straight ahead."""
    for index in range(2):
        clock = f"2024:07:09 12:00:{index * seconds:02}"
        write_panorama(
            photos / f"{index}.jpg",
            [0, 180 - 2],
            at=(48.85 + index * 0.0002, 2.35),
            heading=90.0,
            clock=clock,
        )
    assert "2 photos overlap" in analyze()
    views = table("sideviews")
    assert views["heading"].tolist() == pytest.approx(headings * 2, abs=0.2)
    assert views["count"].tolist() == [count] * 4


def test_photographer_is_not_counted(analyze, photos, table):
    photographer = (2700, 1100, 3100, 1920)
    near_walker = (900, 1000, 1020, 1400)
    write_photo(photos / "a.jpg", (3840, 1920), [photographer, near_walker])
    analyze()
    assert table("persons", "--dropped")["validity"].tolist() == ["person", "photographer"]
    assert table("sideviews")["count"].tolist() == [1, 0]


def test_depiction_does_not_link_two_people_into_a_group(analyze, photos, table, sidewalk):
    left, middle, right = ((x, 100, x + 30, 200) for x in (100, 148, 196))
    write_photo(photos / "poster.jpg", marks=[left, right], posters=[middle])
    write_photo(photos / "friends.jpg", marks=[left, middle, right])
    analyze()
    people = table("persons")
    assert people.groupby("file")["group_size"].agg(list).to_dict() == {
        "friends.jpg": [3, 3, 3],
        "poster.jpg": [1, 1],
    }
    sidewalk("recompute", "--study", "s")
    pd.testing.assert_frame_equal(table("persons"), people)
