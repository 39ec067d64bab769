"""The writer of a table as an Excel workbook, with its data dictionary and its metadata."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from pipeline.errors import SidewalkError
from sidewalk_app.analytics.tables import RowTable
from sidewalk_app.exports.metadata import build_metadata
from sidewalk_app.exports.tables import ExportTable

# The rows of an Excel sheet, less the header.
MAX_ROW_COUNT = 1_048_575
MAX_CELL_CHARACTERS = 32_767
MIN_COLUMN_WIDTH = 12
TEXT_COLUMN_WIDTH = 24


def write_workbook(table: ExportTable, path: Path) -> None:
    """Write the sheets `table.name`, Columns and About. Text is never a formula or a number.

    Raises SidewalkError for more than MAX_ROW_COUNT rows, and OSError if `path` cannot be written.
    """
    if isinstance(table, RowTable) and (row_count := table.count_rows()) > MAX_ROW_COUNT:
        raise SidewalkError(
            f"The {table.name} table has {row_count:,} rows, and an Excel sheet holds "
            f"{MAX_ROW_COUNT:,}. Filter it, or export it as CSV or GeoParquet."
        )
    metadata = build_metadata(table)
    columns = pd.DataFrame(metadata.pop("columns").items(), columns=["column", "meaning"])
    about = pd.DataFrame(_flatten_metadata(metadata), columns=["property", "value"])
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, options) as workbook:
            sheet = _write_sheet(workbook, table.name, table.iter_chunks())
            if table.selection.study.simulated:
                sheet.set_header("&CSIMULATED DATA")
            _write_sheet(workbook, "Columns", iter([columns])).set_column(1, 1, 120)
            _write_sheet(workbook, "About", iter([about])).set_column(1, 1, 120)
    except FileCreateError as error:
        raise OSError(str(error)) from error


def _write_sheet(
    workbook: xlsxwriter.Workbook, title: str, chunks: Iterator[pd.DataFrame]
) -> Worksheet:
    sheet = workbook.add_worksheet(title)
    row_index = 0
    for chunk_index, frame in enumerate(chunks):
        if chunk_index == 0:
            _write_header(workbook, sheet, frame)
        # `Worksheet.write` would turn some text into formulas and links, so it is not used.
        writers = {
            str: sheet.write_string,
            bool: sheet.write_boolean,
            int: sheet.write_number,
            float: sheet.write_number,
        }
        for row in zip(*(_list_values(frame[name]) for name in frame), strict=True):
            row_index += 1
            for column_index, value in enumerate(row):
                if value is not None:
                    writers[type(value)](row_index, column_index, value)
    sheet.autofilter(0, 0, row_index, frame.shape[1] - 1)
    return sheet


def _write_header(workbook: xlsxwriter.Workbook, sheet: Worksheet, frame: pd.DataFrame) -> None:
    header_format = workbook.add_format({"bold": True, "bottom": 1})
    for index, name in enumerate(frame.columns):
        is_number = pd.api.types.is_numeric_dtype(frame[name])
        width = max(len(name) + 4, MIN_COLUMN_WIDTH if is_number else TEXT_COLUMN_WIDTH)
        sheet.set_column(index, index, width)
        sheet.write_string(0, index, name, header_format)
    sheet.freeze_panes(1, 1)


def _list_values(column: pd.Series) -> list[Any]:
    """Return Python scalars, with None for unknown values and for empty text."""
    if pd.api.types.is_numeric_dtype(column):
        is_known = column.notna() & ~column.isin([float("inf"), float("-inf")])
    else:
        column = column.astype("str").str.slice(0, MAX_CELL_CHARACTERS)
        is_known = column.notna() & (column != "")
    return column.astype(object).where(is_known, None).tolist()


def _flatten_metadata(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield the dotted path and the text of each leaf of `value`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten_metadata(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list | tuple) and any(isinstance(item, dict) for item in value):
        yield from _flatten_metadata(dict(enumerate(value, 1)), path)
    elif isinstance(value, list | tuple):
        yield path, ", ".join(map(str, value))
    else:
        yield path, str(value)
