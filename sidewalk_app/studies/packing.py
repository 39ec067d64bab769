"""A view's tally and H3 cells as fixed-width bytes, so that a million views load in seconds.

The layouts are stored data: changing TALLY_COLUMNS or RESOLUTIONS needs a migration.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.measures.hexes import RESOLUTIONS, locate_cells_by_resolution
from pipeline.measures.views import TALLY_COLUMNS

TALLY_DTYPE = "<u2"
HEX_DTYPE = "<u8"


def pack_tallies(tallies: pd.DataFrame) -> list[bytes]:
    """Encode each row's TALLY_COLUMNS as the value of Sideview.tally."""
    return _pack(tallies[list(TALLY_COLUMNS)].to_numpy(TALLY_DTYPE))


def unpack_tallies(packed: pa.BinaryArray) -> np.ndarray:
    """Decode a row for each view, with a column for each of TALLY_COLUMNS. None gives zeros."""
    return _unpack(packed, TALLY_DTYPE, len(TALLY_COLUMNS))


def pack_hexes(lat: Sequence[float], lon: Sequence[float]) -> list[bytes | None]:
    """Encode each position's cells as the value of Sideview.hexes, or None if it is NaN."""
    cells = locate_cells_by_resolution(lat, lon, RESOLUTIONS).astype(HEX_DTYPE)
    is_located = (cells[:, 0] != 0).tolist()
    return [row if keep else None for row, keep in zip(_pack(cells), is_located, strict=True)]


def unpack_hexes(packed: pa.BinaryArray) -> np.ndarray:
    """Decode a row for each view, with a column for each of RESOLUTIONS. None gives zeros."""
    return _unpack(packed, HEX_DTYPE, len(RESOLUTIONS))


def _pack(matrix: np.ndarray) -> list[bytes]:
    row_size = matrix.itemsize * matrix.shape[1]
    rows: np.ndarray = np.ascontiguousarray(matrix).view(f"V{row_size}")
    return rows.ravel().tolist()


def _unpack(packed: pa.BinaryArray, dtype: str, width: int) -> np.ndarray:
    row_size = np.dtype(dtype).itemsize * width
    rows = packed.fill_null(bytes(row_size)).cast(pa.binary(row_size))
    values = np.frombuffer(rows.buffers()[1], dtype, len(rows) * width, rows.offset * row_size)
    return values.reshape(-1, width)
