"""Queries for the dashboard's pages."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Exists, OuterRef
from django.urls import reverse

from pipeline.imagery.survey import FIXED_CAMERA_SOURCE
from sidewalk_app.imagery.models import PhotoDownload
from sidewalk_app.studies.models import Photo, Sideview, Status, Study
from sidewalk_app.studies.progress import Progress, get_progress_by_study

MAX_ID_DIGITS = 15


def list_studies_with_progress(studies: Iterable[Study]) -> list[tuple[Study, Progress]]:
    """Return each of `studies` with its progress, in a constant number of queries."""
    study_list = list(studies)
    progress_by_study = get_progress_by_study(study_list)
    return [(study, progress_by_study[study.pk]) for study in study_list]


def list_study_cards(studies: Iterable[Study]) -> list[tuple[Study, Progress, str, int]]:
    """Return each study, its progress, its start URL, and how many downloads have not succeeded."""
    rows = list_studies_with_progress(studies)
    study_list = [study for study, _ in rows]
    downloads = PhotoDownload.objects.filter(study__in=study_list)
    unfetched = downloads.exclude(state=PhotoDownload.State.DONE)
    unfetched_counts = dict(unfetched.values_list("study").annotate(Count("pk")))
    start_urls = get_start_urls(study_list)
    return [
        (study, progress, start_urls[study.pk], unfetched_counts.get(study.pk, 0))
        for study, progress in rows
    ]


def get_start_urls(studies: list[Study]) -> dict[int, str]:
    """Return by id the page that each study opens on: its map, or a fixed camera's hourly chart."""
    photos = Photo.objects.filter(study=OuterRef("pk"), status__in=(Status.PENDING, Status.DONE))
    fixed_studies = Study.objects.filter(
        Exists(photos),
        ~Exists(photos.exclude(source=FIXED_CAMERA_SOURCE)),
        pk__in=[study.pk for study in studies],
    )
    fixed_ids = set(fixed_studies.values_list("pk", flat=True))
    return {
        study.pk: reverse("times" if study.pk in fixed_ids else "map", args=[study.name])
        for study in studies
    }


def get_file_outcomes(study: Study, job_id: str) -> list[dict[str, str]]:
    """Return what the upload job `job_id`, a query parameter, did with each file, or nothing."""
    if not (job_id.isascii() and job_id.isdecimal() and len(job_id) <= MAX_ID_DIGITS):
        return []
    result = study.jobs.filter(pk=job_id).values_list("result", flat=True).first()
    return (result or {}).get("files", [])


def add_example_views(clock_groups: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return rows of `clocks.get_clock_groups` with `sideview_pk`: an analyzed view, or None."""
    rows = list(clock_groups)
    views = Sideview.objects.filter(photo__in=[row["example"] for row in rows], status=Status.DONE)
    sideview_pks = dict(views.values_list("photo", "pk"))
    return [row | {"sideview_pk": sideview_pks.get(row["example"])} for row in rows]
