"""Reading an archive: a backup into an empty site, or one study into any."""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import DEFAULT_DB_ALIAS, DatabaseError, DataError, OperationalError, transaction
from django.db.models.functions import Length

from pipeline.errors import SidewalkError
from sidewalk_app.core import media, upgrade
from sidewalk_app.imagery.models import Fetch
from sidewalk_app.operations import archive_tables, inventory
from sidewalk_app.operations.archive_database import open_archive_database
from sidewalk_app.operations.archive_reader import ArchiveReader, DamagedArchiveError
from sidewalk_app.operations.archive_tables import ARCHIVE_ALIAS
from sidewalk_app.studies import selectors
from sidewalk_app.studies.model_sets import get_or_create_model_set
from sidewalk_app.studies.models import Study

# PostgreSQL's SQLSTATE for a value that is too long to index, among other limits.
_PROGRAM_LIMIT_EXCEEDED = "54000"
# By model label, the name that the `key` field has in the user's tables.
_ID_COLUMNS = {"studies.Sideview": "sideview_id", "studies.Person": "person_id"}
# A name in the storage: its category, the id of its study or benchmark, and a relative path.
_MEDIA_NAME = re.compile(r"(photos|views|listings|benchmarks)/(\d+)/((?:\w[\w.-]*/)?\w[\w.-]*)")
_CROP_NAME = re.compile(r"crop-(\d+)\.jpg")


@dataclass(frozen=True)
class RestoreResult:
    """What was restored. `missing_file_count` counts required files that the archive lacks."""

    study_names: list[str]
    missing_file_count: int


def restore_archive(path: Path, new_name: str | None = None) -> RestoreResult:
    """Restore all of the archive at `path`, or nothing. `new_name` renames a single study."""
    try:
        with ArchiveReader(path) as archive, open_archive_database(settings.DATA_DIR) as file:
            _extract_database(archive, file)
            upgrade.upgrade_database(ARCHIVE_ALIAS, path.name)
            study_names = _resolve_study_names(archive.is_full_backup, new_name)
            missing_file_count = _ArchiveRestorer(archive).restore_all()
            return RestoreResult(study_names, missing_file_count)
    except OSError as error:
        raise SidewalkError(
            f"{path.name} cannot be unpacked in {settings.DATA_DIR}: {error.strerror}."
        ) from error
    except OperationalError as error:
        # SQLITE_ERROR is a missing table or column. Other codes concern a disk, lock or server.
        if getattr(error.__cause__, "sqlite_errorname", "") == "SQLITE_ERROR":
            raise DamagedArchiveError(path, error) from error
        raise SidewalkError(
            f"Nothing was restored, because the site's database cannot be written: {error}"
        ) from error
    except DataError as error:
        raise SidewalkError(
            f"{path.name} holds a value that PostgreSQL cannot store: {error}. Nothing was "
            "restored. It can be restored to SQLite, without DATABASE_URL."
        ) from error
    except (DatabaseError, KeyError, TypeError, ValueError) as error:
        raise DamagedArchiveError(path, error) from error


def _extract_database(archive: ArchiveReader, file: BinaryIO) -> None:
    free_bytes = shutil.disk_usage(settings.DATA_DIR).free
    if archive.database_size > free_bytes:
        raise SidewalkError(
            f"{settings.DATA_DIR} has {free_bytes / 1e6:,.1f} MB free, and the database of "
            f"{archive.path.name} needs {archive.database_size / 1e6:,.1f} MB."
        )
    file.writelines(archive.iterate_database_chunks())
    file.flush()


def _build_long_id_error(path: Path, label: str) -> SidewalkError:
    """Explain why PostgreSQL refused to index the `key` column of model `label`."""
    rows = archive_tables.select_rows(label).order_by(Length("key").desc())
    key, study_name = rows.values_list("key", f"{archive_tables.STUDY_TABLES[label]}__name")[0]
    return SidewalkError(
        f"The study {study_name} in {path.name} has a {_ID_COLUMNS[label]} of {len(key):,} "
        f"characters ({key[:20]}...), which is too long for PostgreSQL to index. Nothing was "
        "restored. The archive is intact: restore it to SQLite (an empty SIDEWALK_DATA and no "
        "DATABASE_URL), export that study's persons with --dropped --empty-views, shorten the ids, "
        "and import the table as a new study in its place."
    )


def _resolve_study_names(is_full_backup: bool, new_name: str | None) -> list[str]:
    """Apply `new_name` in the archive's database, and return the names of its studies.

    Raises SidewalkError if they conflict with the site's data.
    """
    archived_studies = Study.objects.using(ARCHIVE_ALIAS)
    if is_full_backup and (new_name or Study.objects.exists() or User.objects.exists()):
        raise SidewalkError(
            "A backup of everything is restored as it is, and only where there is no study or "
            "account. Name an empty SIDEWALK_DATA or DATABASE_URL."
        )
    if new_name:
        archived_studies.update(name=selectors.get_study_or_draft(new_name).name)
    study_names = list(archived_studies.values_list("name", flat=True))
    if existing_study := Study.objects.filter(name__in=study_names).first():
        raise SidewalkError(
            f"There is already a study named {existing_study.name}. Give another with --study."
        )
    return study_names


class _ArchiveRestorer:
    """Copies an open archive into the site.

    A study's rows and files get new ids, by one offset for each table. A full backup keeps its ids.
    """

    def __init__(self, archive: ArchiveReader) -> None:
        self._archive = archive
        self._created_files: list[str] = []
        self._labels = archive_tables.list_table_labels(is_full_backup=archive.is_full_backup)
        self._id_offsets = {
            label: archive_tables.reserve_ids(label, keep_ids=archive.is_full_backup)
            for label in self._labels
        }
        # From a model set's id in the archive to its id in the site.
        self._model_set_ids: dict[int, int] = {}
        # The ids in the archive of the rows that have directories in the storage.
        self._owner_ids = {
            label: set(archive_tables.select_rows(label).values_list("pk", flat=True))
            for label in ("studies.Study", "annotation.Benchmark")
        }

    def restore_all(self) -> int:
        """Write the files, then the rows. Returns how many required files the archive lacks."""
        try:
            missing_file_count = self._write_files()
            with transaction.atomic():
                self._create_model_sets()
                for label in self._labels:
                    self._copy_table(label)
        except BaseException:
            # If the storage is what failed, the first error is the one to report.
            with suppress(Exception):
                for name in self._created_files:
                    default_storage.delete(name)
            raise
        return missing_file_count

    def _write_files(self) -> int:
        """Write the files that rows refer to, and return how many required ones are missing.

        Archives of earlier releases may also contain orphaned files.
        """
        required_names = set(inventory.list_required_files(ARCHIVE_ALIAS))
        optional_names = inventory.list_optional_files(ARCHIVE_ALIAS)
        fetches = Fetch.objects.using(ARCHIVE_ALIAS)
        listing_prefixes = tuple(f"{fetch.listing_directory}/" for fetch in fetches)
        for name, content in self._archive.iterate_media():
            is_used = (
                name in required_names
                or name in optional_names
                or name.startswith(listing_prefixes)
            )
            new_name = self._remap_media_name(name) if is_used else ""
            if not new_name:
                continue
            # A backup may be restored beside the storage that it was made from.
            if not media.file_exists(new_name):
                self._created_files.append(new_name)
            media.write_file(new_name, content)
            required_names.discard(name)
        return len(required_names)

    def _create_model_sets(self) -> None:
        model_sets = archive_tables.select_used_model_sets(ARCHIVE_ALIAS)
        for values in model_sets.order_by("pk").values():
            fields: dict[str, Any] = dict(values)
            archived_id = fields.pop("id")
            self._model_set_ids[archived_id] = get_or_create_model_set(**fields).pk

    def _copy_table(self, label: str) -> None:
        rows = archive_tables.select_rows(label).order_by("pk")
        target_labels = {"id": label}
        for field in rows.model._meta.fields:
            if field.is_relation:
                target_labels[field.attname] = field.related_model._meta.label
        remap_rows = partial(self._remap_rows, label, target_labels)
        try:
            archive_tables.copy_rows(rows, DEFAULT_DB_ALIAS, remap_rows)
        except OperationalError as error:
            sqlstate = getattr(error.__cause__, "sqlstate", "")
            if sqlstate == _PROGRAM_LIMIT_EXCEEDED and label in _ID_COLUMNS:
                raise _build_long_id_error(self._archive.path, label) from error
            raise

    def _remap_rows(
        self, label: str, target_labels: dict[str, str], columns: archive_tables.Columns
    ) -> None:
        """Replace the archive's ids and file names in `columns`, of model `label`, with the site's.

        `target_labels` has, for each column of ids, the label of the model that they identify.
        """
        for name, target_label in target_labels.items():
            ids = columns[name]
            is_set = np.not_equal(ids, np.array(None))
            if name == "model_set_id":
                ids[is_set] = [self._model_set_ids[archived_id] for archived_id in ids[is_set]]
            else:
                ids[is_set] += self._id_offsets[target_label]
        if label == "studies.Photo":
            columns["stored"][:] = [self._remap_media_name(name) for name in columns["stored"]]
        elif label == "annotation.Item":
            columns["origin"][:] = [self._remap_origin(text) for text in columns["origin"]]
        elif label == "annotation.Run":
            columns["answers"][:] = [self._remap_answers(text) for text in columns["answers"]]

    def _remap_origin(self, json_text: str) -> str:
        origin = json.loads(json_text)
        origin["stored"] = self._remap_media_name(origin.get("stored", ""))
        return json.dumps(origin)

    def _remap_answers(self, json_text: str) -> str:
        offset = self._id_offsets["annotation.Item"]
        answers_by_item = json.loads(json_text)
        return json.dumps({int(pk) + offset: answers for pk, answers in answers_by_item.items()})

    def _remap_media_name(self, name: str) -> str:
        """Return a file's name in the site, or "" if its study or benchmark is not archived."""
        match = _MEDIA_NAME.fullmatch(name)
        if not match:
            return ""
        category, owner_id, relative_path = match.groups()
        owner_label = "annotation.Benchmark" if category == "benchmarks" else "studies.Study"
        if int(owner_id) not in self._owner_ids[owner_label]:
            return ""
        if crop_match := _CROP_NAME.fullmatch(relative_path):
            item_id = int(crop_match[1]) + self._id_offsets["annotation.Item"]
            relative_path = f"crop-{item_id}.jpg"
        return f"{category}/{int(owner_id) + self._id_offsets[owner_label]}/{relative_path}"
