"""The API that lists and changes a study's photos."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.core.api import build_pagination, get_page_slice, validate_body
from sidewalk_app.dashboard.photos import selectors, serializers, services
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.tasks import analyze_study


@extend_schema(
    operation_id="photo_index",
    parameters=[serializers.PhotoPageQuerySerializer],
    responses=serializers.PhotoPageSerializer,
)
@api_view()
def list_photos(request: Request, name: str) -> Response:
    """The study's photos, excluded ones too, with the ids that actions take."""
    study = get_object_or_404(Study, name=name)
    query = serializers.PhotoPageQuerySerializer.parse(request.query_params)
    photos = selectors.search_photos(study, query["search"], query["status"])
    results = selectors.describe_photos(study, photos[get_page_slice(query)])
    return Response(build_pagination(request, query, photos.count()) | {"results": results})


@extend_schema(
    operation_id="photo_action",
    request=serializers.PhotoActionSerializer,
    responses=serializers.PhotoActionResultSerializer,
)
@api_view(["POST"])
def change_photos(request: Request, name: str) -> Response:
    """Exclude, restore, delete or move photos, give them a time, or shift their times."""
    study = get_object_or_404(Study, name=name)
    result = services.apply_action(study, validate_body(serializers.PhotoActionSerializer, request))
    analyze_study.enqueue(study.pk)
    return Response(result)
