"""Reading a workbook or delimited text, tolerating title rows, empty rows and any case."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, compress, count, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from pipeline.errors import TableError
from pipeline.tables import delimited, excel
from pipeline.tables.decoding import decode_text
from pipeline.tables.headers import ColumnAliases, match_columns, normalize_name
from pipeline.tables.table import InputTable

# Excel saves "Unicode Text" and "Text (Tab delimited)" as .txt.
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *excel.SUFFIXES)
MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_TITLE_ROWS = 30
# A further column is unread, and so is one with a longer header or cell.
MAX_EXTRA_COLUMNS = 50
MAX_EXTRA_HEADER_LENGTH = 100
MAX_EXTRA_CELL_LENGTH = 500
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe precedes it.
FORMULA_START = r"[=+\-@\t\r]"
_HEADER_SEARCH_LENGTH = 1_000_000
_BATCH_ROW_COUNT = 20_000


@dataclass(frozen=True)
class _Header:
    row_number: int
    indices: dict[str, int]


def read_table(
    path: Path,
    columns: ColumnAliases,
    required: Sequence[str] = (),
    *,
    keep_extra: bool = False,
    max_extra_columns: int = MAX_EXTRA_COLUMNS,
) -> InputTable:
    """Read those of `columns` that the file has. Raises TableError if it lacks a `required` one.

    With `keep_extra`, its other named columns become the table's `extra_cells`.
    """
    extra_count = max_extra_columns if keep_extra else 0
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TableError(f"{path.name} is too large: the limit is {MAX_BYTES // 10**6} MB.")
        if path.suffix.lower() in excel.SUFFIXES:
            return _read_workbook(path, columns, required, extra_count=extra_count)
        return _read_delimited(path, columns, required, extra_count=extra_count)
    except OSError as error:
        raise TableError(f"{path} cannot be read: {error.strerror}.") from error


def build_missing_column_error(file_name: str, column: str, header: Iterable[str]) -> TableError:
    """Return the error for a table whose `header` lacks the required `column`."""
    names = ", ".join(islice(filter(None, header), 20))[:300] or "none"
    return TableError(f"{file_name} has no column {column}. Its columns are: {names}.")


def _read_workbook(
    path: Path, columns: ColumnAliases, required: Sequence[str], *, extra_count: int
) -> InputTable:
    with excel.open_sheets(path) as sheets:
        if not sheets:
            raise TableError(f"{path.name} is empty.")
        candidates = [
            (sheet, _find_header(excel.read_rows(sheet, path.name), columns)) for sheet in sheets
        ]
        sheet, header = max(candidates, key=lambda candidate: len(candidate[1].indices))
        rows = excel.read_rows(sheet, path.name)
        return _build_table(path.name, rows, header, required, extra_count=extra_count)


def _read_delimited(
    path: Path, columns: ColumnAliases, required: Sequence[str], *, extra_count: int
) -> InputTable:
    text = decode_text(path.read_bytes(), path.name).replace("\0", "").removesuffix("\x1a")
    if not text or text.isspace():
        raise TableError(f"{path.name} is empty.")
    if re.search("[\x01-\x08]", text[:1000]):
        raise TableError(f"{path.name} is not a text table. Save it as .xlsx, or as CSV in UTF-8.")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise TableError(f"{path.name} has too many rows: the limit is {MAX_ROWS:,}.")
    start = text[:_HEADER_SEARCH_LENGTH]
    candidates = [
        (separator, _find_header(delimited.split_rows(start, separator), columns))
        for separator in delimited.SEPARATORS
    ]
    separator, header = max(candidates, key=lambda candidate: len(candidate[1].indices))
    rows = delimited.read_rows(text, separator, path.name)
    return _build_table(
        path.name,
        rows,
        header,
        required,
        extra_count=extra_count,
        read_rectangle=partial(delimited.read_rectangle, text, separator),
    )


def _find_header(rows: Iterable[list[str]], columns: ColumnAliases) -> _Header:
    """Return the first of the early rows that matches the most `columns`."""
    candidates = [
        _Header(row_number, match_columns(row[:MAX_COLUMNS], columns))
        for row_number, row in enumerate(islice(rows, MAX_TITLE_ROWS), 1)
        if any(row)
    ]
    return max(candidates, key=lambda header: len(header.indices), default=_Header(1, {}))


def _build_table(
    file_name: str,
    rows: Iterator[list[str]],
    header: _Header,
    required: Sequence[str],
    *,
    extra_count: int,
    read_rectangle: Callable[[int], pa.Table | None] | None = None,
) -> InputTable:
    """Read the standard and the extra columns. Only delimited text has `read_rectangle`."""
    header_row: list[str] = next(islice(rows, header.row_number - 1, None), [])
    names = [" ".join(cell.split()) for cell in header_row]
    _check_header(file_name, names, header.indices, required)

    extra_indices = _select_extra_indices(names, header.indices)[:extra_count]
    indices = [*header.indices.values(), *extra_indices]
    rectangle = read_rectangle(len(names)) if read_rectangle else None
    if rectangle is not None:
        all_cells, filled_indices = _select_columns(rectangle, header, names, indices)
    else:
        # In delimited text, a cell beyond the header means that a separator shifted its row.
        max_width = len(names) if read_rectangle else None
        all_cells, filled_indices = _collect_rows(file_name, rows, header, indices, max_width)
    for index in indices:
        all_cells[index] = _clean_text(all_cells[index])

    cells = all_cells[list(header.indices.values())].set_axis(list(header.indices), axis=1)
    headers = {column: names[index] for column, index in header.indices.items()}
    has_values = np.logical_or.reduce([cells[column] != "" for column in cells])
    is_header = np.logical_and.reduce([cells[column] == headers[column] for column in cells])
    cells = cells[has_values & ~is_header]
    if cells.empty:
        raise TableError(f"{file_name} has a header but no rows.")
    kept_indices = [
        index
        for index in extra_indices
        if all_cells[index].str.len().max() <= MAX_EXTRA_CELL_LENGTH
    ]
    extra_cells = all_cells.loc[cells.index, kept_indices].rename(columns=names.__getitem__)
    unread = _list_unread(names, [*header.indices.values(), *kept_indices], filled_indices)
    return InputTable(file_name, cells, headers, unread, extra_cells, int((~has_values).sum()))


def _select_columns(
    rectangle: pa.Table, header: _Header, names: list[str], indices: list[int]
) -> tuple[pd.DataFrame, set[int]]:
    """Return the non-empty rows' cells at `indices`, and the indices of columns with a value."""
    body = rectangle.slice(header.row_number)
    has_cell = np.zeros(len(body), bool)
    filled_indices = set()
    for index, column in enumerate(body.columns):
        # Only a column without a header needs the test once every row is known to have a cell.
        if not names[index] or not has_cell.all():
            trimmed = pyarrow.compute.utf8_ltrim(column, " ")
            is_filled = pyarrow.compute.not_equal(trimmed, "").to_numpy()
            has_cell |= is_filled
            if is_filled.any():
                filled_indices.add(index)
    cells = body.select(indices).to_pandas().set_axis(indices, axis=1)
    cells.index = pd.Index(np.arange(len(body)) + header.row_number + 1)
    return cells[has_cell], filled_indices


def _collect_rows(
    file_name: str,
    rows: Iterator[list[str]],
    header: _Header,
    indices: list[int],
    max_width: int | None,
) -> tuple[pd.DataFrame, set[int]]:
    """Return what `_select_columns` does, for `rows` of any lengths up to `max_width`."""
    filled_indices: set[int] = set()

    def select_cells() -> Iterator[tuple]:
        for row_number, row in enumerate(rows, header.row_number + 1):
            if not any(row):
                continue
            length = len(row)
            if max_width is not None and "".join(row[max_width:]).strip():
                raise TableError(f"{file_name}, row {row_number}: more cells than the header has.")
            filled_indices.update(compress(count(), row))
            yield row_number, *[row[index] if index < length else "" for index in indices]

    frames = []
    for batch in batched(select_cells(), _BATCH_ROW_COUNT):
        row_numbers, *columns = zip(*batch, strict=True)
        cells_by_index = dict(zip(indices, columns, strict=True))
        frames.append(pd.DataFrame(cells_by_index, pd.Index(row_numbers), dtype="str"))
    cells = pd.concat(frames) if frames else pd.DataFrame(columns=indices, dtype="str")
    return cells, filled_indices


def _select_extra_indices(names: list[str], standard_indices: dict[str, int]) -> list[int]:
    """Return the indices of the unmatched columns whose headers are unique in any case."""
    name_counts = Counter(name.casefold() for name in names)
    return [
        index
        for index, name in enumerate(names)
        if 0 < len(name) <= MAX_EXTRA_HEADER_LENGTH
        and name_counts[name.casefold()] == 1
        and index not in standard_indices.values()
    ]


def _check_header(
    file_name: str, names: list[str], indices: dict[str, int], required: Sequence[str]
) -> None:
    if any(names[MAX_COLUMNS:]):
        raise TableError(f"{file_name} has {len(names):,} columns: the limit is {MAX_COLUMNS:,}.")
    for column in required:
        if column not in indices:
            raise build_missing_column_error(file_name, column, names)
    if not indices:
        raise build_missing_column_error(file_name, "with a known name", names)
    normalized_names = [normalize_name(name) for name in names]
    for index in indices.values():
        if normalized_names.count(normalized_names[index]) > 1:
            raise TableError(f"{file_name} has two columns named {names[index]}.")


def _clean_text(text: pd.Series) -> pd.Series:
    """Strip each cell, and remove the apostrophe that escapes a formula."""
    text = text.str.strip()
    if text.str.startswith("'").any():
        return text.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)
    return text


def _list_unread(
    names: list[str], read_indices: list[int], filled_indices: set[int]
) -> tuple[str, ...]:
    """Name each unread column that has a header or a value."""
    labels = {index: f"column {index + 1} (no header)" for index in filled_indices}
    labels |= {index: name for index, name in enumerate(names) if name}
    return tuple(labels[index] for index in sorted(labels.keys() - read_indices))
