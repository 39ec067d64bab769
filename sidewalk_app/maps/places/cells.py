"""H3 cells as places."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pipeline.measures.shapes import build_cell_polygons
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.maps.places.base import Members, Places

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class CellPlaces(Places):
    """The cells at an H3 `resolution` that contain a camera."""

    table_name = "cells"
    noun = "cell"
    parameter = "hex_id"

    def __init__(self, snapshot: StudySnapshot, resolution: int) -> None:
        self._grid = snapshot.get_grid(resolution)
        members = Members.from_view_places(self._grid.view_cells)
        super().__init__(resolution, self._grid.table, members)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.table["hex_id"])

    @property
    def neighbors(self) -> csr_array:
        return self._grid.neighbors

    def get_shapes(self, indices: np.ndarray) -> np.ndarray:
        return build_cell_polygons(self.ids[indices].tolist())

    def get_labels(self, indices: np.ndarray) -> list[str]:
        positions = zip(*self.get_anchors(indices), strict=True)
        return [f"The cell at {lat:.4f}, {lon:.4f}" for lat, lon in positions]
