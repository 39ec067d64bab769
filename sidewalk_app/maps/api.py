"""The API for a study's measures. The endpoints' docstrings appear in the OpenAPI schema."""

from typing import Any

import pandas as pd
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.accounts import permissions
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.annotation.access import get_hidden_view_pks, hide_unlabeled_views
from sidewalk_app.core.api import build_pagination, get_page_slice, validate_body
from sidewalk_app.core.openapi import (
    NULLABLE_STRING_SCHEMA,
    OBJECT_SCHEMA,
    build_array_schema,
    build_object_schema,
)
from sidewalk_app.maps import evidence, layers, schema, selectors, serializers
from sidewalk_app.maps.findings import compute_findings
from sidewalk_app.maps.parameters import (
    build_scope,
    build_weights,
    filter_area_file,
    parse_selection,
)
from sidewalk_app.maps.places import services
from sidewalk_app.maps.places.selectors import PlaceReference, UnitType, get_places
from sidewalk_app.maps.places.storage import AREAS
from sidewalk_app.maps.places.tables import build_full_table, build_place_table, insert_own_columns
from sidewalk_app.studies.models import Study

HIDDEN_VIEWS_TEXT = "Views that you still have to label blind are left out."


def build_study_response(study: Study, **body: Any) -> Response:
    """Return a response with `body`, preceded by whether `study` is simulated."""
    return Response({"simulated": study.simulated, **body})


@extend_schema(
    operation_id="cells",
    parameters=[serializers.UnitListSerializer],
    responses=schema.build_list_responses(
        "cells",
        schema.build_row_schema("cells", **schema.LAYER_PROPERTIES),
        legend=schema.LEGEND_SCHEMA,
        totals=OBJECT_SCHEMA,
    ),
)
@api_view()
def list_cells(request: Request, name: str) -> Response:
    """H3 cells with the paper's measures. `layer` or `intervals` adds to each."""
    selection, query = parse_selection(name, request.query_params, serializers.UnitListSerializer)
    return list_places(request, selection, query, query["resolution"])


@extend_schema(
    operation_id="cell",
    parameters=[serializers.FilterSerializer],
    responses=schema.build_unit_responses("cells"),
)
@api_view()
def get_cell(request: Request, name: str, hex_id: str) -> Response:
    """One cell with its intervals, its shares of each activity and flag, and its periods."""
    selection, _ = parse_selection(name, request.query_params, serializers.FilterSerializer)
    hex_id = serializers.RowListSerializer.parse({"hex_id": hex_id})["hex_id"]
    return build_place_response(selection, PlaceReference.from_hex_id(hex_id))


@extend_schema(
    parameters=[serializers.PointListSerializer],
    responses=schema.build_responses(
        points=build_array_schema(build_object_schema(**schema.LAYER_PROPERTIES)),
        legend=schema.LEGEND_SCHEMA,
        totals=OBJECT_SCHEMA,
    ),
)
@api_view()
def list_points(request: Request, name: str) -> Response:
    """A layer for single views: an even sample of at most 20,000 of those in `bbox`."""
    selection, query = parse_selection(name, request.query_params, serializers.PointListSerializer)
    data = layers.build_view_layer(selection, query.get("layer", "sdi"), query.get("bbox"))
    is_hidden = data.rows["view"].isin(get_hidden_view_pks(request, selection.study))
    if is_hidden.any():
        data.legend["caution"] = f"{data.legend.get('caution', '')} {HIDDEN_VIEWS_TEXT}".strip()
    return build_layer_response(selection, data, {"points": data.rows[~is_hidden]})


@extend_schema(
    parameters=[serializers.EvidenceSerializer],
    responses=schema.build_list_responses(
        "results",
        schema.build_row_schema(
            "sideviews",
            image=NULLABLE_STRING_SCHEMA,
            persons=build_array_schema(schema.build_row_schema("persons")),
        ),
    ),
)
@api_view()
def list_evidence(request: Request, name: str) -> Response:
    """Views with their images, most people first. Analysts also get `persons` and every column."""
    selection, query = parse_selection(name, request.query_params, serializers.EvidenceSerializer)
    view_indices = evidence.find_views(selection, build_scope(selection.study, query))
    view_indices = evidence.sort_by_person_count(selection, view_indices)
    views = evidence.describe_views(selection, view_indices[get_page_slice(query)])
    if not _may_read_tables(request):
        views = evidence.redact_views(views)
    views = hide_unlabeled_views(request, selection.study, views)
    pagination = build_pagination(request, query, len(view_indices))
    return build_study_response(selection.study, **pagination, results=views)


@extend_schema(
    parameters=[serializers.FindingsSerializer],
    responses=schema.build_responses(
        overall=OBJECT_SCHEMA,
        correlations=build_array_schema(schema.CORRELATION_SCHEMA),
        sensitivity=build_array_schema(schema.SENSITIVITY_SCHEMA),
        contrasts=build_array_schema(build_array_schema(schema.build_row_schema("sideviews"))),
        lingering=build_array_schema(schema.build_row_schema("cells")),
        corridors=build_array_schema(schema.build_row_schema("cells")),
        activities_by_age_group=build_array_schema(OBJECT_SCHEMA),
        activities_by_zone=build_array_schema(OBJECT_SCHEMA),
    ),
)
@api_view()
def get_findings(request: Request, name: str) -> Response:
    """The paper's analysis on this study."""
    selection, query = parse_selection(name, request.query_params, serializers.FindingsSerializer)
    findings = compute_findings(selection, query["resolution"], build_weights(query))
    if not _may_read_tables(request):
        findings["contrasts"] = [evidence.redact_views(pair) for pair in findings["contrasts"]]
    findings["contrasts"] = [
        hide_unlabeled_views(request, selection.study, pair) for pair in findings["contrasts"]
    ]
    return build_study_response(selection.study, **findings)


@extend_schema(
    methods=["GET"],
    operation_id="areas",
    parameters=[serializers.AreaListSerializer],
    responses=schema.build_list_responses(
        "areas",
        schema.build_row_schema("areas", **schema.LAYER_PROPERTIES),
        legend=schema.LEGEND_SCHEMA,
    ),
)
@extend_schema(
    methods=["POST"],
    request=serializers.NewAreasSerializer,
    responses={
        201: build_object_schema(areas=build_array_schema(OBJECT_SCHEMA)),
        400: OBJECT_SCHEMA,
    },
)
@extend_schema(
    methods=["DELETE"],
    operation_id="delete_areas",
    parameters=[serializers.AreaFileSerializer],
    responses={204: None},
)
@api_view(["GET", "POST", "DELETE"])
def handle_areas(request: Request, name: str) -> Response:
    """Areas with the same measures as cells. POST adds areas, and DELETE removes a file's."""
    if request.method == "POST":
        return _add_areas(request, name)
    if request.method == "DELETE":
        file_name = serializers.AreaFileSerializer.parse(request.query_params)["file"]
        services.delete_layer_file(get_object_or_404(Study, name=name), file_name)
        return Response(status=status.HTTP_204_NO_CONTENT)
    selection, query = parse_selection(name, request.query_params, serializers.AreaListSerializer)
    return list_places(request, selection, query | {"intervals": True}, AREAS)


@extend_schema(
    methods=["GET"],
    operation_id="area",
    parameters=[serializers.FilterSerializer],
    responses=schema.build_unit_responses("areas"),
)
@extend_schema(methods=["DELETE"], operation_id="delete_area", responses={204: None})
@api_view(["GET", "DELETE"])
def handle_area(request: Request, name: str, area_id: int) -> Response:
    """One area, as for one cell."""
    selection, _ = parse_selection(name, request.query_params, serializers.FilterSerializer)
    if request.method == "DELETE":
        services.delete_area(get_object_or_404(selection.study.areas, pk=area_id))
        return Response(status=status.HTTP_204_NO_CONTENT)
    return build_place_response(selection, PlaceReference(AREAS, str(area_id)))


@extend_schema(responses={200: OBJECT_SCHEMA})
@api_view()
def get_boundaries(request: Request, name: str) -> Response:
    """The areas' boundaries, as GeoJSON."""
    return Response(selectors.get_area_boundaries(get_object_or_404(Study, name=name)))


def list_places(
    request: Request, selection: Selection, query: dict[str, Any], unit_type: UnitType
) -> Response:
    """Return a page of the places of one type. `query` is from a UnitListSerializer."""
    places = get_places(selection, unit_type)

    def paginate(table: pd.DataFrame) -> dict[str, Any]:
        table = filter_area_file(table, query)
        rows = table.iloc[get_page_slice(query)]
        if query["intervals"] and "layer" not in query:
            rows = insert_own_columns(rows, places)
        return build_pagination(request, query, len(table)) | {places.table_name: rows}

    if "layer" in query:
        data = layers.build_place_layer(
            selection, unit_type, query["layer"], compact=query["compact"]
        )
        return build_layer_response(selection, data, paginate(data.rows))
    if query["intervals"]:
        table = build_full_table(selection, places)
    else:
        table = build_place_table(selection, places, intervals=False)
    return build_study_response(selection.study, **paginate(table))


def _add_areas(request: Request, name: str) -> Response:
    study = get_object_or_404(Study, name=name)
    body = validate_body(serializers.NewAreasSerializer, request)
    if file := body.get("file"):
        new_areas = services.import_layer_file(
            study, file.read(), file.name, name_column=body["name_column"], needs_polygons=True
        ).areas
    else:
        new_areas = services.add_drawn_area(study, body["name"], body["geometry"])
    summaries = [{"area_id": area.pk, "name": area.name} for area in new_areas]
    return Response({"areas": summaries}, status=status.HTTP_201_CREATED)


def _may_read_tables(request: Request) -> bool:
    return permissions.get_access_level(request) >= permissions.ANALYST


def build_layer_response(
    selection: Selection, data: layers.LayerData, body: dict[str, Any]
) -> Response:
    """Return a response with `body`, the legend of `data` and the selection's totals."""
    totals = selection.compute_totals() | {
        "kinds": selection.describe_kinds(),
        "filters": selection.filters.to_parameters(),
    }
    return build_study_response(selection.study, **body, legend=data.legend, totals=totals)


def build_place_response(selection: Selection, place: PlaceReference) -> Response:
    """Return the details of one place. Raises Http404 if it has none."""
    details = evidence.get_place_details(selection, place)
    if details is None:
        raise Http404("No view there passes the filters.")
    return build_study_response(selection.study, **details)
