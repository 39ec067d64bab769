"""H3 cells as integers, with 0 for a view that has no position."""

from collections.abc import Sequence
from itertools import repeat

import h3.api.basic_int as h3
import numpy as np
from numpy.typing import ArrayLike, NDArray

RESOLUTIONS = range(6, 12)
DEFAULT_RESOLUTION = 9


def locate_cells(lat: ArrayLike, lon: ArrayLike, resolution: int) -> NDArray[np.uint64]:
    """Return the cell of each position in degrees, or 0 where it is NaN."""
    return locate_cells_by_resolution(lat, lon, [resolution])[:, 0]


def locate_cells_by_resolution(
    lat: ArrayLike, lon: ArrayLike, resolutions: Sequence[int]
) -> NDArray[np.uint64]:
    """Return a result of `locate_cells` for each of `resolutions`, as columns.

    Each is looked up, because an H3 parent does not contain its children exactly.
    """
    # As complex numbers, equal positions can be found and looked up only once.
    positions = np.asarray(lat, float) + 1j * np.asarray(lon, float)
    distinct_positions, inverse = np.unique(positions, return_inverse=True)
    is_known = ~np.isnan(distinct_positions)
    known_lat = distinct_positions[is_known].real.tolist()
    known_lon = distinct_positions[is_known].imag.tolist()
    cells = np.zeros((len(distinct_positions), len(resolutions)), np.uint64)
    for index, resolution in enumerate(resolutions):
        cells[is_known, index] = list(
            map(h3.latlng_to_cell, known_lat, known_lon, repeat(resolution))
        )
    return cells[inverse]


def format_hex_ids(cells: NDArray[np.uint64]) -> list[str]:
    """Return each cell's `hex_id`, the hexadecimal form that tables and URLs use."""
    return [f"{cell:x}" for cell in cells.tolist()]


def get_cell_centers(cells: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Return the N x 2 latitudes and longitudes of the cells' centers, in degrees."""
    return np.array([h3.cell_to_latlng(cell) for cell in cells.tolist()]).reshape(-1, 2)
