"""Capture times, and doubts about them.

A photo whose time is in doubt has the period "unknown" until the user confirms or shifts it.
"""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import Count, Max, Min, Q, QuerySet
from django.db.models.functions import Substr

from pipeline.imagery import doubts
from pipeline.imagery.clock import EPOCH, localize_capture_time
from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies import store
from sidewalk_app.studies.models import EXCLUDED, Photo, Sideview, Study

# The fields of Photo that `update_photo_times` writes.
TIME_FIELDS = ("captured_at", "period", "clock_doubt", "clock_shift")
DATE_LENGTH = len("YYYY-MM-DD")
MAX_SHIFT_HOURS = 24 * 366 * 50


def set_time(photo: Photo, camera_time: datetime | date | None, weekend: Collection[int]) -> None:
    """Assign `captured_at` and `period`, from the unshifted time of the camera or the provider."""
    if photo.clock_shift and isinstance(camera_time, datetime):
        camera_time += timedelta(minutes=photo.clock_shift)
    lon, lat = photo.location.coords if photo.location else (None, None)
    photo.captured_at, photo.period = localize_capture_time(camera_time, lat, lon, weekend)
    if photo.clock_doubt and photo.clock_shift is None:
        photo.period = "unknown"


def update_time(photo: Photo, weekend: Collection[int], **changes: Any) -> None:
    """Assign `changes` to a photo that has a time of day, and recompute its time and period."""
    shift = timedelta(minutes=photo.clock_shift or 0)
    camera_time = datetime.fromisoformat(photo.captured_at) - shift
    vars(photo).update(changes)
    set_time(photo, camera_time, weekend)


def get_photos_with_doubtful_time(study: Study) -> QuerySet[Photo]:
    """Return the photos whose time is in doubt, and has been neither confirmed nor shifted."""
    return study.photos.filter(clock_shift=None).exclude(clock_doubt="").exclude(status=EXCLUDED)


def get_clock_groups(study: Study) -> QuerySet:
    """Return a dict for each sequence, local day and `clock_shift` with a doubt or a shift.

    `photos` is its photo count, `first` and `last` its range of times, `example` the id of one of
    its photos, and `why` the doubt. Groups that are not `settled` by a shift come first.
    """
    photos = study.photos.filter(~Q(clock_doubt="") | Q(clock_shift__isnull=False))
    photos = photos.exclude(status=EXCLUDED)
    groups: Any = photos.values(
        "sequence", "clock_shift", day=Substr("captured_at", 1, DATE_LENGTH)
    )
    return groups.annotate(
        photos=Count("pk"),
        first=Min("captured_at"),
        last=Max("captured_at"),
        example=Min("pk"),
        file=Min("file"),
        why=Max("clock_doubt"),
        settled=Count("clock_shift", distinct=True),
    ).order_by("settled", "day", "sequence")


def find_same_clock_photo_ids(study: Study, example_ids: Collection[int]) -> list[int]:
    """Return the sorted ids of the photos with the sequence, day and shift of any example.

    Photos without a time of day are excluded.
    """
    photos = study.photos.annotate(day=Substr("captured_at", 1, DATE_LENGTH))
    examples = photos.filter(pk__in=example_ids)
    clock_keys = set(examples.values_list("sequence", "day", "clock_shift"))
    candidates = photos.filter(
        sequence__in={sequence for sequence, _, _ in clock_keys},
        day__in={day for _, day, _ in clock_keys},
        captured_at__contains="T",
    )
    rows = candidates.values_list("pk", "sequence", "day", "clock_shift")
    return sorted(pk for pk, *clock_key in rows if tuple(clock_key) in clock_keys)


def propagate_clock_doubt(study: Study) -> None:
    """Doubt every photo with the sequence and day of one that shows daylight at night.

    Its clock was wrong all day, although the light shows that only at night.
    """
    night_photos = get_photos_with_doubtful_time(study).filter(clock_doubt=doubts.DAYLIGHT)
    day = Substr("captured_at", 1, DATE_LENGTH)
    wrong_clock_keys = set(night_photos.values_list("sequence", day))
    if not wrong_clock_keys:
        return
    undoubted = study.photos.filter(clock_doubt="", clock_shift=None, captured_at__contains="T")
    rows = undoubted.values_list("pk", "sequence", day)
    photo_ids = [pk for pk, *clock_key in rows if tuple(clock_key) in wrong_clock_keys]
    for batch in split_into_batches(photo_ids):
        update_photo_times(study, undoubted.filter(pk__in=batch), clock_doubt=doubts.SAME_CLOCK)


def update_photo_times(study: Study, photos: QuerySet[Photo], **changes: Any) -> int:
    """Apply `changes` (`clock_shift` or `clock_doubt`) and the weekend to photos and their views.

    Returns the number of `photos` that have a time of day. The others are not changed.
    """
    with store.lock_study(study):
        photo_ids = list(photos.filter(captured_at__contains="T").values_list("pk", flat=True))
        for batch in split_into_batches(photo_ids):
            batch_photos = list(Photo.objects.filter(pk__in=batch).only(*TIME_FIELDS, "location"))
            for photo in batch_photos:
                update_time(photo, study.weekend, **changes)
            _save_times(study, batch_photos)
    return len(photo_ids)


def _save_times(study: Study, photos: list[Photo]) -> None:
    assignments = ", ".join(f"{name} = %s" for name in TIME_FIELDS)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {Photo._meta.db_table} SET {assignments} WHERE id = %s",
            [[getattr(photo, name) for name in (*TIME_FIELDS, "pk")] for photo in photos],
        )
        revision = store.increment_revision(study)
        cursor.executemany(
            f"UPDATE {Sideview._meta.db_table} SET day = %s, period = %s, revision = %s "
            "WHERE photo_id = %s",
            [(_compute_epoch_day(photo), photo.period, revision, photo.pk) for photo in photos],
        )


def _compute_epoch_day(photo: Photo) -> int:
    return (date.fromisoformat(photo.captured_at[:DATE_LENGTH]) - EPOCH).days


def shift_photo_times(study: Study, photo_ids: list[int], minutes: int) -> int:
    """Set these photos' times to the camera's time plus `minutes`, and return how many changed.

    A shift of 0 confirms the camera's time.
    """
    photo_count = 0
    with store.lock_study(study):
        for batch in split_into_batches(photo_ids):
            photos = study.photos.filter(pk__in=batch)
            photo_count += update_photo_times(study, photos, clock_shift=minutes)
    return photo_count
