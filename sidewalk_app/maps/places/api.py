"""The API for street segments. The endpoints' docstrings appear in the OpenAPI schema."""

import numpy as np
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.core.openapi import OBJECT_SCHEMA
from sidewalk_app.maps import layers, schema
from sidewalk_app.maps.api import build_layer_response, build_place_response, list_places
from sidewalk_app.maps.parameters import parse_selection
from sidewalk_app.maps.places.segments import SEGMENTS
from sidewalk_app.maps.places.selectors import PlaceReference, get_segment_places
from sidewalk_app.maps.serializers import FilterSerializer, ScopeSerializer, UnitListSerializer


class SegmentListSerializer(UnitListSerializer):
    """The parameters of a list of street sides."""

    compact = serializers.BooleanField(
        default=False, help_text="Gives `layer` as one array for each column, as the map reads it."
    )


@extend_schema(
    operation_id="segments",
    parameters=[SegmentListSerializer],
    responses=schema.build_list_responses(
        "segments",
        schema.build_row_schema("segments", **schema.LAYER_PROPERTIES),
        legend=schema.LEGEND_SCHEMA,
        totals=OBJECT_SCHEMA,
        columns=OBJECT_SCHEMA,
    ),
)
@api_view()
def list_segments(request: Request, name: str) -> Response:
    """The sides of street segments that have views, with the same measures as cells."""
    selection, query = parse_selection(name, request.query_params, SegmentListSerializer)
    if not query["compact"]:
        return list_places(request, selection, query, SEGMENTS)
    places = get_segment_places(selection)
    data = layers.build_compact_segment_layer(selection, query.get("layer", "sdi"))
    columns = {
        str(header): np.ascontiguousarray(values, np.float32 if values.dtype == float else None)
        for header, values in data.rows.items()
    }
    body = {
        "columns": columns,
        "streets_key": places.streets.key,
        "streets_version": places.streets.version,
        "unmatched_views": len(selection.indices) - int(data.rows["views"].sum()),
    }
    return build_layer_response(selection, data, body)


@extend_schema(
    operation_id="segment",
    parameters=[FilterSerializer],
    responses=schema.build_unit_responses("segments"),
)
@api_view()
def get_segment(request: Request, name: str, side: str, segment_id: str) -> Response:
    """One side of a segment, as for one cell."""
    selection, _ = parse_selection(name, request.query_params, FilterSerializer)
    place_id = ScopeSerializer.parse({"segment": f"{side}:{segment_id}"})["segment"]
    return build_place_response(selection, PlaceReference(SEGMENTS, place_id))
