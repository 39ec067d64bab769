"""The small pair judge, on scenes in a sideview."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.imagery.sideviews import DEGREES_PER_PIXEL, View
from pipeline.measures.grouping import cluster_people
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.judging.geometry import CODE_LOG_ODDS, GeometryJudge
from pipeline.models.judging.pair_codes import match_code_terms
from pipeline.training.labeled_groups import build_unclear_codes

VIEW = View.without_pixels("left", 1600, 800)
CAMERA_HEIGHT_METERS = 2.2
WALKING = {"posture": "walking", "locomotion": "moving", "conveyance": "none"}
SEATED = {"posture": "sitting", "locomotion": "stationary", "conveyance": "none"}


def judge_scene(positions, **codes):
    """Return the probabilities for people at `positions`, in meters right of and ahead."""
    table = build_unclear_codes(len(positions)).assign(**codes)
    heights = np.where(table["posture"] == "sitting", 1.28, 1.7)
    right, ahead = np.transpose(positions)
    distances = np.hypot(right, ahead)
    angles = [
        np.arctan2(right, ahead) - 0.25 / distances,
        np.arctan2(CAMERA_HEIGHT_METERS - heights, distances),
        np.arctan2(right, ahead) + 0.25 / distances,
        np.arctan2(CAMERA_HEIGHT_METERS, distances),
    ]
    boxes = np.degrees(angles).T / DEGREES_PER_PIXEL + [800, 400, 800, 400]
    return GeometryJudge().judge(VIEW, boxes, table, GroundPlane().locate(VIEW, boxes, table))


@pytest.mark.parametrize(
    ("positions", "codes", "expected"),
    [
        ([(0, 9), (0.7, 9)], WALKING, [0, 0]),
        ([(0, 9), (3, 9)], WALKING, [0, 1]),
        ([(0, 6), (0.5, 12)], WALKING, [0, 1]),
        ([(0, 9), (0.7, 9), (1.4, 9), (5, 9)], WALKING, [0, 0, 0, 1]),
        ([(0, 9), (1.2, 9)], SEATED | {"support_surface": "bench"}, [0, 0]),
        ([(0, 9), (1.5, 9.3)], SEATED | {"facing": ["right", "left"]}, [0, 0]),
        ([(0, 9), (1.2, 9), (4.5, 9), (5.7, 9)], SEATED | {"zone": "outdoor_dining"}, [0, 0, 1, 1]),
        ([(0, 9), (1.3, 9)], WALKING | {"conveyance": ["none", "bicycle"]}, [0, 1]),
    ],
    ids=["pair", "apart", "behind", "trio", "bench", "table", "two tables", "passing cyclist"],
)
def test_groups(positions, codes, expected):
    assert cluster_people(judge_scene(positions, **codes)).tolist() == expected


@pytest.mark.parametrize(
    ("codes", "likely", "unlikely"),
    [
        (WALKING, ["left", "left"], ["right", "left"]),
        (SEATED, ["right", "left"], ["left", "right"]),
    ],
)
def test_facing_is_evidence(codes, likely, unlikely):
    positions = [(0, 9), (1.2, 9)]
    likely_probability = judge_scene(positions, **codes, facing=likely)[0, 1]
    assert likely_probability > judge_scene(positions, **codes, facing=unlikely)[0, 1]


def test_a_gap_that_joins_two_people_alone_does_not_join_a_queue():
    assert judge_scene([(0, 9), (0.9, 9)])[0, 1] > 0.5
    assert judge_scene([(0.9 * index, 9) for index in range(-4, 5)])[4, 5] < 0.5


def test_every_code_term_has_a_weight():
    assert list(match_code_terms(np.zeros((0, 4)), build_unclear_codes(0))) == list(CODE_LOG_ODDS)


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(3, 20)), min_size=1, max_size=8))
def test_probabilities_are_symmetric_and_independent_of_order(positions):
    probabilities = judge_scene(positions)
    assert probabilities == pytest.approx(probabilities.T)
    assert judge_scene(positions[::-1]) == pytest.approx(probabilities[::-1, ::-1])
