"""A failed restore names the real cause and leaves nothing behind."""

import random
import zipfile

import pytest
import shapely
from django.core.management import CommandError
from django.db import connection

from sidewalk_app.core import media
from sidewalk_app.operations import archive_tables, backup
from sidewalk_app.studies.models import Person, Sideview, Study
from tests.support.disks import limit_file_size, list_file_names
from tests.support.streets import build_visit_rows, write_layer, write_streets


@pytest.fixture
def archive_path(analyzed_study, sidewalk, output):
    sidewalk("backup", output, "--study", "s")
    return output


def list_files(directory):
    return {path for path in directory.rglob("*") if path.is_file()}


def corrupt_last_file(path):
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.startswith("media/")]
    content = bytearray(path.read_bytes())
    content[members[-1].header_offset + 500] ^= 0xFF
    path.write_bytes(content)


def test_a_corrupt_image_is_attributed_to_the_archive(archive_path, sidewalk, storage):
    corrupt_last_file(archive_path)
    files_before = list_files(storage)
    with pytest.raises(CommandError, match=r"^backup\.zip is damaged"):
        sidewalk("restore", archive_path, "--study", "copy")
    assert list_files(storage) == files_before


def test_a_failed_restore_keeps_files_that_were_in_the_storage(
    analyzed_study, sidewalk, storage, output
):
    sidewalk("backup", output)
    corrupt_last_file(output)
    Study.objects.all().delete()
    files_before = list_files(storage)
    with pytest.raises(CommandError, match="is damaged"):
        sidewalk("restore", output)
    assert list_files(storage) == files_before


def test_a_corrupt_file_name_is_detected(archive_path, sidewalk):
    head, _, tail = archive_path.read_bytes().rpartition(b"media/views/")
    archive_path.write_bytes(head + b"mddia/views/" + tail)
    with pytest.raises(CommandError, match="holds 3 of its 4 files"):
        sidewalk("restore", archive_path, "--study", "copy")


def test_a_failed_extraction_is_attributed_to_the_data_directory(archive_path, sidewalk):
    with limit_file_size(10_000), pytest.raises(CommandError, match="cannot be unpacked in"):
        sidewalk("restore", archive_path, "--study", "copy")


def test_a_full_database_is_not_attributed_to_the_archive(storage, sidewalk, output):
    if connection.vendor != "sqlite":
        pytest.skip("The limit on pages is SQLite's.")
    sidewalk("simulate", "--study", "s", "--views", 50)
    sidewalk("backup", output, "--study", "s")
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")
    try:
        with pytest.raises(CommandError, match=r"database cannot be written: .*disk is full"):
            sidewalk("restore", output, "--study", "copy")
    finally:
        connection.close()


def test_an_unusable_storage_is_not_attributed_to_the_archive(archive_path, sidewalk, settings):
    settings.MEDIA_ROOT = archive_path
    with pytest.raises(CommandError, match=r"^The photo storage cannot be used"):
        sidewalk("restore", archive_path, "--study", "copy")


def test_a_running_restore_has_no_named_database_that_a_kill_would_leave(
    archive_path, sidewalk, settings, tmp_path, monkeypatch
):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    file_names = []
    monkeypatch.setattr(
        media, "write_file", lambda *_: file_names.append(list_file_names(settings.DATA_DIR))
    )
    sidewalk("restore", archive_path, "--study", "copy")
    assert file_names == [[]] * 4


@pytest.mark.parametrize(("model", "column"), [(Sideview, "sideview_id"), (Person, "person_id")])
def test_a_long_id_is_restored_to_sqlite_and_explained_on_postgis(
    imported, sidewalk, output, monkeypatch, model, column
):
    imported("sideview_id,lat,lon,person_id\nv,48,2,p\n")
    long_id = random.Random(0).randbytes(4000).hex()
    copy_snapshot = backup._copy_snapshot

    # Release 0.3.0 imported such ids into SQLite. Here only the archive can hold one.
    def copy_with_long_id(study):
        copy_snapshot(study)
        model.objects.using(archive_tables.ARCHIVE_ALIAS).update(key=long_id)

    with monkeypatch.context() as patch:
        patch.setattr(backup, "_copy_snapshot", copy_with_long_id)
        sidewalk("backup", output, "--study", "s")

    if connection.vendor == "sqlite":
        sidewalk("restore", output, "--study", "copy")
        assert model.objects.latest("pk").key == long_id
    else:
        with pytest.raises(CommandError, match=f"has a {column} of 8,000 characters"):
            sidewalk("restore", output, "--study", "copy")
        assert Study.objects.count() == 1


@pytest.mark.sqlite_only
def test_a_restored_study_has_its_layers(storage, imported, sidewalk, output, client, tmp_path):
    imported(build_visit_rows("v", [(2, "seated")], (0, 100), heading=90))
    sidewalk("layer", write_streets(tmp_path / "a.geojson"), "--study", "s", "--id-column", "seg")
    lot = (shapely.box(10, 20, 90, 180), {"name": "Lot", "use": "retail"})
    bench = (shapely.Point(8, 100), {"name": "Oak"})
    sidewalk("layer", write_layer(tmp_path / "own.geojson", lot, bench), "--study", "s")
    sidewalk("backup", output, "--study", "s")
    sidewalk("restore", output, "--study", "copy")
    original, restored = (
        client.get(f"/api/studies/{name}/segments/east/007/").json() for name in ("s", "copy")
    )
    assert restored == original
    assert [item["label"] for item in restored["nearby"]] == ["Oak", "Lot"]
    assert "child" in restored["unmeasured"]
