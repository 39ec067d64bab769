"""The brief's map: an image without text, and the positions of its numbers and street names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import shapely

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.exports.brief.typesetting import Document
from sidewalk_app.maps import static_map
from sidewalk_app.maps.figures import ReportFigure
from sidewalk_app.maps.map_frame import MapFrame, spread_markers
from sidewalk_app.maps.places.selectors import UnitType
from sidewalk_app.maps.places.storage import StoredLayer, get_streets
from sidewalk_app.maps.unit_types import describe_unit_type

# The width and the height of the map on the page, beside a list of places or without one.
NARROW_MAP_MM = (104, 118)
WIDE_MAP_MM = (174, 105)
PIXELS_PER_INCH = 400
MM_PER_INCH = 25.4
MARKER_DIAMETER_MM = 5
# A map that is too large to show streets is cut to this distance around the first place.
SURROUNDING_METERS = 15_000
MAX_STREET_LABELS = 22
MAX_LABEL_CANDIDATES = 150
CHARACTER_WIDTH_MM = 1.15
LABEL_HEIGHT_MM = 3.2


def build_place_map(
    document: Document, selection: Selection, unit_type: UnitType, places: list[Mapping[str, Any]]
) -> dict[str, Any] | None:
    """Return the map of SDI with a marker for each of `places`, or None if nothing is located.

    Each place has `lat`, `lon`, `marker` and `kind`.
    """
    layer = static_map.build_drawn_layer(selection, unit_type, "sdi")
    if not layer.data.rows["views"].any():
        return None
    size = np.array(NARROW_MAP_MM if places else WIDE_MAP_MM)
    frame = static_map.frame_layer(layer, size[0] / size[1])
    notes = []
    if places and not frame.shows_streets:
        frame = _frame_surroundings(layer, places[0], size[0] / size[1])
        notes.append(
            f"The photos lie far apart, so it has only those around {places[0]['marker']}."
        )
        places = [
            place
            for place in places
            if frame.box.contains(shapely.Point(frame.project(_get_position(place))))
        ]
    figure = ReportFigure(figsize=tuple(size / MM_PER_INCH), dpi=PIXELS_PER_INCH)
    axes = figure.add_axes((0, 0, 1, 1))
    static_map.draw_map(axes, selection, layer, frame)

    positions = np.array([_get_position(place) for place in places]).reshape(-1, 2)
    anchors = frame.to_fractions(frame.project(positions))
    marker_centers = spread_markers(anchors * size, size, MARKER_DIAMETER_MM)
    markers = [
        {"marker": place["marker"], "kind": place["kind"]}
        | dict(zip(("x", "y", "anchor_x", "anchor_y"), [*center / size, *anchor], strict=True))
        for place, center, anchor in zip(places, marker_centers, anchors, strict=True)
    ]
    streets = get_streets(selection.study)
    scale_label, scale_fraction = frame.describe_scale()
    return {
        "image": document.add_image(figure.encode("png"), "png"),
        "description": "A map of social dwelling, with the listed places numbered.",
        "aspect": size[0] / size[1],
        "markers": markers,
        "street_labels": _label_streets(streets, frame, size, marker_centers) if streets else [],
        "scale": {"label": scale_label, "fraction": scale_fraction},
        "legend": {
            "title": "Social dwelling",
            "classes": static_map.list_legend_entries(layer.data),
            "note": _describe_map(layer, streets, notes),
        },
    }


def _get_position(place: Mapping[str, Any]) -> np.ndarray:
    return np.array([place["lon"], place["lat"]])


def _frame_surroundings(
    layer: static_map.DrawnLayer, place: Mapping[str, Any], aspect: float
) -> MapFrame:
    """Frame `place` with the rows of `layer` that lie within SURROUNDING_METERS of it."""
    position = _get_position(place)
    offsets = MapFrame.from_positions(position[None], aspect).project(layer.positions)
    shapes = layer.shapes[np.hypot(*offsets.T) <= SURROUNDING_METERS]
    return MapFrame.from_positions(np.vstack([position, shapely.get_coordinates(shapes)]), aspect)


def _describe_map(
    layer: static_map.DrawnLayer, streets: StoredLayer | None, notes: list[str]
) -> str:
    sentences = [f"The map shows {describe_unit_type(layer.unit_type)}.", *notes]
    if layer.data.rows["thin"].any():
        sentences.append(f"Small or pale ones had under {SMALL_SAMPLE_VISITS} visits.")
    if streets is None:
        sentences.append("Gray dots are where the photos were taken.")
    elif streets.credit:
        sentences.append(f"Streets: {streets.credit}")
    return " ".join(sentences)


def _label_streets(
    streets: StoredLayer, frame: MapFrame, size: np.ndarray, marker_centers: np.ndarray
) -> list[dict[str, Any]]:
    """Return a label for each of the longest streets in view that overlaps nothing."""
    lines = frame.project_shapes(streets.shapes)
    segments = pd.DataFrame({"name": streets.names, "line": lines, "length": shapely.length(lines)})
    segments = segments[shapely.contains(frame.box, lines) & (segments["name"] != "")]
    names = segments.groupby("name")["length"].sum().nlargest(MAX_LABEL_CANDIDATES).index
    occupied = list(shapely.buffer(shapely.points(marker_centers), MARKER_DIAMETER_MM))
    page = shapely.box(1, 1, size[0] - 1, size[1] - 9)
    labels: list[dict[str, Any]] = []
    for name in names:
        street_lines = segments["line"][segments["name"] == name].to_numpy(object)
        # The middle of the street is tried first.
        middle = shapely.centroid(shapely.geometrycollections(street_lines))
        for line in street_lines[np.argsort(shapely.distance(street_lines, middle))][::2]:
            points = shapely.line_interpolate_point(line, [0.25, 0.75], normalized=True)
            start, end = frame.to_fractions(shapely.get_coordinates(points)) * size
            center = (start + end) / 2
            angle = (np.degrees(np.arctan2(*(end - start)[::-1])) + 90) % 180 - 90
            extent = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
            extent *= len(name) * CHARACTER_WIDTH_MM / 2
            footprint = shapely.LineString([center - extent, center + extent]).buffer(
                LABEL_HEIGHT_MM
            )
            if page.contains(footprint) and not shapely.intersects(occupied, footprint).any():
                occupied.append(footprint)
                x, y = center / size
                labels.append({"text": name, "x": x, "y": y, "angle": angle})
                break
        if len(labels) == MAX_STREET_LABELS:
            break
    return labels
