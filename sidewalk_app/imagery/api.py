"""The API for uploads."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from sidewalk_app.core.api import validate_body
from sidewalk_app.core.job_serializer import JobSerializer
from sidewalk_app.core.openapi import OBJECT_SCHEMA
from sidewalk_app.imagery.serializers import (
    SurveySerializer,
    UploadConfirmationSerializer,
    UploadFilesSerializer,
)
from sidewalk_app.imagery.tasks import ingest_upload
from sidewalk_app.imagery.uploads import Upload
from sidewalk_app.studies.jobs import start_job
from sidewalk_app.studies.models import Study


@extend_schema(methods=["GET"], responses={200: OBJECT_SCHEMA})
@extend_schema(
    methods=["PUT"], request={"multipart/form-data": UploadFilesSerializer}, responses={204: None}
)
@extend_schema(
    methods=["POST"], request=UploadConfirmationSerializer, responses={202: JobSerializer}
)
@extend_schema(methods=["DELETE"], responses={204: None})
@api_view(["GET", "PUT", "POST", "DELETE"])
def handle_upload(request: Request, name: str, token: UUID) -> Response:
    """Under a UUID of your choice: PUT files, GET what was recognized, then POST or DELETE.

    POST starts a job that adds the photos. When it is done, its `result` holds the counts, and
    in `files` what happened to each file. A table by itself is applied to the study's photos.
    """
    upload = Upload(get_object_or_404(Study, name=name), token)
    match request.method:
        case "GET":
            return Response(upload.build_preview())
        case "POST":
            return _confirm_upload(request, upload)
        case "PUT":
            _store_files(request, upload)
        case "DELETE":
            upload.discard()
    return Response(status=status.HTTP_204_NO_CONTENT)


@extend_schema(parameters=[SurveySerializer], responses={200: OBJECT_SCHEMA})
@api_view()
def preview_survey(request: Request, name: str, token: UUID) -> Response:
    """Where an upload's video frames and photos would be placed with these options."""
    upload = Upload(get_object_or_404(Study, name=name), token)
    query = SurveySerializer.parse(request.query_params)
    return Response(upload.build_survey_preview(query["table"], query))


def _store_files(request: Request, upload: Upload) -> None:
    body = validate_body(UploadFilesSerializer, request)
    files = body["file"]
    names = body["path"] if len(body["path"]) == len(files) else [file.name for file in files]
    if "size" in body:
        key = body["key"][0] if body["key"] else names[0]
        upload.store_part(names[0], files[0], key, body["offset"], body["size"])
    else:
        upload.store_files(list(zip(names, files, strict=True)), body["key"])


def _confirm_upload(request: Request, upload: Upload) -> Response:
    body = validate_body(UploadConfirmationSerializer, request)
    upload.prepare_ingest(body["table"], body)
    job = start_job(
        ingest_upload,
        upload.study,
        title="Adding the uploaded photos",
        return_url=reverse("upload", args=[upload.study.name]),
        arguments={"token": str(upload.token), **body},
    )
    job_data = JobSerializer(job).data
    headers = {"Location": job_data["url"]}
    return Response(job_data, status=status.HTTP_202_ACCEPTED, headers=headers)
