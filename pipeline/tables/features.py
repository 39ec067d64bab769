"""The points, lines and polygons of a user's file, with their ids, names and own columns."""

from dataclasses import dataclass, field
from pathlib import PurePath

import geopandas
import numpy as np
import pandas as pd
import shapely

from pipeline.errors import TableError
from pipeline.tables import areas
from pipeline.tables.area_formats import read_layers
from pipeline.tables.area_names import get_area_names
from pipeline.tables.feature_columns import (
    convert_own_columns,
    find_header,
    get_feature_ids,
    get_feature_names,
)
from pipeline.tables.feature_tables import read_feature_table
from pipeline.tables.reading import TABLE_SUFFIXES

POINTS = "points"
LINES = "lines"
POLYGONS = "polygons"
MAX_FEATURES = 300_000
_DIMENSIONS = {POLYGONS: 2, LINES: 1, POINTS: 0}


@dataclass(frozen=True)
class Features:
    """Features of one kind, as parallel columns. `shapes` are in longitude and latitude.

    `ids` are distinct texts. Unless `has_own_ids`, they are the features' numbers in the file.
    """

    ids: pd.Series
    names: pd.Series
    shapes: np.ndarray
    own_columns: pd.DataFrame
    has_own_ids: bool = True

    def __len__(self) -> int:
        return len(self.shapes)

    def take(self, rows: np.ndarray) -> "Features":
        """Return the features at the indices `rows`."""
        return Features(
            self.ids.iloc[rows].reset_index(drop=True),
            self.names.iloc[rows].reset_index(drop=True),
            self.shapes[rows],
            self.own_columns.iloc[rows].reset_index(drop=True),
            self.has_own_ids,
        )


@dataclass(frozen=True)
class FeatureFile:
    """The features of each kind that a file has, and sentences on what was left out or merged."""

    features_by_kind: dict[str, Features] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_features(
    data: bytes, file_name: str, id_column: str = "", name_column: str = ""
) -> FeatureFile:
    """Read a GIS file or a table. An empty `id_column` or `name_column` is inferred.

    Raises TableError for a file that cannot be used.
    """
    areas.check_file_size(data, file_name)
    result = FeatureFile()
    with areas.report_parse_errors(file_name):
        if PurePath(file_name).suffix.lower() in TABLE_SUFFIXES:
            table, notes = read_feature_table(data, file_name)
            result.notes.extend(notes)
            layers = [table]
        else:
            layers = read_layers(data, file_name)
        feature_count = sum(map(len, layers))
        if feature_count > MAX_FEATURES:
            raise TableError(
                f"{file_name} has {feature_count:,} features: the limit is {MAX_FEATURES:,}."
            )
        for kind in _DIMENSIONS:
            frames = [frame for layer in layers if len(frame := _select(layer, kind, file_name))]
            if not frames:
                continue
            features = _build_features(frames, kind, file_name, id_column, name_column)
            feature_count -= len(features)
            if len(features):
                result.features_by_kind[kind] = _merge_parts(features, kind, file_name, result)
    if not result.features_by_kind:
        raise TableError(f"{file_name} has no polygons, lines or points.")
    if feature_count:
        result.notes.append(f"Features left out for lack of a usable shape: {feature_count:,}.")
    return result


def _select(layer: geopandas.GeoDataFrame, kind: str, file_name: str) -> geopandas.GeoDataFrame:
    """Return the features of one `kind`, in degrees. A collection has that of its largest part."""
    shapes = layer.geometry.to_numpy()
    layer = layer[(shapely.get_dimensions(shapes) == _DIMENSIONS[kind]) & ~shapely.is_empty(shapes)]
    if layer.empty:
        return layer
    shapes = areas.convert_to_degrees(layer, file_name).to_numpy()
    if kind != POLYGONS:
        is_collection = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
        for index in np.flatnonzero(is_collection):
            parts = areas.extract_parts(shapes[index], _DIMENSIONS[kind])
            shapes[index] = (shapely.MultiLineString if kind == LINES else shapely.MultiPoint)(
                parts
            )
    fields = pd.DataFrame(layer.drop(columns=layer.geometry.name))
    layer = geopandas.GeoDataFrame(fields, geometry=shapes)
    return layer[shapely.length(shapes) > 0] if kind == LINES else layer


def _build_features(
    frames: list[geopandas.GeoDataFrame], kind: str, file_name: str, id_column: str, column: str
) -> Features:
    """Join the layers of one `kind`. `column` holds the names, or is empty."""
    tables = [
        convert_own_columns(pd.DataFrame(frame.drop(columns="geometry")), file_name)
        for frame in frames
    ]
    names = [name for table in tables for name in _get_names(table, kind, file_name, column)]
    fields = pd.concat(tables, ignore_index=True).dropna(axis=1, how="all")
    fields = convert_own_columns(fields, file_name)
    shapes = np.concatenate([frame.geometry.to_numpy() for frame in frames])
    if kind == POLYGONS:
        shapes = np.array(areas.repair_outlines(names, list(shapes), file_name), object)
    own_ids = get_feature_ids(fields, file_name, id_column)
    ids = pd.Series(np.arange(1, len(shapes) + 1)).astype("str") if own_ids is None else own_ids
    features = Features(ids, pd.Series(names, dtype="str"), shapes, fields, own_ids is not None)
    return features.take(np.flatnonzero(~shapely.is_empty(shapes)))


def _get_names(fields: pd.DataFrame, kind: str, file_name: str, column: str) -> list[str]:
    if kind == POLYGONS:
        header = find_header(fields, column, file_name) if column else ""
        return get_area_names(fields, file_name, header)
    return get_feature_names(fields, file_name, column, is_street=kind == LINES).tolist()


def _merge_parts(features: Features, kind: str, file_name: str, result: FeatureFile) -> Features:
    """Join the lines or polygons that share an id, under the first one's name and columns."""
    is_repeated = features.ids.duplicated().to_numpy()
    if not is_repeated.any():
        return features
    example = features.ids[is_repeated].iloc[0]
    if kind == POINTS:
        raise TableError(f"{file_name} has the id {example} twice. Choose another column of ids.")
    shapes = features.shapes.copy()
    shared_ids = features.ids[features.ids.duplicated(keep=False)]
    for rows in shared_ids.groupby(shared_ids).groups.values():
        parts = areas.extract_parts(shapely.union_all(shapes[rows]), _DIMENSIONS[kind])
        shapes[rows[0]] = (shapely.MultiLineString if kind == LINES else shapely.MultiPolygon)(
            parts
        )
    result.notes.append(
        f"Features joined to an earlier one with the same id, such as {example}: "
        f"{is_repeated.sum():,}."
    )
    merged = Features(features.ids, features.names, shapes, features.own_columns)
    return merged.take(np.flatnonzero(~is_repeated))
