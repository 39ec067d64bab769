"""The places that a comparison can name. `place_search` finds them by name.

A place's id is an H3 cell, `area:ID`, `file:NAME` for all the areas of a file, `segment:ID` for a
whole street segment, `east:ID` and the like for one side of it, or REST.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h3
import numpy as np
import pandas as pd
import shapely

from pipeline.errors import TableError
from pipeline.measures.hexes import RESOLUTIONS
from pipeline.measures.shapes import build_cell_polygons
from pipeline.spatial.facing import assign_views_to_areas
from pipeline.spatial.network import BOTH_SLOT, SLOT_COUNT, STREET_SIDES, StreetNetwork
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.selectors import (
    PlaceReference,
    find_area_names,
    find_street_labels,
    get_places,
    get_segment_places,
    label_places,
)
from sidewalk_app.maps.places.storage import AREAS, get_streets

# Every located view that is not in the other place of the comparison.
REST = "rest"
REST_LABEL = "The rest of the study"
MAX_NAMED_PLACES = 3
PLACE_ID_HELP = (
    "An H3 cell, area:ID, file:NAME for all the areas of a file, segment:ID for a street segment, "
    f"east:ID and the like for one side of it, or {REST}."
)


@dataclass(frozen=True)
class Place:
    """`mask` marks the selection's views in the place. `shape` is in WGS 84, and empty for REST."""

    label: str
    mask: np.ndarray
    shape: shapely.Geometry


def find_place(selection: Selection, place_ids: Sequence[str], parameter: str) -> Place:
    """Return the union of `place_ids`. Raises ParameterError, naming `parameter`, for a bad id."""
    if list(place_ids) == [REST]:
        is_located = ~np.isnan(selection.get_column("lat"))
        return Place(REST_LABEL, is_located, shapely.Polygon())
    places = [_find_one_place(selection, place_id, parameter) for place_id in place_ids]
    label = "; ".join(place.label for place in places)
    if len(places) > MAX_NAMED_PLACES:
        label = f"{places[0].label} and {len(places) - 1} more places"
    mask = np.any([place.mask for place in places], axis=0)
    return Place(label, mask, shapely.union_all([place.shape for place in places]))


def format_place_id(place: PlaceReference) -> str:
    """Return the id that `find_place` takes for one place."""
    return f"area:{place.place_id}" if place.unit_type == AREAS else place.place_id


def read_place(selection: Selection, path: Path) -> Place:
    """Return the union of a file's polygons or, if it has none, its streets. Nothing is stored."""
    # Deferred because the readers of GIS files are slow to import.
    from pipeline.tables.features import LINES, POLYGONS, read_features

    features = read_features(path.read_bytes(), path.name).features_by_kind
    lat, lon, heading = (selection.get_column(name) for name in ("lat", "lon", "heading"))
    if POLYGONS in features:
        shapes = features[POLYGONS].shapes
        rows, _ = assign_views_to_areas(shapes, np.zeros(len(shapes), int), lat, lon, heading)
        mask = np.bincount(rows, minlength=len(lat)) > 0
    elif LINES in features:
        shapes = features[LINES].shapes
        is_sideview = selection.snapshot.match_values("side", ["left", "right"])[selection.indices]
        sides = StreetNetwork(shapes).snap_views(lat, lon, heading, is_sideview)
        # A sideview that looks along one of the lines was taken from a cross street.
        is_crossing = is_sideview & ~np.isnan(heading) & (sides % SLOT_COUNT == BOTH_SLOT)
        mask = (sides >= 0) & ~is_crossing
    else:
        raise TableError(f"{path.name} has no polygons or lines. Points enclose no area.")
    return Place(path.name, mask, shapely.union_all(shapes))


def describe_places(selection: Selection, places: Places, table: pd.DataFrame) -> pd.DataFrame:
    """Replace `table`'s column `unit`, an index into `places`, by the places' ids and `name`."""
    indices = table["unit"].to_numpy()
    names = pd.array(label_places(selection.study, places, indices), "str")
    identifiers = places.table.take(indices).set_axis(table.index).assign(name=names)
    identifiers = identifiers.drop(columns="place_label", errors="ignore")
    return pd.concat([identifiers, table.drop(columns="unit")], axis=1).set_axis(indices)


def match_street_side(selection: Selection, side: str) -> np.ndarray:
    """Return a mask of the selected views that face the compass `side` of their street."""
    places = get_segment_places(selection)
    return _match_views(selection, places, np.flatnonzero(places.table["side"] == side))


def name_positions(selection: Selection, lat: np.ndarray, lon: np.ndarray) -> list[str]:
    """Return the name of the place at each position, or "" where there is none."""
    study = selection.study
    names = zip(find_street_labels(study, lat, lon), find_area_names(study, lat, lon), strict=True)
    return [street_label or area_name for street_label, area_name in names]


def _find_one_place(selection: Selection, place_id: str, parameter: str) -> Place:
    if _is_cell_id(place_id):
        cells = get_places(selection, h3.get_resolution(place_id))
        indices = np.flatnonzero(cells.ids == place_id.lower())
        labels = label_places(selection.study, cells, indices) or [_label_cell(place_id)]
        mask = _match_views(selection, cells, indices)
        return Place(labels[0], mask, build_cell_polygons([place_id])[0])
    kind, _, key = place_id.partition(":")
    places: Places
    if kind in ("area", "file"):
        places = get_places(selection, AREAS)
        indices = np.flatnonzero((places.ids if kind == "area" else places.table["layer"]) == key)
    elif kind in ("segment", *STREET_SIDES) and get_streets(selection.study):
        places = get_segment_places(selection).with_unseen
        is_match = places.table["segment_id"] == key
        if kind != "segment":
            is_match &= places.table["side"] == kind
        indices = np.flatnonzero(is_match)
    else:
        raise ParameterError(
            parameter, f"{place_id!r} is not a place. Give one of: {PLACE_ID_HELP}"
        )
    if not len(indices):
        noun = f"{kind} side of the segment" if kind in STREET_SIDES else kind
        raise ParameterError(parameter, f"The study has no {noun} {key!r}.")
    label = key if kind == "file" else places.get_labels(indices[:1])[0]
    if kind == "segment":
        label = label.rpartition(", ")[0]
    shape = shapely.union_all(places.get_shapes(indices))
    return Place(label, _match_views(selection, places, indices), shape)


def _match_views(selection: Selection, places: Places, indices: np.ndarray) -> np.ndarray:
    mask = np.zeros(len(selection.snapshot), bool)
    mask[places.find_views(indices)] = True
    return mask[selection.indices]


def _is_cell_id(text: str) -> bool:
    if not re.fullmatch("[0-9a-fA-F]{15}", text):
        return False
    return h3.is_valid_cell(text) and h3.get_resolution(text) in RESOLUTIONS


def _label_cell(hex_id: str) -> str:
    lat, lon = h3.cell_to_latlng(hex_id)
    return f"The cell at {lat:.4f}, {lon:.4f}"
