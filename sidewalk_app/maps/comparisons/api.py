"""The API for comparisons and impacts. The endpoints' docstrings appear in the OpenAPI schema."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from pipeline.measures.contrasts import tables
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.core.openapi import (
    OBJECT_SCHEMA,
    STRING_SCHEMA,
    Schema,
    build_array_schema,
    build_number_properties,
    build_object_schema,
)
from sidewalk_app.maps import evidence, schema
from sidewalk_app.maps.api import build_study_response
from sidewalk_app.maps.comparisons import downloads, serializers
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.comparisons.place_search import search_places
from sidewalk_app.maps.comparisons.plans import PlanRequest
from sidewalk_app.maps.parameters import parse_selection
from sidewalk_app.maps.unit_types import UNIT_NAMES


def _build_rows_schema(groups: tuple[str, ...], estimate: str) -> Schema:
    suffixes = ("", "_low", "_high", "_visits")
    columns = [f"{group}{suffix}" for group in groups for suffix in suffixes]
    return build_array_schema(
        build_object_schema(
            measure=STRING_SCHEMA,
            verdict=STRING_SCHEMA | {"enum": list(tables.VERDICTS)},
            **build_number_properties([estimate, "low", "high", "detectable", *columns]),
        )
    )


_SHARED_PROPERTIES = {
    "summary": STRING_SCHEMA,
    "labels": build_array_schema(STRING_SCHEMA),
    "matched_on": build_array_schema(STRING_SCHEMA),
    "cautions": build_array_schema(STRING_SCHEMA),
    "balance": build_array_schema(OBJECT_SCHEMA),
    "plan": OBJECT_SCHEMA | {"nullable": True},
}
# A response has the one that its parameter `unit` names.
_PLACE_PROPERTIES = dict.fromkeys(
    UNIT_NAMES, _build_rows_schema(tables.COMPARISON_GROUPS, "difference")
)
_DOWNLOAD_RESPONSES = {
    (200, content_type): OpenApiTypes.BINARY for content_type in downloads.CONTENT_TYPES.values()
}


@extend_schema(
    parameters=[serializers.ComparisonSerializer],
    responses=schema.build_responses(
        overall=_build_rows_schema(tables.COMPARISON_GROUPS, "difference"),
        **_PLACE_PROPERTIES,
        **_SHARED_PROPERTIES,
    ),
)
@api_view()
def get_comparison(request: Request, name: str) -> Response:
    """Two periods, date ranges, sides or places, matched like with like. Differences are b - a."""
    selection, query = parse_selection(name, request.query_params, serializers.ComparisonSerializer)
    with _report_parameter_errors():
        comparison = serializers.build_comparison(selection, query)
        plan = _describe_plan(comparison, query)
    return build_study_response(selection.study, **comparison.to_json(), plan=plan)


@extend_schema(parameters=[serializers.ComparisonDownloadSerializer], responses=_DOWNLOAD_RESPONSES)
@api_view()
def download_comparison(request: Request, name: str) -> HttpResponse:
    """One table of a comparison, as a file."""
    selection, query = parse_selection(
        name, request.query_params, serializers.ComparisonDownloadSerializer
    )
    with _report_parameter_errors():
        comparison = serializers.build_comparison(selection, query)
        return _build_download(comparison, "comparison", query)


@extend_schema(
    parameters=[serializers.ImpactSerializer],
    responses=schema.build_responses(
        overall=_build_rows_schema(tables.IMPACT_GROUPS, "estimate"),
        placebo=_build_rows_schema(tables.IMPACT_GROUPS, "estimate"),
        trend=build_array_schema(OBJECT_SCHEMA),
        **_PLACE_PROPERTIES,
        photo_pairs=build_array_schema(build_array_schema(OBJECT_SCHEMA)),
        **_SHARED_PROPERTIES,
    ),
)
@api_view()
def get_impact(request: Request, name: str) -> Response:
    """How the treated places changed from a date on, less how the control places did."""
    selection, query = parse_selection(name, request.query_params, serializers.ImpactSerializer)
    with _report_parameter_errors():
        impact = serializers.build_impact(selection, query)
        plan = _describe_plan(impact, query)
    photo_pairs = [evidence.redact_views(pair) for pair in impact.find_photo_pairs()]
    return build_study_response(
        selection.study, **impact.to_json(), photo_pairs=photo_pairs, plan=plan
    )


@extend_schema(parameters=[serializers.ImpactDownloadSerializer], responses=_DOWNLOAD_RESPONSES)
@api_view()
def download_impact(request: Request, name: str) -> HttpResponse:
    """One table of an impact, as a file."""
    selection, query = parse_selection(
        name, request.query_params, serializers.ImpactDownloadSerializer
    )
    with _report_parameter_errors():
        return _build_download(serializers.build_impact(selection, query), "impact", query)


@extend_schema(
    parameters=[serializers.PlaceSearchSerializer],
    responses=schema.build_responses(places=build_array_schema(OBJECT_SCHEMA)),
)
@api_view()
def list_place_matches(request: Request, name: str) -> Response:
    """Streets, areas and cells by name, each with the `id` that a comparison or an impact takes."""
    selection, query = parse_selection(
        name, request.query_params, serializers.PlaceSearchSerializer
    )
    matches = search_places(selection, query["search"], query["resolution"])
    return build_study_response(selection.study, places=matches)


@contextmanager
def _report_parameter_errors() -> Iterator[None]:
    try:
        yield
    except ParameterError as error:
        raise ValidationError({error.parameter: [error.reason]}) from error


def _describe_plan(result: Comparison | Impact, query: Mapping[str, Any]) -> dict[str, Any] | None:
    plan_request = PlanRequest.from_query(query)
    return vars(result.plan_photos(plan_request)) if plan_request else None


def _build_download(
    result: Comparison | Impact, title: str, query: Mapping[str, Any]
) -> HttpResponse:
    study = result.selection.study
    content = downloads.encode_result(
        result, query["table"], query["format"], PlanRequest.from_query(query)
    )
    parts = [slugify(study.name), "simulated" if study.simulated else "", title, query["table"]]
    file_name = f"{'-'.join(filter(None, parts))}.{query['format']}"
    return HttpResponse(
        content,
        content_type=downloads.CONTENT_TYPES[query["format"]],
        headers={
            "Content-Disposition": content_disposition_header(
                as_attachment=True, filename=file_name
            )
        },
    )
