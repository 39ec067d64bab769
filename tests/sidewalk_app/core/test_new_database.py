"""A new SQLite database is created from the models, and must equal one that was migrated."""

import pytest
from django.db import connection, connections
from django.db.migrations.recorder import MigrationRecorder

from sidewalk_app.core.upgrade import upgrade_database
from sidewalk_app.operations.archive_database import open_archive_database
from sidewalk_app.operations.archive_tables import ARCHIVE_ALIAS


def read_schema(database):
    """Return each table's columns and constraints, in no order, and the SQL of the indexes."""
    schema = {}
    with database.cursor() as cursor:
        for table in database.introspection.table_names():
            cursor.execute(f'PRAGMA table_info("{table}")')
            columns = {row[1:] for row in cursor.fetchall()}
            constraints = {
                ("" if name.startswith(("__", "fk_")) else name, str(constraint))
                for name, constraint in database.introspection.get_constraints(
                    cursor, table
                ).items()
            }
            schema[table] = (columns, constraints)
        cursor.execute("SELECT sql FROM sqlite_master WHERE type = 'index'")
        return schema, set(cursor.fetchall())


@pytest.mark.sqlite_only
def test_a_new_database_has_the_schema_that_the_migrations_give(db, tmp_path):
    with open_archive_database(tmp_path):
        upgrade_database(ARCHIVE_ALIAS)
        new_database = connections[ARCHIVE_ALIAS]
        assert read_schema(new_database) == read_schema(connection)
        applied = MigrationRecorder(new_database).applied_migrations()
        assert applied.keys() == MigrationRecorder(connection).applied_migrations().keys()
