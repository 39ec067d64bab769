"""The part of the earth that a static map shows, in a local projection."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from pipeline.simulation import METERS_PER_DEGREE

MIN_HALF_WIDTH_METERS = 100
MARGIN_FACTOR = 1.06
# A map that is wider or higher than this shows no street.
MAX_STREET_MAP_METERS = 200_000
# The projection's scale is taken no nearer to a pole than this.
MAX_LATITUDE = 85
# A marker stands this many diameters from its place, so that it does not hide the place.
MARKER_DISTANCES = (1, 1.6, 2.2, 2.8)


@dataclass(frozen=True)
class MapFrame:
    """A rectangle around `center` (longitude, latitude), with `half_size` in meters (x, y)."""

    center: np.ndarray
    half_size: np.ndarray

    @classmethod
    def from_bbox(cls, bbox: tuple[float, ...], aspect: float) -> Self:
        """Return the smallest frame of `aspect` that holds west, south, east and north."""
        west, south, east, north = bbox
        lon_span = min(east - west, 360) if east >= west else (east - west) % 360
        center = np.array([west + lon_span / 2, (south + north) / 2])
        half_extent = np.abs([lon_span, north - south]) / 2 * _get_meters_per_degree(center)
        half_width = max(half_extent[0], half_extent[1] * aspect, 1)
        return cls(center, np.array([half_width, half_width / aspect]))

    @classmethod
    def from_positions(cls, positions: np.ndarray, aspect: float) -> Self:
        """Frame rows of longitude and latitude with a margin, across the antimeridian if nearer."""
        lon, lat = positions.T
        if np.ptp(lon % 360) < np.ptp(lon) - 1:
            lon = lon % 360
        frame = cls.from_bbox((lon.min(), lat.min(), lon.max(), lat.max()), aspect)
        factor = MARGIN_FACTOR * max(1, MIN_HALF_WIDTH_METERS / frame.half_size[0])
        return cls(frame.center, frame.half_size * factor)

    def project(self, positions: np.ndarray) -> np.ndarray:
        """Convert rows of longitude and latitude to meters east and north of the center."""
        degrees = (positions - self.center + 180) % 360 - 180
        return degrees * _get_meters_per_degree(self.center)

    def unproject(self, points: np.ndarray) -> np.ndarray:
        """Invert `project`."""
        return self.center + points / _get_meters_per_degree(self.center)

    def project_shapes(self, shapes: np.ndarray) -> np.ndarray:
        """Apply `project` to shapely geometries."""
        return shapely.transform(shapes, self.project)

    def to_fractions(self, points: np.ndarray) -> np.ndarray:
        """Convert projected points to fractions of the width and the height, from the top left."""
        return 0.5 + points / self.half_size * [0.5, -0.5]

    def select_visible(self, shapes: np.ndarray) -> np.ndarray:
        """Project `shapes`, and return those that reach into the frame."""
        projected = self.project_shapes(shapes)
        return projected[shapely.intersects(self.box, projected)]

    def describe_scale(self) -> tuple[str, float]:
        """Return the label of a scale bar, and its length as a fraction of the frame's width."""
        width = 2 * self.half_size[0]
        meters = round_step(width / 8)
        length = f"{meters / 1000:,g} km" if meters >= 1000 else f"{meters:g} m"
        return f"{length}, north is up", meters / width

    @property
    def shows_streets(self) -> bool:
        """Whether the frame is small enough for streets to be seen."""
        return bool(2 * self.half_size.max() <= MAX_STREET_MAP_METERS)

    @property
    def box(self) -> shapely.Polygon:
        """The frame in projected coordinates."""
        return shapely.box(*-self.half_size, *self.half_size)


def shift_toward(lines: np.ndarray, points: np.ndarray, distance: float) -> np.ndarray:
    """Move each projected line by `distance` toward its row of `points`, unless that is on it."""
    ends = shapely.get_coordinates(shapely.shortest_line(lines, shapely.points(points)))
    directions = ends[1::2] - ends[::2]
    lengths = np.hypot(*directions.T)[:, None]
    shifts = np.where(lengths > 1, directions / np.maximum(lengths, 1), 0) * distance
    vertex_shifts = np.repeat(shifts, shapely.get_num_coordinates(lines), axis=0)
    return shapely.transform(lines, lambda vertices: vertices + vertex_shifts)


def spread_markers(anchors: np.ndarray, size: ArrayLike, diameter: float) -> np.ndarray:
    """Return a center near each anchor, within a drawing of `size` and clear of the others."""
    angles = np.radians(np.arange(-45, 315, 45))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = np.concatenate([diameter * distance * directions for distance in MARKER_DISTANCES])
    margin = 0.7 * diameter
    centers = np.empty((0, 2))
    for anchor in anchors:
        candidates = np.clip(anchor + offsets, margin, np.subtract(size, margin))
        obstacles = np.concatenate([anchors, centers])
        clearances = np.linalg.norm(candidates[:, None] - obstacles, axis=2).min(axis=1)
        # The first maximum is the nearest candidate that is clear, or else the clearest.
        best_index = np.argmax(np.minimum(clearances, 0.998 * diameter))
        centers = np.vstack([centers, candidates[best_index]])
    return centers


def split_lines(shapes: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the vertices of each part of the linear `shapes`, and the index of its shape."""
    parts, shape_indices = shapely.get_parts(shapes, return_index=True)
    ends = np.cumsum(shapely.get_num_coordinates(parts))
    return np.split(shapely.get_coordinates(parts), ends)[:-1], shape_indices


def round_step(value: float) -> float:
    """Return the smallest of 1, 2 and 5 times a power of ten that is at least `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= value)


def _get_meters_per_degree(center: np.ndarray) -> np.ndarray:
    latitude = min(abs(center[1]), MAX_LATITUDE)
    return METERS_PER_DEGREE * np.array([np.cos(np.radians(latitude)), 1])
