"""The Celery tasks that add photos to a study."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from uuid import UUID

from django.db.models import QuerySet
from django.urls import reverse

from sidewalk_app.imagery import runner
from sidewalk_app.imagery.models import Fetch
from sidewalk_app.imagery.selectors import format_lease_name
from sidewalk_app.imagery.uploads import Upload
from sidewalk_app.studies.ingest import IngestResult, ProgressCallback
from sidewalk_app.studies.jobs import JobResult, job_task
from sidewalk_app.studies.models import Job, Study
from sidewalk_app.studies.tasks import analyze_study
from sidewalk_app.workers.base_task import Route, TimeSlice, row_task

PROGRESS_INTERVAL_SECONDS = 0.5


def _find_fetch_routes(fetches: QuerySet[Fetch]) -> Iterator[Route]:
    active_fetches = fetches.filter(step__in=Fetch.WORKING_STEPS, study__paused=False)
    for fetch_id, name, source in active_fetches.values_list("pk", "study__name", "source"):
        yield Route(fetch_id, "fetch", f"Fetching for {name}", lease=format_lease_name(source))


@row_task(Fetch, _find_fetch_routes)
def advance_fetch(fetch_id: int, time_slice: TimeSlice) -> None:
    """List, sample and download an area's photos."""
    runner.run_fetch(fetch_id, time_slice.is_over)


def enqueue_fetches(study: Study) -> None:
    """Enqueue each of the study's fetches that has work left."""
    working_fetches = study.fetches.filter(step__in=Fetch.WORKING_STEPS)
    for fetch_id in working_fetches.values_list("pk", flat=True):
        advance_fetch.enqueue(fetch_id)


@job_task
def ingest_upload(job: Job) -> JobResult:
    """Add an upload's photos to the study. The job's arguments are `token` and the POST's body."""
    upload = Upload(job.study, UUID(job.arguments["token"]))
    table_name = job.arguments["table"]
    if job.result is None:
        result = upload.ingest_photos(
            table_name,
            job.arguments,
            thin=job.arguments["thin"],
            report_progress=_throttle_progress(job),
        )
        Job.objects.filter(pk=job.pk).update(result=asdict(result))
    else:
        # The worker died after the ingest, which has deleted the upload's files.
        result = IngestResult(**job.result)
    analyze_study.enqueue(job.study_id)
    message = " ".join([result.format_summary(), *result.format_notes(table_name)])
    job.study.refresh_from_db(fields=["name"])  # The study may have been renamed meanwhile.
    return JobResult(message, reverse("progress", args=[job.study.name], query={"upload": job.pk}))


def _throttle_progress(job: Job) -> ProgressCallback:
    """Return a callback that stores each new step, and its fraction once per interval."""
    last_text = ""
    last_time = 0.0

    def report_progress(text: str, fraction: float | None) -> None:
        nonlocal last_text, last_time
        now = time.monotonic()
        if text != last_text or now - last_time >= PROGRESS_INTERVAL_SECONDS:
            last_text = text
            last_time = now
            job.report_progress(text, fraction)

    return report_progress
