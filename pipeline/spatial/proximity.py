"""Distances in meters between shapes that are given in longitude and latitude."""

import numpy as np
import shapely

from pipeline.spatial.edges import select_minima
from pipeline.spatial.projection import Plane, compute_scale

# The maximum distance at which a feature counts as near a place.
NEAR_METERS = 50


class ProximityIndex:
    """Finds those of `features` that are near other shapes. A shape of None is near nothing."""

    def __init__(self, features: np.ndarray) -> None:
        self._plane = Plane.fit(features)
        self._tree = shapely.STRtree(self._plane.project_shapes(features))

    def find_within(self, shapes: np.ndarray, meters: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of a shape and of a feature for each pair at most `meters` apart."""
        projected, scale = self._project(shapes)
        shape_indices, feature_indices = self._tree.query(projected, "dwithin", meters * scale)
        return shape_indices, feature_indices

    def find_nearest(
        self, shapes: np.ndarray, max_meters: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each shape's nearest feature and its distance, or -1 and NaN if there is none.

        Of features at the same distance, as polygons around a point, the smallest is returned.
        """
        projected, scale = self._project(shapes)
        max_distance = None if max_meters is None else max_meters * scale.max(initial=1)
        (rows, features), distances = self._tree.query_nearest(
            projected, max_distance, return_distance=True
        )
        meters = distances / scale[rows]
        best = select_minima(rows, shapely.area(self._tree.geometries[features]), features)
        if max_meters is not None:
            best = best[meters[best] <= max_meters]
        nearest = np.full(len(shapes), -1)
        nearest[rows[best]] = features[best]
        nearest_meters = np.full(len(shapes), np.nan)
        nearest_meters[rows[best]] = meters[best]
        return nearest, nearest_meters

    def _project(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `shapes` in the plane, and the plane's units in one meter at each."""
        projected = self._plane.project_shapes(shapes)
        bounds = shapely.bounds(projected)
        return projected, compute_scale(np.nan_to_num(bounds[:, 1] + bounds[:, 3]) / 2)


def build_points(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Return shapely points, with None where the position is NaN."""
    is_located = ~np.isnan(lat)
    points = np.full(len(lat), None, object)
    points[is_located] = shapely.points(lon[is_located], lat[is_located])
    return points
