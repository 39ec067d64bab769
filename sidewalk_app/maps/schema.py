"""The OpenAPI schemas of the responses about a study's measures and tables."""

from pipeline.tables import columns
from pipeline.tables.dictionary import describe_column
from sidewalk_app.analytics.tables import COLUMN_DTYPES
from sidewalk_app.core.openapi import (
    NULLABLE_STRING_SCHEMA,
    NUMBER_SCHEMA,
    OBJECT_SCHEMA,
    STRING_SCHEMA,
    Schema,
    build_array_schema,
    build_number_properties,
    build_object_schema,
)

_JSON_TYPES_BY_DTYPE = {"Int64": "integer", "float64": "number", "boolean": "boolean"}
_COLUMNS_BY_TABLE = {
    "photos": columns.PHOTO_COLUMNS,
    "sideviews": columns.SIDEVIEW_COLUMNS,
    "persons": columns.get_person_columns(),
    "groups": columns.GROUP_COLUMNS,
    "cells": ["hex_id", "lat", "lon", *columns.CELL_MEASURES],
    "areas": ["area_id", "name", "layer", "lat", "lon", *columns.CELL_MEASURES],
    "segments": ["segment_id", "side", "name", "lat", "lon", *columns.CELL_MEASURES],
}

# The columns that a layer adds to each row.
LAYER_PROPERTIES = {
    **build_number_properties(["value", "low", "high", "basis", "shade"]),
    "thin": {"type": "boolean"},
}
LEGEND_SCHEMA = build_object_schema(
    title=STRING_SCHEMA,
    meaning=STRING_SCHEMA,
    classes=build_array_schema(build_object_schema(label=STRING_SCHEMA, color=STRING_SCHEMA)),
    breaks=build_array_schema(NUMBER_SCHEMA),
)
CORRELATION_SCHEMA = build_object_schema(
    x=STRING_SCHEMA,
    y=STRING_SCHEMA,
    over=STRING_SCHEMA,
    **build_number_properties(["n", "r", "low", "high"]),
)
SENSITIVITY_SCHEMA = build_object_schema(**build_number_properties(["rho", "r"]))


def build_row_schema(table_name: str, **extra_properties: Schema) -> Schema:
    """Return the schema of one row of a table, with descriptions from the data dictionary."""
    properties = {
        column: {
            "type": _get_json_type(table_name, column),
            "nullable": True,
            "description": describe_column(column, table_name),
        }
        for column in _COLUMNS_BY_TABLE[table_name]
    }
    return build_object_schema(**properties, **extra_properties)


def build_responses(**properties: Schema) -> dict[int, Schema]:
    """Return the schemas, by status code, of an endpoint whose body has `properties`."""
    return {
        200: build_object_schema(simulated={"type": "boolean"}, **properties),
        400: OBJECT_SCHEMA | {"description": "Each refused parameter, with the reason."},
        404: build_object_schema(detail=STRING_SCHEMA),
    }


def build_list_responses(
    key: str, item_schema: Schema, **extra_properties: Schema
) -> dict[int, Schema]:
    """Return the schemas of a paginated endpoint whose items are under `key`."""
    return build_responses(
        count={"type": "integer"},
        next=NULLABLE_STRING_SCHEMA,
        previous=NULLABLE_STRING_SCHEMA,
        **{key: build_array_schema(item_schema)},
        **extra_properties,
    )


def build_unit_responses(table_name: str) -> dict[int, Schema]:
    """Return the schemas of the endpoint for one row of `cells`, `areas` or `segments`."""
    properties = build_row_schema(table_name)["properties"]
    nearby = build_array_schema(OBJECT_SCHEMA)
    return build_responses(shares=OBJECT_SCHEMA, periods=OBJECT_SCHEMA, nearby=nearby, **properties)


def _get_json_type(table_name: str, column: str) -> str:
    if table_name in ("cells", "areas", "segments"):
        is_text = column in ("hex_id", "segment_id", "side", "name", "layer")
        return "string" if is_text else "number"
    return _JSON_TYPES_BY_DTYPE.get(COLUMN_DTYPES.get(column, "str"), "string")
