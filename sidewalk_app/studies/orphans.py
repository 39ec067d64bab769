"""A daily sweep for stored files that no row refers to, such as those left by a killed process.

A missing row does not show that a file is an orphan, because the database may be empty, an older
copy, or another site's. The sweep therefore runs only if the storage holds this database's
view images and has served no other database, and deletes only files that were written between
this database's creation and its last analysis.
"""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import batched
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Max, Min, Model
from django.utils import timezone

from pipeline.errors import SidewalkError
from sidewalk_app.core import media
from sidewalk_app.studies import deletion, storage_registry
from sidewalk_app.studies.models import EXCLUDED, Photo, Sideview, Status, Study

logger = logging.getLogger(__name__)
SWEEP_INTERVAL = timedelta(days=1)
# An ingest or a restore writes all of its files before it commits their rows.
GRACE_PERIOD = timedelta(days=7)
BATCH_SIZE = 10_000
# Holds an empty file for each database that has been used with the storage.
DATABASES_DIRECTORY = "databases"


def sweep_if_due() -> None:
    """Delete expired uploads, and orphaned files once per SWEEP_INTERVAL. Failures are logged."""
    marker = Path(settings.DATA_DIR, "last-sweep")
    try:
        deletion.delete_expired_uploads()
        if (
            marker.exists()
            and time.time() - marker.stat().st_mtime < SWEEP_INTERVAL.total_seconds()
        ):
            return
        marker.touch()
        delete_orphaned_files()
    except (SidewalkError, OSError, Error) as error:
        logger.warning("The sweep for orphaned files failed: %s", error)


def delete_orphaned_files() -> None:
    """Delete the files of deleted studies, benchmarks and photos, if older than GRACE_PERIOD."""
    if not _storage_matches_database():
        return
    migrations = MigrationRecorder(connection).migration_qs
    database_created_at = migrations.aggregate(first=Min("applied"))["first"]
    if _register_database(database_created_at) > 1:
        logger.info("Not sweeping: the storage's %s/ lists several databases.", DATABASES_DIRECTORY)
        return
    last_analyzed_at = Photo.objects.aggregate(last=Max("finished_at"))["last"]
    if last_analyzed_at is None:
        return
    cutoff = min(last_analyzed_at, timezone.now() - GRACE_PERIOD)
    for directory, model in storage_registry.get_directory_owners().items():
        for owner_id in _find_deleted_ids(directory, model):
            names = media.list_files(f"{directory}/{owner_id}")
            _delete_written_between(names, database_created_at, cutoff)
    for study in Study.objects.only("created_at"):
        start = max(study.created_at, database_created_at)
        for directory in ("photos", "views"):
            names = media.list_files(f"{directory}/{study.pk}")
            for batch in batched(names, BATCH_SIZE, strict=False):
                unreferenced_names = deletion.find_unreferenced_files(study.pk, batch)
                _delete_written_between(unreferenced_names, start, cutoff)


def _register_database(created_at: datetime) -> int:
    """Record the database, identified by its creation time. Return how many are recorded."""
    media.write_file(f"{DATABASES_DIRECTORY}/{created_at:%Y%m%d-%H%M%S-%f}", b"")
    return len(list(media.list_files(DATABASES_DIRECTORY)))


def _storage_matches_database() -> bool:
    """Return whether a study has view images, and the storage holds one of every such study."""
    views_with_image = Sideview.objects.filter(
        status__in=(Status.DONE, EXCLUDED), width__isnull=False
    )
    study_ids = Study.objects.values_list("pk", flat=True)
    samples = [views_with_image.filter(study=pk).order_by("key").first() for pk in study_ids]
    names = [view.image_name for view in samples if view]
    return bool(names) and all(media.file_exists(name) for name in names)


def _find_deleted_ids(directory: str, model: type[Model]) -> list[int]:
    """Return the ids below `directory` that the database allocated and has no row for."""
    last_id = _get_last_allocated_id(model)
    directory_ids = {int(name) for name in media.list_directories(directory) if name.isdecimal()}
    stored_ids = set(model._default_manager.values_list("pk", flat=True))
    return sorted(pk for pk in directory_ids - stored_ids if pk <= last_id)


def _get_last_allocated_id(model: type[Model]) -> int:
    if connection.vendor == "sqlite":
        query = "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
    else:
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id')::regclass)"
    with connection.cursor() as cursor:
        cursor.execute(query, [model._meta.db_table])
        return cursor.fetchone()[0] or 0


def _delete_written_between(names: Iterable[str], start: datetime, end: datetime) -> None:
    for name in names:
        with suppress(FileNotFoundError):
            if start <= media.get_modified_time(name) <= end:
                logger.info("Deleting the orphaned file %s", name)
                media.delete_file(name)
