"""Short distances on a spherical Earth."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_METERS = 6_371_008.8


def compute_earth_points(lat: ArrayLike, lon: ArrayLike) -> NDArray[np.float64]:
    """Convert degrees to N x 3 meters from the Earth's center, for Euclidean short distances."""
    lat_radians = np.radians(lat)
    lon_radians = np.radians(lon)
    x = np.cos(lat_radians) * np.cos(lon_radians)
    y = np.cos(lat_radians) * np.sin(lon_radians)
    z = np.sin(lat_radians)
    return EARTH_RADIUS_METERS * np.column_stack([x, y, z])


def compute_east_north(
    lat: ArrayLike, lon: ArrayLike, steps: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the eastward and the northward meters of `steps`, differences of Earth points."""
    lat_radians = np.radians(lat)
    lon_radians = np.radians(lon)
    x, y, z = steps.T
    east = y * np.cos(lon_radians) - x * np.sin(lon_radians)
    outward = x * np.cos(lon_radians) + y * np.sin(lon_radians)
    return east, z * np.cos(lat_radians) - np.sin(lat_radians) * outward
