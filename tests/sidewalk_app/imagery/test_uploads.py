"""Uploads keep every photo, list their tables, and do not rescan earlier files."""

import os

import pytest
from PIL import Image

from pipeline.errors import SidewalkError
from pipeline.imagery import archives
from sidewalk_app.core import media
from sidewalk_app.studies.models import Job, Photo
from tests.support.ingest import (  # noqa: F401
    UploadClient,
    build_zip,
    isolate_storage,
    list_files,
    run_upload_jobs,
)
from tests.support.marks import write_photo
from tests.support.workers import raise_error

XMP_SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/"
 exif:GPSLatitude="48,30.0N" exif:GPSLongitude="2,15.0E"/></rdf:RDF></x:xmpmeta>"""
TAKEOUT_SIDECAR = """{"title": "a.avif", "photoTakenTime": {"timestamp": "1720521000"},
"geoData": {"latitude": 48.5, "longitude": 2.25}}"""


@pytest.fixture
def upload(client, db, storage_directory):
    client.post("/new/", {"name": "s"})
    return UploadClient(client)


@pytest.fixture
def jpegs(photos):
    return [
        write_photo(photos / f"{index}.jpg", (64, 48), at=None).read_bytes() for index in range(3)
    ]


def test_an_upload_shows_its_columns_before_anything_is_stored(upload, jpegs, table):
    files = {
        "day/a.jpg": jpegs[0],
        "day/b.jpg": jpegs[1],
        "day/where.csv": "File;Latitude;Longitude;Note\na.jpg;48,85;2,35;x\n",
    }
    assert upload.send_file("all.zip", build_zip(files)).status_code == 204
    preview = upload.get_preview()
    [metadata_table] = preview["tables"]
    assert preview["photos"] == 2
    assert metadata_table["matched"] == 1
    assert metadata_table["extra"] == ["Note"]
    assert [column["read_as"] for column in metadata_table["columns"]] == ["file", "lat", "lon"]
    assert not Photo.objects.exists()
    assert upload.run_ingest(metadata_table["name"])["result"]["new"] == 2
    assert table("photos")["lat"].fillna(0).tolist() == [48.85, 0]
    assert upload.get_preview()["photos"] == 0


def test_confirming_starts_a_job_and_adds_nothing_in_the_request(upload, jpegs):
    upload.send_file("a.jpg", jpegs[0])
    response = upload.request_ingest()
    assert response.status_code == 202
    assert response["Location"] == response.json()["url"]
    assert response.json()["status"] == "pending"
    assert not Photo.objects.exists()


def test_the_job_reports_its_counts_in_the_api_and_on_the_page(upload, jpegs, client):
    upload.send_file("a.jpg", jpegs[0])
    upload.send_file("b.jpg", jpegs[1])
    upload.send_file("t.csv", b"file,lat,lon,lens\na.jpg,48.85,2.35,wide\n")
    job = upload.run_ingest("t.csv")
    assert job["result"] == {
        "found": 2,
        "new": 2,
        "not_in_table": 1,
        "thinned": 0,
        "unread_columns": [],
        "extra_columns": ["lens"],
        "dropped_corrections": 0,
        "files": [{"name": name, "outcome": "added", "detail": ""} for name in ("a.jpg", "b.jpg")],
        "notes": [],
    }
    page = client.get(job["page_url"], follow=True).text
    assert "2 files found, 2 new. Files: 2 added. 1 file is not in t.csv." in page
    assert "these extra columns were kept as text: lens." in page


@pytest.mark.parametrize(
    ("file_name", "table_name", "message"),
    [("t.csv", "", "no photos in the upload"), ("a.jpg", "missing.csv", "no such files")],
)
def test_an_incomplete_upload_is_rejected_without_a_job(file_name, table_name, message, upload):
    upload.send_file(file_name, b"x")
    assert message in upload.request_ingest(table_name).json()["detail"]
    assert not Job.objects.exists()


def test_a_failed_job_keeps_the_files_for_another_attempt(upload, jpegs, monkeypatch):
    upload.send_file("a.jpg", jpegs[0])
    with monkeypatch.context() as patch:
        patch.setattr(media, "write_file", raise_error(SidewalkError("The storage is read-only.")))
        job = upload.run_ingest()
    assert job["status"] == "failed"
    assert job["problem"] == "The storage is read-only."
    assert upload.run_ingest()["result"]["new"] == 1


def test_a_job_that_runs_again_after_its_ingest_keeps_its_result(upload, jpegs):
    upload.send_file("a.jpg", jpegs[0])
    upload.run_ingest()
    Job.objects.update(status="pending", message="")
    run_upload_jobs()
    expected = ("done", "1 file found, 1 new. Files: 1 added.")
    assert Job.objects.values_list("status", "message").get() == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", build_zip({"ok.jpg": "x", "../../../out.jpg": "x"}), "leads outside"),
        ("a.zip", build_zip({"/out.jpg": "x"}), "leads outside"),
        ("..\\out.jpg", b"x", "leads outside"),
        ("a.zip", build_zip({"zeros.jpg": bytes(20_000_000)}), "unpacks to too much"),
        ("a.zip", b"PK nonsense", "no zip archive"),
    ],
    ids=["parent", "absolute", "backslash", "bomb", "damaged"],
)
def test_an_invalid_archive_writes_nothing(name, content, message, upload, settings):
    assert message in upload.send_file(name, content).json()["detail"]
    assert upload.get_preview()["photos"] == 0
    assert not list(settings.DATA_DIR.rglob("out.jpg"))


@pytest.mark.parametrize("is_zipped", [False, True])
def test_different_photos_of_one_name_are_all_added(is_zipped, upload, jpegs):
    for content in (*jpegs, jpegs[0]):
        if is_zipped:
            upload.send_file("card.zip", build_zip({"a.jpg": content}))
        else:
            upload.send_file("a.jpg", content)
    assert upload.get_preview()["photos"] == 3
    assert upload.get_preview()["namesakes"] == 3
    assert upload.run_ingest()["result"]["new"] == 3


def test_a_photo_that_is_sent_twice_keeps_its_name(upload, jpegs):
    upload.send_file("a.jpg", jpegs[0])
    upload.send_file("a.jpg", jpegs[0])
    upload.run_ingest()
    assert Photo.objects.get().file == "a.jpg"


def test_a_table_row_is_not_applied_to_one_of_two_photos_with_its_name(upload, jpegs):
    upload.send_file("a.jpg", jpegs[0])
    upload.send_file("a.jpg", jpegs[1])
    upload.send_file("t.csv", b"file,lat,lon\na.jpg,48.85,2.35\n")
    assert "fits both" in upload.request_ingest("t.csv").json()["detail"]


def test_a_corrected_table_replaces_the_earlier_one(upload, jpegs):
    upload.send_file("a.jpg", jpegs[0])
    upload.send_file("t.csv", b"file,lat,lon\na.jpg,1,2\n")
    upload.send_file("t.csv", b"file,lat,lon\na.jpg,48.85,2.35\n")
    upload.run_ingest("t.csv")
    assert Photo.objects.get().location.coords == (2.35, 48.85)


def test_excel_unicode_text_is_a_table_and_notes_are_not(upload, jpegs):
    upload.send_file("é.jpg", jpegs[0])
    upload.send_file("README.txt", b"Taken on a walk.\n")
    upload.send_file("table.txt", "file\tlat\tlon\r\né.jpg\t48.85\t2.35\r\n".encode("utf-16"))
    assert [table["name"] for table in upload.get_preview()["tables"]] == ["table.txt"]
    upload.run_ingest("table.txt")
    assert Photo.objects.get().location.coords == (2.35, 48.85)


def test_receiving_a_file_does_not_stat_the_earlier_ones(upload, monkeypatch):
    upload.send_file("many.zip", build_zip({f"earlier-{index}.jpg": "x" for index in range(20)}))
    stat = os.stat
    stat_paths = []

    def record_stat(path, **options):
        stat_paths.append(str(path))
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", record_stat)
    assert upload.send_file("one.zip", build_zip({"a.jpg": "x"})).status_code == 204
    assert [path for path in stat_paths if "earlier-" in path] == []


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 2), ("MAX_UNPACKED_BYTES", 8)])
def test_limits_apply_across_requests(limit, value, upload, monkeypatch):
    monkeypatch.setattr(archives, limit, value)
    names = ("a.jpg", "b.jpg", "c.jpg")
    statuses = [upload.send_file(name, name[0].encode() * 3).status_code for name in names]
    assert statuses == [204, 204, 400]


def test_deleting_a_study_deletes_its_unconfirmed_upload(upload, jpegs, client, settings):
    upload.send_file("a.jpg", jpegs[0])
    client.post("/studies/s/settings/", {"action": "delete", "name": "s"})
    assert list_files(settings.DATA_DIR) == []


@pytest.mark.parametrize(
    ("photo_name", "sidecar_name", "sidecar"),
    [("a.tif", "a.xmp", XMP_SIDECAR), ("a.avif", "a.avif.json", TAKEOUT_SIDECAR)],
    ids=["tiff with xmp", "avif with takeout json"],
)
def test_an_uploaded_sidecar_locates_its_photo(photo_name, sidecar_name, sidecar, upload, photos):
    Image.new("RGB", (64, 48)).save(photos / photo_name)
    upload.send_file(photo_name, (photos / photo_name).read_bytes())
    upload.send_file(sidecar_name, sidecar.encode())
    upload.run_ingest()
    photo = Photo.objects.get()
    assert photo.status == "pending"
    assert photo.location.coords == (2.25, 48.5)
