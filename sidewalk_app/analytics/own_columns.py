"""The columns that users add to row tables: their own periods, and their metadata columns."""

import numpy as np
import pandas as pd

from pipeline.tables.dictionary import is_reserved_column
from pipeline.taxonomy import LIST_SEPARATOR
from sidewalk_app.analytics.snapshot import StudySnapshot

OWN_PERIODS_COLUMN = "own_periods"
RESERVED_NAME_PREFIX = "metadata_"


def read_own_columns(snapshot: StudySnapshot, view_indices: np.ndarray) -> pd.DataFrame:
    """Return a row of text for each snapshot index, with NaN for unknown."""
    columns = {}
    if snapshot.own_periods:
        columns[OWN_PERIODS_COLUMN] = _list_own_periods(snapshot, view_indices)
    rows = snapshot.attribute_table.iloc[snapshot.attribute_rows[view_indices]]
    for name, exported_name in _name_attribute_columns(snapshot).items():
        columns[exported_name] = rows[name].to_numpy(object)
    frame = pd.DataFrame(columns, pd.RangeIndex(len(view_indices)), dtype="str")
    return frame.mask(frame == "")


def describe_attribute_columns(snapshot: StudySnapshot) -> dict[str, str]:
    """Return the data dictionary's entry for each metadata column, by its name in row tables."""
    return {
        exported_name: f"The column {name} of the study's metadata table, as text."
        for name, exported_name in _name_attribute_columns(snapshot).items()
    }


def _list_own_periods(snapshot: StudySnapshot, view_indices: np.ndarray) -> np.ndarray:
    weekday = snapshot.weekday[view_indices]
    second = snapshot.trusted_second[view_indices]
    lists = np.full(len(view_indices), "", object)
    for name, period in snapshot.own_periods.items():
        lists[period.match_times(weekday, second)] += LIST_SEPARATOR + name
    return np.array([text.removeprefix(LIST_SEPARATOR) for text in lists], object)


def _name_attribute_columns(snapshot: StudySnapshot) -> dict[str, str]:
    """Map each metadata column to a name that differs, in any case, from every other column's."""
    exported_names: dict[str, str] = {}
    used_names: set[str] = set()
    for name in snapshot.attribute_table.columns:
        exported_name = name
        while is_reserved_column(exported_name) or exported_name.casefold() in used_names:
            exported_name = RESERVED_NAME_PREFIX + exported_name
        exported_names[name] = exported_name
        used_names.add(exported_name.casefold())
    return exported_names
