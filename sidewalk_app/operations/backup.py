"""Writing an archive: a zip of an SQLite database and the files that its rows refer to.

The database has Sidewalk's own tables, so later releases open it by their usual migrations.
"""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import orjson
from django.conf import settings
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction

from pipeline.errors import SidewalkError
from sidewalk_app.annotation.models import Item
from sidewalk_app.core import media, upgrade
from sidewalk_app.core.temporary_files import write_atomically
from sidewalk_app.imagery.models import Fetch
from sidewalk_app.operations import archive_tables, inventory
from sidewalk_app.operations.archive_database import open_archive_database
from sidewalk_app.operations.archive_tables import ARCHIVE_ALIAS
from sidewalk_app.operations.site_snapshot import RowCopier, open_site_snapshot
from sidewalk_app.studies.models import Photo, Study
from sidewalk_app.studies.photo_metadata import get_storage_name

FORMAT_VERSION = 1
MANIFEST_NAME = "sidewalk.json"
DATABASE_NAME = "sidewalk.sqlite3"
MEDIA_PREFIX = "media/"
MAX_ATTEMPTS = 5
MAX_LISTED_FILES = 10


@dataclass(frozen=True)
class MissingFile:
    """A file that a row refers to, but that is absent or does not match the row.

    `location` is its name in the storage, or the path of an original photo.
    """

    location: str
    problem: str

    def __str__(self) -> str:
        return f"{self.location}: {self.problem}"


class _StaleSnapshotError(Exception):
    """Rows of the snapshot were deleted, with their files, before the files were copied."""


def write_archive(
    output: Path, study: Study | None = None, *, allow_missing: bool = False
) -> list[MissingFile]:
    """Write everything, or `study` with its original photos. On any error `output` is unchanged.

    A missing file is an error unless `allow_missing` is set. Returns the files that were left out.
    Temporary data goes to the disk of `output`, never to the data directory.
    """
    if study and study.trial_of_id:
        raise SidewalkError(f"{study.name} is a trial, which holds no photos of its own.")
    for _ in range(MAX_ATTEMPTS):
        try:
            with suppress(_StaleSnapshotError), write_atomically(output, 0o600) as file:
                return _write_zip(file, output.parent, study, allow_missing)
        except OSError as error:
            raise SidewalkError(f"{output} cannot be written: {error.strerror}.") from error
        except OperationalError as error:
            # The site's database is only read, so SQLITE_FULL comes from the snapshot.
            if getattr(error.__cause__, "sqlite_errorname", "") == "SQLITE_FULL":
                raise SidewalkError(f"{output} cannot be written: its disk is full.") from error
            raise
    raise SidewalkError(
        f"{output} was not written: photos were deleted during each of {MAX_ATTEMPTS} attempts. "
        "Run the backup again."
    )


def _build_no_data_error() -> SidewalkError:
    """Return the error for a site with no data, which usually means a mistyped setting."""
    if connection.vendor == "sqlite":
        location = f"{settings.DATA_DIR} holds no study or account. Check SIDEWALK_DATA."
    else:
        name = connection.settings_dict["NAME"]
        location = f"the database {name} holds no study or account. Check DATABASE_URL."
    return SidewalkError(f"There is nothing to back up: {location}")


def _write_zip(
    file: BinaryIO, directory: Path, study: Study | None, allow_missing: bool
) -> list[MissingFile]:
    with (
        open_archive_database(directory) as database_file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        _copy_snapshot(study)
        missing_files = list(_add_stored_files(archive))
        if study:
            missing_files += _add_originals(archive, study)
        if missing_files:
            _check_still_referenced(missing_files)
            if not allow_missing:
                raise _build_missing_files_error(missing_files)
        _add_optional_files(archive)
        _add_database(archive, database_file)
        manifest = {
            "format": FORMAT_VERSION,
            "release": version("sidewalk"),
            "whole": study is None,
            # Every member but the database.
            "media_count": len(archive.infolist()) - 1,
        }
        archive.writestr(MANIFEST_NAME, orjson.dumps(manifest))
    return missing_files


def _copy_snapshot(study: Study | None) -> None:
    """Copy the rows of `study`, or all rows, to the archive's database, as of one instant."""
    upgrade.upgrade_database(ARCHIVE_ALIAS)
    # `check_constraints` checks the foreign keys afterwards.
    with connections[ARCHIVE_ALIAS].constraint_checks_disabled(), open_site_snapshot() as copy_rows:
        _copy_tables(study, copy_rows)
    has_studies = Study.objects.using(ARCHIVE_ALIAS).exists()
    if not has_studies and not User.objects.using(ARCHIVE_ALIAS).exists():
        if study:
            raise SidewalkError(f"The study {study.name} was deleted during the backup.")
        raise _build_no_data_error()
    # The workers that have claimed photos do not exist where the archive is restored.
    Photo.objects.using(ARCHIVE_ALIAS).exclude(worker="").update(worker="")
    connections[ARCHIVE_ALIAS].check_constraints()


def _copy_tables(study: Study | None, copy_rows: RowCopier) -> None:
    for label in archive_tables.list_table_labels(is_full_backup=study is None):
        # Sorting would need temporary files, on a disk that may be full.
        rows = archive_tables.select_rows(label, DEFAULT_DB_ALIAS).order_by()
        if study:
            rows = rows.filter(**{archive_tables.STUDY_TABLES[label]: study.pk})
        copy_rows(rows)
    copy_rows(archive_tables.select_used_model_sets(DEFAULT_DB_ALIAS))


def _add_stored_files(archive: zipfile.ZipFile) -> Iterator[MissingFile]:
    """Add the required files from the storage, and yield those that are missing or damaged.

    A file is stored before its row is committed, so each row of the snapshot should have its file.
    """
    for name, stored_file in inventory.list_required_files(ARCHIVE_ALIAS).items():
        try:
            content = media.read_file(name)
        except FileNotFoundError:
            yield MissingFile(name, f"{stored_file.description} is not in the storage")
            continue
        if _is_intact(content, stored_file.digest):
            archive.writestr(MEDIA_PREFIX + name, content)
        else:
            yield MissingFile(name, f"{stored_file.description} is damaged")


def _add_optional_files(archive: zipfile.ZipFile) -> None:
    """Add the optional files that exist: those of benchmark items, and providers' listings."""
    names = inventory.list_optional_files(ARCHIVE_ALIAS)
    for fetch in Fetch.objects.using(ARCHIVE_ALIAS):
        names.update(media.list_files(fetch.listing_directory))
    names -= {member.removeprefix(MEDIA_PREFIX) for member in archive.namelist()}
    for name in sorted(names):
        with suppress(FileNotFoundError):
            archive.writestr(MEDIA_PREFIX + name, media.read_file(name))


def _add_originals(archive: zipfile.ZipFile, study: Study) -> list[MissingFile]:
    """Add the photos in the user's directories as stored copies, and return the missing ones."""
    missing_files = []
    photos = Photo.objects.using(ARCHIVE_ALIAS)
    with transaction.atomic(ARCHIVE_ALIAS):
        for photo in list(photos.filter(stored="").exclude(path="").exclude(is_panorama=None)):
            try:
                content = Path(photo.path).read_bytes()
            except OSError as error:
                problem = f"the original photo cannot be read ({error.strerror})"
                missing_files.append(MissingFile(photo.path, problem))
                continue
            if _is_intact(content, photo.digest):
                storage_name = get_storage_name(study, photo)
                archive.writestr(MEDIA_PREFIX + storage_name, content)
                photos.filter(pk=photo.pk).update(stored=storage_name)
            else:
                problem = "the original photo has changed since it was added"
                missing_files.append(MissingFile(photo.path, problem))
        stored_names = dict(photos.values_list("digest", "stored"))
        for item in list(Item.objects.using(ARCHIVE_ALIAS)):
            if name := stored_names.get(item.photo_digest):
                item.origin["stored"] = name
                item.save(update_fields=["origin"])
    return missing_files


def _add_database(archive: zipfile.ZipFile, database_file: BinaryIO) -> None:
    member = zipfile.ZipInfo(DATABASE_NAME)
    member.compress_type = zipfile.ZIP_DEFLATED
    member.compress_level = 1
    member.file_size = database_file.seek(0, os.SEEK_END)
    database_file.seek(0)
    with archive.open(member, "w") as target:
        shutil.copyfileobj(database_file, target)


def _is_intact(content: bytes, digest: str) -> bool:
    """Return whether `content` has the SHA-256 `digest`, or without one, is not empty."""
    if digest:
        return hashlib.sha256(content).hexdigest() == digest
    return bool(content)


def _check_still_referenced(missing_files: list[MissingFile]) -> None:
    """Raise _StaleSnapshotError if the site has since deleted the row of a missing file."""
    locations = set(inventory.list_required_files(DEFAULT_DB_ALIAS))
    locations.update(Photo.objects.filter(stored="").values_list("path", flat=True))
    if any(missing_file.location not in locations for missing_file in missing_files):
        raise _StaleSnapshotError


def _build_missing_files_error(missing_files: list[MissingFile]) -> SidewalkError:
    lines = [f"No backup was written. Missing or changed files: {len(missing_files):,}."]
    lines += [f"  {missing_file}" for missing_file in missing_files[:MAX_LISTED_FILES]]
    if len(missing_files) > MAX_LISTED_FILES:
        lines.append(f"  and {len(missing_files) - MAX_LISTED_FILES:,} more")
    lines.append(
        "Check that the storage (SIDEWALK_STORAGE) is mounted. If a photo directory has moved, "
        "run analyze on its new path with the same --study. If the files are lost, "
        "--allow-missing writes a backup without them."
    )
    return SidewalkError("\n".join(lines))
