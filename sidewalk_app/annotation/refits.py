"""Refit the cpu coder and pair judge to the training pool, and compare the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.analysis.steps import recode_view
from pipeline.errors import SidewalkError
from pipeline.evaluation import whole_views
from pipeline.imagery.sideviews import View
from pipeline.models.coding.answers import is_usable_evidence, predict_codes, unpack_evidence
from pipeline.models.weights import ModelWeights
from pipeline.taxonomy import UNCLEAR
from pipeline.training.cross_validation import UNPROVEN, cross_validate
from pipeline.training.refit import PairScene, TrainingSet, refit_weights
from sidewalk_app.annotation import scoring, selectors
from sidewalk_app.annotation.benchmarks import build_scenes
from sidewalk_app.annotation.evaluation import BenchmarkEvaluation
from sidewalk_app.annotation.evidence import find_evidence
from sidewalk_app.annotation.labels import LabeledItem, build_codes_table, build_truth_table
from sidewalk_app.annotation.models import Benchmark, Refit, Task
from sidewalk_app.annotation.pool import get_or_create_pool
from sidewalk_app.annotation.refit_effects import measure_effect, sample_anchors
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.recoding import adopt_weights, load_adopted_weights


@dataclass(frozen=True)
class PoolLabels:
    """The pool's items that train the coder, with their evidence, and those that train the judge.

    `skipped_count` counts the crops that have no evidence from today's coder.
    """

    coder_items: list[LabeledItem]
    evidence: list[bytes]
    judge_items: list[LabeledItem]
    skipped_count: int


@dataclass(frozen=True)
class _TestSet:
    """The labeled crops, their evidence and the labeled views on which weights can be scored."""

    crops: list[LabeledItem]
    evidence: list[bytes]
    views: list[LabeledItem]
    evaluation: BenchmarkEvaluation


def load_pool_labels(study: Study) -> PoolLabels:
    """Return what a refit would train on. Raises SidewalkError if there is nothing."""
    crops = selectors.get_trainable_items(study, Task.CROP)
    views = selectors.get_trainable_items(study, Task.VIEW)
    coder_items, evidence = find_evidence(study, crops)
    judge_items = views + [crop for crop in crops if crop.truth.get("pairs")]
    if not crops and not views:
        raise SidewalkError(
            "The training pool has no labels yet from photos outside the benchmarks."
        )
    if not coder_items and not judge_items:
        raise SidewalkError(
            "Today's built-in coder has seen none of the labeled people. Analyze the study again "
            "with the cpu or gpu profile, and then refit. The labels are kept."
        )
    return PoolLabels(coder_items, evidence, judge_items, len(crops) - len(coder_items))


def create_refit(study: Study, report_progress: Callable[[str], None]) -> Refit:
    """Fit, test and store new model weights. The study does not use them until it adopts them."""
    report_progress("Reading the training pool")
    pool_labels = load_pool_labels(study)
    crops = pool_labels.coder_items
    training_set = TrainingSet(
        unpack_evidence(pool_labels.evidence),
        build_truth_table(get_or_create_pool(study), crops),
        [(entry.item.photo_digest, _build_pair_scene(entry)) for entry in pool_labels.judge_items],
        sample_anchors(study),
    )
    scene_count = len(training_set.scenes)
    report_progress(f"Fitting to {len(crops):,} crops and the pairs of {scene_count:,} views")
    weights = refit_weights(training_set)
    report_progress("Cross-validating")
    validation = cross_validate(training_set)
    report_progress("Measuring the effect on the study")
    report = {
        "verdict": validation.verdict if validation else UNPROVEN,
        "fields": validation.summarize_fields() if validation else [],
        "effect": measure_effect(study, ModelWeights.load(weights)),
        "skipped_count": pool_labels.skipped_count,
    }
    return Refit.objects.create(
        study=study,
        weights=weights,
        base_digest=ModelWeights.load().digest,
        crops=len(crops),
        scenes=scene_count,
        photos=training_set.photos,
        report=report,
    )


def is_compatible(refit: Refit) -> bool:
    """Return whether `refit` started from the weights that this release ships."""
    return refit.base_digest == ModelWeights.load().digest


def adopt_refit(study: Study, refit_id: str) -> None:
    """Make `study` use its latest refit. Raises SidewalkError unless that is `refit_id`."""
    refit = study.refits.first()
    if refit is None or str(refit.pk) != refit_id:
        raise SidewalkError("That is not the study's latest refit. Read the scores below first.")
    if not is_compatible(refit):
        raise SidewalkError("That refit is for an earlier release's models. Refit again.")
    adopt_weights(study, bytes(refit.weights))


def describe_refit(refit: Refit) -> dict[str, Any]:
    """Return the context of annotation/refit.html. An incompatible refit is never loaded."""
    context: dict[str, Any] = {"refit": refit, "is_compatible": is_compatible(refit)}
    if context["is_compatible"]:
        benchmarks = selectors.get_benchmarks(refit.study)
        comparisons = [compare_with_shipped(refit, benchmark) for benchmark in benchmarks]
        context["is_adopted"] = is_adopted(refit)
        context["comparisons"] = [
            row for row in comparisons if row["crop_count"] or row["view_count"]
        ]
    return context


def _build_pair_scene(entry: LabeledItem) -> PairScene:
    item = entry.item
    if item.task == Task.VIEW:
        people = entry.truth["people"]
        groups = whole_views.get_scene_groups(people)
        together = np.equal.outer(groups, groups).astype(float)
    else:
        # A correction labels only the pairs that include its own person, who comes first.
        other_boxes, is_companion = zip(*entry.truth["pairs"], strict=True)
        people = [{"box": box, "pose": UNCLEAR} for box in (item.box, *other_boxes)]
        together = np.full((len(people), len(people)), np.nan)
        together[0, 1:] = is_companion
    return PairScene(
        View.without_pixels(item.side, item.width, item.height),
        whole_views.get_scene_boxes(people),
        whole_views.get_scene_codes(people),
        together,
    )


def is_adopted(refit: Refit) -> bool:
    """Return whether the refit's study uses its weights."""
    adopted_weights = load_adopted_weights(refit.study)
    if adopted_weights is None:
        return False
    return adopted_weights.digest == ModelWeights.load(bytes(refit.weights)).digest


def compare_with_shipped(refit: Refit, benchmark: Benchmark) -> dict[str, Any]:
    """Score the `shipped` and `refitted` weights on a benchmark, without the training photos.

    `rows` pairs the two scores of each dimension.
    """
    training_digests = frozenset(refit.photos)
    evaluation = BenchmarkEvaluation(benchmark, excluded_digests=training_digests)
    # A crop with evidence of its own counts even if its view has changed.
    labeled_crops = selectors.get_labeled_items(benchmark, Task.CROP)
    crops, evidence = find_evidence(
        refit.study,
        [crop for crop in labeled_crops if crop.item.photo_digest not in training_digests],
    )
    test_set = _TestSet(crops, evidence, _select_recodable_views(evaluation), evaluation)
    shipped = _score_weights(ModelWeights.load(), test_set)
    refitted = _score_weights(ModelWeights.load(bytes(refit.weights)), test_set)
    return {
        "benchmark": benchmark,
        "crop_count": len(crops),
        "view_count": len(test_set.views),
        "shipped": shipped,
        "refitted": refitted,
        "rows": list(zip(shipped["dimensions"], refitted["dimensions"], strict=True)),
    }


def _select_recodable_views(evaluation: BenchmarkEvaluation) -> list[LabeledItem]:
    """Return the labeled views in which every detection has evidence from today's coder."""
    table = evaluation.people.table
    is_usable = table["embedding"].map(is_usable_evidence).astype(bool)
    other_view_pks = set(table["sideview_pk"][~is_usable])
    return [
        entry
        for entry in evaluation.views
        if evaluation.get_sideview_pk(entry) not in other_view_pks
    ]


def _score_weights(weights: ModelWeights, test_set: _TestSet) -> dict[str, Any]:
    """Return the scorecard on the crops of `test_set`, with the `pair_f1` on its views."""
    benchmark = test_set.evaluation.benchmark
    truth = build_truth_table(benchmark, test_set.crops)
    if test_set.crops:
        evidence = unpack_evidence(test_set.evidence)
        codes, _ = predict_codes(weights.heads, evidence, benchmark.dimensions)
        answers = codes.set_axis(truth.index)
    else:
        answers = build_codes_table(benchmark, [])
    pair_f1 = _compute_pair_f1(weights, test_set) if test_set.views else np.nan
    return scoring.build_scorecard(truth, answers) | {"pair_f1": pair_f1}


def _compute_pair_f1(weights: ModelWeights, test_set: _TestSet) -> float:
    evaluation = test_set.evaluation
    scenes = []
    for entry in test_set.views:
        sideview_pk = evaluation.get_sideview_pk(entry)
        people = evaluation.people.select(evaluation.people.table["sideview_pk"] == sideview_pk)
        if len(people):
            view = View.without_pixels(entry.item.side, entry.item.width, entry.item.height)
            people = recode_view(view, people, weights, evaluation.benchmark.dimensions)
        scenes.append(build_scenes(people).get(sideview_pk, []))
    return scoring.score_whole_views(test_set.views, scenes)["pair_f1"]
