"""Committing photos' new results, and deciding when their stored ones are kept instead."""

import logging
from dataclasses import dataclass

from pipeline.measures.people import People
from sidewalk_app.core.bulk_writes import update_rows
from sidewalk_app.studies import claims, derivation, store
from sidewalk_app.studies.models import ModelSet, Photo, Sideview, Status, Study
from sidewalk_app.studies.recoding import request_recoding_if_outdated

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """A view's new people, or None if it failed. `problem` is set if any part of it failed."""

    sideview: Sideview
    people: People | None = None
    problem: str = ""

    @property
    def replaces_stored(self) -> bool:
        """Stored results are kept in preference to a failure, and complete ones to partial ones."""
        if self.sideview.status != Status.DONE:
            return True
        if self.people is None:
            return False
        return not self.problem or bool(self.sideview.problem)


def save_outcomes(
    study: Study, outcomes_by_photo: dict[Photo, list[Outcome]], model_set: ModelSet
) -> list[Photo]:
    """Commit the outcomes of one worker's photos together, and return those that were saved.

    It leaves out a photo that was restarted or deleted since its claim.
    """
    with store.lock_study(study, shared=True):
        photos = claims.lock_claimed_photos(list(outcomes_by_photo))
        if not photos:
            return []
        # The sphere may have a tilt that was estimated during the analysis.
        update_rows(
            Photo,
            [photo.pk for photo in photos],
            worker=[""] * len(photos),
            crashes=[0] * len(photos),
            finished_at=[photo.finished_at for photo in photos],
            sphere=[photo.sphere for photo in photos],
        )
        replacements = []
        skip_reasons = {}
        for photo in photos:
            outcomes = outcomes_by_photo[photo]
            replacements += [outcome for outcome in outcomes if outcome.replaces_stored]
            skip_reasons[photo.pk] = claims.join_problems(
                outcome.problem for outcome in outcomes if not outcome.replaces_stored
            )
        _replace_results(study, replacements, model_set)
        claims.update_photo_statuses(skip_reasons)
        request_recoding_if_outdated(study)
    for photo in photos:
        if problem := claims.join_problems(outcome.problem for outcome in outcomes_by_photo[photo]):
            logger.info("%s: %s: %s", study.name, photo.file, problem)
    return photos


def _replace_results(study: Study, outcomes: list[Outcome], model_set: ModelSet) -> None:
    store.delete_people([outcome.sideview.pk for outcome in outcomes if outcome.sideview.is_stale])
    people_by_view = {
        outcome.sideview: outcome.people for outcome in outcomes if outcome.people is not None
    }
    tallies = {}
    if people_by_view:
        people = People.concatenate(list(people_by_view.values()))
        derived = derivation.derive_rows(study, [view.key for view in people_by_view], people)
        derived.insert_people([view.pk for view in people_by_view])
        tallies = dict(zip(people_by_view, derived.tallies, strict=True))
    views = [outcome.sideview for outcome in outcomes]
    store.update_views(
        study,
        [view.pk for view in views],
        status=[Status.DONE if view in tallies else Status.FAILED for view in views],
        problem=[outcome.problem for outcome in outcomes],
        is_stale=[False] * len(views),
        model_set=[model_set.pk if view in tallies else None for view in views],
        tally=[tallies.get(view) for view in views],
        width=[view.width for view in views],
        height=[view.height for view in views],
        request_counts=[view.request_counts for view in views],
    )
