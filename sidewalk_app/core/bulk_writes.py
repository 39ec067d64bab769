"""Bulk inserts and updates, without a model instance for each row."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import Model

from sidewalk_app.core.dataframes import split_into_batches

ROWS_PER_INSERT = 100
# A multiple of ROWS_PER_INSERT. It limits the memory of the parameters.
ROWS_PER_BATCH = 5000
BULK_CACHE_KIB = 64_000


def insert_frame(
    model: type[Model], frame: pd.DataFrame, *, defaulted: Collection[str] = ()
) -> np.ndarray:
    """Insert the rows of `frame` into the table of `model`. Return their primary keys in order.

    Columns have their database names, and values must be as the database stores them. `frame`
    needs every column of the table but the primary key and those in `defaulted`, which take their
    field's default if absent. Raises ValueError otherwise. Other columns of `frame` are ignored.
    """
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = [str(field.column) for field in fields]
    _validate_columns(model, columns, frame, defaulted)
    if not len(frame):
        return np.empty(0, np.int64)
    values_by_column = {}
    for field in fields:
        if field.column in frame:
            values_by_column[str(field.column)] = _convert_to_objects(frame[field.column])
        else:
            default = field.get_db_prep_save(field.get_default(), connection)
            values_by_column[str(field.column)] = np.full(len(frame), default, object)
    with transaction.atomic(savepoint=False):
        pks = _allocate_pks(model._meta.db_table, len(frame))
        insert_columns(model._meta.db_table, {"id": pks, **values_by_column})
    return pks


def insert_columns(
    table_name: str, values_by_column: Mapping[str, np.ndarray], alias: str = DEFAULT_DB_ALIAS
) -> None:
    """Insert values that are as database `alias` stores them, with their primary keys.

    Each statement has many rows, and is repeated, so that it is parsed once.
    """
    database = connections[alias]
    placeholders = [_select_placeholder(values) for values in values_by_column.values()]
    bound_columns = [
        values
        for values, placeholder in zip(values_by_column.values(), placeholders, strict=True)
        if placeholder == "%s"
    ]
    quote = database.ops.quote_name
    prefix = f"INSERT INTO {quote(table_name)} ({', '.join(map(quote, values_by_column))}) VALUES "
    row_sql = f"({', '.join(placeholders)})"
    row_count = len(bound_columns[0])
    with database.cursor() as cursor:
        if database.vendor == "sqlite" and row_count > ROWS_PER_BATCH:
            # Keys arrive in no order, so an index that exceeds the cache is rewritten many times.
            cursor.execute(f"PRAGMA cache_size=-{BULK_CACHE_KIB}")
        for start in range(0, row_count, ROWS_PER_BATCH):
            stop = start + ROWS_PER_BATCH
            batch_columns = [values[start:stop] for values in bound_columns]
            rows: Any = np.stack(batch_columns, 1, dtype=object)
            statements = list(split_into_batches(rows, ROWS_PER_INSERT))
            for length, group in groupby(statements, len):
                sql = prefix + ", ".join([row_sql] * length)
                cursor.executemany(sql, [np.ravel(batch).tolist() for batch in group])


def update_rows(model: type[Model], pks: Sequence[int], **values_by_field: Sequence[Any]) -> None:
    """Store one of each field's values in each row of `pks`, in order."""
    assignments = []
    columns = []
    database = connections[DEFAULT_DB_ALIAS]
    for name, values in values_by_field.items():
        field: Any = model._meta.get_field(name)
        assignments.append(f"{database.ops.quote_name(field.column)} = %s")
        columns.append([field.get_db_prep_save(value, database) for value in values])
    with database.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {model._meta.db_table} SET {', '.join(assignments)} WHERE id = %s",
            list(zip(*columns, pks, strict=True)),
        )


def _convert_to_objects(column: pd.Series) -> np.ndarray:
    """Return `column` as Python objects, with None for a missing value."""
    if column.dtype == "str":
        # Arrow creates one object for each distinct string, and pandas one for each row.
        return pa.chunked_array(pa.array(column)).to_numpy()
    return column.to_numpy(object, na_value=None)


def _allocate_pks(table_name: str, row_count: int) -> np.ndarray:
    """Return ascending, unused primary keys. Insert their rows in the same transaction."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            # The transaction holds the only write lock, and inserting advances the sequence.
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [table_name])
            (last_pk,) = cursor.fetchone() or (0,)
            return np.arange(last_pk + 1, last_pk + 1 + row_count)
        cursor.execute(
            "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass)) "
            "FROM generate_series(1, %s)",
            [table_name, row_count],
        )
        return np.sort([pk for (pk,) in cursor.fetchall()])


def _select_placeholder(values: np.ndarray) -> str:
    """Return a literal for a long column of only nulls or only empty text, which saves binding."""
    if len(values) > ROWS_PER_INSERT:
        if values[0] is None and (values == values[0]).all():
            return "NULL"
        if isinstance(values[0], str) and not values[0] and (values == "").all():
            return "''"
    return "%s"


def _validate_columns(
    model: type[Model], columns: list[str], frame: pd.DataFrame, defaulted: Collection[str]
) -> None:
    unknown = [name for name in defaulted if name not in columns]
    if unknown:
        raise ValueError(f"defaulted names {unknown}, which are no columns of {model.__name__}.")
    missing = [name for name in columns if name not in frame and name not in defaulted]
    if missing:
        raise ValueError(f"frame lacks the columns {missing} of {model.__name__}.")
