"""Making photos pending again: all, those of retired models, or what failed or was skipped.

No result is deleted here. A view that has results is marked stale, and they count until the
analysis commits their replacement.
"""

from dataclasses import dataclass
from pathlib import Path

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from pipeline.models.coverage import RETIRED_CODER_KINDS
from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies import store
from sidewalk_app.studies.claims import MAX_CRASHES
from sidewalk_app.studies.models import EXCLUDED, ModelSet, Photo, Sideview, Status, Study

PENDING_FIELDS = {
    "status": Status.PENDING,
    "problem": "",
    "skip_reason": "",
    "worker": "",
    "finished_at": None,
    "crashes": 0,
}
FILE_MISSING = "The file has been moved or deleted."


@dataclass(frozen=True)
class RestartCounts:
    """Photos that were made pending, and photos that were skipped because their file is missing."""

    queued: int
    skipped: int

    def describe(self, models: str) -> str:
        """Say what will be analyzed with `models`, and what is skipped."""
        text = f"{self.queued:,} photo{pluralize(self.queued)} will be analyzed with {models}."
        if self.skipped:
            text += (
                f" {self.skipped:,} {pluralize(self.skipped, 'is,are')} skipped because the file"
                " is missing. The earlier results are kept, and listed under Photos."
            )
        return text


def get_file_signature(path: Path) -> str:
    """Return the file's size and modification time as text, or "" if it does not exist."""
    if not path.exists():
        return ""
    stat = path.stat()
    return f"{stat.st_size}:{stat.st_mtime_ns}"


def get_readable_photos(study: Study) -> QuerySet[Photo]:
    """Return the photos that came from a file that could be opened, except excluded ones."""
    return study.photos.exclude(path="").exclude(is_panorama=None).exclude(status=EXCLUDED)


def request_reanalysis(study: Study) -> RestartCounts:
    """Queue every view of every readable photo."""
    return _restart_photos(study, get_readable_photos(study), study.sideviews.all())


def get_retired_model_sets() -> QuerySet[ModelSet]:
    """Return the model sets whose coder this release no longer has."""
    return ModelSet.objects.filter(coder_kind__in=RETIRED_CODER_KINDS)


def request_reanalysis_of_retired(study: Study) -> RestartCounts:
    """Queue the views that a retired model set analyzed, unless they are already queued."""
    views = study.sideviews.filter(model_set__in=get_retired_model_sets())
    queued_photos = study.photos.filter(status=Status.PENDING, sideviews__is_stale=True)
    photos = get_readable_photos(study).filter(pk__in=views.values("photo"))
    return _restart_photos(study, photos.exclude(pk__in=queued_photos), views)


def retry_failed_photos(study: Study, *, include_crashed: bool = True) -> int:
    """Queue the views that failed, hold someone uncoded or were skipped. Return the photo count.

    `include_crashed` includes photos that have reached MAX_CRASHES.
    """
    photos = get_readable_photos(study).exclude(problem="", skip_reason="")
    if not include_crashed:
        photos = photos.filter(crashes__lt=MAX_CRASHES)
    return _restart_photos(study, photos, study.sideviews.exclude(problem="")).queued


def _restart_photos(
    study: Study, photos: QuerySet[Photo], views: QuerySet[Sideview]
) -> RestartCounts:
    """Queue those of `views` that belong to `photos`."""
    queued_ids = []
    skipped_ids = []
    for pk, status, stored, path in photos.values_list("pk", "status", "stored", "path"):
        if status == Status.DONE and not stored and not Path(path).is_file():
            skipped_ids.append(pk)
        else:
            queued_ids.append(pk)
    with store.lock_study(study):
        for batch in split_into_batches(queued_ids + skipped_ids):
            views.filter(photo__in=batch, status=Status.DONE).update(is_stale=True)
        for batch in split_into_batches(skipped_ids):
            Photo.objects.filter(pk__in=batch).update(skip_reason=FILE_MISSING)
        for batch in split_into_batches(queued_ids):
            failed_views = views.filter(photo__in=batch, status=Status.FAILED)
            revision = store.increment_revision(study)
            failed_views.update(status=Status.PENDING, problem="", revision=revision)
            Photo.objects.filter(pk__in=batch).update(**PENDING_FIELDS)
    return RestartCounts(len(queued_ids), len(skipped_ids))
