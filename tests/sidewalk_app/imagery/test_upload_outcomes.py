"""Uploads in parts, and the report of what happened to each file."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from sidewalk_app.studies.models import Photo, Study
from tests.support.ingest import UploadClient, build_zip, isolate_storage  # noqa: F401
from tests.support.marks import write_photo

pytestmark = [pytest.mark.sqlite_only, pytest.mark.usefixtures("storage_directory")]


@pytest.fixture
def upload(client, transactional_db):
    Study.objects.create(name="s")
    return UploadClient(client)


def get_outcomes(job):
    return {row["name"]: row["outcome"] for row in job["result"]["files"]}


def test_each_file_has_an_outcome_and_a_repaired_file_replaces_its_failure(upload, client, photos):
    content = write_photo(photos / "a.jpg").read_bytes()
    for name, body in {"a.jpg": content, "b.jpg": content, "c.jpg": b"x"}.items():
        upload.send_file(name, body)
    job = upload.run_ingest()
    assert get_outcomes(job) == {"a.jpg": "added", "b.jpg": "duplicate", "c.jpg": "set aside"}
    assert "The same photo as a.jpg." in client.get(job["page_url"], follow=True).text

    upload = UploadClient(client)
    upload.send_file("c.jpg", write_photo(photos / "c.jpg").read_bytes())
    assert get_outcomes(upload.run_ingest()) == {"c.jpg": "replaced"}
    assert not Photo.objects.filter(status="failed").exists()


def test_a_file_arrives_in_parts_that_may_repeat_but_not_skip(upload, client, photos):
    content = write_photo(photos / "a.jpg").read_bytes()

    def send_part(start, end):
        part = SimpleUploadedFile("a.jpg", content[start:end])
        body = {"file": part, "key": "k", "offset": start, "size": len(content)}
        return client.put(upload.url, encode_multipart(BOUNDARY, body), MULTIPART_CONTENT)

    statuses = [send_part(*span).status_code for span in ((0, 900), (0, 900), (1000, 1100))]
    assert statuses == [204, 204, 400]
    preview = upload.get_preview()
    assert (preview["photos"], preview["received"]) == (0, {"k": 900})
    send_part(900, None)
    upload.run_ingest()
    assert Photo.objects.get().location is not None


def test_a_damaged_zip_leaves_none_of_its_files(upload):
    content = bytearray(build_zip({"a.jpg": b"a" * 50, "b.jpg": bytes(range(200))}))
    content[content.index(b"b.jpg") + 60] ^= 0xFF
    assert upload.send_file("photos.zip", bytes(content)).status_code == 400
    assert upload.get_preview()["photos"] == 0
