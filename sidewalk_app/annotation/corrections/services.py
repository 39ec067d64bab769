"""Save and undo corrections. Each call recomputes its views and updates the training pool."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils import timezone

from pipeline.errors import SidewalkError
from pipeline.evaluation.whole_views import Scene
from pipeline.taxonomy import BOX, CODE_COLUMNS
from sidewalk_app.annotation.corrections import scenes
from sidewalk_app.annotation.corrections.codes import build_implied_codes
from sidewalk_app.annotation.corrections.training import update_pool
from sidewalk_app.annotation.errors import ConflictError
from sidewalk_app.studies import derivation, store
from sidewalk_app.studies.corrections import get_person_reference
from sidewalk_app.studies.models import Correction, Sideview, Status, Study


@dataclass(frozen=True)
class Review:
    """The `code` of one person, whom the reviewer saw in `box` of the view with the pk `view`.

    `previous_code` is the code that the reviewer was shown, if any.
    """

    view: int
    person_id: str
    box: list[float]
    code: str
    previous_code: str | None = None


def correct_person(
    view: Sideview,
    person_id: str,
    codes: dict[str, str],
    companion_ids: list[str] | None,
    author: str,
) -> str:
    """Correct one person, and return the batch.

    `codes` is keyed by dimension name. If `companion_ids` is None, their group is not corrected.
    """
    with store.lock_study(view.study):
        rows = store.read_people([view.pk], corrected=True).table.to_dict("records")
        references = {row["person_id"]: get_person_reference(row) for row in rows}
        if unknown_ids := {person_id, *(companion_ids or ())} - references.keys():
            raise SidewalkError(f"The view has no person {min(unknown_ids)}.")
        if not codes and companion_ids is None:
            raise SidewalkError("Give codes or companions.")
        correction = Correction(
            sideview_key=view.key,
            who=references[person_id],
            codes={CODE_COLUMNS[name]: code for name, code in codes.items()},
        )
        if companion_ids is not None:
            correction.companions = [references[key] for key in companion_ids]
        return _save_batch(view.study, [correction], author)


def correct_scene(view: Sideview, revision: int, scene: Scene, author: str) -> str:
    """Make the view's counted people those of `scene`. Return the batch, or "" if they already are.

    Raises ConflictError unless the view still has `revision`.
    """
    with store.lock_study(view.study):
        view.refresh_from_db(fields=["revision"])
        if view.revision != revision:
            raise ConflictError(
                "This view has changed since you opened it. Cancel, and fix it again."
            )
        corrections = scenes.build_corrections(view, scene)
        return _save_batch(view.study, corrections, author) if corrections else ""


def review_people(study: Study, dimension: str, reviews: list[Review], author: str) -> str:
    """Confirm or correct each person's code in `dimension`, and return the batch.

    Raises ConflictError, and saves nothing, if a review's `box` or `previous_code` is outdated.
    """
    column = CODE_COLUMNS[dimension]
    with store.lock_study(study):
        views = study.sideviews.filter(pk__in={review.view for review in reviews})
        people = store.read_people(list(views.values_list("pk", flat=True)), corrected=True)
        rows = {
            (row["sideview_pk"], row["person_id"]): row for row in people.table.to_dict("records")
        }
        corrections = []
        for review in reviews:
            row = rows.get((review.view, review.person_id))
            if row is None or _is_outdated(review, row, column):
                raise ConflictError("One of these people has changed since the page was loaded.")
            corrections.append(_build_review_correction(row, column, review))
        return _save_batch(study, corrections, author)


def _is_outdated(review: Review, row: dict[Any, Any], column: str) -> bool:
    if review.previous_code not in (None, row[column]):
        return True
    return [row[edge] for edge in BOX] != review.box


def _build_review_correction(row: dict[Any, Any], column: str, review: Review) -> Correction:
    correction = Correction(sideview_key=row["sideview_id"], who=review.box)
    if row[column] == review.code:
        correction.codes = {column: review.code}
        correction.is_confirmation = True
    else:
        codes = build_implied_codes(column, review.code, row)
        correction.codes = {name: code for name, code in codes.items() if row[name] != code}
    return correction


def undo_batch(study: Study, batch: str, view: Sideview | None = None) -> None:
    """Delete the corrections of `batch`, or only those in `view`. A repeated call does nothing.

    Raises ConflictError if they move or add a box in a view that has later corrections, which may
    refer to that box.
    """
    with store.lock_study(study):
        corrections = study.corrections.filter(batch=batch)
        if view is not None:
            corrections = corrections.filter(sideview_key=view.key)
        for correction in corrections.filter(Q(is_added=True) | Q(box__isnull=False)):
            later_corrections = study.corrections.filter(
                sideview_key=correction.sideview_key, pk__gt=correction.pk
            )
            if later_corrections.exclude(batch=batch).exists():
                raise ConflictError("Undo the later corrections of this view first.")
        person_keys = set(corrections.values_list("sideview_key", "person_key"))
        corrections.delete()
        update_pool(study, _recompute_views(study, {key for key, _ in person_keys}), person_keys)


def _save_batch(study: Study, corrections: list[Correction], author: str) -> str:
    batch = uuid.uuid4().hex
    created_at = timezone.now()
    for correction in corrections:
        correction.study = study
        correction.author = author
        correction.created_at = created_at
        correction.batch = batch
    Correction.objects.bulk_create(corrections)
    views = _recompute_views(study, {correction.sideview_key for correction in corrections})
    saved_corrections = study.corrections.filter(batch=batch)
    update_pool(study, views, set(saved_corrections.values_list("sideview_key", "person_key")))
    return batch


def _recompute_views(study: Study, sideview_keys: Collection[str]) -> list[Sideview]:
    analyzed_views = study.sideviews.filter(key__in=sideview_keys, status=Status.DONE)
    views = list(analyzed_views.select_related("photo"))
    if views:
        people = store.read_people([view.pk for view in views])
        derivation.replace_people(study, {view.key: view.pk for view in views}, people)
    return views
