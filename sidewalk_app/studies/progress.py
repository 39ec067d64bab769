"""The progress of a study's analysis, and the photos that need the user's attention."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.template.defaultfilters import pluralize
from django.utils import timezone

from sidewalk_app.studies.models import EXCLUDED, Photo, Status, Study

# The speed of an analysis is measured over this many of its latest photos.
RECENT_PHOTO_COUNT = 200
# A longer interval between two photos is a pause. An analysis that is idle this long has no speed.
MAX_PHOTO_INTERVAL = timedelta(minutes=3)
MIN_INTERVAL_COUNT = 3
SKIPPED_FILTER = Q(status=Status.DONE, skip_reason__gt="")


@dataclass(frozen=True)
class Progress:
    """Photo counts. `done` includes `skipped`: photos whose reanalysis kept earlier results."""

    done: int
    failed: int
    pending: int
    seconds_left: float | None
    skipped: int = 0
    excluded: int = 0

    @property
    def total(self) -> int:
        """The number of photos in the study, except the excluded ones."""
        return self.done + self.failed + self.pending

    @property
    def finished(self) -> int:
        """The number of photos that are not pending."""
        return self.done + self.failed

    def __str__(self) -> str:
        if self.pending and self.seconds_left is not None:
            return f"{self.format_counts()}, about {format_duration(self.seconds_left)} left"
        return self.format_counts()

    def format_counts(self) -> str:
        """Return the counts in words, without the time that is left."""
        if not self.total and not self.excluded:
            return "No photos yet"
        analyzed_count = self.done - self.skipped
        text = f"{analyzed_count:,} of {self.total:,} photo{pluralize(self.total)} analyzed"
        if self.skipped:
            text += f", {self.skipped:,} skipped with earlier results kept"
        if self.failed:
            text += f", {self.failed:,} set aside"
        if self.excluded:
            text += f", {self.excluded:,} excluded"
        return text


def get_progress(study: Study) -> Progress:
    """Return the progress of one study."""
    return get_progress_by_study([study])[study.pk]


def get_progress_by_study(studies: Iterable[Study]) -> dict[int, Progress]:
    """Return the progress of each of `studies` by id, in three queries."""
    is_paused_by_id = {study.pk: study.paused for study in studies}
    study_ids = list(is_paused_by_id)
    photos = Photo.objects.filter(study__in=study_ids)
    status_counts: dict[int, Counter[str]] = defaultdict(Counter)
    for study_id, status, count in photos.values_list("study", "status").annotate(Count("pk")):
        status_counts[study_id][status] = count
    skipped_counts = dict(photos.filter(SKIPPED_FILTER).values_list("study").annotate(Count("pk")))
    finish_times = _get_recent_finish_times(photos)

    progress_by_study = {}
    for study_id in study_ids:
        counts = status_counts[study_id]
        pending_count = counts[Status.PENDING]
        seconds_per_photo = _compute_mean_interval(finish_times[study_id])
        if is_paused_by_id[study_id]:
            seconds_per_photo = None
        progress_by_study[study_id] = Progress(
            done=counts[Status.DONE],
            failed=counts[Status.FAILED],
            pending=pending_count,
            seconds_left=None if seconds_per_photo is None else seconds_per_photo * pending_count,
            skipped=skipped_counts.get(study_id, 0),
            excluded=counts[EXCLUDED],
        )
    return progress_by_study


def _get_recent_finish_times(photos: QuerySet[Photo]) -> dict[int, list[datetime | None]]:
    """Return by study id the times at which its recent photos were finished, the latest first."""
    start = timezone.now() - MAX_PHOTO_INTERVAL
    recent_photos = photos.filter(status=Status.DONE, finished_at__gt=start)
    rank = Window(RowNumber(), partition_by="study", order_by="-finished_at")
    latest_photos = recent_photos.alias(rank=rank).filter(rank__lte=RECENT_PHOTO_COUNT)
    rows = latest_photos.order_by("-finished_at").values_list("study", "finished_at")
    finish_times = defaultdict(list)
    for study_id, finished_at in rows:
        finish_times[study_id].append(finished_at)
    return finish_times


def get_seconds_per_photo(photos: QuerySet[Photo]) -> float | None:
    """Return the mean interval between the latest of `photos` to finish, or None if unknown."""
    done_photos = photos.filter(status=Status.DONE, finished_at__isnull=False)
    finish_times = done_photos.order_by("-finished_at").values_list("finished_at", flat=True)
    return _compute_mean_interval(finish_times[:RECENT_PHOTO_COUNT])


def _compute_mean_interval(finish_times: Iterable[datetime | None]) -> float | None:
    """Return the mean seconds between descending `finish_times`, excluding pauses."""
    intervals = [later - earlier for later, earlier in pairwise(filter(None, finish_times))]
    seconds = [interval.total_seconds() for interval in intervals if interval < MAX_PHOTO_INTERVAL]
    if len(seconds) < MIN_INTERVAL_COUNT:
        return None
    return sum(seconds) / len(seconds)


def get_unfinished_studies() -> list[Study]:
    """Return the studies that await analysis or recoding, unless paused or stopped by a problem."""
    pending = Photo.objects.filter(study=OuterRef("pk"), status=Status.PENDING)
    return list(Study.objects.filter(Exists(pending) | Q(recoding=True), problem="", paused=False))


def get_failed_photos(study: Study) -> QuerySet[Photo]:
    """Return the photos that failed, entirely or in one view. Pages call them "set aside"."""
    return study.photos.exclude(problem="").exclude(status=EXCLUDED).order_by("file")


def get_skipped_photos(study: Study) -> QuerySet[Photo]:
    """Return the photos whose reanalysis failed or could not start, and so kept earlier results."""
    return study.photos.filter(SKIPPED_FILTER).order_by("file")


def get_unlocated_photos(study: Study) -> QuerySet[Photo]:
    """Return the photos that have no position, except failed and excluded ones."""
    photos = study.photos.filter(location__isnull=True, status__in=(Status.PENDING, Status.DONE))
    return photos.order_by("file")


def format_duration(seconds: float) -> str:
    """Return a rounded duration in words, such as "45 seconds", "12 minutes" or "1.5 hours"."""
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.1f} hours"
