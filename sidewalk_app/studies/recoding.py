"""Updating a study's stored views to its adopted weights, without running a network."""

from collections.abc import Callable
from contextlib import suppress

from django.db.models import QuerySet
from django.forms import model_to_dict

from pipeline.analysis.steps import recode_view
from pipeline.imagery.sideviews import View
from pipeline.measures.people import People
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.judging.geometry import GeometryJudge
from pipeline.models.runtime.hub import DINOV2
from pipeline.models.weights import ModelWeights, format_coder_version
from pipeline.taxonomy import get_dimension_names
from sidewalk_app.studies import derivation, store
from sidewalk_app.studies.model_sets import get_or_create_model_set
from sidewalk_app.studies.models import ModelSet, Sideview, Study

VIEWS_PER_BATCH = 50
# By the pk of each outdated ModelSet, the fields of the one that replaces it.
Replacements = dict[int, dict[str, str]]


def load_adopted_weights(study: Study) -> ModelWeights | None:
    """Return the study's refitted weights, or None if it uses the shipped ones."""
    return ModelWeights.load(bytes(study.weights)) if study.weights else None


def adopt_weights(study: Study, weights: bytes | None) -> None:
    """Store packed `weights`, or None for the shipped ones, and mark the study for recoding."""
    stored_study = Study.objects.filter(pk=study.pk)
    stored_study.update(weights=weights, recoding=True, problem="", retry_at=None)


def request_recoding_if_outdated(study: Study) -> None:
    """Set `recoding` if the stored weights differ from `study.weights`.

    Call it inside `store.lock_study`, when saving views that were analyzed with `study.weights`.
    `recode_views` then never has to wait for a photo that another worker holds.
    """
    stored_study = Study.objects.filter(pk=study.pk)
    if stored_study.values_list("weights", flat=True).get() != study.weights:
        stored_study.update(recoding=True)


def recode_views(study_id: int, is_over: Callable[[], bool] = lambda: False) -> None:
    """Recode outdated views in batches, until none is left or `is_over()`."""
    stored_study = Study.objects.filter(pk=study_id, recoding=True)
    with suppress(Study.DoesNotExist):
        while not is_over():
            study = stored_study.get()
            with store.lock_study(study):
                # The row lock makes a concurrent `adopt_weights` wait, so that its request is
                # not overwritten.
                study = stored_study.select_for_update(no_key=True).get()
                weights = load_adopted_weights(study) or ModelWeights.load()
                replacements = _plan_replacements(weights)
                outdated_views = study.sideviews.filter(model_set__in=replacements)
                sideviews = list(outdated_views[:VIEWS_PER_BATCH])
                if not sideviews:
                    stored_study.update(recoding=False)
                    return
                _recode_batch(study, sideviews, weights, replacements)


def get_recodable_model_sets() -> QuerySet[ModelSet]:
    """Return the sets of today's small coder and judge. Other models' answers always stay."""
    return ModelSet.objects.filter(
        coder_checkpoint=str(DINOV2), distance=GroundPlane.version, judge_kind=GeometryJudge.kind
    )


def recode_people(
    study: Study, sideviews: list[Sideview], people: People, weights: ModelWeights
) -> People:
    """Return the uncorrected `people` of recodable `sideviews`, as `weights` code them."""
    dimensions = get_dimension_names(perceived_sex=study.codes_perceived_sex)
    recoded = []
    for sideview in sideviews:
        assert sideview.width and sideview.height
        view_people = people.select(people.table["sideview_pk"] == sideview.pk)
        if len(view_people):
            view = View.without_pixels(sideview.side, sideview.width, sideview.height)
            recoded.append(recode_view(view, view_people, weights, dimensions))
    return People.concatenate(recoded) if recoded else people


def _plan_replacements(weights: ModelWeights) -> Replacements:
    """Find the recodable sets that have other weights."""
    replacements = {}
    for model_set in get_recodable_model_sets():
        old_fields = model_to_dict(model_set, exclude=["id"])
        new_fields = old_fields | {
            "coder": format_coder_version(model_set.coder_network, weights.digest),
            "judge": GeometryJudge(weights).version,
        }
        if new_fields != old_fields:
            replacements[model_set.pk] = new_fields
    return replacements


def _recode_batch(
    study: Study, sideviews: list[Sideview], weights: ModelWeights, replacements: Replacements
) -> None:
    sideview_pks = {sideview.key: sideview.pk for sideview in sideviews}
    people = store.read_people(list(sideview_pks.values()))
    for sideview in sideviews:
        assert sideview.model_set_id
        sideview.model_set = get_or_create_model_set(**replacements[sideview.model_set_id])
    Sideview.objects.bulk_update(sideviews, ["model_set"])
    derivation.replace_people(study, sideview_pks, recode_people(study, sideviews, people, weights))
