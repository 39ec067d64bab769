"""Listing and correcting a study's photos."""

import pytest

from sidewalk_app.studies.models import Photo, Study
from tests.support.ingest import UploadClient, isolate_storage, list_files  # noqa: F401
from tests.support.marks import write_crowd_photos, write_photo

pytestmark = pytest.mark.usefixtures("storage_directory")
API = "/api/studies/s/photos"


def list_photos(client, **query):
    return {row["file"]: row for row in client.get(f"{API}/index/", query).json()["results"]}


def post_action(client, action, *names, **fields):
    rows = list_photos(client)
    body = {"action": action, "ids": [rows[name]["id"] for name in names], **fields}
    return client.post(f"{API}/actions/", body, "application/json")


def test_photos_are_excluded_restored_and_deleted(analyze, table, photos, client):
    write_crowd_photos(photos, 3, people=2)
    (photos / "bad.jpg").write_bytes(b"x")
    analyze()
    before = table("persons")
    rows = list_photos(client)
    assert [row["count"] for row in rows.values()] == [2, 2, 2, None]
    assert client.get(rows["0.jpg"]["thumbnail"])["Content-Type"] == "image/jpeg"
    assert list(list_photos(client, search="JPG T17", status="done")) == ["1.jpg"]

    assert post_action(client, "exclude", "1.jpg", "bad.jpg").json()["changed"] == 2
    assert "2 of 2 photos analyzed, 2 excluded" in analyze("--again")
    assert set(table("persons")["file"]) == {"0.jpg", "2.jpg"}
    assert table("cells")["people"].tolist() == [4]
    message = post_action(client, "restore", all=True).json()["message"]
    assert message == "2 photos restored. 2 were not excluded."
    assert list_photos(client) == rows
    assert table("persons").equals(before)

    assert post_action(client, "delete", all=True, serch="2.jpg").status_code == 400
    assert post_action(client, "delete").status_code == 400
    assert post_action(client, "delete", all=True, search="2.jpg").json()["changed"] == 1
    assert table("cells")["people"].tolist() == [4]
    assert len(list_files(photos)) == 4


def test_positions_and_times_are_corrected_and_persist(analyze, sidewalk, table, photos, client):
    write_photo(photos / "a.jpg", at=None, clock="2024:07:09 03:10:00")
    write_photo(photos / "b.jpg")
    analyze()
    assert post_action(client, "move", "a.jpg", lat=40.7, lon=-74).status_code == 200
    post_action(client, "shift", "a.jpg", hours=4)
    response = post_action(client, "shift", "a.jpg", "b.jpg", hours=5)
    assert response.json()["message"] == "1 photo shifted. 1 was without a time of day."
    post_action(client, "set_time", "b.jpg", captured_at="2024-07-13T17:30")
    assert post_action(client, "set_time", "b.jpg", captured_at="2024-07-13").status_code == 400
    analyze()
    views = table("sideviews")
    expected_times = ["2024-07-09T12:10:00-04:00", "2024-07-13T17:30:00+02:00"]
    assert views["captured_at"].tolist() == expected_times
    assert views["period"].tolist() == ["weekday_midday", "weekend_evening"]

    # The true time replaces the shift, and a table needs no photos beside it.
    (photos / "m.csv").write_text("file,captured_at\na.jpg,2024-07-09 12:15\n")
    assert "1 updated" in sidewalk("analyze", "--study", "s", "--metadata", photos / "m.csv")
    assert table("sideviews")["captured_at"][0] == "2024-07-09T12:15:00-04:00"
    post_action(client, "shift", "a.jpg", hours=9)
    (photos / "m.csv").write_text("file,captured_at\na.jpg,2024-07-09 12:20\n")
    analyze("--metadata", photos / "m.csv")
    assert table("sideviews")["captured_at"][0] == "2024-07-09T12:20:00-04:00"

    upload = UploadClient(client)
    upload.send_file("n.csv", b"file,lat,lon\nb.jpg,48.8,2.3\n")
    assert upload.get_preview()["tables"][0]["matched"] == 1
    assert upload.run_ingest("n.csv")["status"] == "done"
    assert table("sideviews")["lat"].tolist() == [40.7, 48.8]
    assert set(Photo.objects.values_list("status", flat=True)) == {"done"}


@pytest.mark.sqlite_only
def test_cameras_without_exif_are_told_apart_by_directory_and_prefix(analyze, photos):
    for name in ("x/IMG_1.jpg", "x/IMG_2.jpg", "y/IMG_3.jpg", "x/cam1_01.jpg", "x/cam2_01.jpg"):
        write_photo(photos / name)
    analyze()
    assert len(set(Photo.objects.values_list("sequence"))) == 4


@pytest.mark.sqlite_only
def test_retry_keeps_a_pause_and_a_name_with_two_spaces_can_be_typed(client, db):
    study = Study.objects.create(name="a  b", paused=True)
    study.photo_downloads.create(source="panoramax", key="1", state="gone", metadata_overrides={})
    response = client.post("/studies/a  b/progress/retry/", follow=True)
    assert "when you resume the study" in response.text
    study_list = client.get("/").text
    assert "Paused" in study_list
    assert "1 more not fetched" in study_list
    client.post("/studies/a  b/settings/", {"action": "delete", "name": "a b"})
    assert not Study.objects.exists()


@pytest.mark.sqlite_only
def test_the_view_dialog_names_the_file_and_marks_a_doubted_time(analyze, photos, client):
    write_photo(photos / "future.jpg", clock="2099:07:09 12:00:00")
    analyze()
    panel = client.get("/studies/s/panels/view/").text
    assert "future.jpg" in panel
    assert "Time in doubt" in panel
    post_action(client, "shift", "future.jpg", hours=0)
    assert "Time in doubt" not in client.get("/studies/s/panels/view/").text
