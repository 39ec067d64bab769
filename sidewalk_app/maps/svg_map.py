"""Shapes, streets and a scale bar as the coordinates of a small map that a page draws in SVG."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from sidewalk_app.maps.map_frame import MapFrame, split_lines
from sidewalk_app.maps.places.storage import get_streets
from sidewalk_app.studies.models import Study

# More streets than this would be a gray area at the map's size, and a large page.
MAX_STREET_COUNT = 6000


@dataclass(frozen=True)
class SvgMap:
    """`frame` as a drawing of `size`, its width and height in SVG units."""

    frame: MapFrame
    size: tuple[int, int]

    def locate_points(self, points: np.ndarray) -> np.ndarray:
        """Convert the frame's projected points to SVG coordinates."""
        return self.frame.to_fractions(points) * self.size

    def format_path(self, shapes: Any) -> str:
        """Return the SVG path data of projected lines, or of the outlines of projected polygons."""
        parts = shapely.get_parts(shapely.get_parts(shapes))
        is_polygon = shapely.get_dimensions(parts) == 2
        lines, _ = split_lines(np.where(is_polygon, shapely.boundary(parts), parts))
        return "".join(
            "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in self.locate_points(line).tolist())
            for line in lines
        )

    def describe_background(self, study: Study) -> dict[str, Any]:
        """Return the drawing's size, the path of the study's streets in it, and its scale bar."""
        streets = get_streets(study)
        lines = self.frame.select_visible(streets.shapes) if streets else np.empty(0, object)
        scale_label, scale_fraction = self.frame.describe_scale()
        width, height = self.size
        return {
            "width": width,
            "height": height,
            "streets": self.format_path(lines) if len(lines) <= MAX_STREET_COUNT else "",
            "credit": streets.credit if streets else "",
            "scale_label": scale_label,
            "scale_width": round(scale_fraction * width),
        }
