"""Named areas from a file of polygons, in any coordinate system."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from pipeline.errors import TableError
from pipeline.measures.shapes import count_self_intersections, split_at_antimeridian
from pipeline.tables.area_formats import read_layers
from pipeline.tables.area_names import get_area_names

MAX_BYTES = 100_000_000
MAX_AREAS = 20_000
# The time to repair a polygon grows much faster than its number of self-intersections.
MAX_POLYGON_INTERSECTIONS = 200
MAX_FILE_INTERSECTIONS = 5_000
_PARSE_ERRORS = (
    *(ValueError, TypeError, LookupError, AttributeError, RuntimeError, SyntaxError, EOFError),
    *(zipfile.BadZipFile, zlib.error, shapely.errors.ShapelyError),
)


def read_areas(data: bytes, file_name: str, name_column: str = "") -> list[tuple[str, Any]]:
    """Return each area's name and valid MultiPolygon, in degrees of longitude and latitude.

    `name_column` is inferred if it is empty. Raises TableError for a file that cannot be used.
    """
    check_file_size(data, file_name)
    with report_parse_errors(file_name):
        outlines = []
        for layer in read_layers(data, file_name):
            outlines += _extract_outlines(layer, file_name, name_column)
        names = [name for name, _ in outlines]
        shapes = repair_outlines(names, [shape for _, shape in outlines], file_name)
    areas = [(name, shape) for name, shape in zip(names, shapes, strict=True) if not shape.is_empty]
    if not areas:
        raise TableError(f"{file_name} has no polygons. Points and lines enclose no area.")
    return areas


def check_file_size(data: bytes, file_name: str) -> None:
    """Raise TableError if `data` is blank or longer than MAX_BYTES."""
    if not data.strip():
        raise TableError(f"{file_name} is empty.")
    if len(data) > MAX_BYTES:
        raise TableError(f"{file_name} is too large: the limit is {MAX_BYTES // 10**6} MB.")


@contextmanager
def report_parse_errors(file_name: str) -> Iterator[None]:
    """Convert the exceptions of the parsers to a TableError that names the file."""
    try:
        yield
    except _PARSE_ERRORS as error:
        # GDAL's messages hold the path of a temporary directory.
        cause = re.sub(r"'?/\S*/", "", str(error)[:500])
        raise TableError(f"{file_name} is damaged: {cause}") from error


def convert_to_degrees(layer: geopandas.GeoDataFrame, file_name: str) -> geopandas.GeoSeries:
    """Return the layer's shapes in WGS 84. Raises TableError if its coordinates do not fit."""
    if layer.crs is None:
        raise TableError(
            f"{file_name} does not state its coordinate system. A shapefile needs its .prj."
        )
    shapes = layer.geometry.force_2d().to_crs(4326)
    if not (np.abs(shapely.get_coordinates(shapes.array)) <= [180.000001, 90]).all():
        raise TableError(
            f"{file_name} has coordinates that are not longitude and latitude, and states no other "
            "coordinate system that fits them."
        )
    return shapes


def repair_outlines(names: list[str], shapes: list[Any], file_name: str) -> list[Any]:
    """Return each shape as a valid MultiPolygon, perhaps empty. Raises TableError past a limit."""
    if len(shapes) > MAX_AREAS:
        raise TableError(f"{file_name} has {len(shapes):,} areas: the limit is {MAX_AREAS:,}.")
    _check_self_intersections(list(zip(names, shapes, strict=True)), file_name)
    return [_repair_shape(shape) for shape in shapes]


def extract_parts(shape: shapely.Geometry, dimension: int) -> list[Any]:
    """Return the non-empty parts of `shape` that have `dimension`, at any depth of nesting."""
    parts = shapely.get_parts(shape)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return list(parts[(shapely.get_dimensions(parts) == dimension) & ~shapely.is_empty(parts)])


def _extract_outlines(
    layer: geopandas.GeoDataFrame, file_name: str, name_column: str
) -> list[tuple[str, Any]]:
    """Return the name and the unrepaired shape, in degrees, of each polygon feature."""
    layer = layer[layer.geom_type.isin(["Polygon", "MultiPolygon", "GeometryCollection"])]
    if layer.empty:
        return []
    shapes = convert_to_degrees(layer, file_name)
    fields = pd.DataFrame(layer.drop(columns=layer.geometry.name))
    return list(zip(get_area_names(fields, file_name, name_column), shapes, strict=True))


def _check_self_intersections(outlines: list[tuple[str, Any]], file_name: str) -> None:
    total_count = 0
    for area_name, shape in outlines:
        for polygon in _extract_polygons(shape):
            count = count_self_intersections(polygon, MAX_POLYGON_INTERSECTIONS)
            if count > MAX_POLYGON_INTERSECTIONS:
                raise TableError(
                    f"{file_name} has an outline ({area_name}) that crosses itself more than "
                    f"{MAX_POLYGON_INTERSECTIONS} times. Check the order of its points."
                )
            total_count += count
            if total_count > MAX_FILE_INTERSECTIONS:
                raise TableError(
                    f"{file_name} has outlines that cross themselves more than "
                    f"{MAX_FILE_INTERSECTIONS:,} times in all. Repair them in a GIS first."
                )


def _repair_shape(shape: shapely.Geometry) -> shapely.MultiPolygon:
    """Split `shape` at the antimeridian, make each part valid, and merge the parts."""
    parts = []
    for polygon in _extract_polygons(shape):
        parts += _extract_polygons(shapely.make_valid(split_at_antimeridian(polygon)))
    return shapely.MultiPolygon(_extract_polygons(shapely.union_all(parts)))


def _extract_polygons(shape: shapely.Geometry) -> list[shapely.Polygon]:
    return extract_parts(shape, 2)
