"""Finding a study's places of any type."""

import hashlib
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import h3
import numpy as np
import shapely
from cachetools import LRUCache, cached

from pipeline.errors import SidewalkError
from pipeline.spatial.proximity import build_points
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.maps.places.areas import AreaPlaces
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.cells import CellPlaces
from sidewalk_app.maps.places.segments import SEGMENTS, SegmentPlaces
from sidewalk_app.maps.places.storage import AREAS, get_areas, get_streets
from sidewalk_app.studies.models import Study

# An H3 resolution for cells, or AREAS or SEGMENTS.
type UnitType = int | str

# A position is named after a street that is at most this far away.
MAX_STREET_NAME_METERS = 100


@dataclass(frozen=True)
class PlaceReference:
    """One place, by its type and its element of `Places.ids`."""

    unit_type: UnitType
    place_id: str

    @classmethod
    def from_hex_id(cls, hex_id: str) -> PlaceReference:
        """Refer to a cell."""
        return cls(h3.get_resolution(hex_id), hex_id)


def get_places(selection: Selection, unit_type: UnitType) -> Places:
    """Return the study's places of one type. Raises SidewalkError for SEGMENTS without streets."""
    snapshot = selection.snapshot
    if isinstance(unit_type, int):
        key = ("cell_places", unit_type)
        return snapshot.get_or_compute(key, lambda: CellPlaces(snapshot, unit_type))
    if unit_type == SEGMENTS:
        return get_segment_places(selection)
    areas = get_areas(selection.study)
    return get_or_build_places(
        snapshot, (AREAS, areas.version), lambda: AreaPlaces(snapshot, areas)
    )


def get_segment_places(selection: Selection) -> SegmentPlaces:
    """Return the street sides that have views. Raises SidewalkError if there are no streets."""
    snapshot = selection.snapshot
    streets = get_streets(selection.study)
    if streets is None:
        raise SidewalkError(
            f"{selection.study.name} has no streets. Add centerlines on its Layers page, "
            "or with the layer command."
        )
    key = (SEGMENTS, streets.version)
    return get_or_build_places(
        snapshot, key, lambda: SegmentPlaces.from_snapshot(snapshot, streets)
    )


def get_requested_places(query: Mapping[str, Any]) -> tuple[PlaceReference, ...]:
    """Return the cell, the area and the street side that parsed parameters name, if any."""
    references = []
    if hex_id := query.get("hex_id"):
        references.append(PlaceReference.from_hex_id(hex_id))
    if area_id := query.get("area_id"):
        references.append(PlaceReference(AREAS, str(area_id)))
    if segment := query.get("segment"):
        references.append(PlaceReference(SEGMENTS, segment))
    return tuple(references)


def find_place_views(selection: Selection, place: PlaceReference) -> np.ndarray:
    """Return the snapshot indices of all the views in `place`, whatever the filters."""
    places = get_places(selection, place.unit_type)
    index = places.find_index(place.place_id)
    return places.find_views([] if index is None else [index])


def find_area_names(study: Study, lat: np.ndarray, lon: np.ndarray) -> list[str]:
    """Return the name of the smallest area that contains each point, or "" if none does."""
    areas = get_areas(study).table
    areas = areas.iloc[np.argsort(shapely.area(areas["shape"].to_numpy(object)))]
    points, matches = shapely.STRtree(areas["shape"]).query(build_points(lat, lon), "intersects")
    # The index after the last area stands for none.
    smallest = np.full(len(lat), len(areas))
    np.minimum.at(smallest, points, matches)
    return np.array([*areas["name"], ""], object)[smallest].tolist()


def find_street_labels(study: Study, lat: np.ndarray, lon: np.ndarray) -> list[str]:
    """Return the label of the segment nearest to each point, or "" if no street is near."""
    streets = get_streets(study)
    if streets is None:
        return [""] * len(lat)
    segments, _ = streets.proximity.find_nearest(build_points(lat, lon), MAX_STREET_NAME_METERS)
    return streets.labels.take(segments).where(segments >= 0, "").tolist()


def label_places(study: Study, places: Places, indices: np.ndarray) -> list[str]:
    """Return `places.get_labels(indices)`, but with each cell named after a street or an area.

    A label that several of the places share gets the coordinates of each.
    """
    labels = places.get_labels(indices)
    lat, lon = places.get_anchors(indices)
    if isinstance(places, CellPlaces):
        for row, area_name in enumerate(find_area_names(study, lat, lon)):
            if area_name:
                labels[row] = f"A cell in {area_name}"
        for row, street_label in enumerate(find_street_labels(study, lat, lon)):
            if street_label:
                labels[row] = f"Around {street_label}"
    place_counts = Counter(label for label, _ in set(zip(labels, indices, strict=True)))
    return [
        f"{label} ({lat[row]:.4f}, {lon[row]:.4f})" if place_counts[label] > 1 else label
        for row, label in enumerate(labels)
    ]


def label_place(selection: Selection, place: PlaceReference) -> str:
    """Return what pages call one place, or its id if no view has ever been in it."""
    places = get_places(selection, place.unit_type)
    index = places.find_index(place.place_id)
    if index is None:
        return place.place_id
    return label_places(selection.study, places, np.array([index]))[0]


def _get_cache_key(snapshot: StudySnapshot, key: Hashable, _build: object) -> Hashable:
    """Analysis moves no view, so the places of one snapshot also serve later ones."""

    def compute_digest() -> bytes:
        digest = hashlib.sha256()
        for name in ("lat", "lon", "heading", "side"):
            digest.update(np.ascontiguousarray(snapshot[name]).data)
        return digest.digest()

    return key, snapshot.get_or_compute("position_digest", compute_digest)


# With a condition, concurrent requests wait for one result and do not each compute it.
@cached(LRUCache(maxsize=12), key=_get_cache_key, condition=threading.Condition())
def get_or_build_places[T: Places](
    _snapshot: StudySnapshot, _key: Hashable, build: Callable[[], T]
) -> T:
    """Return the result of `build`, memoized by `key` and the positions of the views."""
    return build()
