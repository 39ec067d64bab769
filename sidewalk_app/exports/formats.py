"""Writers of a table as GeoJSON, GeoPackage or GeoParquet, in WGS 84 longitude and latitude."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from sidewalk_app.core.file_writers import convert_to_arrow
from sidewalk_app.core.rest import serialize_json
from sidewalk_app.exports.metadata import build_metadata
from sidewalk_app.exports.qgis_styles import build_style_table
from sidewalk_app.exports.tables import ExportTable, UnitTable

# Without a `crs`, GeoParquet means longitude and latitude on WGS 84.
_GEOPARQUET_METADATA = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
}


def encode_geojson(table: ExportTable) -> Iterator[bytes]:
    """Yield a FeatureCollection in chunks, with one feature on each line."""
    metadata = serialize_json(build_metadata(table))
    yield b'{"type":"FeatureCollection","sidewalk":' + metadata + b',"features":['
    separator = ""
    for frame in table.iter_chunks():
        if not len(frame):
            continue
        geometries = shapely.to_geojson(build_geometries(table, frame))
        # The last element of `rows` is the empty string after the final newline.
        rows = frame.to_json(orient="records", lines=True, double_precision=15).split("\n")
        features = (
            f'{{"type":"Feature","geometry":{geometry or "null"},"properties":{row}}}'
            for geometry, row in zip(geometries, rows, strict=False)
        )
        yield (separator + ",\n".join(features)).encode()
        separator = ",\n"
    yield b"]}\n"


def write_geopackage(table: ExportTable, path: Path) -> None:
    """Write one layer and its QGIS styles. Raises OSError if GDAL cannot, as on a full disk."""
    # Deferred because GDAL is slow to load.
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    chunks = _iter_arrow_chunks(table)
    first_chunk = next(chunks)
    batches = chain.from_iterable(chunk.to_batches() for chunk in chain([first_chunk], chunks))
    geometry_type = table.geometry_type if isinstance(table, UnitTable) else "Point"
    styles = build_style_table(table, geometry_type)
    try:
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(first_chunk.schema, batches),
            str(path),
            layer=table.name,
            driver="GPKG",
            geometry_name="geometry",
            geometry_type=geometry_type,
            crs="EPSG:4326",
            layer_metadata={"sidewalk": serialize_json(build_metadata(table)).decode()},
        )
        if len(styles):
            pyogrio.write_dataframe(styles, path, layer="layer_styles", driver="GPKG")
    except (DataLayerError, DataSourceError) as error:
        raise OSError(str(error)) from error


def write_geoparquet(table: ExportTable, path: Path) -> None:
    """Write GeoParquet 1.1 to `path`."""
    # Deferred because only this format needs it.
    import pyarrow.parquet

    chunks = _iter_arrow_chunks(table)
    first_chunk = next(chunks)
    metadata = {
        "geo": serialize_json(_GEOPARQUET_METADATA),
        "sidewalk": serialize_json(build_metadata(table)),
    }
    with pyarrow.parquet.ParquetWriter(path, first_chunk.schema.with_metadata(metadata)) as writer:
        for chunk in chain([first_chunk], chunks):
            writer.write_table(chunk)


def build_geometries(table: ExportTable, frame: pd.DataFrame) -> np.ndarray:
    """Return each row's geometry, or None for a row without a location."""
    if isinstance(table, UnitTable):
        return table.build_geometries(frame)
    points = shapely.points(frame[["lon", "lat"]].to_numpy(float))
    points[frame["lat"].isna()] = None
    return points


def _iter_arrow_chunks(table: ExportTable) -> Iterator[pa.Table]:
    """Yield the table's chunks with a `geometry` column of WKB, all of one type."""
    for frame in table.iter_chunks():
        geometries = build_geometries(table, frame)
        if isinstance(table, UnitTable):
            collect = getattr(shapely, table.geometry_type)
            geometries = np.array([collect(list(shapely.get_parts(item))) for item in geometries])
        column = pa.array(shapely.to_wkb(geometries), pa.binary())
        yield convert_to_arrow(frame).append_column("geometry", column)
