"""Set a cascade's thresholds from a benchmark, for a stated loss of accuracy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipeline.errors import SidewalkError
from pipeline.evaluation import whole_views
from pipeline.evaluation.detection import count_pair_matches
from pipeline.imagery.sideviews import View
from pipeline.measures.grouping import cluster_people
from pipeline.models.coding.answers import predict_codes, unpack_evidence
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.escalation import (
    CORE_DIMENSIONS,
    Thresholds,
    compute_pair_uncertainty,
    compute_person_uncertainty,
    find_highest_threshold,
)
from pipeline.models.judging.geometry import GeometryJudge
from pipeline.models.weights import ModelWeights
from pipeline.taxonomy import UNCLEAR
from sidewalk_app.annotation.evidence import find_evidence
from sidewalk_app.annotation.labels import build_truth_table
from sidewalk_app.annotation.models import Benchmark, Task
from sidewalk_app.annotation.scoring import build_answer_table
from sidewalk_app.annotation.selectors import get_benchmarks, get_labeled_items
from sidewalk_app.studies.models import Status, Study
from sidewalk_app.studies.recoding import load_adopted_weights

MIN_CROPS = 30
MIN_PAIRS = 30
MAX_LOSS = 0.5
# A probability is at most 0.5 from certainty.
MAX_PAIR_UNCERTAINTY = 0.5
# Every uncertainty exceeds this threshold, so the server answers every case.
ESCALATE_ALL = -1


class Calibration(NamedTuple):
    """An uncertainty above which the server is asked, and its effect on the benchmark in words."""

    threshold: float
    description: str


def calibrate_thresholds(
    study: Study, loss: float, report_progress: Callable[[str], None] = lambda text: None
) -> list[str]:
    """Store the thresholds that send the fewest requests, and return a sentence on each.

    `loss` is the accuracy to give up, as a fraction. The newest benchmark with enough labels
    is used.
    """
    if not 0 <= loss <= MAX_LOSS:
        raise SidewalkError(f"loss ({loss}) must be a fraction from 0 to {MAX_LOSS}, such as 0.02.")
    weights = load_adopted_weights(study) or ModelWeights.load()
    for benchmark in get_benchmarks(study):
        report_progress(f"Scoring the crops of {benchmark.name}")
        people = _calibrate_people(benchmark, weights, loss)
        report_progress(f"Scoring the pairs of {benchmark.name}")
        pairs = _calibrate_pairs(benchmark, weights, loss)
        if people or pairs:
            break
    else:
        raise SidewalkError(
            f"Thresholds need a benchmark with {MIN_CROPS} labeled crops that today's small coder "
            f"has seen, or whole views with {MIN_PAIRS} pairs."
        )

    # A user may have chosen another profile while this ran.
    study.refresh_from_db(fields=["profile"])
    current = Thresholds(*study.profile.get("thresholds", ()))
    unchanged = "too few are labeled, so it is unchanged"
    people = people or Calibration(current.people, unchanged)
    pairs = pairs or Calibration(current.pairs, unchanged)
    study.profile["thresholds"] = [people.threshold, pairs.threshold]
    study.save(update_fields=["profile"])
    return [
        f"People are asked above doubt {people.threshold:g}: {people.description}.",
        f"Pairs are asked above doubt {pairs.threshold:g}: {pairs.description}.",
    ]


def _calibrate_people(
    benchmark: Benchmark, weights: ModelWeights, loss: float
) -> Calibration | None:
    """Return the coder's threshold, or None if the benchmark has too few labeled crops."""
    dimensions = list(CORE_DIMENSIONS)
    crops, packed_evidence = find_evidence(benchmark.study, get_labeled_items(benchmark, Task.CROP))
    truth = build_truth_table(benchmark, crops)
    if (truth[dimensions] != UNCLEAR).any(axis=1).sum() < MIN_CROPS:
        return None
    evidence = unpack_evidence(packed_evidence)
    local_codes, confidence = predict_codes(weights.heads, evidence, benchmark.dimensions)
    uncertainty = compute_person_uncertainty(confidence)
    # Without a run of the served coder, the labels stand in for its answers.
    served_run = benchmark.runs.filter(coder="vllm", status=Status.DONE).last()
    served_codes = build_answer_table(served_run, truth) if served_run else truth
    labels = truth[dimensions].to_numpy()
    label_weights = (labels != UNCLEAR) * truth[["weight"]].to_numpy()

    def compute_accuracy(threshold: float) -> float:
        is_escalated = uncertainty[:, None] > threshold
        answers = np.where(is_escalated, served_codes[dimensions], local_codes[dimensions])
        return float(np.average(answers == labels, weights=label_weights))

    threshold = find_highest_threshold(compute_accuracy, loss)
    escalation_rate = np.average(uncertainty > threshold, weights=truth["weight"])
    reference = served_run.name if served_run else "the labels in the server's place"
    return Calibration(
        threshold,
        f"{escalation_rate:.0%} of {len(crops):,} crops, for an accuracy of "
        f"{compute_accuracy(threshold):.1%} against {compute_accuracy(ESCALATE_ALL):.1%} "
        f"with {reference}",
    )


def _calibrate_pairs(
    benchmark: Benchmark, weights: ModelWeights, loss: float
) -> Calibration | None:
    """Return the judge's threshold, or None if the benchmark has too few labeled pairs."""
    judge = GeometryJudge(weights)
    scenes = []
    uncertainties: list[float] = []
    for entry in get_labeled_items(benchmark, Task.VIEW):
        people = entry.truth["people"]
        view = View.without_pixels(entry.item.side, entry.item.width, entry.item.height)
        boxes = whole_views.get_scene_boxes(people)
        codes = whole_views.get_scene_codes([person | {"pose": UNCLEAR} for person in people])
        probabilities = judge.judge(view, boxes, codes, GroundPlane().locate(view, boxes, codes))
        scenes.append((probabilities, whole_views.get_scene_groups(people)))
        upper_triangle = np.triu_indices(len(probabilities), 1)
        uncertainties.extend(compute_pair_uncertainty(probabilities)[upper_triangle])

    def compute_pair_f1(threshold: float) -> float:
        groupings = []
        for probabilities, true_groups in scenes:
            is_escalated = compute_pair_uncertainty(probabilities) > threshold
            is_together = np.equal.outer(true_groups, true_groups)
            predicted_groups = cluster_people(np.where(is_escalated, is_together, probabilities))
            groupings.append((predicted_groups, true_groups))
        return count_pair_matches(groupings).f1

    if len(uncertainties) < MIN_PAIRS or np.isnan(compute_pair_f1(ESCALATE_ALL)):
        return None
    threshold = min(find_highest_threshold(compute_pair_f1, loss), MAX_PAIR_UNCERTAINTY)
    escalation_rate = np.mean(np.array(uncertainties) > threshold)
    return Calibration(
        threshold,
        f"{escalation_rate:.0%} of {len(uncertainties):,} pairs, for a pair F1 of "
        f"{compute_pair_f1(threshold):.2f} with the labels in the server's place",
    )
