"""The map of the shortlist: its ranks over the study's streets."""

from typing import Any

from sidewalk_app.maps.map_frame import MapFrame, spread_markers
from sidewalk_app.maps.places.storage import get_streets
from sidewalk_app.maps.seats.shortlist import Shortlist
from sidewalk_app.maps.svg_map import SvgMap
from sidewalk_app.studies.models import Study

DRAWING_SIZE = (420, 315)
MARKER_DIAMETER = 22
# The map shows this much more than the places, so that they have streets around them.
CONTEXT_FACTOR = 1.25


def build_marker_map(study: Study, shortlist: Shortlist) -> dict[str, Any] | None:
    """Return the background and the `markers`, or None if there is no row or no street to draw."""
    if shortlist.rows.empty or get_streets(study) is None:
        return None
    positions = shortlist.rows[["lon", "lat"]].to_numpy()
    frame = MapFrame.from_positions(positions, DRAWING_SIZE[0] / DRAWING_SIZE[1])
    frame = MapFrame(frame.center, frame.half_size * CONTEXT_FACTOR)
    drawing = SvgMap(frame, DRAWING_SIZE)
    background = drawing.describe_background(study)
    if not frame.shows_streets or not background["streets"]:
        return None
    anchors = drawing.locate_points(frame.project(positions))
    centers = spread_markers(anchors, DRAWING_SIZE, MARKER_DIAMETER)
    markers = [
        {"rank": rank, "center": f"{x:.1f} {y:.1f}", "anchor": f"{anchor_x:.1f} {anchor_y:.1f}"}
        for rank, (x, y), (anchor_x, anchor_y) in zip(
            shortlist.rows["rank"], centers, anchors, strict=True
        )
    ]
    return background | {"markers": markers}
