"""The small coder's thresholds, its use of context, and the agreement of its codes."""

import numpy as np
import pytest

from pipeline.models.coding.context_objects import CONTEXT_COLUMNS, match_context_objects
from pipeline.models.coding.decoding import decode_codes
from pipeline.models.protocols import Detections
from pipeline.taxonomy import DIMENSIONS, NO_RIDER, get_dimension_names

DEFAULT_PROBABILITIES = dict.fromkeys(
    ["person", "walking", "moving", "none", "adult", "ahead", "sidewalk"], 1
)
SITTING = {"walking": 0, "sitting": 1, "moving": 0, "stationary": 1}
PERSON_BOX = [100, 100, 140, 200]
CAR_BOX = [0, 90, 300, 200]


def code_person(probabilities, height=100, score=0.9, box=PERSON_BOX, others=(), **objects):
    """Return one person's codes. `objects` has one box for each class of context object."""
    probabilities = DEFAULT_PROBABILITIES | probabilities
    tables = {
        name: np.array([[float(probabilities.get(value, 0)) for value in DIMENSIONS[name].values]])
        for name in get_dimension_names()
    }
    boxes = np.array([box, *others], float)
    object_boxes = {name: np.array([corners], float) for name, corners in objects.items()}
    context = match_context_objects(Detections(boxes, np.ones(len(boxes)), object_boxes))
    flags = {name: column.to_numpy()[:1] for name, column in context.items()}
    codes, _ = decode_codes(tables, np.array([height]), np.array([score]), flags)
    return codes.iloc[0]


@pytest.mark.parametrize(
    ("probabilities", "dimension", "expected"),
    [
        ({"none": 0.45, "wheelchair": 0.55}, "conveyance", "unclear"),
        ({"none": 0.1, "wheelchair": 0.9}, "conveyance", "wheelchair"),
        ({"instrument": 0.4, "dog": 0.99}, "objects", "dog"),
        (SITTING, "posture", "sitting"),
        (SITTING | {"sitting": 0.55, "standing": 0.45}, "posture", "unclear"),
        (SITTING | {"none": 0.45, "bicycle": 0.55}, "posture", "unclear"),
    ],
)
def test_a_value_needs_enough_evidence(probabilities, dimension, expected):
    assert code_person(probabilities)[dimension] == expected


def test_a_weak_box_is_a_person_only_if_the_coder_agrees():
    assert code_person({}, score=0.2)["validity"] == "person"
    doubt = {"person": 0.7, "not_person": 0.3}
    assert code_person(doubt, score=0.2)["validity"] == "not_person"
    assert code_person(doubt, score=0.8)["validity"] == "person"


def test_a_doubtful_figure_is_counted_but_does_not_stay():
    codes = code_person(SITTING | {"person": 0.5, "not_person": 0.5}, score=0.39)
    assert codes["validity"] == "person"
    assert set(codes[["posture", "locomotion", "support_surface"]]) == {"unclear"}


def test_random_probabilities_never_give_contradictory_codes():
    rng = np.random.default_rng(0)
    count = 5000
    tables = {
        name: rng.dirichlet(np.full(len(DIMENSIONS[name].values), 0.15), count)
        for name in get_dimension_names()
    }
    flags = {name: rng.uniform(size=count) < 0.1 for name in CONTEXT_COLUMNS}
    codes, confidence = decode_codes(tables, np.full(count, 90), rng.uniform(size=count), flags)
    assert confidence.stack().between(0, 1 + 1e-9).all()
    is_on_foot = codes["conveyance"].isin(NO_RIDER)
    on_seat = codes[codes["support_surface"].isin(["bench", "chair", "steps", "ground"])]
    assert set(on_seat["posture"]) == {"sitting", "lying"}
    assert set(on_seat["conveyance"]) == {"none"}
    assert set(on_seat["locomotion"]) == {"stationary"}
    assert set(codes["locomotion"][codes["posture"].isin(["walking", "running"])]) == {"moving"}
    assert set(codes["locomotion"][is_on_foot & (codes["posture"] == "standing")]) == {"stationary"}


def test_a_very_small_person_has_only_a_validity():
    assert set(code_person({}, height=15).drop("validity")) == {"unclear"}


def test_a_bicycle_under_a_person_raises_the_odds_of_riding():
    probabilities = {"none": 0.6, "bicycle": 0.4}
    assert code_person(probabilities)["conveyance"] == "none"
    assert code_person(probabilities, bicycle=[80, 140, 160, 220])["conveyance"] == "bicycle"


def test_a_taller_neighbor_on_the_same_ground_line_raises_the_odds_of_a_child():
    probabilities = {"adult": 0.4, "child": 0.6}
    assert code_person(probabilities, others=[[150, 30, 210, 202]])["age_group"] == "child"
    assert code_person(probabilities, others=[[150, 90, 210, 260]])["age_group"] == "unclear"


def test_only_a_nearby_dog_raises_the_odds_of_having_one():
    assert code_person({"dog": 0.3}, dog=[150, 170, 190, 200])["objects"] == "dog"
    assert code_person({"dog": 0.3}, dog=[450, 170, 490, 200])["objects"] == ""


def test_only_a_short_figure_in_a_cabin_has_higher_odds_of_being_enclosed():
    probabilities = {"person": 0.8, "enclosed": 0.2}
    assert (
        code_person(probabilities, box=[100, 100, 130, 130], car=CAR_BOX)["validity"] == "enclosed"
    )
    assert code_person(probabilities, car=CAR_BOX)["validity"] == "person"
