"""The sides of street segments as places."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pipeline.spatial.network import BOTH_SIDES, BOTH_SLOT, SLOT_COUNT
from pipeline.tables.feature_columns import format_cells
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.maps.places.base import (
    Members,
    Places,
    build_neighbor_matrix,
    rename_own_columns,
)
from sidewalk_app.maps.places.storage import StoredLayer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SEGMENTS = "segments"
# The distance from the centerline of a side's `lat` and `lon`.
SIDE_OFFSET_METERS = 8


class SegmentPlaces(Places):
    """The sides that a view has snapped to or, with `include_unseen`, every compass side.

    `sides` holds each place as `segment * SLOT_COUNT + slot`, ascending. A place's id is its side
    and the user's id, as in "east:1042".
    """

    table_name = SEGMENTS
    noun = "street side"
    parameter = "segment"
    map_zoom = 15.5

    def __init__(
        self, streets: StoredLayer, view_sides: np.ndarray, *, include_unseen: bool = False
    ) -> None:
        self.streets = streets
        self.lists_empty_places = include_unseen
        self._view_sides = view_sides
        members = Members.from_view_places(view_sides)
        is_listed = np.bincount(members.places, minlength=len(streets) * SLOT_COUNT) > 0
        if include_unseen:
            is_listed |= np.arange(len(is_listed)) % SLOT_COUNT != BOTH_SLOT
        self.sides = np.flatnonzero(is_listed)
        self.segments = self.sides // SLOT_COUNT
        lat, lon = streets.network.locate_sides(self.sides, SIDE_OFFSET_METERS)
        names = streets.names.mask(streets.names == "")
        table = pd.DataFrame(
            {
                "segment_id": streets.ids.array.take(self.segments),
                "side": pd.array(streets.network.get_side_names(self.sides), "str"),
                "name": names.array.take(self.segments),
                "lat": lat,
                "lon": lon,
            }
        )
        members = Members(members.views, (np.cumsum(is_listed) - 1)[members.places])
        super().__init__((SEGMENTS, streets.version, include_unseen), table, members)

    @classmethod
    def from_snapshot(cls, snapshot: StudySnapshot, streets: StoredLayer) -> SegmentPlaces:
        """Snap the views of `snapshot` to `streets`."""
        is_sideview = snapshot.match_values("side", ["left", "right"])
        positions = (snapshot["lat"], snapshot["lon"], snapshot["heading"])
        return cls(streets, streets.network.snap_views(*positions, is_sideview))

    @cached_property
    def with_unseen(self) -> SegmentPlaces:
        """These places and every other compass side, as the `segments` table lists them."""
        return SegmentPlaces(self.streets, self._view_sides, include_unseen=True)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.table["side"] + ":" + self.table["segment_id"])

    @cached_property
    def neighbors(self) -> csr_array:
        """The same side of the segments that meet this one, which is where its sidewalk goes on."""
        network = self.streets.network
        first, second = network.find_connected_segments()
        is_parallel = network.runs_north[first] == network.runs_north[second]
        pairs = np.array([first[is_parallel], second[is_parallel]])
        side_pairs = np.hstack([pairs * SLOT_COUNT + slot for slot in range(SLOT_COUNT)])
        place_indices = np.full(len(network) * SLOT_COUNT, -1)
        place_indices[self.sides] = np.arange(len(self))
        place_pairs = place_indices[side_pairs]
        rows, columns = place_pairs[:, (place_pairs >= 0).all(axis=0)]
        return build_neighbor_matrix(rows, columns, len(self))

    def get_shapes(self, indices: np.ndarray) -> np.ndarray:
        """Return the centerlines, which the sides of one segment share."""
        return self.streets.shapes[self.segments[indices]]

    def get_labels(self, indices: np.ndarray) -> list[str]:
        labels = self.streets.labels.iloc[self.segments[indices]]
        return [
            f"{label}, both sides" if side == BOTH_SIDES else f"{label}, {side} side"
            for label, side in zip(labels, self.table["side"].iloc[indices], strict=True)
        ]

    @cached_property
    def own_columns(self) -> pd.DataFrame:
        own_columns = self.streets.own_columns
        standard_columns = {"segment_id": self.streets.ids, "name": self.streets.names}
        repeated_headers = [
            header
            for header, values in own_columns.items()
            if header.casefold() in standard_columns
            and format_cells(values).equals(standard_columns[header.casefold()])
        ]
        own_columns = rename_own_columns(own_columns.drop(columns=repeated_headers))
        own_columns = own_columns.take(self.segments).reset_index(drop=True)
        own_columns.insert(0, "place_label", pd.array(self.get_labels(np.arange(len(self))), "str"))
        return own_columns
