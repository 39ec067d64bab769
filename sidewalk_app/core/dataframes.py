"""Bulk reads as DataFrames, without a model instance for each row."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Func, QuerySet, TextField
from django.db.models.expressions import RawSQL

# Bound parameters in one SQL statement. SQLite allows 32,766.
MAX_PARAMETERS = 20_000
ROWS_PER_FETCH = 20_000
# The control character "unit separator".
_CODE_SEPARATOR = "\x1f"
# By the internal type of a field. Any other must be an integer field.
_ARROW_TYPES = {
    "FloatField": pa.float64(),
    "BinaryField": pa.binary(),
    **dict.fromkeys(("CharField", "TextField", "JSONField"), pa.large_string()),
}


def read_frame(rows: QuerySet, *names: str, **renamed: str) -> pd.DataFrame:
    """Read fields as the database driver returns them, without Django's conversions.

    Each of `names` is both a field and its column. `renamed` maps further columns to fields.
    """
    columns = [*names, *renamed]
    try:
        sql, params = rows.values_list(*names, *renamed.values()).query.sql_with_params()
    except EmptyResultSet:
        return pd.DataFrame(columns=columns)
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return pd.DataFrame(cursor.fetchall(), columns=columns)


def read_typed_frame(
    rows: QuerySet, fields: Mapping[str, str], code_fields: Mapping[str, str]
) -> pd.DataFrame:
    """Return the result of `iter_record_batches` as one frame. An integer null gives floats."""
    return pa.Table.from_batches(iter_record_batches(rows, fields, code_fields)).to_pandas()


def iter_record_batches(
    rows: QuerySet, fields: Mapping[str, str], code_fields: Mapping[str, str]
) -> Iterator[pa.RecordBatch]:
    """Yield at least one batch of `rows`. The two mappings give the field of each column.

    Fields hold numbers, text, JSON text or bytes. `code_fields` hold non-null words from a fixed
    vocabulary. The database joins those into one value, as the driver's time is for each value.
    """
    expressions: list[Any] = list(fields.values())
    if code_fields:
        joiner = f" || '{_CODE_SEPARATOR}' || "
        expressions.append(
            Func(*code_fields.values(), function="", arg_joiner=joiner, output_field=TextField())
        )
    query = rows.values_list(*expressions).query
    compiler = query.get_compiler(connection=connection, elide_empty=False)
    sql, params = compiler.as_sql()
    row_type = pa.struct(
        (str(index), _ARROW_TYPES.get(expression.output_field.get_internal_type(), pa.int64()))
        for index, (expression, *_) in enumerate(compiler.select)
    )
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        while True:
            records = cursor.fetchmany(ROWS_PER_FETCH)
            arrays = pa.array(records, row_type).flatten()
            if code_fields:
                arrays += _split_codes(arrays.pop(), len(code_fields))
            yield pa.record_batch(arrays, names=[*fields, *code_fields])
            if len(records) < ROWS_PER_FETCH:
                return


def build_pk_list(pks: Sequence[int]) -> RawSQL:
    """Return `pks` for an `in` lookup, without Django's preparation of each value."""
    return RawSQL(", ".join(["%s"] * len(pks)) or "NULL", pks)


def split_into_batches[T](items: Sequence[T], size: int = MAX_PARAMETERS) -> Iterator[Sequence[T]]:
    """Yield consecutive slices of at most `size` items. The default fits one SQL `IN` list."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _split_codes(joined_codes: pa.Array, column_count: int) -> list[pa.Array]:
    encoded = joined_codes.dictionary_encode()
    distinct_rows = [text.split(_CODE_SEPARATOR) for text in encoded.dictionary.to_pylist()]
    columns = np.array(distinct_rows, object).reshape(len(distinct_rows), column_count).T
    return [pa.array(column, pa.large_string()).take(encoded.indices) for column in columns]
