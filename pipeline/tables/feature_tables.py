"""Features from a workbook or delimited text, with coordinates or with a column of WKT."""

from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

import geopandas
import numpy as np
import shapely

from pipeline.spatial.proximity import build_points
from pipeline.tables.feature_columns import MAX_OWN_COLUMNS
from pipeline.tables.positions import POSITION_COLUMNS, read_positions, select_position_columns
from pipeline.tables.reading import read_table
from pipeline.tables.table import InputTable

_COLUMNS = {**POSITION_COLUMNS, "wkt": ("the_geom", "geometry", "geom", "shape", "geometry_wkt")}
_WKT_PATTERN = r"(?i)(multi)?(point|linestring|polygon)( ?z?m?)? ?(\(|empty)"


def read_feature_table(data: bytes, file_name: str) -> tuple[geopandas.GeoDataFrame, list[str]]:
    """Return a row for each of the table's, in WGS 84, and notes on what was not read."""
    with TemporaryDirectory() as directory:
        # Error messages name the file.
        path = Path(directory, PurePath(file_name).name)
        path.write_bytes(data)
        table = read_table(path, _COLUMNS, keep_extra=True, max_extra_columns=MAX_OWN_COLUMNS)
    notes = [table.describe_unread_columns()] if table.unread else []
    if table.skipped_row_count:
        notes.append(f"Rows left out for lack of a position: {table.skipped_row_count:,}.")
    if table.get_known_text("wkt").str.match(_WKT_PATTERN).any():
        shapes = _parse_wkt(table)
    else:
        table = select_position_columns(table, required=True)
        lat, lon = read_positions(table)
        shapes = build_points(lat.mask((lat == 0) & (lon == 0)).to_numpy(), lon.to_numpy())
    fields = table.extra_cells.reset_index(drop=True).drop(columns="geometry", errors="ignore")
    return geopandas.GeoDataFrame(fields, geometry=shapes, crs=4326), notes


def _parse_wkt(table: InputTable) -> np.ndarray:
    text = table.get_known_text("wkt")
    # Nested collections are left out, because GEOS parses them recursively.
    simple_text = text.where(text.str.match(_WKT_PATTERN)).to_numpy(object, na_value=None)
    shapes = shapely.from_wkt(simple_text, on_invalid="ignore")
    is_invalid = (text != "") & shapely.is_missing(shapes)
    table.reject_rows(is_invalid, "wkt", "is not a point, a line or a polygon in WKT")
    return shapes
