"""The API for tables: one page at a time, or whole as a download."""

from collections.abc import Callable

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.analytics.person_filters import build_person_condition, get_person_filters
from sidewalk_app.analytics.tables import RowTable
from sidewalk_app.core.api import build_pagination, get_page_slice
from sidewalk_app.exports.responses import build_download_response
from sidewalk_app.exports.serializers import (
    ExportSerializer,
    PersonListSerializer,
    build_export_options,
)
from sidewalk_app.exports.services import CONTENT_TYPES, create_export
from sidewalk_app.maps import evidence, schema
from sidewalk_app.maps.api import build_study_response
from sidewalk_app.maps.parameters import build_scope, parse_selection
from sidewalk_app.maps.serializers import RowListSerializer


def build_list_endpoint(table_name: str) -> Callable:
    """Return the endpoint that pages through one of ROW_TABLE_NAMES."""
    serializer_class = PersonListSerializer if table_name == "persons" else RowListSerializer

    @extend_schema(
        operation_id=table_name,
        description=f"The {table_name} table, a page at a time.",
        parameters=[serializer_class],
        responses=schema.build_list_responses("results", schema.build_row_schema(table_name)),
    )
    @api_view()
    def list_rows(request: Request, name: str) -> Response:
        selection, query = parse_selection(name, request.query_params, serializer_class)
        table = RowTable(
            selection,
            table_name,
            include_dropped="validity" in query,
            person_condition=build_person_condition(selection, get_person_filters(query)),
        )
        scope = build_scope(selection.study, query)
        if scope == evidence.ViewScope():
            keys = table.get_keys()
        else:
            keys = table.get_keys(evidence.find_views(selection, scope))
        row_count, rows = table.read_page(keys, get_page_slice(query))
        pagination = build_pagination(request, query, row_count)
        return build_study_response(selection.study, **pagination, results=rows)

    return list_rows


@extend_schema(
    parameters=[ExportSerializer],
    responses={(200, content_type): OpenApiTypes.BINARY for content_type in CONTENT_TYPES.values()},
)
@api_view()
def download_export(request: Request, name: str) -> StreamingHttpResponse:
    """Whatever passes the filters, as one file."""
    selection, query = parse_selection(name, request.query_params, ExportSerializer)
    return build_download_response(create_export(selection, build_export_options(selection, query)))
