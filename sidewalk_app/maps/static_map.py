"""Drawing a layer, with the study's streets and areas, on Matplotlib axes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from shapely.plotting import patch_from_polygon

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps import layers
from sidewalk_app.maps.layers import BoundingBox, LayerData
from sidewalk_app.maps.legends import NO_DATA, NO_VALUE, SMALL_SAMPLE_SCALE
from sidewalk_app.maps.map_frame import MapFrame, shift_toward, split_lines
from sidewalk_app.maps.parameters import filter_area_file
from sidewalk_app.maps.places.selectors import UnitType, get_places
from sidewalk_app.maps.places.storage import get_areas, get_streets

BACKGROUND_COLOR = "#f6f5f2"
LINE_COLOR = "#b9bfc4"
OUTLINE_COLOR = "#5b6670"
MISSING_COLORS = {NO_VALUE: "#ffffff", NO_DATA: "#8b9298"}
SMALL_SAMPLE_OPACITY = 0.4
NO_DATA_OPACITY = 0.18
MAX_CAMERA_POSITIONS = 30_000
# A place smaller than this fraction of the map's width is drawn as a dot.
MIN_VISIBLE_FRACTION = 1 / 300
# The distance of a street's side from its centerline, as a fraction of the map's width.
SIDE_OFFSET_FRACTION = 1 / 450
MIN_SIDE_OFFSET_METERS = 5


@dataclass(frozen=True)
class DrawnLayer:
    """A layer, and the WGS 84 shape of each of its rows."""

    unit_type: UnitType
    data: LayerData
    shapes: np.ndarray

    @property
    def positions(self) -> np.ndarray:
        """The longitude and latitude of a point in each row's place."""
        return self.data.rows[["lon", "lat"]].to_numpy(float)


def build_drawn_layer(
    selection: Selection,
    unit_type: UnitType,
    layer: str,
    bbox: BoundingBox | None = None,
    area_file: str = "",
) -> DrawnLayer:
    """Return `layer` for places of `unit_type`.

    `bbox` restricts only single views, and `area_file` only areas.
    """
    if unit_type == layers.VIEWS:
        data = layers.build_view_layer(selection, layer, bbox)
        shapes = shapely.points(data.rows[["lon", "lat"]].to_numpy(float))
    else:
        data = layers.build_place_layer(selection, unit_type, layer)
        if area_file:
            data = replace(data, rows=filter_area_file(data.rows, {"area_file": area_file}))
        shapes = get_places(selection, unit_type).get_shapes(data.rows.index.to_numpy())
    return DrawnLayer(unit_type, data, np.asarray(shapes, object))


def frame_layer(layer: DrawnLayer, aspect: float, bbox: BoundingBox | None = None) -> MapFrame:
    """Frame `bbox` or, without one, the places that have views. `layer` must have a row."""
    if bbox:
        return MapFrame.from_bbox(bbox, aspect)
    has_views = layer.data.rows["shade"].to_numpy() != NO_DATA
    shapes = layer.shapes[has_views] if has_views.any() else layer.shapes
    return MapFrame.from_positions(shapely.get_coordinates(shapes), aspect)


def draw_map(axes: Axes, selection: Selection, layer: DrawnLayer, frame: MapFrame) -> None:
    """Draw `layer` over the streets, or over the cameras' positions if there are no streets."""
    axes.set(facecolor=BACKGROUND_COLOR, xticks=[], yticks=[])
    axes.spines[:].set_color(LINE_COLOR)
    shapes = frame.project_shapes(layer.shapes)
    centers = frame.project(layer.positions)
    colors = _assign_colors(layer)
    is_thin = layer.data.rows["thin"].to_numpy(bool) & (layer.data.rows["shade"].to_numpy() >= 0)
    dimension = shapely.get_dimensions(shapes[0])
    width = 2 * frame.half_size[0]
    sizes = shapely.minimum_bounding_radius(shapes) * 2
    if dimension == 0:
        axes.scatter(centers[:, 0], centers[:, 1], s=10, c=colors, ec=LINE_COLOR, lw=0.2, zorder=3)
    elif np.median(sizes) < width * MIN_VISIBLE_FRACTION and len(shapes) < 2000:
        dot_sizes = 60 * np.where(is_thin, SMALL_SAMPLE_SCALE, 1) ** 2
        axes.scatter(
            centers[:, 0], centers[:, 1], s=dot_sizes, c=colors, ec=OUTLINE_COLOR, lw=0.4, zorder=3
        )
    elif dimension == 1:
        _draw_sides(axes, shapes, centers, colors, is_thin, width)
    elif isinstance(layer.unit_type, int):
        _draw_cells(axes, shapes, centers, colors, is_thin)
    else:
        _draw_areas(axes, shapes, colors, is_thin)
    _draw_surroundings(axes, selection, frame, shows_polygons=dimension == 2)
    x_limits, y_limits = np.transpose([-frame.half_size, frame.half_size])
    axes.set(xlim=x_limits, ylim=y_limits)


def list_legend_entries(data: LayerData) -> list[dict[str, str]]:
    """Return the `label` and `color` of the classes, and of the missing values that occur."""
    entries = list(data.legend["classes"])
    for shade, label in ((NO_VALUE, data.legend["no_value"]), (NO_DATA, "No photos")):
        if (data.rows["shade"] == shade).any():
            entries.append({"label": label, "color": MISSING_COLORS[shade]})
    return entries


def build_palette(legend: dict[str, Any]) -> np.ndarray:
    """Return the RGBA color of each shade, from 0 to 1. Negative shades index it from its end."""
    class_colors = [entry["color"] for entry in legend["classes"]]
    return to_rgba_array([*class_colors, MISSING_COLORS[NO_DATA], MISSING_COLORS[NO_VALUE]])


def _assign_colors(layer: DrawnLayer) -> np.ndarray:
    """Return the RGBA color of each row."""
    shades = layer.data.rows["shade"].to_numpy()
    colors = build_palette(layer.data.legend)[shades]
    if not isinstance(layer.unit_type, int):
        colors[shades == NO_DATA, 3] = NO_DATA_OPACITY
    return colors


def _draw_cells(
    axes: Axes, shapes: np.ndarray, centers: np.ndarray, colors: np.ndarray, is_thin: np.ndarray
) -> None:
    rings, rows = split_lines(shapely.boundary(shapes))

    scales = np.where(is_thin, SMALL_SAMPLE_SCALE, 1)
    scaled_rings = [
        centers[row] + (ring - centers[row]) * scales[row]
        for ring, row in zip(rings, rows, strict=True)
    ]
    axes.add_collection(PolyCollection(rings, fc="white", ec=LINE_COLOR, lw=0.25))
    axes.add_collection(PolyCollection(scaled_rings, fc=colors[rows], ec="white", lw=0.25))


def _draw_areas(axes: Axes, shapes: np.ndarray, colors: np.ndarray, is_thin: np.ndarray) -> None:
    """Draw larger areas first, so that they hide no smaller ones."""
    colors[is_thin, 3] = SMALL_SAMPLE_OPACITY
    order = np.argsort(-shapely.area(shapes))
    paths = [patch_from_polygon(shape).get_path() for shape in shapes[order]]
    axes.add_collection(PathCollection(paths, facecolors=colors[order], edgecolors="none"))


def _draw_sides(
    axes: Axes,
    centerlines: np.ndarray,
    centers: np.ndarray,
    colors: np.ndarray,
    is_thin: np.ndarray,
    map_width: float,
) -> None:
    offset = max(map_width * SIDE_OFFSET_FRACTION, MIN_SIDE_OFFSET_METERS)
    lines, rows = split_lines(shift_toward(centerlines, centers, offset))
    points_per_meter = axes.bbox.width * 72 / axes.figure.dpi / map_width
    widths = np.where(is_thin, SMALL_SAMPLE_SCALE, 1) * 1.8 * offset * points_per_meter
    colors[is_thin, 3] = SMALL_SAMPLE_OPACITY
    axes.add_collection(LineCollection(lines, colors=colors[rows], lw=widths[rows], zorder=3))


def _draw_surroundings(
    axes: Axes, selection: Selection, frame: MapFrame, *, shows_polygons: bool
) -> None:
    if streets := get_streets(selection.study):
        lines, _ = split_lines(frame.select_visible(streets.shapes))
        axes.add_collection(LineCollection(lines, colors=[(OUTLINE_COLOR, 0.5)], lw=0.3))
    elif shows_polygons:
        positions = np.column_stack([selection.get_column("lon"), selection.get_column("lat")])
        points = frame.project(positions)
        points = points[(np.abs(points) <= frame.half_size).all(axis=1)]
        points = points[:: len(points) // MAX_CAMERA_POSITIONS + 1]
        axes.scatter(
            points[:, 0], points[:, 1], s=0.35, color=OUTLINE_COLOR, alpha=0.5, lw=0, zorder=2
        )
    areas = frame.select_visible(get_areas(selection.study).table["shape"].to_numpy(object))
    outlines, _ = split_lines(shapely.boundary(areas))
    # The outline of a block runs along its street, and must not hide the color of that side.
    style = {"lw": 0.5, "zorder": 4} if shows_polygons else {"lw": 0.3, "zorder": 1, "alpha": 0.5}
    axes.add_collection(LineCollection(outlines, colors=OUTLINE_COLOR, **style))
