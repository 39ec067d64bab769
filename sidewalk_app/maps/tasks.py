"""The Celery task that fetches a study's streets."""

from django.urls import reverse

from sidewalk_app.maps.places.services import import_openstreetmap
from sidewalk_app.studies.jobs import JobResult, job_task
from sidewalk_app.studies.models import Job


@job_task
def fetch_streets(job: Job) -> JobResult:
    """Make OpenStreetMap's centerlines the study's streets."""
    job.report_progress("Waiting for OpenStreetMap, which can take a few minutes.")
    result = import_openstreetmap(job.study)
    return JobResult(str(result), reverse("layers", args=[job.study.name]))
