"""The measures of cells, areas or street sides, as one table."""

import numpy as np
import pandas as pd

from pipeline.measures.cells import build_basic_count_table, build_unit_table
from pipeline.measures.sample import SpatialUnits
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.corrected_estimates import build_corrected_table
from sidewalk_app.maps.places.base import Places


def build_place_table(
    selection: Selection, places: Places, units: SpatialUnits | None = None, *, intervals: bool
) -> pd.DataFrame:
    """Return the places' identifying columns and measures. The index is that of `places`.

    `units` is `places.group_views(selection)`, if the caller already has it. With `intervals`, the
    table has any corrected estimates too.
    """
    if units is None:
        units = places.group_views(selection)
    parts = [places.table, build_unit_table(units, intervals=intervals)]
    if intervals:
        parts.append(build_corrected_table(selection, units))
    table = pd.concat(parts, axis=1)
    table["failed"] = places.count_views(selection.failed_mask)
    return table[find_listed_places(places, table["views"].to_numpy(), table["failed"].to_numpy())]


def build_full_table(selection: Selection, places: Places) -> pd.DataFrame:
    """Return the measures with their intervals, the hot spot test's `spot`, and basic counts."""
    units = places.group_views(selection)
    table = build_place_table(selection, places, units, intervals=True)
    table["spot"] = pd.array(find_spots(places, units)[table.index], "str")
    return table.join(build_basic_count_table(units))


def insert_own_columns(table: pd.DataFrame, places: Places) -> pd.DataFrame:
    """Return a table of `places` with the user's columns before `lat`."""
    position = list(table).index("lat")
    own_columns = places.own_columns.loc[table.index]
    return pd.concat([table.iloc[:, :position], own_columns, table.iloc[:, position:]], axis=1)


def find_listed_places(
    places: Places, view_counts: np.ndarray, failed_counts: np.ndarray
) -> np.ndarray:
    """Return a mask of the places that tables and layers list."""
    return (view_counts + failed_counts > 0) | places.lists_empty_places


def find_spots(places: Places, units: SpatialUnits) -> np.ndarray:
    """Return `hot`, `cold` or `neither` for each place, or None if it cannot be tested."""
    # Deferred because SciPy is slow to import.
    from pipeline.measures.hotspots import find_hot_spots

    if not len(units.sample):
        return np.full(len(places), None, object)
    return find_hot_spots(units, places.neighbors)
