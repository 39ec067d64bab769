"""Street centerlines, the compass names of their sides, and the snapping of views to them."""

from functools import cached_property

import numpy as np
import shapely

from pipeline.spatial.edges import EdgeIndex, select_minima
from pipeline.spatial.projection import (
    Plane,
    compute_directions,
    compute_scale,
    join_coordinates,
)

BOTH_SIDES = "both"
STREET_SIDES = ("north", "south", "east", "west", BOTH_SIDES)
# Each segment has three slots: left of its direction, right of it, and both sides.
LEFT_SLOT, RIGHT_SLOT, BOTH_SLOT = range(3)
SLOT_COUNT = 3
MAX_SNAP_METERS = 30
# A sideview looks across the street that the camera travels. At a crossing, the street that it
# looks along counts as this much farther away.
MISALIGNMENT_METERS = 20
# Segments whose lines are this near to each other are connected.
JUNCTION_METERS = 2
# The time to draw a map grows with its number of vertices.
DRAWING_TOLERANCE_METERS = 2


class StreetNetwork:
    """Segments, given as (multi)linestrings of positive length in longitude and latitude.

    Every segment is directed east or north, whichever it is nearer to. So the names of its sides
    do not depend on how it was digitized, and one sidewalk keeps its name around a bend.
    """

    def __init__(self, shapes: np.ndarray) -> None:
        self.plane = Plane.fit(shapes)
        self.lines = self.plane.project_shapes(shapes)
        is_multipart = shapely.get_num_geometries(self.lines) > 1
        self.lines[is_multipart] = shapely.line_merge(self.lines[is_multipart])
        parts, self.part_segments = shapely.get_parts(self.lines, return_index=True)
        chords = _compute_chords(parts)
        main_parts = select_minima(self.part_segments, -shapely.length(parts))
        main_chords = chords[main_parts]
        self.runs_north = np.abs(main_chords.imag) > np.abs(main_chords.real)
        is_reversed = np.where(self.runs_north[self.part_segments], chords.imag, chords.real) < 0
        parts[is_reversed] = shapely.reverse(parts[is_reversed])
        self.parts = parts
        self.main_parts = parts[main_parts]

    def __len__(self) -> int:
        return len(self.lines)

    def snap_views(
        self, lat: np.ndarray, lon: np.ndarray, heading: np.ndarray, is_sideview: np.ndarray
    ) -> np.ndarray:
        """Return each view's side as `segment * SLOT_COUNT + slot`, or -1 if no street is near.

        `heading` is in degrees clockwise from north. A view without one, or that looks more along
        its street than across it, gets BOTH_SLOT.
        """
        edges = self._edges
        points = self.plane.project_points(lat, lon)
        directions = np.nan_to_num(compute_directions(heading))
        edge_directions = edges.vector / np.abs(edges.vector)
        sides = np.full(len(points), -1)
        for views, edge_indices in edges.iter_candidates(points):
            vectors = edges.vector[edge_indices]
            offsets = points[views] - edges.start[edge_indices]
            distances = np.abs(offsets - np.clip((offsets / vectors).real, 0, 1) * vectors)
            distances /= compute_scale(points.imag[views])
            is_near = distances <= MAX_SNAP_METERS
            views = views[is_near]
            edge_indices = edge_indices[is_near]
            # The real part is the view's direction along the edge, the other that to its left.
            relative = directions[views] / edge_directions[edge_indices]
            costs = distances[is_near] + MISALIGNMENT_METERS * is_sideview[views] * relative.real**2
            segments = self.part_segments[edges.line[edge_indices]]
            # Rounding gives every view to the first of two segments with the same line.
            best = select_minima(views, costs.round(3), segments)
            slots = np.where(relative.imag[best] > 0, LEFT_SLOT, RIGHT_SLOT)
            slots[np.abs(relative.imag[best]) <= np.abs(relative.real[best])] = BOTH_SLOT
            sides[views[best]] = segments[best] * SLOT_COUNT + slots
        return sides

    def get_side_names(self, sides: np.ndarray) -> np.ndarray:
        """Return the element of STREET_SIDES for each of `sides`."""
        segments, slots = np.divmod(sides, SLOT_COUNT)
        names = np.array([["north", "south", BOTH_SIDES], ["west", "east", BOTH_SIDES]], object)
        return names[self.runs_north[segments].astype(int), slots]

    def locate_sides(
        self, sides: np.ndarray, offset_meters: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the latitude and longitude of each segment's middle, moved toward the side."""
        segments, slots = np.divmod(sides, SLOT_COUNT)
        middles, directions = self._middles
        distances = np.array([1, -1, 0])[slots] * offset_meters
        offsets = 1j * directions[segments] * distances * compute_scale(middles.imag[segments])
        return self.plane.unproject_points(middles[segments] + offsets)

    def build_directed_shapes(self) -> np.ndarray:
        """Return each segment as a directed and simplified multilinestring, in degrees, to draw."""

        def unproject(coordinates: np.ndarray) -> np.ndarray:
            lat, lon = self.plane.unproject_points(join_coordinates(coordinates))
            return np.column_stack([lon, lat])

        tolerances = DRAWING_TOLERANCE_METERS * compute_scale(shapely.bounds(self.parts)[:, 1])
        parts = shapely.transform(shapely.simplify(self.parts, tolerances), unproject)
        return np.asarray(shapely.multilinestrings(parts, indices=self.part_segments))

    def find_connected_segments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the pairs of segments that meet, each in both orders and each with itself."""
        distances = JUNCTION_METERS * compute_scale(self._middles[0].imag)
        first, second = self._tree.query(self.lines, "dwithin", distances)
        return first, second

    def find_segments_at_end(self, end_index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return pairs of a segment and one that meets its vertex `end_index`, which is 0 or -1."""
        ends = shapely.get_point(self.main_parts, end_index)
        distances = JUNCTION_METERS * compute_scale(shapely.get_y(ends))
        first, second = self._tree.query(ends, "dwithin", distances)
        return first, second

    @cached_property
    def _edges(self) -> EdgeIndex:
        return EdgeIndex(self.parts, MAX_SNAP_METERS)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines)

    @cached_property
    def _middles(self) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each segment, and its unit direction there."""
        middles = _interpolate_points(self.main_parts, 0.5)
        vectors = _interpolate_points(self.main_parts, 0.501) - middles
        return middles, np.exp(1j * np.angle(vectors))


def _interpolate_points(lines: np.ndarray, fraction: float) -> np.ndarray:
    points = shapely.line_interpolate_point(lines, fraction, normalized=True)
    return join_coordinates(shapely.get_coordinates(points))


def _compute_chords(lines: np.ndarray) -> np.ndarray:
    """Return the vector from each line's start to its end or, for a loop, to its middle."""
    starts = _interpolate_points(lines, 0)
    chords = _interpolate_points(lines, 1) - starts
    is_loop = chords == 0
    chords[is_loop] = _interpolate_points(lines[is_loop], 0.5) - starts[is_loop]
    return chords
