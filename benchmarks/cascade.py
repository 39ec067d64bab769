"""The fraction of requests that the cascade sends, and what it costs in accuracy."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.crops import code_test_crops
from pipeline.evaluation.detection import count_pair_matches
from pipeline.measures.grouping import cluster_people
from pipeline.models.cascade import AUDIT_RATE
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.escalation import (
    CORE_DIMENSIONS,
    Thresholds,
    compute_pair_uncertainty,
    compute_person_uncertainty,
)
from pipeline.models.judging.geometry import GeometryJudge
from pipeline.models.profiles import load_profile
from pipeline.taxonomy import UNCLEAR
from pipeline.training.labeled_groups import build_unclear_codes, read_mingle

SWEEP_PERSON_THRESHOLDS = (0.4, 0.45, 0.5, 0.55)
SWEEP_PAIR_THRESHOLDS = (0.05, 0.08, 0.12)


def score_pair_thresholds(directory: Path, thresholds: list[float]) -> tuple[float, float]:
    """Print each threshold's result. Return the last one's fraction sent, and pairs per person.

    MINGLE's labels replace the served judge, so sending every pair gives an F1 of 1.
    """
    judge = GeometryJudge()
    scenes = []
    scene_uncertainties = []
    for view, boxes, group_ids in read_mingle(directory):
        codes = build_unclear_codes(len(boxes))
        together = judge.judge(view, boxes, codes, GroundPlane().locate(view, boxes, codes))
        scenes.append((together, group_ids))
        pairs = np.triu_indices(len(boxes), 1)
        scene_uncertainties.append(compute_pair_uncertainty(together)[pairs])
    uncertainty = np.concatenate(scene_uncertainties)
    for threshold in thresholds:
        groupings = []
        for together, group_ids in scenes:
            is_sent = compute_pair_uncertainty(together) > threshold
            combined = np.where(is_sent, np.equal.outer(group_ids, group_ids), together)
            groupings.append((cluster_people(combined), group_ids))
        f1 = count_pair_matches(groupings).f1
        sent_fraction = _add_audit_fraction((uncertainty > threshold).mean())
        print(f"Pairs above {threshold}: {sent_fraction:.1%} of {len(uncertainty):,}, F1 {f1:.3f}")
    person_count = sum(len(group_ids) for _, group_ids in scenes)
    return sent_fraction, len(uncertainty) / person_count


def score_person_thresholds(photo_directories: list[Path], thresholds: list[float]) -> float:
    """Print each threshold's result on the test crops. Return the last one's fraction sent."""
    result = code_test_crops(load_profile(), photo_directories)
    labels = result.labels[list(CORE_DIMENSIONS)].to_numpy()
    codes = result.codes[list(CORE_DIMENSIONS)].to_numpy()
    is_mismatch = (labels != UNCLEAR) & (labels != codes)
    errors = {
        "wrong": (is_mismatch & (codes != UNCLEAR)).any(axis=1),
        "wrong or unclear": is_mismatch.any(axis=1),
    }
    for threshold in thresholds:
        is_sent = compute_person_uncertainty(result.confidence) > threshold
        sent_fraction = _add_audit_fraction(is_sent.mean())
        print(f"People above {threshold}: {sent_fraction:.1%} of {len(is_sent)}")
        for name, has_error in errors.items():
            print(
                f"  {name}: {has_error[is_sent].sum()} of {is_sent.sum()} escalated, "
                f"{has_error[~is_sent].sum()} of {(~is_sent).sum()} kept"
            )
    return sent_fraction


def _add_audit_fraction(uncertain_fraction: float) -> float:
    return uncertain_fraction + (1 - uncertain_fraction) * AUDIT_RATE


def main() -> None:
    """Print the results for pairs, for people, and for both together."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="directories of the labeled photos")
    parser.add_argument("--mingle", type=Path, required=True)
    parser.add_argument("--sweep", action="store_true", help="try other thresholds first")
    options = parser.parse_args()
    pair_thresholds = [Thresholds().pairs]
    person_thresholds = [Thresholds().people]
    if options.sweep:
        pair_thresholds = [*SWEEP_PAIR_THRESHOLDS, *pair_thresholds]
        person_thresholds = [*SWEEP_PERSON_THRESHOLDS, *person_thresholds]
    pair_fraction, pairs_per_person = score_pair_thresholds(options.mingle, pair_thresholds)
    person_fraction = score_person_thresholds(options.photos, person_thresholds)
    total = (person_fraction + pair_fraction * pairs_per_person) / (1 + pairs_per_person)
    print(f"At {pairs_per_person:.1f} pairs a person: {total:.1%} of the paper profile's requests")


if __name__ == "__main__":
    main()
