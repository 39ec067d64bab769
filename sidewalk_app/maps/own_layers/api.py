"""The API for a study's layers. The endpoints' docstrings appear in the OpenAPI schema."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.core.api import build_pagination, get_page_slice, validate_body
from sidewalk_app.core.openapi import OBJECT_SCHEMA, STRING_SCHEMA, build_array_schema
from sidewalk_app.maps import schema
from sidewalk_app.maps.own_layers import grouping, listing, outside_counts, serializers
from sidewalk_app.maps.parameters import parse_page_selection
from sidewalk_app.maps.places import services
from sidewalk_app.maps.places.storage import list_layers
from sidewalk_app.maps.serializers import AreaFileSerializer
from sidewalk_app.maps.table_responses import build_table_response
from sidewalk_app.studies.models import Study

_ROWS_SCHEMA = build_array_schema(OBJECT_SCHEMA)


@extend_schema(methods=["GET"], responses=schema.build_responses(layers=_ROWS_SCHEMA))
@extend_schema(
    methods=["POST"],
    request=serializers.NewLayerSerializer,
    responses={201: OBJECT_SCHEMA, 400: OBJECT_SCHEMA},
)
@extend_schema(methods=["DELETE"], parameters=[AreaFileSerializer], responses={204: None})
@api_view(["GET", "POST", "DELETE"])
def handle_layers(request: Request, name: str) -> Response:
    """The study's own layers. POST adds those of a file, and DELETE removes them."""
    study = get_object_or_404(Study, name=name)
    if request.method == "POST":
        result = import_upload(study, validate_body(serializers.NewLayerSerializer, request))
        body = {"message": str(result), "feature_counts": result.feature_counts}
        return Response(body, status=status.HTTP_201_CREATED)
    if request.method == "DELETE":
        services.delete_layer_file(study, AreaFileSerializer.parse(request.query_params)["file"])
        return Response(status=status.HTTP_204_NO_CONTENT)
    layers = [
        {
            "key": layer.key,
            "name": layer.name,
            "kind": layer.kind,
            "count": len(layer),
            "columns": list(layer.own_columns),
            "credit": layer.credit,
        }
        for layer in list_layers(study)
    ]
    return Response({"simulated": study.simulated, "layers": layers})


@extend_schema(parameters=[serializers.LayerKeySerializer], responses={200: OBJECT_SCHEMA})
@api_view()
def get_layer_shapes(request: Request, name: str) -> HttpResponse:
    """One layer's features with their ids and labels, as GeoJSON."""
    key = serializers.LayerKeySerializer.parse(request.query_params)["layer"]
    layer = listing.find_layer(get_object_or_404(Study, name=name), key)
    return HttpResponse(listing.encode_geojson(layer), content_type="application/json")


@extend_schema(
    parameters=[serializers.FeatureListSerializer],
    responses=schema.build_list_responses("features", OBJECT_SCHEMA),
)
@api_view()
def list_features(request: Request, name: str) -> HttpResponse:
    """One layer's features, with their own columns and the measures of their views."""
    parameters = request.query_params
    selection, query = parse_page_selection(name, parameters, serializers.FeatureListSerializer)
    layer = listing.find_layer(selection.study, query["layer"])
    table = listing.build_feature_table(selection, layer, query["sort"])
    pagination = build_pagination(request, query, len(table))
    rows = table if query["csv"] else table.iloc[get_page_slice(query)]
    return build_table_response(
        selection.study, "features", rows, as_csv=query["csv"], **pagination
    )


@extend_schema(
    parameters=[serializers.GroupingSerializer],
    responses=schema.build_responses(groups=_ROWS_SCHEMA),
)
@api_view()
def list_measure_groups(request: Request, name: str) -> HttpResponse:
    """A measure with its 95% interval, for each value of a column."""
    parameters = request.query_params
    selection, query = parse_page_selection(name, parameters, serializers.GroupingSerializer)
    column = grouping.find_group_column(selection, query["by"])
    table = grouping.group_measure(
        selection, column, query["measure"], each_value=query["each_value"]
    )
    return build_table_response(selection.study, "groups", table, as_csv=query["csv"])


@extend_schema(
    parameters=[serializers.CountCheckSerializer],
    responses=schema.build_responses(
        verdict=STRING_SCHEMA, correlation=OBJECT_SCHEMA, left_out=OBJECT_SCHEMA, sites=_ROWS_SCHEMA
    ),
)
@api_view()
def get_count_check(request: Request, name: str) -> HttpResponse:
    """A layer's own counts beside people per view at each site, with their rank correlation."""
    parameters = request.query_params
    selection, query = parse_page_selection(name, parameters, serializers.CountCheckSerializer)
    check = run_count_check(selection, query)
    return build_table_response(
        selection.study,
        "sites",
        check.sites,
        as_csv=query["csv"],
        verdict=check.verdict,
        correlation=check.correlation,
        left_out=check.left_out,
    )


def import_upload(study: Study, body: dict[str, Any]) -> services.LayerImport:
    """Store the file in the validated data of a NewLayerSerializer."""
    return services.import_layer_file(
        study,
        body["file"].read(),
        body["file"].name,
        id_column=body["id_column"],
        name_column=body["name_column"],
        line_kind=body["lines_as"],
    )


def run_count_check(selection: Selection, query: dict[str, Any]) -> outside_counts.CountCheck:
    """Run the check that the result of `CountCheckSerializer.parse` describes."""
    return outside_counts.check_counts(
        selection,
        listing.find_layer(selection.study, query["layer"]),
        query["column"],
        measure=query["measure"],
        radius_meters=query["radius"],
        keep_zeros=query["zeros"],
    )
