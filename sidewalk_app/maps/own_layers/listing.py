"""A layer's features as a sorted table with their measures, and as GeoJSON."""

import threading
from typing import Any

import numpy as np
import orjson
import pandas as pd
import shapely
from cachetools import LRUCache, cached

from pipeline.measures.intervals import estimate_measure
from pipeline.spatial.network import LEFT_SLOT, RIGHT_SLOT, SLOT_COUNT
from pipeline.tables.feature_columns import parse_number_column
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.models import FeatureLayer
from sidewalk_app.maps.places.base import rename_own_columns
from sidewalk_app.maps.places.features import get_feature_places
from sidewalk_app.maps.places.storage import StoredLayer, list_layers
from sidewalk_app.studies.models import Study

LISTED_MEASURES = ("count", "standing_count", "sitting_count", "sdi")


def find_layer(study: Study, key: str) -> StoredLayer:
    """Return the layer with this `key`. Raises ParameterError if the study has none."""
    layers = {layer.key: layer for layer in list_layers(study)}
    if key not in layers:
        raise ParameterError("layer", f"{key!r} is not one of {', '.join(layers) or 'its layers'}.")
    return layers[key]


def build_feature_table(selection: Selection, layer: StoredLayer, sort: str) -> pd.DataFrame:
    """Return a row for each feature: its id, label and position, LISTED_MEASURES and own columns.

    `sort` is a column, after a minus sign for descending order. Unknown values come last.
    """
    places = get_feature_places(selection, layer)
    units = places.group_views(selection)
    table = places.table.assign(views=units.sum_views(), visits=units.sum_visits())
    for measure in LISTED_MEASURES:
        estimate = estimate_measure(units, measure)
        table[measure] = estimate.value
        table[f"{measure}_low"] = estimate.low
        table[f"{measure}_high"] = estimate.high
    table = table.join(rename_own_columns(layer.own_columns))
    column = sort if sort in table else sort.removeprefix("-")
    if column not in table:
        raise ParameterError("sort", f"{column!r} is not one of {', '.join(table)}.")
    return table.sort_values(column, ascending=column == sort, key=_get_sort_keys, kind="stable")


@cached(LRUCache(maxsize=4), lock=threading.Lock())
def encode_geojson(layer: StoredLayer) -> bytes:
    """Return a FeatureCollection with the layer's `version`, and each feature's `id` and `label`.

    A street is directed as in StreetNetwork, and `sides` names its left and its right side.
    """
    properties: list[dict[str, Any]] = [
        {"id": feature_id, "label": label}
        for feature_id, label in zip(layer.ids.tolist(), layer.labels.tolist(), strict=True)
    ]
    shapes = layer.shapes
    if layer.kind == FeatureLayer.Kind.STREETS:
        shapes = layer.network.build_directed_shapes()
        sides = SLOT_COUNT * np.arange(len(layer))[:, None] + [LEFT_SLOT, RIGHT_SLOT]
        for record, names in zip(properties, layer.network.get_side_names(sides), strict=True):
            record["sides"] = names.tolist()
    geometries = shapely.to_geojson(shapely.transform(shapes, lambda xy: xy.round(6)))
    features = [
        {"type": "Feature", "geometry": orjson.Fragment(geometry), "properties": record}
        for geometry, record in zip(geometries, properties, strict=True)
    ]
    return orjson.dumps(
        {"type": "FeatureCollection", "version": layer.version, "features": features}
    )


def _get_sort_keys(values: pd.Series) -> pd.Series:
    """Sort text as numbers if all of it is numbers, and otherwise regardless of case."""
    if values.dtype != "str":
        return values
    numbers = parse_number_column(values)
    return values.str.casefold() if numbers is None else numbers
