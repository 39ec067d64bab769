"""A Mercator plane, in which bearings are true and a study may span several cities."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from pipeline.geodesy import EARTH_RADIUS_METERS

MAX_LATITUDE = 89.0


@dataclass(frozen=True)
class Plane:
    """Points are complex numbers, east in the real part. A unit is a meter only at the equator.

    The plane is cut opposite `central_longitude`, which is 0 or 180.
    """

    central_longitude: float = 0

    @classmethod
    def fit(cls, shapes: np.ndarray) -> "Plane":
        """Return a plane whose cut avoids `shapes`, which are in longitude and latitude."""
        longitudes = np.abs(shapely.get_coordinates(shapes)[:, 0])
        return cls(180 if len(longitudes) and longitudes.min() > 90 else 0)

    def project_points(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        """Convert degrees to points of the plane. NaN stays NaN."""
        east = np.asarray(lon, float)
        if self.central_longitude:
            east = east % 360 - 180
        north = np.arcsinh(np.tan(np.radians(np.clip(lat, -MAX_LATITUDE, MAX_LATITUDE))))
        return EARTH_RADIUS_METERS * (np.radians(east) + 1j * north)

    def unproject_points(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the latitudes and longitudes of `points`, in degrees."""
        lat = np.degrees(np.arctan(np.sinh(points.imag / EARTH_RADIUS_METERS)))
        lon = np.degrees(points.real / EARTH_RADIUS_METERS) + self.central_longitude
        return lat, np.where(lon > 180, lon - 360, lon)

    def project_shapes(self, shapes: np.ndarray) -> np.ndarray:
        """Convert shapely geometries from longitude and latitude to the plane."""
        return shapely.transform(
            shapes, lambda xy: split_coordinates(self.project_points(xy[:, 1], xy[:, 0]))
        )


def compute_scale(north: np.ndarray) -> np.ndarray:
    """Return the plane's units in one meter, at the ordinates `north`."""
    return np.cosh(north / EARTH_RADIUS_METERS)


def compute_directions(heading: np.ndarray) -> np.ndarray:
    """Convert degrees clockwise from north to unit vectors of the plane. NaN stays NaN."""
    radians = np.radians(np.asarray(heading, float))
    return np.sin(radians) + 1j * np.cos(radians)


def split_coordinates(points: np.ndarray) -> np.ndarray:
    """Convert complex `points` to an N x 2 array."""
    return np.column_stack([points.real, points.imag])


def join_coordinates(coordinates: np.ndarray) -> np.ndarray:
    """Convert an N x 2 array to complex points."""
    return coordinates[:, 0] + 1j * coordinates[:, 1]
