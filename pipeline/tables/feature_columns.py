"""The id, the name and the own columns of the features in a user's file."""

import re
from typing import Any

import numpy as np
import orjson
import pandas as pd

from pipeline.errors import TableError
from pipeline.tables.area_names import format_name
from pipeline.tables.table import MAX_ID_LENGTH, MISSING, parse_numbers

MAX_OWN_COLUMNS = 500
# In order of priority. A GIS renumbers the last kind whenever it exports a file.
_ID_HEADERS = (
    r"(seg(ment)?|feature)[ _]?id",
    r"id",
    r"(?!(object|ogc_f|[fgo])id$).+id|.*code",
    r".*id",
)
_STREET_NAME_HEADERS = (
    r"name|(full_?)?(street|st|road|rd)_?(nam|name|label)|full_?(name|stree|street)",
    r"street|road|stname.*|.*name|nom|naam|label|title",
)
# A number with a separator between its thousands, which is to be filled in.
_GROUPED_NUMBER = r"-?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d+)?"
_POINT_NAME_HEADERS = (r"name", r".*(name|_nam)|nom|naam|label|title|street|address")


def convert_own_columns(fields: pd.DataFrame, file_name: str) -> pd.DataFrame:
    """Return `fields` as nullable integers, floats, booleans and text, under unique headers."""
    if len(fields.columns) > MAX_OWN_COLUMNS:
        raise TableError(
            f"{file_name} has {len(fields.columns):,} columns: the limit is {MAX_OWN_COLUMNS}."
        )
    columns = {}
    used_headers = set()
    for header, values in fields.items():
        unique_header = format_name(header) or "column"
        while unique_header.casefold() in used_headers:
            unique_header += "_"
        used_headers.add(unique_header.casefold())
        columns[unique_header] = _convert_values(values)
    return pd.DataFrame(columns, fields.index)


def get_feature_ids(fields: pd.DataFrame, file_name: str, column: str = "") -> pd.Series | None:
    """Return the text of `column`, else of a complete and unique id column, else None."""
    if not column:
        for header in _match_headers(fields, _ID_HEADERS):
            ids = format_cells(fields[header])
            if ids.is_unique and ids.str.len().between(1, MAX_ID_LENGTH).all():
                return ids
        return None
    header = find_header(fields, column, file_name)
    ids = format_cells(fields[header])
    is_invalid = ~ids.str.len().between(1, MAX_ID_LENGTH)
    if is_invalid.any():
        raise TableError(
            f"{file_name}, feature {is_invalid.idxmax() + 1}: its {header} is empty or longer than "
            f"{MAX_ID_LENGTH} characters. Choose another column of ids."
        )
    return ids


def get_feature_names(
    fields: pd.DataFrame, file_name: str, column: str, *, is_street: bool
) -> pd.Series:
    """Return the names of lines or points, which may repeat. An unknown name is empty."""
    if column:
        headers = [find_header(fields, column, file_name)]
    else:
        patterns = _STREET_NAME_HEADERS if is_street else _POINT_NAME_HEADERS
        headers = [name for name in _match_headers(fields, patterns) if fields[name].notna().any()]
    if not headers:
        return pd.Series("", fields.index, dtype="str")
    return format_cells(fields[headers[0]]).map(format_name).astype("str")


def find_header(fields: pd.DataFrame, column: str, file_name: str) -> str:
    """Return the header that equals `column` in any case. Raises TableError if there is none."""
    for header in fields.columns:
        if header.casefold() == column.casefold():
            return header
    headers = ", ".join(fields.columns)[:1000] or "none"
    raise TableError(f"{file_name} has no column {column}. It has: {headers}.")


def format_cells(values: pd.Series) -> pd.Series:
    """Return a result of `convert_own_columns` as text, with empty text for unknown."""
    text = values.astype("str").fillna("")
    return text.str.lower() if pd.api.types.is_bool_dtype(values) else text


def parse_number_column(values: pd.Series) -> pd.Series | None:
    """Return a column as floats with NaN for unknown, or None unless it holds only numbers."""
    text = format_cells(values)
    text = text.mask(text.str.lower().isin(MISSING), "")
    numbers = parse_grouped_numbers(text)
    is_numeric = numbers.notna().any() and (np.isfinite(numbers) | (text == "")).all()
    return numbers if is_numeric else None


def parse_grouped_numbers(text: pd.Series) -> pd.Series:
    """Like `parse_numbers`, but for one whole column, whose thousands may be separated.

    A comma separates thousands only if it can do so in every cell that has one.
    """
    spaces = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
    has_spaces = text.str.fullmatch(_GROUPED_NUMBER.format(spaces, "[.,]"))
    has_comma = text.str.contains(",") & ~has_spaces
    if text[has_comma].str.fullmatch(_GROUPED_NUMBER.format(",", r"\.")).all():
        text = text.mask(has_comma, text.str.replace(",", ""))
    return parse_numbers(text.mask(has_spaces, text.str.replace(spaces, "", regex=True)))


def _match_headers(fields: pd.DataFrame, patterns: tuple[str, ...]) -> list[str]:
    return [
        header
        for pattern in patterns
        for header in fields.columns
        if re.fullmatch(pattern, header, re.IGNORECASE)
    ]


def _convert_values(values: pd.Series) -> pd.Series:
    value_type = pd.api.types.infer_dtype(values, skipna=True)
    if value_type == "boolean":
        return values.astype("boolean")
    if value_type == "integer" and (values.dropna().abs() < 2**63).all():
        return values.astype("Int64")
    if value_type in ("floating", "mixed-integer-float"):
        numbers = values.astype(float).replace([float("inf"), float("-inf")], float("nan"))
        is_whole = (numbers % 1 == 0) & (numbers.abs() < 2**53)
        return numbers.astype("Int64") if (is_whole | numbers.isna()).all() else numbers
    text = values.map(_format_value, na_action="ignore").astype("str")
    text = text.str.replace("\0", "").str.strip()
    return text.mask(text == "")


def _format_value(value: Any) -> str:
    if isinstance(value, dict | list):
        return orjson.dumps(value, default=str).decode()
    return str(value)
