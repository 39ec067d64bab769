"""Copying the site's rows to an archive's database, all as of one instant."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from django.db import connection, connections, transaction
from django.db.models import QuerySet

from sidewalk_app.operations import archive_tables
from sidewalk_app.operations.archive_tables import ARCHIVE_ALIAS

# It inserts some rows of the site's database into the archive's.
type RowCopier = Callable[[QuerySet], None]


def open_site_snapshot() -> AbstractContextManager[RowCopier]:
    """Return a context in which the site's rows do not change, and writers are not blocked."""
    return _attach_sqlite() if connection.vendor == "sqlite" else _begin_repeatable_read()


@contextmanager
def _begin_repeatable_read() -> Iterator[RowCopier]:
    with connection.cursor() as cursor, transaction.atomic(ARCHIVE_ALIAS):
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield partial(archive_tables.copy_rows, target_alias=ARCHIVE_ALIAS)
        finally:
            connection.connection.execute("ROLLBACK")


@contextmanager
def _attach_sqlite() -> Iterator[RowCopier]:
    """Let the archive's connection read the site's file, so that no row passes through Python."""
    uri = Path(connection.settings_dict["NAME"]).absolute().as_uri()
    with connections[ARCHIVE_ALIAS].cursor() as cursor:
        cursor.execute("ATTACH %s AS site", [f"{uri}?mode=ro"])
        try:
            # The transaction keeps the state of the site that its first statement reads.
            with transaction.atomic(ARCHIVE_ALIAS):
                yield _copy_attached_rows
        finally:
            cursor.execute("DETACH site")


def _copy_attached_rows(rows: QuerySet) -> None:
    fields = rows.model._meta.concrete_fields
    query = rows.values_list(*(field.attname for field in fields)).query
    select_sql, params = query.get_compiler(rows.db, elide_empty=False).as_sql()
    quote = connection.ops.quote_name
    # Django's SQL names no database, so each of its tables is redefined as the site's.
    table_names = {quote(table.table_name) for table in query.alias_map.values()}
    tables = [f"{name} AS NOT MATERIALIZED (SELECT * FROM site.{name})" for name in table_names]
    columns = ", ".join(quote(field.column) for field in fields)
    with connections[ARCHIVE_ALIAS].cursor() as cursor:
        cursor.execute(
            f"INSERT INTO main.{quote(rows.model._meta.db_table)} ({columns}) "
            f"WITH {', '.join(tables)} {select_sql}",
            params,
        )
