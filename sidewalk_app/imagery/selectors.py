"""Queries about a study's fetches and downloads."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet

from pipeline.imagery.sources import SOURCES
from sidewalk_app.imagery.models import Fetch, PhotoDownload
from sidewalk_app.studies.models import Study


def format_lease_name(source: str) -> str:
    """Return the lease that all fetches from `source` share, as its rate limits apply to all."""
    return f"fetch {source}"


@dataclass(frozen=True)
class DownloadStatus:
    """The state of a study's downloads. `counts` is the result of `count_downloads`."""

    counts: dict[str, int]
    problems: list[str]
    is_active: bool
    can_cancel: bool
    can_resume: bool


def get_unfinished_downloads(study: Study) -> QuerySet[PhotoDownload]:
    """Return the downloads that are pending or have failed."""
    return study.photo_downloads.filter(
        state__in=(PhotoDownload.State.PENDING, PhotoDownload.State.FAILED)
    )


def get_failed_downloads(study: Study) -> QuerySet[PhotoDownload]:
    """Return the downloads that have failed, or whose photo is gone from its provider."""
    return study.photo_downloads.exclude(problem="")


def get_active_fetches(study: Study) -> QuerySet[Fetch]:
    """Return the fetches that are downloading, or will once their area is listed."""
    return study.fetches.filter(is_confirmed=True, step__in=Fetch.WORKING_STEPS)


def get_fetching_study_ids() -> set[int]:
    """Return the ids of the studies that have an active fetch and are not paused."""
    fetches = Fetch.objects.filter(is_confirmed=True, step__in=Fetch.WORKING_STEPS)
    return set(fetches.filter(study__paused=False).values_list("study", flat=True))


def count_downloads(study: Study) -> dict[str, int]:
    """Return the number of downloads in each `PhotoDownload.State`, and their "total"."""
    counts = dict.fromkeys(PhotoDownload.State.values, 0)
    counts.update(study.photo_downloads.values_list("state").annotate(Count("pk")))
    return counts | {"total": sum(counts.values())}


def get_download_status(study: Study) -> DownloadStatus:
    """Return the counts and problems of the study's downloads, and which actions apply."""
    # Read before the counts, so that a finished fetch is never shown with earlier counts.
    active_fetches = list(get_active_fetches(study).defer("coverage"))
    counts = count_downloads(study)
    problems = [fetch.problem for fetch in active_fetches if fetch.problem]
    active_sources = [fetch.source for fetch in active_fetches]
    stopped_downloads = get_unfinished_downloads(study).exclude(source__in=active_sources)
    has_stopped_downloads = stopped_downloads.exists()
    return DownloadStatus(
        counts=counts,
        problems=problems,
        is_active=bool(active_fetches),
        can_cancel=bool(active_fetches) or has_stopped_downloads,
        can_resume=bool(problems or counts["failed"] or study.paused or has_stopped_downloads),
    )


def is_source_failing_elsewhere(fetch: Fetch) -> bool:
    """Return whether another study's fetch from the same source is waiting for a retry."""
    same_source = Fetch.objects.filter(source=fetch.source, study__paused=False)
    return same_source.exclude(study=fetch.study_id).filter(retry_at__isnull=False).exists()


def needs_terms_acceptance(study: Study, source: str) -> bool:
    """Return whether `source` is unofficial, and the study has not fetched from it before."""
    if not SOURCES[source].unofficial:
        return False
    return not (study.pk and study.fetches.filter(source=source).exists())


def get_sampling_settings(study: Study) -> dict[str, Any]:
    """Return the settings that decide which photos are selected, as JSON values."""
    return {"sampling": study.sampling, "weekend": study.weekend}
