"""The API for corrections. Each write answers with the `batch` that undoes it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.cache import cache_control
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from pipeline.errors import PhotoError, SidewalkError
from pipeline.taxonomy import get_dimension_names
from sidewalk_app.annotation import access, images
from sidewalk_app.annotation.answers import check_box
from sidewalk_app.annotation.api import translate_conflicts
from sidewalk_app.annotation.corrections import scenes, serializers, services
from sidewalk_app.core.api import validate_body
from sidewalk_app.core.openapi import OBJECT_SCHEMA
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.studies.models import Sideview, Status, Study

CROP_MAX_AGE_SECONDS = 3600


@extend_schema(request=serializers.CorrectionSerializer, responses={200: OBJECT_SCHEMA})
@api_view(["POST"])
def correct_person(request: Request, name: str) -> Response:
    """Correct one person's codes, or who they are with, and recompute their view."""
    validated_data = validate_body(serializers.CorrectionSerializer, request)
    batch = services.correct_person(
        _get_view(name, validated_data["view"]),
        validated_data["person_id"],
        validated_data["codes"],
        validated_data.get("companions"),
        access.get_annotator(request),
    )
    return Response({"saved": True, "batch": batch})


@extend_schema(methods=["GET"], responses={200: OBJECT_SCHEMA})
@extend_schema(methods=["PUT"], request=serializers.SceneSerializer, responses={200: OBJECT_SCHEMA})
@api_view(["GET", "PUT"])
def handle_scene(request: Request, name: str, view: int) -> Response:
    """Read a view's counted people, or replace them to add, move, strike or regroup boxes."""
    sideview = _get_view(name, view, width__isnull=False)
    access.check_view_is_visible(request, sideview)
    if request.method == "GET":
        scene = {
            "revision": sideview.revision,
            "width": sideview.width,
            "height": sideview.height,
            "image": reverse("view-image", args=[name, view]),
            "people": scenes.read_scene(sideview),
        }
        return Response(scene)
    validated_data = validate_body(serializers.SceneSerializer, request)
    with translate_conflicts():
        batch = services.correct_scene(
            sideview,
            validated_data["revision"],
            validated_data["people"],
            access.get_annotator(request),
        )
    return Response({"saved": True, "batch": batch})


@extend_schema(request=serializers.ReviewsSerializer, responses={200: OBJECT_SCHEMA})
@api_view(["POST"])
def save_reviews(request: Request, name: str) -> Response:
    """Confirm or correct the code of several people in one dimension."""
    study = get_object_or_404(Study, name=name)
    validated_data = validate_body(serializers.ReviewsSerializer, request)
    dimension = validated_data["dimension"]
    if dimension not in get_dimension_names(perceived_sex=study.codes_perceived_sex):
        raise SidewalkError(f"This study does not code {dimension}.")
    with translate_conflicts():
        batch = services.review_people(
            study, dimension, validated_data["reviews"], access.get_annotator(request)
        )
    return Response({"saved": True, "batch": batch})


@extend_schema(parameters=[serializers.UndoSerializer], responses={200: OBJECT_SCHEMA})
@api_view(["DELETE"])
def undo_batch(request: Request, name: str, batch: str) -> Response:
    """Undo the corrections that one request made."""
    query = serializers.UndoSerializer.parse(request.query_params)
    view = _get_view(name, query["view"]) if "view" in query else None
    with translate_conflicts():
        services.undo_batch(get_object_or_404(Study, name=name), batch, view)
    return Response({"saved": True})


@cache_control(private=True, max_age=CROP_MAX_AGE_SECONDS)
@handle_validation_errors
def serve_crop(request: HttpRequest, name: str, view: int) -> HttpResponse:
    """Return the unblurred JPEG of the crop around the parameter `box`."""
    query = serializers.CropSerializer.parse(request.GET)
    if "box" not in query:
        raise SidewalkError("box is required.")
    check_box(query["box"])
    sideview = _get_view(name, view, width__isnull=False)
    try:
        jpeg = images.cut_sideview_crop(sideview, query["box"], from_original=query["original"])
    except (FileNotFoundError, PhotoError) as error:
        raise Http404 from error
    return HttpResponse(jpeg, content_type="image/jpeg")


def _get_view(study_name: str, pk: int, **conditions: bool) -> Sideview:
    views = Sideview.objects.select_related("study", "photo")
    return get_object_or_404(views, study__name=study_name, pk=pk, status=Status.DONE, **conditions)
