"""Lines as short straight edges, indexed so that array arithmetic can match points to them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely

from pipeline.spatial.projection import compute_scale, join_coordinates

# A longer edge is divided, because its bounding box would match many distant points.
MAX_EDGE_LENGTH = 120
# Bounds the number of edges that dividing adds, as for the outline of a continent.
MAX_ADDED_EDGES = 500_000
QUERY_CHUNK_SIZE = 100_000


class EdgeIndex:
    """The edges of projected `lines`: each has a complex `start`, a `vector` and a `line` index."""

    def __init__(self, lines: np.ndarray, reach_meters: float) -> None:
        max_length = max(MAX_EDGE_LENGTH, shapely.length(lines).sum() / MAX_ADDED_EDGES)
        coordinates, line_indices = shapely.get_coordinates(
            shapely.segmentize(lines, max_length), return_index=True
        )
        vertices = join_coordinates(coordinates)
        is_edge = (np.diff(line_indices) == 0) & (np.diff(vertices) != 0)
        self.start = vertices[:-1][is_edge]
        self.vector = np.diff(vertices)[is_edge]
        self.line = line_indices[:-1][is_edge]

        center = self.start + self.vector / 2
        reach = reach_meters * compute_scale(np.abs(center.imag) + max_length)
        half_width = np.abs(self.vector.real) / 2 + reach
        half_height = np.abs(self.vector.imag) / 2 + reach
        boxes = shapely.box(
            center.real - half_width,
            center.imag - half_height,
            center.real + half_width,
            center.imag + half_height,
        )
        self._tree = shapely.STRtree(boxes)

    def iter_candidates(self, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield indices of `points` and of edges, among which is every pair within the reach.

        All pairs of one point are in one chunk. A NaN point has none.
        """
        rows = np.flatnonzero(~np.isnan(points))
        for start in range(0, len(rows), QUERY_CHUNK_SIZE):
            chunk = rows[start : start + QUERY_CHUNK_SIZE]
            queries = shapely.points(points.real[chunk], points.imag[chunk])
            point_indices, edge_indices = self._tree.query(queries)
            yield chunk[point_indices], edge_indices


def select_minima(keys: np.ndarray, *criteria: np.ndarray) -> np.ndarray:
    """Return one index for each distinct key: that of its lowest `criteria`, compared in order."""
    order = np.lexsort([*reversed(criteria), keys])
    return order[~pd.Index(keys[order]).duplicated()]
