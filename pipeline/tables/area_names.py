"""Choosing the column that names the areas of a file."""

import re
from typing import Any

import pandas as pd

from pipeline.errors import TableError

MAX_NAME_LENGTH = 200
_NAME_HEADER = re.compile("name|nom|naam|label|title", re.IGNORECASE)
_ROW_NUMBER_HEADER = re.compile(r"(object|ogc_f|[fgo])id(_\d+)?", re.IGNORECASE)
_MEASURE_HEADER = re.compile(
    r"^area$|shape_|area_?(k?m|ha|sq)|leng|perim|^pop|(^|_)count($|_)|total", re.IGNORECASE
)
# GUIDs, URLs and the colors of styles differ between areas, but do not name them.
_MACHINE_VALUE = r"\{.*\}|[0-9a-fA-F-]{32,36}|https?://.*|#[0-9a-fA-F]{6,8}"


def get_area_names(fields: pd.DataFrame, file_name: str, column: str = "") -> list[str]:
    """Name each row of `fields` from `column`, else from the column that best identifies it."""
    if column and column not in fields:
        raise TableError(
            f"{file_name} has no column {column}. It has: {', '.join(fields.columns)}."
        )
    if not column:
        ranks = {header: _rank_column(header, fields[header]) for header in fields.columns}
        candidates = [header for header, rank in ranks.items() if rank]
        column = max(candidates, key=ranks.__getitem__, default="")
    values = fields[column].tolist() if column else [None] * len(fields)
    return [format_name(value) or f"Area {number}" for number, value in enumerate(values, 1)]


def _rank_column(header: str, values: pd.Series) -> tuple[int, ...]:
    """Return a sort key in which higher is better, or an empty tuple for an unusable column."""
    known_values = values.dropna()
    value_type = pd.api.types.infer_dtype(known_values)
    is_text = value_type == "string"
    is_integer = value_type == "integer" or (
        value_type == "floating" and (known_values % 1 == 0).all()
    )
    if known_values.empty or not (is_text or is_integer):
        return ()
    if is_text and known_values.str.fullmatch(_MACHINE_VALUE).all():
        return ()
    is_name = _NAME_HEADER.search(header) is not None
    if not is_name and _MEASURE_HEADER.search(header):
        return ()
    distinct_count = known_values.nunique()
    # An area in several parts repeats its name, so a name column need not be unique.
    if (
        is_name
        and distinct_count > 0.5 * len(known_values)
        and len(known_values) >= 0.5 * len(values)
    ):
        return 4, is_text, distinct_count
    if distinct_count >= 0.8 * len(values):
        if is_text:
            return 3, distinct_count
        digit_count = len(str(int(known_values.abs().max())))
        return 2, not _ROW_NUMBER_HEADER.fullmatch(header), distinct_count, -digit_count
    if is_name or (is_text and distinct_count > 1):
        return 1, is_name, distinct_count
    return ()


def format_name(value: Any) -> str:
    """Return `value` as text of at most MAX_NAME_LENGTH characters, which is empty if unknown."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).replace("\0", "").strip()[:MAX_NAME_LENGTH]
