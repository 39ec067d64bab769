"""A backup is complete, or it fails and leaves the previous archive."""

import shutil
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.management import CommandError
from django.db import connection, connections

from sidewalk_app.core import media
from sidewalk_app.operations import archive_tables
from sidewalk_app.studies.deletion import delete_study
from sidewalk_app.studies.models import Person, Photo, Sideview, Study
from tests.support.disks import block_data_directory, limit_file_size, list_file_names
from tests.support.marks import build_view_rows, write_crowd_photos, write_photo
from tests.support.sites import Site


@pytest.fixture
def assert_backup_fails(sidewalk, output):
    def assert_failure(message, *options):
        output.write_text("previous")
        with pytest.raises(CommandError, match=message):
            sidewalk("backup", output, *options)
        files = {path.name: path.read_text() for path in output.parent.iterdir()}
        assert files == {output.name: "previous"}

    return assert_failure


@pytest.fixture
def run_after_snapshot(monkeypatch):
    """Call a function once, after the snapshot and before the first file is copied."""

    def register_callback(callback):
        read = media.read_file

        def read_after_callback(name):
            monkeypatch.setattr(media, "read_file", read)
            callback()
            return read(name)

        monkeypatch.setattr(media, "read_file", read_after_callback)

    return register_callback


def list_media(path):
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    return {name.removeprefix("media/") for name in names if name.startswith("media/")}


def list_view_images():
    return {view.image_name for view in Sideview.objects.all()}


def read_database(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("sidewalk.sqlite3")


def test_a_write_during_the_backup_is_not_blocked_and_not_archived(
    imported, sidewalk, output, monkeypatch
):
    imported(build_view_rows("v", [(2, "moving")]))
    select_rows = archive_tables.select_rows

    def change_people():
        Person.objects.update(zone="roadway")
        connections.close_all()

    def select_after_write(label, alias=archive_tables.ARCHIVE_ALIAS):
        if label == "studies.Person":
            with ThreadPoolExecutor(1) as executor:
                executor.submit(change_people).result(timeout=30)
        return select_rows(label, alias)

    with monkeypatch.context() as patch:
        patch.setattr(archive_tables, "select_rows", select_after_write)
        sidewalk("backup", output, "--study", "s")
    sidewalk("restore", output, "--study", "copy")
    changed_people = Person.objects.filter(zone="roadway")
    assert list(changed_people.values_list("sideview__study__name", flat=True)) == ["s", "s"]
    assert Person.objects.count() == 4


def test_an_empty_site_is_refused(assert_backup_fails):
    assert_backup_fails("nothing to back up.*Check (SIDEWALK_DATA|DATABASE_URL)")


def test_an_unmounted_storage_is_refused(analyzed_study, storage, assert_backup_fails):
    shutil.rmtree(storage)
    assert_backup_fails(r"files: 2\.\n  views/.*not in the storage")


def test_a_moved_photo_directory_is_refused(analyzed_study, photos, assert_backup_fails):
    photos.rename(photos.with_name("moved"))
    assert_backup_fails(r"0\.jpg: the original photo cannot be read", "--study", "s")


def test_a_moved_directory_is_archived_once_added_again(analyzed_study, photos, sidewalk, output):
    sidewalk("analyze", photos.rename(photos.with_name("moved")), "--study", "s")
    sidewalk("backup", output, "--study", "s")
    assert len(list_media(output) - list_view_images()) == 2


def test_an_edited_original_is_refused(analyzed_study, photos, assert_backup_fails):
    write_photo(photos / "1.jpg")
    assert_backup_fails(r"1\.jpg: the original photo has changed", "--study", "s")


def test_a_corrupt_stored_copy_is_refused(storage, analyze, photos, settings, assert_backup_fails):
    settings.COPY_PHOTO_DIRECTORIES = True
    write_crowd_photos(photos, 1)
    analyze()
    (storage / Photo.objects.get().stored).write_bytes(b"truncated")
    assert_backup_fails(r"the stored copy of 0\.jpg is damaged")


def test_allow_missing_names_the_lost_file(analyzed_study, storage, sidewalk, output):
    lost_name, remaining_name = list_view_images()
    (storage / lost_name).unlink()
    assert f"Left out {lost_name}" in sidewalk("backup", output, "--study", "s", "--allow-missing")
    assert remaining_name in list_media(output)
    assert "lacks: 1." in sidewalk("restore", output, "--study", "copy")


def test_views_without_an_image_need_none(storage, analyze, imported, photos, sidewalk, output):
    imported(build_view_rows("v", [(1, "moving")]))
    content = write_photo(photos / "truncated.jpg").read_bytes()
    (photos / "truncated.jpg").write_bytes(content[: len(content) // 2])
    (photos / "empty.jpg").touch()
    analyze()
    sidewalk("backup", output)
    assert list_media(output) == set()


def test_orphaned_images_are_left_out(analyzed_study, sidewalk, output):
    for kind in ("views", "photos", "listings"):
        media.write_file(f"{kind}/{Study.objects.get().pk}/ab/orphan.jpg", b"orphan")
    sidewalk("backup", output)
    assert list_media(output) == list_view_images()


def test_a_study_archive_names_no_file_of_another_study(analyzed_study, imported, sidewalk, output):
    imported(build_view_rows("v", [(1, "moving")]), study="other")
    sidewalk("backup", output, "--study", "s")
    assert b"people.csv" not in read_database(output)


def test_a_study_deleted_during_a_backup_is_left_out_entirely(
    analyzed_study, imported, sidewalk, output, run_after_snapshot
):
    imported(build_view_rows("v", [(1, "moving")]), study="other")
    run_after_snapshot(lambda: delete_study(Study.objects.get(name="s")))
    sidewalk("backup", output)
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(read_database(output))
        assert database.execute("SELECT name FROM studies_study").fetchall() == [("other",)]


def test_a_running_backup_has_no_named_file_that_a_kill_would_leave(
    analyzed_study, sidewalk, settings, output, run_after_snapshot
):
    settings.DATA_DIR = output.parent
    file_lists = []
    run_after_snapshot(lambda: file_lists.append(list_file_names(output.parent)))
    sidewalk("backup", output)
    assert file_lists == [[]]


def test_a_backup_needs_no_space_in_the_data_directory(
    analyzed_study, sidewalk, output, settings, monkeypatch
):
    block_data_directory(settings, monkeypatch)
    sidewalk("backup", output)
    assert list_media(output) == list_view_images()


def test_overlapping_backups_leave_one_valid_private_archive(
    analyzed_study, sidewalk, output, run_after_snapshot
):
    def back_up_study():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(sidewalk, "backup", output, "--study", "s").result()
            pool.submit(connections.close_all)

    run_after_snapshot(back_up_study)
    sidewalk("backup", output)
    with zipfile.ZipFile(output) as archive:
        assert archive.testzip() is None
    assert list_media(output) == list_view_images()
    assert output.stat().st_mode & 0o777 == 0o600


def test_a_stopped_site_is_readable_without_space_for_the_wal_index(imported, tmp_path):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has a write-ahead log index on the data disk.")
    imported(build_view_rows("v", [(1, "moving")]))
    site = Site(tmp_path / "data")
    site.data.mkdir()
    with closing(sqlite3.connect(site.data / "sidewalk.sqlite3")) as database:
        connection.connection.backup(database)
    with limit_file_size(16_000):  # The index needs 32 KiB.
        site.run("export", "--study", "s", "--table", "groups", "--output", tmp_path / "g.csv")
    assert len((tmp_path / "g.csv").read_text().splitlines()) == 2
