"""The API for studies, their progress and their jobs."""

from http import HTTPStatus

from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from pipeline.errors import SidewalkError
from sidewalk_app.accounts import permissions
from sidewalk_app.core.api import (
    PaginationSerializer,
    build_pagination,
    get_page_slice,
    validate_body,
)
from sidewalk_app.core.job_serializer import JobSerializer
from sidewalk_app.dashboard import selectors, services
from sidewalk_app.dashboard.serializers import (
    STUDY_PAGE_SCHEMA,
    NewStudySerializer,
    StudySummarySerializer,
    serialize_study,
)
from sidewalk_app.imagery.selectors import get_fetching_study_ids
from sidewalk_app.studies.models import Job, Study
from sidewalk_app.studies.progress import get_progress


@extend_schema(
    methods=["GET"],
    operation_id="studies",
    description="All studies, the newest first.",
    parameters=[PaginationSerializer],
    responses=STUDY_PAGE_SCHEMA,
)
@extend_schema(
    methods=["POST"],
    operation_id="create_study",
    description="Create an empty study, whose admin you become. Upload photos to it next.",
    request=NewStudySerializer,
    responses={HTTPStatus.CREATED: StudySummarySerializer},
)
@api_view(["GET", "POST"])
def handle_studies(request: Request) -> Response:
    if request.method == "POST":
        return _create_study(request)
    query = PaginationSerializer.parse(request.query_params)
    studies = permissions.get_visible_studies(request)
    rows = selectors.list_studies_with_progress(studies[get_page_slice(query)])
    fetching_ids = get_fetching_study_ids()
    results = [
        serialize_study(study, progress, is_fetching=study.pk in fetching_ids)
        for study, progress in rows
    ]
    return Response(build_pagination(request, query, studies.count()) | {"results": results})


@extend_schema(operation_id="study", responses=StudySummarySerializer)
@api_view()
def retrieve_study(request: Request, name: str) -> Response:
    """One study and its progress."""
    study = get_object_or_404(Study, name=name)
    is_fetching = study.pk in get_fetching_study_ids()
    return Response(serialize_study(study, get_progress(study), is_fetching=is_fetching))


@extend_schema(operation_id="job", responses=JobSerializer)
@api_view()
def retrieve_job(request: Request, name: str, job_id: int) -> Response:
    """The progress, failure or outcome of a background job, such as adding an upload."""
    job = get_object_or_404(Job.objects.select_related("study"), study__name=name, pk=job_id)
    return Response(JobSerializer(job).data)


def _create_study(request: Request) -> Response:
    name = validate_body(NewStudySerializer, request)["name"]
    user = permissions.get_account(request)
    try:
        study = services.create_study_with_admin(name, user)
    except SidewalkError as error:
        raise ValidationError({"name": [str(error)]}) from error
    return Response(
        serialize_study(study, get_progress(study), is_fetching=False),
        status=HTTPStatus.CREATED,
        headers={"Location": reverse("api-study", args=[study.name])},
    )
