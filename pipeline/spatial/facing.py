"""The areas that each view belongs to: those around its camera, or the block that it faces."""

import numpy as np
import pandas as pd
import shapely

from pipeline.spatial.edges import EdgeIndex, select_minima
from pipeline.spatial.projection import Plane, compute_directions, compute_scale

# From outside every area, a view takes the first one in its line of sight within this distance.
MAX_FACING_METERS = 25
# The typical distance from a camera to the sidewalk that it shows.
SIDEWALK_METERS = 10


def assign_views_to_areas(
    shapes: np.ndarray, layers: np.ndarray, lat: np.ndarray, lon: np.ndarray, heading: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of a view and of an area for each membership, ordered by view.

    `shapes` are polygons in longitude and latitude, and `layers` has an integer for each. The areas
    of one layer compete for a view. It belongs to those around its camera, unless it looks over a
    boundary into another area. If its camera is in none, it belongs to the first one that it faces.
    """
    plane = Plane.fit(shapes)
    points = plane.project_points(lat, lon)
    sight_lines = compute_directions(heading) * compute_scale(points.imag)
    inside = _find_containing_areas(shapes, lat, lon)
    crossings = _find_crossings(plane.project_shapes(shapes), points, sight_lines)

    near_views = np.unique(crossings["view"][crossings["meters"] <= SIDEWALK_METERS])
    targets = points[near_views] + SIDEWALK_METERS * sight_lines[near_views]
    ahead = _find_containing_areas(shapes, *plane.unproject_points(targets))
    ahead["view"] = near_views[ahead["view"]]

    def get_area_keys(pairs: pd.DataFrame) -> pd.Series:
        return pairs["view"] * len(shapes) + pairs["area"]

    def get_layer_keys(pairs: pd.DataFrame) -> pd.Series:
        return pairs["view"] * (layers.max(initial=0) + 1) + layers[pairs["area"]]

    has_camera_inside = get_layer_keys(ahead).isin(get_layer_keys(inside))
    entered = ahead[has_camera_inside & ~get_area_keys(ahead).isin(get_area_keys(inside))]
    is_left_behind = get_layer_keys(inside).isin(get_layer_keys(entered))
    is_left_behind &= ~get_area_keys(inside).isin(get_area_keys(ahead))
    faced = crossings[~get_layer_keys(crossings).isin(get_layer_keys(inside))]
    criteria = (faced["meters"].to_numpy(), faced["area"].to_numpy())
    faced = faced.iloc[select_minima(get_layer_keys(faced).to_numpy(), *criteria)]

    members = pd.concat([inside[~is_left_behind], entered, faced[["view", "area"]]])
    members = members.sort_values("view", kind="stable")
    return members["view"].to_numpy(np.intp), members["area"].to_numpy(np.intp)


def _find_containing_areas(shapes: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> pd.DataFrame:
    """Return the index of each point, as `view`, with each `area` that covers it."""
    order = np.argsort(lon)
    sorted_lon = lon[order]
    sorted_lat = lat[order]
    views_by_area = []
    for shape in shapes:
        # Only the points in the bounding box are tested, found by a binary search on longitude.
        west, south, east, north = shape.bounds
        rows = np.arange(sorted_lon.searchsorted(west), sorted_lon.searchsorted(east, "right"))
        rows = rows[(sorted_lat[rows] >= south) & (sorted_lat[rows] <= north)]
        is_inside = shapely.intersects_xy(shape, sorted_lon[rows], sorted_lat[rows])
        views_by_area.append(order[rows[is_inside]])
    areas = np.repeat(np.arange(len(shapes)), [len(views) for views in views_by_area])
    return pd.DataFrame({"view": np.concatenate([order[:0], *views_by_area]), "area": areas})


def _find_crossings(
    polygons: np.ndarray, points: np.ndarray, sight_lines: np.ndarray
) -> pd.DataFrame:
    """Return the `view`, the `area` and the `meters` wherever a line of sight crosses an outline.

    Each of `sight_lines` is one meter long, or NaN for a view without a heading.
    """
    rings, ring_areas = shapely.get_parts(shapely.boundary(polygons), return_index=True)
    edges = EdgeIndex(rings, MAX_FACING_METERS)
    no_rows = np.empty(0, np.intp)
    chunks = [pd.DataFrame({"view": no_rows, "area": no_rows, "meters": np.empty(0)})]
    cameras = np.where(np.isnan(sight_lines), np.nan, points)
    for views, edge_indices in edges.iter_candidates(cameras):
        # In these coordinates the camera is at 0, and looks along the real axis.
        starts = (edges.start[edge_indices] - points[views]) / sight_lines[views]
        vectors = edges.vector[edge_indices] / sight_lines[views]
        with np.errstate(divide="ignore", invalid="ignore"):
            fractions = -starts.imag / vectors.imag
            meters = starts.real + fractions * vectors.real
        is_crossed = (np.abs(fractions - 0.5) <= 0.5 + 1e-9) & (meters >= 0)
        is_crossed &= meters <= MAX_FACING_METERS
        areas = ring_areas[edges.line[edge_indices]]
        chunks.append(pd.DataFrame({"view": views, "area": areas, "meters": meters})[is_crossed])
    return pd.concat(chunks, ignore_index=True)
