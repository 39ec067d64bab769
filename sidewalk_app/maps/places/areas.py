"""A study's areas as places."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from pipeline.spatial.facing import assign_views_to_areas
from pipeline.spatial.proximity import ProximityIndex
from pipeline.tables.feature_columns import convert_own_columns
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.maps.places.base import (
    Members,
    Places,
    build_neighbor_matrix,
    rename_own_columns,
)
from sidewalk_app.maps.places.storage import AREAS, DRAWN_LAYER, StudyAreas

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Blocks are neighbors across a street of this width.
NEIGHBOR_METERS = 40


class AreaPlaces(Places):
    """The areas of all files. They may overlap, and then share views."""

    table_name = AREAS
    noun = "area"
    parameter = "area_id"
    lists_empty_places = True

    def __init__(self, snapshot: StudySnapshot, areas: StudyAreas) -> None:
        self._areas = areas
        self._shapes = areas.table["shape"].to_numpy(object)
        # Each drawn area is a layer of its own, so that drawing one never changes another.
        self._layer_codes = pd.factorize(areas.table["layer"])[0]
        is_drawn = (areas.table["layer"] == DRAWN_LAYER).to_numpy()
        self._layer_codes[is_drawn] = len(areas.layers) + np.arange(is_drawn.sum())
        points = shapely.point_on_surface(self._shapes)
        table = areas.table[["area_id", "name", "layer"]]
        table = table.assign(lat=shapely.get_y(points), lon=shapely.get_x(points))
        members = Members(np.empty(0, np.intp), np.empty(0, np.intp))
        if len(table):
            positions = (snapshot["lat"], snapshot["lon"], snapshot["heading"])
            members = Members(*assign_views_to_areas(self._shapes, self._layer_codes, *positions))
        super().__init__((AREAS, areas.version), table, members)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.table["area_id"].astype("str"))

    @cached_property
    def neighbors(self) -> csr_array:
        """Only areas of one file that do not overlap, so that a test counts no view twice."""
        first, second = ProximityIndex(self._shapes).find_within(self._shapes, NEIGHBOR_METERS)
        is_pair = (first < second) & (self._layer_codes[first] == self._layer_codes[second])
        first = first[is_pair]
        second = second[is_pair]
        sizes = shapely.area(self._shapes)
        overlaps = shapely.area(shapely.intersection(self._shapes[first], self._shapes[second]))
        is_separate = overlaps < 0.01 * np.minimum(sizes[first], sizes[second])
        return build_neighbor_matrix(first[is_separate], second[is_separate], len(self))

    def get_shapes(self, indices: np.ndarray) -> np.ndarray:
        return self._shapes[indices]

    def get_labels(self, indices: np.ndarray) -> list[str]:
        return self.table["name"].iloc[indices].tolist()

    @cached_property
    def own_columns(self) -> pd.DataFrame:
        frames = [pd.DataFrame()]
        for layer in self._areas.layers:
            own_columns = layer.own_columns
            if "name" in own_columns and own_columns["name"].equals(layer.names):
                own_columns = own_columns.drop(columns="name")
            frames.append(own_columns.astype(object).set_axis(layer.ids))
        fields = pd.concat(frames).reindex(self.ids).reset_index(drop=True)
        own_columns = rename_own_columns(convert_own_columns(fields, "The study's areas"))
        feature_ids = self._areas.table["feature_id"]
        if (feature_ids != "").any():
            own_columns.insert(0, "feature_id", feature_ids.mask(feature_ids == ""))
        return own_columns
