"""Tables of people who were coded elsewhere, and of labels or answers: one person a row."""

import re
from itertools import groupby
from pathlib import Path

import pandas as pd

from pipeline.imagery.clock import WEEKEND, localize_capture_time
from pipeline.measures.coverage import BOX_INPUT, GROUP_INPUT
from pipeline.tables.positions import POSITION_COLUMNS, read_positions, select_position_columns
from pipeline.tables.reading import read_table
from pipeline.tables.table import InputTable, map_distinct
from pipeline.tables.times import TIME_COLUMNS, read_times, select_time_columns
from pipeline.taxonomy import (
    BOX,
    CODE_COLUMNS,
    CODE_DIMENSIONS,
    DIMENSIONS,
    LIST_SEPARATOR,
    SIDES,
    UNCLEAR,
    get_dimension_names,
)

MAX_PEOPLE_PER_VIEW = 10_000
# An export leaves a flag empty where it is not measured. These two identify the built-in coders.
CODER_MARKER_FLAGS = ("wheelchair_user", "transit_stop")
# The standard names of the columns that are read, each with its aliases.
_DIMENSION_COLUMNS = dict.fromkeys((*DIMENSIONS, *CODE_DIMENSIONS), ())
_PERSONS_TABLE_COLUMNS = {
    **dict.fromkeys(("sideview_id", "person_id", "group_id", "file", "side", "heading", *BOX), ()),
    **_DIMENSION_COLUMNS,
    **dict.fromkeys(("simulated", *CODER_MARKER_FLAGS), ()),
    **POSITION_COLUMNS,
    **TIME_COLUMNS,
}
_CODES_TABLE_COLUMNS = {
    "sideview_id": (),
    "person_id": (),
    **_DIMENSION_COLUMNS,
    "weight": (),
    "status": (),
    "coder": ("annotator",),
}


def open_persons(path: Path, *, perceived_sex: bool = False) -> InputTable:
    """Read a persons table's cells. Derived columns are unread, and by default perceived sex."""
    table = read_table(path, _PERSONS_TABLE_COLUMNS, required=("sideview_id",))
    table = table.drop_columns(
        *DIMENSIONS.keys() - get_dimension_names(perceived_sex=perceived_sex)
    )
    return select_time_columns(select_position_columns(table, required=True))


def parse_persons(
    table: InputTable, *, perceived_sex: bool = False, weekend: tuple[int, ...] = WEEKEND
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Validate a table from `open_persons`, and return its views and its people."""
    table.check_id_lengths("sideview_id", "person_id", "group_id")
    view_ids = table.get_text("sideview_id")
    table.reject_rows(view_ids == "", "sideview_id", "names no view")
    has_one_cell = (table.cells != "").sum(axis=1) == 1
    if not has_one_cell.all():
        table.reject_rows(
            has_one_cell, "sideview_id", "is alone in its row. If it is a note, remove it"
        )
    views = _parse_views(table, weekend)
    people = _parse_people(table, get_dimension_names(perceived_sex=perceived_sex))
    return views, people


def find_missing_inputs(table: InputTable, people: pd.DataFrame) -> list[str]:
    """Return the `missing_inputs` of a Coverage, for the `people` that were parsed from `table`."""
    if people.empty:
        return []
    # No measure depends on these two: a person of unclear validity is counted.
    names = [name for name in DIMENSIONS if name not in ("validity", "perceived_sex")]
    missing_inputs = [name for name in names if (people[CODE_COLUMNS[name]] == UNCLEAR).all()]
    if people[BOX].isna().all(axis=None):
        missing_inputs.append(BOX_INPUT)
    # An empty column says that everyone is alone.
    if GROUP_INPUT not in table.cells:
        missing_inputs.append(GROUP_INPUT)
    return missing_inputs


def find_unmeasured_flags(table: InputTable) -> set[str]:
    """Return the CODER_MARKER_FLAGS that are empty for any person, if `table` is an export."""
    if CODE_COLUMNS["locomotion"] not in table.cells:
        return set()
    is_person = table.get_text("person_id") != ""
    return {
        flag
        for flag in CODER_MARKER_FLAGS
        if flag in table.cells and (table.get_known_text(flag)[is_person] == "").any()
    }


def open_codes(path: Path) -> InputTable:
    """Read the cells of a table of labels or answers."""
    return read_table(path, _CODES_TABLE_COLUMNS, required=("sideview_id", "person_id"))


def parse_codes(table: InputTable) -> pd.DataFrame:
    """Return the two ids, the dimensions, `weight` and `coder` of a table from `open_codes`."""
    table.check_id_lengths("sideview_id", "person_id", "coder")
    table.reject_rows(table.get_text("sideview_id") == "", "sideview_id", "names no view")
    codes = _parse_dimensions(table, list(DIMENSIONS)).rename(columns=CODE_DIMENSIONS)
    keys = ["sideview_id", "person_id", "coder"]
    codes = codes.assign(**{name: table.get_text(name) for name in keys})
    codes["weight"] = table.read_numbers("weight", 0, 1e12)
    codes = codes[codes["person_id"] != ""]
    if codes["weight"].notna().any():
        table.reject_rows(codes["weight"].isna(), "weight", "leaves one label without a weight")
    codes["weight"] = codes["weight"].fillna(1)
    codes["person_id"] = _restore_integer_ids(codes["person_id"])
    table.reject_rows(codes.duplicated(keys), "person_id", "appears twice in one view")
    return codes


def _restore_integer_ids(ids: pd.Series) -> pd.Series:
    """Turn 7.0 into 7: pandas saves integers as floats once a cell of their column is empty."""
    if ids.str.fullmatch(r"(\d+\.0)?").all():
        return ids.str.removesuffix(".0")
    return ids


def _parse_views(table: InputTable, weekend: tuple[int, ...]) -> pd.DataFrame:
    """Return one row for each `sideview_id`. All rows of a view must agree."""
    lat, lon = read_positions(table)
    is_zero_position = (lat == 0) & (lon == 0)
    side = table.get_known_text("side").str.lower()
    table.reject_rows(~side.isin([*SIDES, ""]), "side", f"is not one of {', '.join(SIDES)}")
    rows = pd.DataFrame(
        {
            "lat": lat.mask(is_zero_position),
            "lon": lon.mask(is_zero_position),
            "captured_at": read_times(table),
            "heading": table.read_numbers("heading", -360, 360) % 360,
            "side": side.mask(side == ""),
            "file": table.get_text("file").mask(table.get_text("file") == ""),
            "simulated": table.read_booleans("simulated"),
        }
    )
    by_view = rows.groupby(table.get_text("sideview_id"), sort=False)
    first_values = by_view.transform("first")
    for column in ("lat", "lon"):
        differs = (rows[column] - first_values[column]).abs() > 1e-5
        table.reject_rows(differs, column, "differs from an earlier row of the same view")
    for column in ("captured_at", "side"):
        differs = rows[column].notna() & (rows[column] != first_values[column])
        table.reject_rows(differs, column, "differs from an earlier row of the same view")

    views = by_view.first().reset_index()
    arguments = views[["captured_at", "lat", "lon"]].astype(object)
    arguments = arguments.where(arguments.notna(), None)
    local_times = []
    # The views of one photo are adjacent. Equal times may differ in their offsets.
    for (captured_at, view_lat, view_lon, _), photo_views in groupby(
        (captured_at, lat, lon, getattr(captured_at, "tzinfo", None))
        for captured_at, lat, lon in arguments.itertuples(index=False, name=None)
    ):
        local_time = localize_capture_time(captured_at, view_lat, view_lon, weekend)
        local_times += [local_time for _ in photo_views]
    views[["captured_at", "period"]] = pd.DataFrame(local_times)
    views["simulated"] = views["simulated"].eq(True)
    return views.fillna({"side": "", "file": ""})


def _parse_dimensions(table: InputTable, dimensions: list[str]) -> pd.DataFrame:
    """Return the codes of `dimensions`, each under its name in CODE_COLUMNS.

    An exported table has both the group's `locomotion` and the coder's `coded_locomotion`. The
    second has priority.
    """
    codes = pd.DataFrame({name: _parse_dimension(table, name, name) for name in dimensions})
    for name in dimensions:
        column = CODE_COLUMNS[name]
        if column == name:
            continue
        codes[column] = codes.pop(name)
        if column in table.cells:
            codes[column] = _parse_dimension(table, column, name)
    return codes


def _parse_people(table: InputTable, dimensions: list[str]) -> pd.DataFrame:
    """Return the rows that describe a person. Any other row stands for an empty view."""
    people = _parse_dimensions(table, dimensions)
    for edge in BOX:
        people[edge] = table.read_numbers(edge, -(10**5), 10**5)
    has_box = people[BOX].notna().any(axis=1)
    for edge in BOX:
        table.reject_rows(has_box & people[edge].isna(), edge, "leaves the box incomplete")
    for low, high in (("x1", "x2"), ("y1", "y2")):
        table.reject_rows(people[high] < people[low], high, f"is less than {low}")

    person_columns = [*dimensions, CODE_COLUMNS["locomotion"], "person_id", "group_id"]
    is_filled = pd.concat([table.get_known_text(name) != "" for name in person_columns], axis=1)
    has_person = has_box | is_filled.any(axis=1)
    people["sideview_id"] = table.get_text("sideview_id")
    people["person_id"] = _restore_integer_ids(table.get_text("person_id"))
    people["stated_group"] = _restore_integer_ids(table.get_known_text("group_id"))
    people = people[has_person]

    index_in_view = people.groupby("sideview_id", sort=False).cumcount()
    table.reject_rows(
        index_in_view >= MAX_PEOPLE_PER_VIEW, "sideview_id", "has too many people for one view"
    )
    has_no_id = people["person_id"] == ""
    people["person_id"] = people["person_id"].mask(
        has_no_id, "#" + (index_in_view + 1).astype("str")
    )
    is_duplicate = people.duplicated(["sideview_id", "person_id"])
    table.reject_rows(is_duplicate, "person_id", "appears twice in one view")
    return people.reset_index(drop=True)


def _parse_dimension(table: InputTable, column: str, name: str) -> pd.Series:
    """Return `column` as codes of the dimension `name`, ignoring case, spaces and hyphens."""
    dimension = DIMENSIONS[name]
    text = table.get_known_text(column)
    # An empty `objects` cell means none, but a missing column means unclear.
    default = "" if dimension.multiple and column in table.cells else UNCLEAR
    codes_by_spelling = {}
    for spelling in text.unique():
        parts = re.split("[|;,]", spelling.lower()) if dimension.multiple else [spelling.lower()]
        codes = {re.sub(r"[\s-]+", "_", part.strip()) for part in parts} - {""}
        if dimension.multiple:
            codes -= {"none"}
        if not codes <= {*dimension.values, UNCLEAR}:
            allowed = ", ".join([*dimension.values, UNCLEAR])
            table.reject_rows(text == spelling, column, f"is not one of {allowed}")
        codes_by_spelling[spelling] = LIST_SEPARATOR.join(sorted(codes)) or default
    return map_distinct(text, lambda cells: cells.map(codes_by_spelling).astype("str"))
