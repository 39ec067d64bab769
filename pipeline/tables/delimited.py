"""The rows of delimited text."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.csv

from pipeline.errors import TableError

SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_END_MARKER = "end"
_BLOCK_BYTES = 1 << 24
# The default of 128 KiB is too small for a GIS export's column of geometry.
csv.field_size_limit(2**31 - 1)


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    """Yield each record's cells, and then one empty row unless a quoted cell is never closed."""
    lines = chain((match[0] for match in _LINE.finditer(text)), ["\n"])
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def read_rows(text: str, separator: str, file_name: str) -> Iterator[list[str]]:
    """Yield each record's cells. Raises TableError if a quoted cell is never closed."""
    rows = split_rows(text, separator)
    row = next(rows)
    row_number = 1
    for next_row in rows:
        yield row
        row = next_row
        row_number += 1
    if row:
        raise TableError(f"{file_name}, row {row_number}: a quotation mark is never closed.")


def read_rectangle(text: str, separator: str, width: int) -> pa.Table | None:
    """Return the records that `read_rows` gives, ten times as fast, if each has `width` cells.

    An empty line gives empty cells, and cells keep their leading spaces. Returns None for text
    with other widths, an unclosed quotation mark, or a space before a quotation mark.
    """
    if ' "' in text:
        return None
    line_end = "" if text.endswith(("\n", "\r")) else "\n"
    # An unclosed quotation mark would swallow this last record.
    data = f"{text}{line_end}{separator.join([_END_MARKER] * width)}\n".encode()
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.columns[-1][-1].as_py() != _END_MARKER:
        return None
    return table.slice(0, len(table) - 1)
