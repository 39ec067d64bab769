"""Migrating a database to this release, and refusing one from a newer release."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

from pipeline.errors import SidewalkError


def upgrade_database(alias: str = DEFAULT_DB_ALIAS, description: str = "This data") -> None:
    """Apply the pending migrations of database `alias`, after copying the site's SQLite file.

    Raises SidewalkError, which starts with `description`, if a newer release wrote the database.
    """
    if not _has_pending_migrations(alias, description):
        return
    connection = connections[alias]
    with _lock_migrations(alias):
        # Another process may have migrated while this one waited for the lock.
        if not _has_pending_migrations(alias, description):
            return
        if connection.vendor == "sqlite" and not connection.introspection.table_names():
            _create_tables(alias)
            return
        if alias == DEFAULT_DB_ALIAS and connection.vendor == "sqlite":
            file_name = f"before-upgrade-{datetime.now(UTC):%Y%m%d-%H%M%S}.sqlite3"
            copy_path = Path(settings.DATA_DIR, file_name)
            _copy_sqlite_database(copy_path)
            print(f"Upgrading the database. A copy of it is in {copy_path}.", file=sys.stderr)
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)


def _create_tables(alias: str) -> None:
    """Give an empty database the models' tables, and record every migration as applied.

    Replaying the migrations gives the same schema and takes ten times as long. None inserts rows.
    """
    connection = connections[alias]
    graph = MigrationLoader(connection).graph
    with connection.schema_editor() as editor:
        models: list[Any] = [MigrationRecorder.Migration, *apps.get_models()]
        for model in models:
            editor.create_model(model)
        recorder = MigrationRecorder(connection)
        for app_label, name in graph.nodes:
            recorder.record_applied(app_label, name)


def _copy_sqlite_database(target_path: Path) -> None:
    """Write a consistent snapshot of the site's database, even while other processes write."""
    source = connections[DEFAULT_DB_ALIAS]
    source.ensure_connection()
    try:
        with closing(sqlite3.connect(target_path)) as target:
            source.connection.backup(target)
    except sqlite3.Error as error:
        target_path.unlink(missing_ok=True)
        raise SidewalkError(
            f"The database cannot be copied to {target_path.parent}: {error}."
        ) from error


def _has_pending_migrations(alias: str, description: str) -> bool:
    executor = MigrationExecutor(connections[alias])
    loader = executor.loader
    if unknown_migrations := loader.applied_migrations.keys() - loader.graph.nodes.keys():
        migration_name = ".".join(min(unknown_migrations))
        raise SidewalkError(
            f"{description} was written by a newer release of Sidewalk (it has {migration_name}). "
            "Nothing was changed. Upgrade Sidewalk to open it."
        )
    return bool(executor.migration_plan(loader.graph.leaf_nodes()))


@contextmanager
def _lock_migrations(alias: str) -> Iterator[None]:
    """Keep other processes from migrating database `alias` during the block."""
    if alias != DEFAULT_DB_ALIAS:
        # An archive's database is private to this process.
        yield
        return
    if connections[alias].vendor == "sqlite":
        with FileLock(Path(settings.DATA_DIR, "migrate.lock")):
            yield
        return
    with connections[alias].cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(0)")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(0)")
