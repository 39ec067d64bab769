"""Which worker is analyzing which photo, and what happens to the photos of a dead worker."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from sidewalk_app.core.bulk_writes import update_rows
from sidewalk_app.studies import store
from sidewalk_app.studies.models import Photo, Sideview, Status, Study
from sidewalk_app.workers import heartbeat

logger = logging.getLogger(__name__)
MAX_CRASHES = 4
CRASHED_MESSAGE = (
    f"Its worker died {MAX_CRASHES} times while analyzing it, perhaps for lack of memory."
)
TIMED_OUT_MESSAGE = (
    f"The models did not finish it in {MAX_CRASHES} attempts. The last one timed out."
)


def get_unclaimed_photos() -> QuerySet[Photo]:
    """Return the pending photos of all studies that no worker has claimed."""
    return Photo.objects.filter(status=Status.PENDING, worker="")


def claim_photos(
    study: Study, worker_name: str, limit: int, *, include_crashed: bool
) -> list[Photo]:
    """Claim the next photos, up to `limit`.

    Those that a worker died on come last, need `include_crashed`, and are claimed one at a time.
    """
    queue = get_unclaimed_photos().filter(study=study).order_by("crashes", "pk")
    if not include_crashed:
        queue = queue.filter(crashes=0)
    with transaction.atomic():
        candidates = list(queue.select_for_update(skip_locked=True)[:limit])
        photos = [photo for photo in candidates if not photo.crashes] or candidates[:1]
        Photo.objects.filter(pk__in=[photo.pk for photo in photos]).update(worker=worker_name)
    for photo in photos:
        photo.worker = worker_name
    return photos


def lock_claimed_photos(photos: list[Photo]) -> list[Photo]:
    """Return those of `photos` that their worker still holds, locked until the commit."""
    stored = Photo.objects.filter(pk__in=[photo.pk for photo in photos], status=Status.PENDING)
    workers = dict(stored.select_for_update(no_key=True).order_by("pk").values_list("pk", "worker"))
    return [photo for photo in photos if workers.get(photo.pk) == photo.worker]


def release_claims(worker_name: str) -> None:
    """Release the photos of a live worker. It reads first, so an idle worker takes no lock."""
    photos = Photo.objects.filter(worker=worker_name)
    if photos.exists():
        photos.update(worker="")


def release_stale_claims() -> None:
    """Release the photos of dead workers, and fail any photo that keeps killing them."""
    worker_names = set(Photo.objects.filter(worker__gt="").values_list("worker", flat=True))
    for dead_name in worker_names - heartbeat.prune_dead_workers():
        record_crash(Photo.objects.filter(worker=dead_name), CRASHED_MESSAGE)


def record_crash(claimed_photos: QuerySet[Photo], reason: str) -> None:
    """Release `claimed_photos` and count a crash for each. At MAX_CRASHES, stop with `reason`."""
    for photo in claimed_photos.filter(crashes__gte=MAX_CRASHES - 1).select_related("study"):
        with suppress(Study.DoesNotExist), store.lock_study(photo.study):
            if claimed_photos.filter(pk=photo.pk).update(finished_at=timezone.now()):
                pending_views = photo.sideviews.filter(status=Status.PENDING)
                revision = store.increment_revision(photo.study)
                pending_views.update(status=Status.FAILED, problem=reason, revision=revision)
                update_photo_statuses({photo.pk: reason})
        logger.error("%s: gave up on %s. %s", photo.study.name, photo.file, reason)
    claimed_photos.update(worker="", crashes=F("crashes") + 1)


def update_photo_statuses(skip_reasons: Mapping[int, str]) -> None:
    """Derive the `status` and `problem` of finished photos from their stored views.

    `skip_reasons` has each photo's pk. A reason is stored only if a view still has stale results.
    """
    views_by_photo = defaultdict(list)
    stored_views = Sideview.objects.filter(photo__in=list(skip_reasons)).order_by("pk")
    for view in stored_views.values("photo", "status", "problem", "is_stale"):
        views_by_photo[view["photo"]].append(view)
    values: dict[str, list[str]] = {"status": [], "problem": [], "skip_reason": []}
    for photo_pk, skip_reason in skip_reasons.items():
        views = views_by_photo[photo_pk]
        has_results = any(view["status"] == Status.DONE for view in views)
        values["status"].append(Status.DONE if has_results else Status.FAILED)
        values["problem"].append(join_problems(view["problem"] for view in views))
        values["skip_reason"].append(skip_reason if any(view["is_stale"] for view in views) else "")
    update_rows(Photo, list(skip_reasons), **values)


def join_problems(problems: Iterable[str]) -> str:
    """Join the distinct, non-empty `problems` in their order."""
    return " ".join(dict.fromkeys(filter(None, problems)))
