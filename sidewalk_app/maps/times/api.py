"""The API for measures by hour and by period, and for a study's own periods."""

from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from pipeline.errors import SidewalkError
from sidewalk_app.core.api import validate_body
from sidewalk_app.core.openapi import OBJECT_SCHEMA, build_array_schema
from sidewalk_app.maps import schema
from sidewalk_app.maps.api import build_study_response
from sidewalk_app.maps.evidence import find_views
from sidewalk_app.maps.parameters import build_scope, parse_selection
from sidewalk_app.maps.serializers import ScopeSerializer
from sidewalk_app.maps.times.serializers import NewPeriodSerializer
from sidewalk_app.maps.times.tables import build_hour_table, build_period_table
from sidewalk_app.studies import periods
from sidewalk_app.studies.models import Study


@extend_schema(
    operation_id="hours",
    parameters=[ScopeSerializer],
    responses=schema.build_responses(hours=build_array_schema(OBJECT_SCHEMA)),
)
@api_view()
def list_hours(request: Request, name: str) -> Response:
    """The count, SDI and basic counts in each of the 24 local hours, with 95% intervals."""
    selection, query = parse_selection(name, request.query_params, ScopeSerializer)
    view_indices = find_views(selection, build_scope(selection.study, query))
    return build_study_response(selection.study, hours=build_hour_table(selection, view_indices))


@extend_schema(
    methods=["GET"],
    operation_id="periods",
    parameters=[ScopeSerializer],
    responses=schema.build_responses(periods=build_array_schema(OBJECT_SCHEMA)),
)
@extend_schema(
    methods=["POST"],
    operation_id="add_period",
    request=NewPeriodSerializer,
    responses={201: OBJECT_SCHEMA, 400: OBJECT_SCHEMA},
)
@api_view(["GET", "POST"])
def handle_periods(request: Request, name: str) -> Response:
    """Every period with its days and hours, measured as hours are. POST adds one of your own."""
    if request.method == "POST":
        study = get_object_or_404(Study, name=name)
        body = validate_body(NewPeriodSerializer, request)
        period = periods.add_period(study, body["title"], body["weekday"], body["hour"])
        return Response(period.to_json(), status=status.HTTP_201_CREATED)
    selection, query = parse_selection(name, request.query_params, ScopeSerializer)
    view_indices = find_views(selection, build_scope(selection.study, query))
    return build_study_response(
        selection.study, periods=build_period_table(selection, view_indices)
    )


@extend_schema(operation_id="delete_period", responses={204: None})
@api_view(["DELETE"])
def delete_period(request: Request, name: str, period_name: str) -> Response:
    """Remove one of the study's own periods."""
    try:
        periods.delete_period(get_object_or_404(Study, name=name), period_name)
    except SidewalkError as error:
        raise Http404(str(error)) from error
    return Response(status=status.HTTP_204_NO_CONTENT)
