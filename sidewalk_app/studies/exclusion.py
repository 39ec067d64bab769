"""Leaving photos out of every measure, and taking them back. Their results stay stored."""

from collections.abc import Sequence

from django.db.models import Case, Exists, OuterRef, Q, Value, When

from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies import store
from sidewalk_app.studies.models import EXCLUDED, Sideview, Status, Study


def exclude_photos(study: Study, photo_ids: Sequence[int]) -> int:
    """Exclude these photos and their views, and return how many were not excluded before.

    A worker that is analyzing one of them loses its claim.
    """
    photo_count = 0
    with store.lock_study(study):
        revision = store.increment_revision(study)
        for batch in split_into_batches(photo_ids):
            photos = study.photos.filter(pk__in=batch).exclude(status=EXCLUDED)
            Sideview.objects.filter(photo__in=photos).update(status=EXCLUDED, revision=revision)
            photo_count += photos.update(status=EXCLUDED, worker="")
    return photo_count


def restore_photos(study: Study, photo_ids: Sequence[int]) -> int:
    """Give excluded photos the status that their stored results imply. Return their number."""
    view_status = Case(
        When(tally__isnull=False, then=Value(Status.DONE)),
        When(problem="", then=Value(Status.PENDING)),
        default=Value(Status.FAILED),
    )
    views = Sideview.objects.filter(photo=OuterRef("pk"))
    awaits_reanalysis = Exists(views.filter(is_stale=True)) & Q(skip_reason="")
    photo_status = Case(
        When(
            Exists(views.filter(status=Status.PENDING)) | awaits_reanalysis,
            then=Value(Status.PENDING),
        ),
        When(Exists(views.filter(status=Status.DONE)), then=Value(Status.DONE)),
        default=Value(Status.FAILED),
    )
    photo_count = 0
    with store.lock_study(study):
        revision = store.increment_revision(study)
        for batch in split_into_batches(photo_ids):
            photos = study.photos.filter(pk__in=batch, status=EXCLUDED)
            Sideview.objects.filter(photo__in=photos).update(status=view_status, revision=revision)
            photo_count += photos.update(status=photo_status)
    return photo_count
