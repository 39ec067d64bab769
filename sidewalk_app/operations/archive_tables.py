"""The tables that an archive contains, and copying their rows between SQLite and PostgreSQL."""

from collections.abc import Callable
from typing import Any

import numpy as np
from django.apps import apps
from django.contrib.gis.db.models import GeometryField
from django.db import connection, connections, transaction
from django.db.models import Field, Max, Min, QuerySet

from sidewalk_app.core.bulk_writes import insert_columns
from sidewalk_app.studies.models import ModelSet, Sideview

# By the name of its column, the values of some rows as the database stores them.
type Columns = dict[str, np.ndarray]

# The alias of the archive's database, while it is open.
ARCHIVE_ALIAS = "archive"
# Model labels in dependency order, each with the lookup from its rows to their study.
STUDY_TABLES = {
    "studies.Study": "pk",
    "studies.Photo": "study",
    "studies.Sideview": "study",
    "studies.Person": "sideview__study",
    "studies.Group": "sideview__study",
    "studies.Behavior": "person__sideview__study",
    "studies.Flag": "person__sideview__study",
    "studies.Correction": "study",
    "maps.Area": "study",
    "maps.FeatureLayer": "study",
    "imagery.PhotoDownload": "study",
    "annotation.Benchmark": "study",
    "annotation.Item": "benchmark__study",
    "annotation.Label": "item__benchmark__study",
    "annotation.Run": "benchmark__study",
    "annotation.Refit": "study",
}
# Only a backup of everything contains these.
SITE_TABLES = [
    "imagery.Fetch",
    "auth.User",
    "accounts.Membership",
    "accounts.ApiToken",
    "accounts.Invitation",
]
BATCH_SIZE = 5000
# Both databases have the same raw values for a field whose internal type contains one of these.
_NATIVE_TYPES = (
    *("Integer", "Auto", "Float", "Char", "Text", "Boolean", "ForeignKey", "OneToOne"),
    *("Binary", "JSON"),
)


def list_table_labels(*, is_full_backup: bool) -> list[str]:
    """Return the labels of the models in an archive, in dependency order, except ModelSet."""
    if is_full_backup:
        return [*STUDY_TABLES, *SITE_TABLES]
    return list(STUDY_TABLES)


def select_rows(label: str, alias: str = ARCHIVE_ALIAS) -> QuerySet:
    """Select all rows of the model `label`, such as "studies.Photo", in database `alias`."""
    return apps.get_model(label)._default_manager.using(alias)


def select_used_model_sets(alias: str) -> QuerySet[ModelSet]:
    """Select the model sets of database `alias` that the archive's views refer to.

    Studies share the table, and the names in it include those of imported files.
    """
    views = Sideview.objects.using(ARCHIVE_ALIAS)
    model_set_ids = list(views.values_list("model_set", flat=True).distinct())
    return ModelSet.objects.using(alias).filter(pk__in=model_set_ids)


def copy_rows(
    rows: QuerySet, target_alias: str, update_columns: Callable[[Columns], None] | None = None
) -> None:
    """Insert `rows` into database `target_alias`, applying no default and no automatic timestamp.

    `update_columns` may modify each batch of rows before it is inserted.
    """
    source = connections[rows.db]
    target = connections[target_alias]
    fields = rows.model._meta.concrete_fields
    compiler = rows.values_list(*(field.attname for field in fields)).query.get_compiler(rows.db)
    for batch in compiler.execute_sql(chunked_fetch=True, chunk_size=BATCH_SIZE):
        values = np.array(batch, object).T
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        for index, field in enumerate(fields):
            if not _needs_conversion(field):
                continue
            functions, expression = converters.get(index, ((), None))
            for row in np.flatnonzero(np.not_equal(values[index], np.array(None))):
                value = values[index, row]
                if isinstance(field, GeometryField):
                    # Both databases accept EWKB, and PostGIS returns it in hexadecimal.
                    values[index, row] = bytes.fromhex(value) if isinstance(value, str) else value
                    continue
                for convert in functions:
                    value = convert(value, expression, source)
                values[index, row] = field.get_db_prep_save(value, target)
        columns = {field.column: values[index] for index, field in enumerate(fields)}
        if update_columns:
            update_columns(columns)
        insert_columns(rows.model._meta.db_table, columns, target_alias)


def reserve_ids(label: str, *, keep_ids: bool) -> int:
    """Advance the site's id sequence of model `label` past the ids of the archive's rows.

    Returns the offset to add to each id in the archive, which is 0 if `keep_ids` is set.
    """
    rows = select_rows(label)
    id_range = rows.aggregate(min_id=Min("pk"), max_id=Max("pk"))
    if id_range["min_id"] is None:
        return 0
    table_name = rows.model._meta.db_table
    with transaction.atomic(), connection.cursor() as cursor:
        next_id = _get_next_id(cursor, table_name)
        offset = 0 if keep_ids else next_id - id_range["min_id"]
        _set_last_id(cursor, table_name, max(next_id, id_range["max_id"] + offset))
    return int(offset)


def _needs_conversion(field: Field) -> bool:
    return not any(native_type in field.get_internal_type() for native_type in _NATIVE_TYPES)


def _get_next_id(cursor: Any, table_name: str) -> int:
    """Return the table's next unused id. No other process inserts until the transaction ends."""
    if connection.vendor == "sqlite":
        cursor.execute(
            "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = %s", [table_name]
        )
    else:
        cursor.execute(f"LOCK TABLE {table_name} IN EXCLUSIVE MODE")
        cursor.execute("SELECT nextval(pg_get_serial_sequence(%s, 'id'))", [table_name])
    return cursor.fetchone()[0]


def _set_last_id(cursor: Any, table_name: str, last_id: int) -> None:
    if connection.vendor == "sqlite":
        cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table_name])
        cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table_name, last_id])
    else:
        cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table_name, last_id])
