"""The tables that can be exported: stored rows, and the measures of places."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import ROW_TABLE_NAMES, RowTable, mark_simulated
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.segments import SEGMENTS
from sidewalk_app.maps.places.selectors import UnitType, get_places, get_segment_places
from sidewalk_app.maps.places.storage import AREAS
from sidewalk_app.maps.places.tables import build_full_table, insert_own_columns
from sidewalk_app.maps.times.tables import build_hour_table
from sidewalk_app.maps.unit_types import resolve_unit_type

UNIT_TABLE_NAMES = ("cells", AREAS, SEGMENTS)
TABLE_NAMES = (*ROW_TABLE_NAMES, *UNIT_TABLE_NAMES)


@dataclass(frozen=True)
class UnitTable:
    """One of UNIT_TABLE_NAMES, with cells at an H3 `resolution`. It is read like a RowTable."""

    selection: Selection
    name: str
    resolution: int

    def get_column_names(self) -> list[str]:
        """Return the table's columns."""
        return list(self._frame)

    def iter_chunks(self) -> Iterator[pd.DataFrame]:
        """Yield the whole table as one frame."""
        yield self._frame

    def build_geometries(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the shapely geometry of each row of a chunk: lines for segments, else polygons."""
        return self.places.get_shapes(self._measures.index.to_numpy()[frame.index])

    @property
    def geometry_type(self) -> str:
        """The simple feature type that holds any of the geometries."""
        return "MultiLineString" if self.name == SEGMENTS else "MultiPolygon"

    @property
    def unit_type(self) -> UnitType:
        """The H3 resolution for cells, and otherwise the table's name."""
        return resolve_unit_type(self.name, self.resolution)

    @cached_property
    def places(self) -> Places:
        """The places that the table may list."""
        if self.name == SEGMENTS:
            return get_segment_places(self.selection).with_unseen
        return get_places(self.selection, self.unit_type)

    @cached_property
    def _measures(self) -> pd.DataFrame:
        return build_full_table(self.selection, self.places)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        frame = insert_own_columns(self._measures, self.places)
        return mark_simulated(frame.reset_index(drop=True), self.selection.study)


@dataclass(frozen=True)
class HourTable:
    """The `hours` table. It is read like a RowTable, and has no geometry."""

    selection: Selection
    name: str = "hours"

    def get_column_names(self) -> list[str]:
        """Return the table's columns."""
        return list(next(self.iter_chunks()))

    def iter_chunks(self) -> Iterator[pd.DataFrame]:
        """Yield the whole table as one frame."""
        yield mark_simulated(build_hour_table(self.selection), self.selection.study)


type ExportTable = RowTable | UnitTable | HourTable
