"""A refit moves in proportion to its labels, and cross-validation says whether it helps."""

import numpy as np
import pandas as pd
import pytest

from pipeline.evaluation.whole_views import get_scene_codes
from pipeline.imagery.sideviews import View
from pipeline.models.coding.answers import get_features
from pipeline.models.heads import ANCHOR_WEIGHT
from pipeline.models.judging.geometry import GeometryJudge
from pipeline.models.weights import ModelWeights
from pipeline.training.cross_validation import CrossValidation, cross_validate
from pipeline.training.refit import PairScene, TrainingSet, refit_weights
from tests.support.evidence import build_evidence_rows, build_labels, install_heads

ANCHORS = build_evidence_rows(300, seed=0)


@pytest.fixture(autouse=True)
def synthetic_heads(monkeypatch, tmp_path):
    install_heads(monkeypatch, tmp_path)


def compute_stationary_share(packed=None):
    heads = ModelWeights.load(packed).heads
    return heads.predict_probabilities("locomotion", get_features(ANCHORS))[:, 1].mean()


def test_one_sided_corrections_move_the_study_in_proportion_to_their_number():
    evidence = build_evidence_rows(200, seed=1)
    walkers = evidence[evidence[:, 0] < -0.1]
    shifts = []
    for count in (1, 5, 25):
        training_set = TrainingSet(walkers[:count], build_labels([True] * count), [], ANCHORS)
        shift = compute_stationary_share(refit_weights(training_set)) - compute_stationary_share()
        assert 0 < shift <= count / ANCHOR_WEIGHT
        shifts.append(shift)
    assert shifts == sorted(shifts)


def test_a_systematic_error_is_learned_and_shown():
    evidence = build_evidence_rows(300, seed=1)
    labels = build_labels(evidence[:, 0] > -0.2)
    validation = cross_validate(TrainingSet(evidence, labels, [], ANCHORS))
    posture, locomotion = validation.summarize_fields()
    assert (posture["field"], locomotion["label_count"]) == ("posture", 300)
    assert locomotion["after"] > locomotion["before"] + 0.15
    assert validation.verdict == "better"


def test_corrections_alone_prove_nothing():
    evidence = build_evidence_rows(200, seed=1)
    walkers = evidence[evidence[:, 0] < 0][:60]
    validation = cross_validate(TrainingSet(walkers, build_labels([True] * 60), [], ANCHORS))
    assert validation.summarize_fields()[0]["after"] > 0.2
    assert validation.verdict == "unproven"


def test_a_refit_that_breaks_more_than_it_fixes_is_worse():
    outcomes = pd.DataFrame({"photo": range(8), "field": "zone", "before": True, "after": False})
    assert CrossValidation(outcomes).verdict == "worse"
    assert CrossValidation(outcomes[:3]).verdict == "unproven"


def test_one_corrected_pair_does_not_regroup_others():
    boxes = np.array([[100, 400, 130, 500], [400, 400, 430, 500], [445, 400, 475, 500]], float)
    together = np.full((3, 3), np.nan)
    together[0, 1] = 1
    codes = get_scene_codes([{"pose": "unclear"}] * 3)
    scene = PairScene(View.without_pixels("left", 1600, 800), boxes, codes, together)
    training_set = TrainingSet(ANCHORS[:0], pd.DataFrame({"photo": []}), [("a", scene)], ANCHORS)
    before, after = (
        GeometryJudge(weights).judge(scene.view, boxes, codes, scene.positions)
        for weights in (None, ModelWeights.load(refit_weights(training_set)))
    )
    assert after[0, 1] > before[0, 1]
    assert np.abs(after - before).max() < 0.05
    assert cross_validate(training_set) is None
