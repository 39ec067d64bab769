"""The layers of a GeoJSON, KML, GeoPackage or zip file.

The format is detected here, because GDAL would follow a file's links to other files and hosts.
"""

import io
import zipfile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
import orjson
import pandas as pd
import pyogrio
import shapely

from pipeline.errors import TableError
from pipeline.tables.decoding import decode_text, is_utf8
from pipeline.tables.kml import parse_kml

FORMAT_NAMES = "GeoJSON, KML, KMZ, a GeoPackage or a zipped shapefile"
MAX_UNZIPPED_BYTES = 500_000_000
MAX_ZIPPED_LAYERS = 200
MAX_GEOMETRY_DEPTH = 32
_SHAPEFILE_SUFFIXES = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_SHAPEFILE_SIGNATURE = (9994).to_bytes(4, "big")
# An archive that holds several formats usually holds the same areas in each.
_ZIPPED_SUFFIXES_BY_PRIORITY = (".shp", ".gpkg", ".geojson", ".kml", ".json")

Layers = list[geopandas.GeoDataFrame]


def read_layers(data: bytes, file_name: str) -> Layers:
    """Read every layer that has geometry. A damaged file raises its parser's exception."""
    if data.startswith(b"PK"):
        return _read_archive(data, file_name)
    return _read_single_file(data, file_name)


def check_geometry_depth(geometry: Any, file_name: str) -> None:
    """Raise TableError if the JSON value `geometry` is nested deeper than MAX_GEOMETRY_DEPTH."""
    containers = [geometry] if isinstance(geometry, dict | list) else []
    for _ in range(MAX_GEOMETRY_DEPTH):
        containers = [
            child
            for container in containers
            for child in (container.values() if isinstance(container, dict) else container)
            if isinstance(child, dict | list)
        ]
        if not containers:
            return
    raise TableError(
        f"{file_name} has geometry that is nested more than {MAX_GEOMETRY_DEPTH} deep."
    )


def _read_single_file(data: bytes, file_name: str) -> Layers:
    if data.startswith(b"SQLite format 3"):
        return _read_geopackage(data)
    if data.startswith(_SHAPEFILE_SIGNATURE):
        raise TableError(f"{file_name} is one part of a shapefile. Zip it with the other parts.")
    text = decode_text(data, file_name)
    if not text.lstrip().startswith("<"):
        return [_parse_geojson(text, file_name)]
    layer = parse_kml(text)
    if layer is None:
        raise TableError(f"{file_name} is not {FORMAT_NAMES}.")
    return [layer]


def _parse_geojson(text: str, file_name: str) -> geopandas.GeoDataFrame:
    try:
        document = orjson.loads(text)
    except ValueError as error:
        raise TableError(f"{file_name} is not {FORMAT_NAMES} ({error}).") from error
    if not isinstance(document, dict) or "type" not in document:
        raise TableError(f"{file_name} is JSON, but not GeoJSON: it has no type.")
    records = []
    shapes = []
    feature_ids = []
    for member in document.get("features", [document]):
        feature = (
            member if "geometry" in member or member["type"] == "Feature" else {"geometry": member}
        )
        geometry = feature.get("geometry")
        check_geometry_depth(geometry, file_name)
        shapes.append(shapely.geometry.shape(geometry) if geometry else None)
        records.append(feature.get("properties") or {})
        feature_ids.append(feature.get("id"))
    crs = document["crs"]["properties"]["name"] if document.get("crs") else "EPSG:4326"
    fields = pd.DataFrame(records, range(len(shapes)), dtype=object)
    # GeoPandas writes each row's index as its id.
    is_index = [str(value) for value in feature_ids] == [str(row) for row in fields.index]
    if "id" not in fields and any(feature_ids) and not is_index:
        fields["id"] = pd.Series(feature_ids, dtype=object)
    return geopandas.GeoDataFrame(fields, geometry=shapes, crs=crs)


def _read_geopackage(data: bytes) -> Layers:
    with TemporaryDirectory() as directory:
        path = Path(directory, "areas.gpkg")
        path.write_bytes(data)
        names = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
        return [pyogrio.read_dataframe(path, layer=name) for name in names]


def _read_archive(data: bytes, file_name: str) -> Layers:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
            raise TableError(f"{file_name} unzips to more than {MAX_UNZIPPED_BYTES // 10**6} MB.")
        members = {PurePosixPath(name.lower()): name for name in archive.namelist()}
        for suffix in _ZIPPED_SUFFIXES_BY_PRIORITY:
            paths = [
                path for path in members if path.suffix == suffix and not path.name.startswith(".")
            ]
            if paths:
                break
        else:
            raise TableError(f"{file_name} holds no shapefile (.shp), GeoPackage, GeoJSON or KML.")
        if len(paths) > MAX_ZIPPED_LAYERS:
            raise TableError(
                f"{file_name} holds {len(paths):,} layers: the limit is {MAX_ZIPPED_LAYERS}."
            )
        layers = []
        for path in paths:
            if suffix == ".shp":
                parts = {
                    part: archive.read(members[path.with_suffix(part)])
                    for part in _SHAPEFILE_SUFFIXES
                    if path.with_suffix(part) in members
                }
                layers.append(_read_shapefile(parts, file_name))
            else:
                layers += _read_single_file(archive.read(members[path]), file_name)
        return layers


def _read_shapefile(parts: dict[str, bytes], file_name: str) -> geopandas.GeoDataFrame:
    """Read a shapefile from the content of its files, keyed by suffix."""
    if not parts[".shp"].startswith(_SHAPEFILE_SIGNATURE):
        raise TableError(f"{file_name} holds a .shp file that is not a shapefile.")
    if ".shx" not in parts:
        raise TableError(f"{file_name} lacks the .shx file of its shapefile.")
    # GDAL takes the declared code page, which is often wrong, and Latin-1 if there is none.
    encoding = "UTF-8" if is_utf8(_extract_dbf_text(parts.get(".dbf", b""))) else None
    with TemporaryDirectory() as directory:
        for suffix, content in parts.items():
            Path(directory, f"areas{suffix}").write_bytes(content)
        return pyogrio.read_dataframe(Path(directory, "areas.shp"), encoding=encoding)


def _extract_dbf_text(dbf: bytes) -> bytes:
    """Return the field names and the records of a dBASE file, without its binary header."""
    header_length = int.from_bytes(dbf[8:10], "little")
    names = [dbf[start : start + 11].split(b"\0")[0] for start in range(32, header_length - 1, 32)]
    return b" ".join([*names, dbf[header_length:]])
