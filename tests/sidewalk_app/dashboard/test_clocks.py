"""Doubtful capture times, and the page that confirms or shifts them."""

import pandas as pd
import pytest
from PIL.ExifTags import GPS

from pipeline.imagery import doubts
from sidewalk_app.studies.models import Photo, Study
from tests.support.marks import write_photo

CLOCKS_PATH = "/studies/s/clocks/"


def create_doubtful_photo(sequence="a", captured_at="2024-07-09T12:30:00+02:00", **fields):
    study, _ = Study.objects.get_or_create(name="s")
    return study.photos.create(
        digest=str(study.photos.count()),
        sequence=sequence,
        captured_at=captured_at,
        clock_doubt=doubts.COPIED,
        **fields,
    )


@pytest.mark.sqlite_only
def test_daylight_at_night_is_in_no_period_until_the_clock_is_shifted(
    analyze, photos, table, shared, client
):
    index_path = shared / "street-photos/index.csv"
    index = pd.read_csv(index_path).rename(columns={"clock_wrong": "is_wrong"})
    for file in index["file"]:
        (photos / file).symlink_to(next((shared / "street-photos").rglob(file)))
    assert "Time in doubt" in analyze("--metadata", index_path)
    photo_rows = table("photos").merge(index[["file", "is_wrong"]])
    assert (photo_rows["clock_doubt"].notna() == photo_rows["is_wrong"]).all()
    assert set(photo_rows["period"][photo_rows["is_wrong"]]) == {"unknown"}

    example_ids = [row["example"] for row in client.get(CLOCKS_PATH).context["rows"]]
    client.post(CLOCKS_PATH, {"photo": example_ids, "hours": 9})
    analyze()
    views = table("sideviews").merge(index[["file", "is_wrong"]]).query("is_wrong")
    assert len(views) == 18
    assert set(views["period"]) == {"weekday_midday"}


def test_a_gps_time_that_copies_the_camera_is_doubted(analyze, photos, table, client):
    for name, hour in (("copied.jpg", 15), ("either way other.jpg", 7)):
        gps = {GPS.GPSDateStamp: "2024:07:09", GPS.GPSTimeStamp: (hour, 30, 0)}
        write_photo(photos / name, gps=gps, clock=f"2024:07:09 {hour:02}:30:00")
    analyze()
    assert table("photos")["clock_doubt"].fillna("").tolist() == [doubts.COPIED, ""]
    assert table("sideviews")["period"].tolist() == ["unknown", "other"]
    example_id = Photo.objects.get(file="copied.jpg").pk
    for hours, expected_period in ((-2, "other"), (0, "weekday_evening")):
        client.post(CLOCKS_PATH, {"photo": example_id, "hours": hours})
        assert table("sideviews")["period"][0] == expected_period


def test_a_shift_applies_only_to_the_sequence_day_and_shift_of_an_example(client, db):
    next_day = "2024-07-10T12:30:00+02:00"
    examples = [create_doubtful_photo(), create_doubtful_photo("b", next_day)]
    same_clock_photo = create_doubtful_photo()
    create_doubtful_photo("a", next_day)
    create_doubtful_photo("b")
    create_doubtful_photo(captured_at="2024-07-09")
    create_doubtful_photo(clock_shift=0)
    client.post(CLOCKS_PATH, {"photo": [photo.pk for photo in examples], "hours": 1})
    assert set(Photo.objects.filter(clock_shift=60)) == {*examples, same_clock_photo}


@pytest.mark.parametrize("hours", ["soon", "nan", "1e9"])
def test_invalid_hours_return_the_form_with_its_input(hours, client, db):
    photo = create_doubtful_photo()
    response = client.post(CLOCKS_PATH, {"photo": photo.pk, "hours": hours})
    assert response.status_code == 400
    assert list(response.context["form"].errors) == ["hours"]
    assert f'value="{hours}"' in response.text
    assert f'value="{photo.pk}" checked' in response.text


def test_a_shift_needs_a_ticked_sequence(client, db):
    create_doubtful_photo()
    response = client.post(CLOCKS_PATH, {"hours": 1})
    assert response.status_code == 400
    assert "Tick the sequences" in response.text
