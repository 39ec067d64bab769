"""The API for labeling and scores."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.accounts import permissions
from sidewalk_app.annotation import access, selectors, services
from sidewalk_app.annotation.errors import ConflictError
from sidewalk_app.annotation.models import Benchmark
from sidewalk_app.annotation.results import build_results
from sidewalk_app.annotation.serializers import (
    LABEL_SERIALIZERS,
    CropLabelSerializer,
    QueueSerializer,
    serialize_item,
)
from sidewalk_app.core.api import validate_body
from sidewalk_app.core.openapi import OBJECT_SCHEMA

_ANNOTATOR_PARAMETER = OpenApiParameter(
    access.ANNOTATOR_COOKIE, str, OpenApiParameter.COOKIE, description="The annotator's name."
)


class AnnotatorRequiredError(APIException):
    """The request names no annotator, or another one than its page does."""

    status_code = 401
    default_detail = "Give your name to go on labeling."


class ConflictResponseError(APIException):
    """The request is based on outdated state."""

    status_code = 409


@contextmanager
def translate_conflicts() -> Iterator[None]:
    """Answer a ConflictError with status 409."""
    try:
        yield
    except ConflictError as error:
        raise ConflictResponseError(str(error)) from error


def _require_annotator(request: Request) -> str:
    """Return the request's annotator.

    The page sends the name that it labels under in X-Coder. If the cookie has changed in another
    tab, the request is refused, so that its answers are not saved under the new name.
    """
    annotator = access.get_annotator(request)
    page_annotator = access.normalize_annotator(request.headers.get("X-Coder", ""))
    if not annotator or page_annotator not in ("", annotator):
        raise AnnotatorRequiredError
    return annotator


@extend_schema(
    request=None,
    parameters=[_ANNOTATOR_PARAMETER, QueueSerializer],
    responses={200: OBJECT_SCHEMA},
)
@api_view(["POST"])
def assign_items(request: Request, name: str, benchmark: int, task: str) -> Response:
    """The annotator's next few items of a task, crop or view, with their own answers so far."""
    stored_benchmark = access.get_benchmark_or_404(name, benchmark)
    annotator = _require_annotator(request)
    query = QueueSerializer.parse(request.query_params)
    if "item" in query:
        own_labels = selectors.get_own_labels(stored_benchmark, annotator)
        label = get_object_or_404(own_labels, item=query["item"], item__task=task)
        content = {"items": [serialize_item(stored_benchmark, label.item, label)]}
        return Response(content | {"stopped": stored_benchmark.has_withdrawn(annotator)})
    assignment = services.assign_items(stored_benchmark, task, annotator)
    items = [
        serialize_item(stored_benchmark, label.item, label) for label in assignment.open_labels
    ]
    return Response(
        {
            "done": assignment.done_count,
            "left": assignment.remaining_count,
            "items": items,
            "stopped": stored_benchmark.has_withdrawn(annotator),
        }
    )


@extend_schema(
    request=CropLabelSerializer, parameters=[_ANNOTATOR_PARAMETER], responses={200: OBJECT_SCHEMA}
)
@api_view(["PUT"])
def save_label(request: Request, name: str, benchmark: int, item: int) -> Response:
    """Save the annotator's whole label. For a view, `answers` holds `people`."""
    stored_item = get_object_or_404(access.get_benchmark_or_404(name, benchmark).items, pk=item)
    annotator = _require_annotator(request)
    validated_data = validate_body(LABEL_SERIALIZERS[stored_item.task], request)
    with translate_conflicts():
        services.save_label(stored_item, annotator, **validated_data)
    return Response({"saved": True})


@extend_schema(responses={200: OBJECT_SCHEMA})
@api_view()
def find_benchmark_study(request: Request, benchmark: int) -> Response:
    """The current name of a benchmark's `study`, or null if it is gone or you may not label it."""
    study_name = (
        Benchmark.objects.filter(pk=benchmark).values_list("study__name", flat=True).first()
    )
    account = permissions.get_account(request)
    if account and permissions.compute_access_level(account, study_name) < permissions.ANNOTATOR:
        study_name = None
    return Response({"study": study_name})


@extend_schema(responses={200: OBJECT_SCHEMA})
@api_view()
def get_results(request: Request, name: str, benchmark: int) -> Response:
    """A benchmark's leaderboard, agreement, whole-view scores and corrected estimates."""
    return Response(build_results(access.get_unblinded_benchmark(request, name, benchmark)))
