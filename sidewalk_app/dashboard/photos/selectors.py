"""Searching a study's photos, and describing one page of them."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.urls import reverse

from sidewalk_app.studies.models import EXCLUDED, Behavior, Photo, Sideview, Status, Study
from sidewalk_app.studies.photo_store import get_lat_lon

# The label and the condition of each value of the `status` parameter.
STATUS_FILTERS = {
    "done": ("Analyzed", Q(status=Status.DONE)),
    "pending": ("Waiting", Q(status=Status.PENDING)),
    "failed": ("Set aside", Q(status=Status.FAILED)),
    "excluded": ("Excluded", Q(status=EXCLUDED)),
    "unlocated": ("No position", Q(location__isnull=True)),
    "untimed": ("No time", Q(captured_at="")),
    "doubted": ("Time in doubt", Q(clock_shift=None) & ~Q(clock_doubt="")),
}


def search_photos(study: Study, search: str = "", status: str = "") -> QuerySet[Photo]:
    """Return, in the order added, the photos whose name, time or camera holds every word."""
    photos = study.photos.order_by("pk")
    for word in search.split():
        photos = photos.filter(
            Q(file__icontains=word) | Q(captured_at__contains=word) | Q(sequence__icontains=word)
        )
    if status:
        photos = photos.filter(STATUS_FILTERS[status][1])
    return photos


def describe_photos(study: Study, photos: Iterable[Photo]) -> list[dict[str, Any]]:
    """Return the fields of PhotoSerializer for each photo, in a constant number of queries."""
    photo_list = list(photos)
    photo_ids = [photo.pk for photo in photo_list]
    analyzed_views = Sideview.objects.filter(photo__in=photo_ids, tally__isnull=False)
    person_counts = dict.fromkeys(analyzed_views.values_list("photo", flat=True), 0)
    behaviors = Behavior.objects.filter(person__sideview__photo__in=photo_ids)
    person_counts.update(behaviors.values_list("person__sideview__photo").annotate(Count("pk")))
    rows = []
    for photo in photo_list:
        lat, lon = get_lat_lon(photo)
        thumbnail_url = None
        if photo.path and photo.is_panorama is not None:
            thumbnail_url = reverse("photo-thumbnail", args=[study.name, photo.pk])
        rows.append(
            {
                "id": photo.pk,
                "file": photo.file,
                "status": photo.status,
                "problem": photo.problem,
                "captured_at": photo.captured_at or None,
                "time_doubt": photo.clock_doubt if photo.clock_shift is None else "",
                "shifted_hours": (photo.clock_shift or 0) / 60,
                "lat": lat,
                "lon": lon,
                "count": person_counts.get(photo.pk),
                "thumbnail": thumbnail_url,
            }
        )
    return rows
