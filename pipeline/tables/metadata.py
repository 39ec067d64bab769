"""Metadata tables: each photo's position, time, heading, projection, credit and extra columns."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from pipeline.errors import TableError
from pipeline.tables.positions import POSITION_COLUMNS, read_positions, select_position_columns
from pipeline.tables.reading import read_table
from pipeline.tables.table import MISSING, InputTable
from pipeline.tables.times import TIME_COLUMNS, read_times, read_timestamps, select_time_columns

MAX_PATH_LENGTH = 4096
_IDENTIFIER_COLUMNS = {
    "file": ("filename", "path", "file_path", "image", "photo", "image_name", "SourceFile"),
    "uuid": (),
    "id": ("image_id", "photo_id", "panoid", "filename_key"),
    "orig_id": (),
}
_COLUMNS = {
    **_IDENTIFIER_COLUMNS,
    **POSITION_COLUMNS,
    **TIME_COLUMNS,
    # Global Streetscapes keeps each provider's metadata in separate columns.
    **dict.fromkeys(("kv_shotDate", "kv_sequenceId", "kv_projection"), ()),
    "heading": ("compass_angle", "bearing", "azimuth", "direction", "GPSImgDirection"),
    "is_pano": ("is_panorama", "panorama", "pano", "mly_is_pano"),
    "projection": ("projection_type", "camera_type"),
    "pitch": (),
    "roll": (),
    "sequence": ("sequence_id", "mly_sequence_id"),
    "source": ("provider",),
    "credit": ("creator", "author", "attribution", "photographer", "creator_username"),
    "url": (),
    "license": ("licence",),
}
_IS_PANO_BY_PROJECTION = {
    **dict.fromkeys(("spherical", "equirectangular", "sphere"), True),
    **dict.fromkeys(("perspective", "fisheye", "plane"), False),
}

# The key of `Overrides` that holds the known cells of the extra columns, by name.
ATTRIBUTES_KEY = "attributes"
# The fields of one row. `PhotoInfo.apply_overrides` takes all but ATTRIBUTES_KEY. They are stored.
Overrides = dict[str, Any]


def open_metadata(path: Path) -> InputTable:
    """Read a metadata table's cells. Raises TableError if no column names the photos."""
    table = read_table(path, _COLUMNS, keep_extra=True)
    if table.headers.keys().isdisjoint(_IDENTIFIER_COLUMNS):
        raise TableError(f"{table.name} has no column file or id to name the photos by.")
    return select_time_columns(select_position_columns(table, required=False))


def parse_metadata_overrides(table: InputTable, files: Iterable[str]) -> dict[str, Overrides]:
    """Map each of `files` (relative paths) that `table` names to the known fields of its row.

    Raises TableError for an invalid cell, an ambiguous name, or a table that names no file.
    """
    table.check_id_lengths("sequence", "kv_sequenceId", "source")
    for column in _IDENTIFIER_COLUMNS:
        too_long = table.get_text(column).str.len() > MAX_PATH_LENGTH
        table.reject_rows(too_long, column, f"is longer than {MAX_PATH_LENGTH:,} characters")
    overrides_by_row = {}
    for row_number, fields in _parse_fields(table).to_dict("index").items():
        overrides_by_row[row_number] = {
            name: value for name, value in fields.items() if pd.notna(value) and value != ""
        }
    rows_by_file = _match_rows_to_files(table, files, overrides_by_row)
    if not rows_by_file:
        raise TableError(f"{table.name} names none of the photos in the folder.")
    attributes_by_row = _parse_attributes(table)
    overrides_by_file = {}
    for file, row_numbers in rows_by_file.items():
        overrides_by_file[file] = overrides_by_row[row_numbers[0]]
        attributes = _merge_attributes([attributes_by_row[number] for number in row_numbers])
        if attributes:
            overrides_by_file[file] = overrides_by_file[file] | {ATTRIBUTES_KEY: attributes}
    return overrides_by_file


def _parse_attributes(table: InputTable) -> dict[int, dict[str, str]]:
    """Return the known extra cells of each row."""
    # A condition such as "weather=rain" could not name a column with one of these characters.
    names = [re.sub("[<>=]", "_", header) for header in table.extra_cells.columns]
    return {
        row_number: {
            name: cell
            for name, cell in zip(names, cells, strict=True)
            if cell.lower() not in MISSING
        }
        for row_number, *cells in table.extra_cells.itertuples()
    }


def _merge_attributes(rows: list[dict[str, str]]) -> dict[str, str]:
    """Merge the rows of one photo. A value on which they disagree is unknown."""
    merged = {name: cell for row in rows for name, cell in row.items()}
    return {
        name: cell
        for name, cell in merged.items()
        if all(row.get(name, cell) == cell for row in rows)
    }


def _parse_fields(table: InputTable) -> pd.DataFrame:
    """Return a column for each key of `Overrides`. An unknown value is missing or empty text."""
    lat, lon = read_positions(table)
    heading = table.read_numbers("heading", -360, 360)
    projection = _coalesce_columns(table, "projection", "kv_projection").str.lower()
    is_spherical = projection.map(_IS_PANO_BY_PROJECTION).astype(object)
    is_pano = table.read_booleans("is_pano")
    credit = (table.get_known_text("credit") + " " + table.get_known_text("url")).str.strip()
    times = read_times(table)
    return pd.DataFrame(
        {
            "lat": lat,
            "lon": lon,
            "captured_at": times.where(times.notna(), read_timestamps(table, "kv_shotDate")),
            # Mapillary writes -1 for unknown.
            "heading": heading.mask(heading == -1) % 360,
            "is_pano": is_pano.where(is_pano.notna(), is_spherical),
            "pitch": table.read_numbers("pitch", -90, 90),
            "roll": table.read_numbers("roll", -180, 180),
            "sequence": _coalesce_columns(table, "sequence", "kv_sequenceId"),
            "source": table.get_known_text("source").str.lower(),
            "credit": credit,
            "license": table.get_known_text("license"),
        }
    )


def _coalesce_columns(table: InputTable, first: str, second: str) -> pd.Series:
    return table.get_known_text(first).replace("", None).fillna(table.get_known_text(second))


def _normalize_path(name: str) -> str:
    """Return a form of `name` in which equivalent spellings are equal."""
    # macOS writes accents as combining characters.
    name = unicodedata.normalize("NFC", name).casefold()
    # Text copied from a page has no-break spaces, and so have the names of macOS screenshots.
    name = re.sub(r"\s", " ", name)
    # pandas writes a numeric id as 123.0.
    return re.sub(r"^(\d+)\.0$", r"\1", name)


def _list_subpaths(path: PurePosixPath) -> list[str]:
    """Return "a/b/c.jpg", "b/c.jpg" and "c.jpg" for a/b/c.jpg."""
    parts = path.parts
    return ["/".join(parts[start:]) for start in range(len(parts))]


class _FileIndex:
    """Finds the files that a cell names: by relative path, else by a trailing subpath or stem."""

    def __init__(self, files: Iterable[str]) -> None:
        self._files_by_path: dict[str, list[str]] = defaultdict(list)
        self._files_by_name: dict[str, list[str]] = defaultdict(list)
        for file in files:
            path = PurePosixPath(_normalize_path(file))
            self._files_by_path[str(path)].append(file)
            # A table in a subdirectory gives paths that are relative to that subdirectory.
            for name in {path.stem, *_list_subpaths(path)}:
                self._files_by_name[name].append(file)

    def find_files(self, text: str) -> list[str]:
        path = PurePosixPath(_normalize_path(text.replace("\\", "/")))
        for subpath in _list_subpaths(path):
            files = self._files_by_path.get(subpath)
            if files:
                return [text] if text in files else files
        # The whole of `text` must match, or other/a.jpg would select this/a.jpg.
        return self._files_by_name.get("/".join(path.parts), [])


def _match_rows_to_files(
    table: InputTable, files: Iterable[str], overrides_by_row: dict
) -> dict[str, list[int]]:
    """Return each file's row numbers. A row's first identifier that names a file decides."""
    file_index = _FileIndex(files)
    rows_by_file: dict[str, list[int]] = defaultdict(list)
    columns = [column for column in _IDENTIFIER_COLUMNS if column in table.cells]
    for row_number, *identifiers in table.cells[columns].itertuples():
        for column, identifier in zip(columns, identifiers, strict=True):
            matches = file_index.find_files(identifier)
            if not matches:
                continue
            is_this_row = pd.Series(True, [row_number])
            if len(matches) > 1:
                table.reject_rows(is_this_row, column, f"fits both {matches[0]} and {matches[1]}")
            rows_by_file[matches[0]].append(row_number)
            first_row = rows_by_file[matches[0]][0]
            if overrides_by_row[first_row] != overrides_by_row[row_number]:
                problem = f"is described differently in row {first_row}"
                table.reject_rows(is_this_row, column, problem)
            break
    return rows_by_file
