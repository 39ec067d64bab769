"""The features of any one layer as places: whole segments, one file's areas, lines or points."""

from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import shapely

from pipeline.spatial.proximity import NEAR_METERS, build_points
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.models import FeatureLayer
from sidewalk_app.maps.places.base import Members, Places, build_neighbor_matrix
from sidewalk_app.maps.places.selectors import get_or_build_places, get_places, get_segment_places
from sidewalk_app.maps.places.storage import AREAS, StoredLayer

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class FeaturePlaces(Places):
    """A place for each feature of `layer`, in its order."""

    table_name = "features"
    noun = "feature"
    parameter = "feature_id"
    map_zoom = 15.5
    lists_empty_places = True

    def __init__(self, layer: StoredLayer, members: Members, radius_meters: float) -> None:
        self.layer = layer
        points = shapely.point_on_surface(layer.shapes)
        table = pd.DataFrame({"feature_id": layer.ids, "place_label": layer.labels})
        table = table.assign(lat=shapely.get_y(points), lon=shapely.get_x(points))
        super().__init__((layer.key, layer.version, radius_meters), table, members)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.layer.ids)

    @cached_property
    def neighbors(self) -> csr_array:
        shapes = self.layer.shapes
        return build_neighbor_matrix(*self.layer.proximity.find_within(shapes, 0), len(self))

    def get_shapes(self, indices: np.ndarray) -> np.ndarray:
        return self.layer.shapes[indices]

    def get_labels(self, indices: np.ndarray) -> list[str]:
        return self.layer.labels.iloc[indices].tolist()

    def format_map_query(self, index: int) -> str:
        """The map has no panel for a feature, so this only centers it."""
        return urlencode({"overlays": self.layer.key, "at": self._format_position(index)})


def get_feature_places(
    selection: Selection, layer: StoredLayer, radius_meters: float = NEAR_METERS
) -> FeaturePlaces:
    """Return the features of `layer` with their views.

    Streets and areas have the views that the map gives them. Of other features, each view belongs
    to the one nearest to its camera, if that is within `radius_meters`.
    """

    def build_places() -> FeaturePlaces:
        return FeaturePlaces(layer, _find_members(selection, layer, radius_meters), radius_meters)

    key = (layer.key, layer.version, radius_meters)
    return get_or_build_places(selection.snapshot, key, build_places)


def _find_members(selection: Selection, layer: StoredLayer, radius_meters: float) -> Members:
    if layer.kind == FeatureLayer.Kind.STREETS:
        sides = get_segment_places(selection)
        return Members(sides.members.views, sides.segments[sides.members.places])
    if layer.kind == AREAS:
        areas = get_places(selection, AREAS)
        features = pd.Index(layer.ids).get_indexer(areas.ids)[areas.members.places]
        return Members(areas.members.views[features >= 0], features[features >= 0])
    # The views of a panorama share one position.
    snapshot = selection.snapshot
    positions, inverse = np.unique(snapshot["lat"] + 1j * snapshot["lon"], return_inverse=True)
    cameras = build_points(positions.real, positions.imag)
    features, _ = layer.proximity.find_nearest(cameras, radius_meters)
    return Members.from_view_places(features[inverse])
