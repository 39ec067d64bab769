"""From the small coder's probabilities to codes that agree with each other.

The body is decoded in order: conveyance, locomotion, posture, and then the support surface. Each
step chooses only among the values that the earlier ones allow. A choice below its threshold is
`unclear`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pipeline.models.protocols import Floats
from pipeline.taxonomy import (
    COMMON_VALUES,
    DIMENSIONS,
    HEAD_DIMENSIONS,
    LIST_SEPARATOR,
    NO_RIDER,
    SEATED,
    UNCLEAR,
)

# These constants were chosen on the tuning photos of docs/planner/accuracy.md.
COMMON_VALUE_THRESHOLD = 0.5
RARE_VALUE_THRESHOLD = 0.6
# The coder is too confident about a rare age.
RARE_AGE_THRESHOLD = 0.75
OBJECT_THRESHOLD = 0.75
# Sitting has three times walking's weight, and is rarer in streets than in the training data.
SEATED_THRESHOLD = 0.7
# With this factor, about as many people in streets are coded stationary as are labeled so.
STATIONARY_ODDS_RATIO = 1.4
# The log odds that a box holds a human figure are linear in the detector's log odds of that, and
# in the coder's log odds of the contrary.
DETECTOR_SLOPE = 1.38
NOT_PERSON_SLOPE = -0.33
FIGURE_INTERCEPT = 0.59
MIN_FIGURE_PROBABILITY = 0.42
# A more doubtful figure may be a thing, which looks stationary. It is not coded as staying.
MIN_STAYING_PROBABILITY = 0.55
# The minimum height in pixels, in both the source and the view, at which a dimension is visible.
MIN_HEIGHTS = {"validity": 0, "age_group": 45, "objects": 45, "attention": 80, "perceived_sex": 80}
DEFAULT_MIN_HEIGHT = 24
# By dimension and value: a context flag, and the factor by which it multiplies the value's odds.
# The factors were chosen, and not fitted.
CONTEXT_ODDS_RATIOS = {
    ("validity", "enclosed"): ("enclosed", 20.0),
    ("conveyance", "bicycle"): ("bicycle", 3.0),
    ("conveyance", "motorcycle"): ("motorcycle", 3.0),
    ("age_group", "child"): ("short", 3.0),
    ("objects", "dog"): ("dog", 8.0),
}
# These are not chosen from their own probabilities alone.
JOINT_DIMENSIONS = ("validity", "locomotion", "posture", "support_surface")
MOVING_POSTURES = ("walking", "running")
STATIONARY_POSTURES = ("standing", "leaning", "crouching", "sitting", "lying")
# By posture, the support surfaces that it allows. Any other posture has none.
SUPPORT_SURFACES = {
    "sitting": ("bench", "chair", "steps", "ledge", "ground"),
    "lying": ("bench", "chair", "steps", "ledge", "ground"),
    "leaning": ("ledge", "wall"),
}

# Each person's code in one dimension, and its probability.
Choice = tuple[np.ndarray, Floats]


def decode_codes(
    probabilities: Mapping[str, Floats],
    heights: Floats,
    scores: Floats,
    context: Mapping[str, np.ndarray],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the codes, and the probability of each dimension's most probable value.

    `probabilities` has, for each dimension, a row for each person and a column for each value.
    `scores` are the detector's. Both results have a column for each dimension.
    """
    probabilities = _apply_context(probabilities, context)
    choices = {
        name: _select_objects(table) if name == "objects" else _select_value(name, table)
        for name, table in probabilities.items()
        if name not in JOINT_DIMENSIONS
    }
    figure_probabilities = _estimate_figure_probabilities(probabilities["validity"], scores)
    choices["validity"] = _decode_validity(probabilities["validity"], figure_probabilities)
    is_doubtful = figure_probabilities < MIN_STAYING_PROBABILITY
    choices |= _decode_body(probabilities, choices["conveyance"][0], is_doubtful)
    codes = {}
    confidence = {}
    for name in probabilities:
        values, confidence[name] = choices[name]
        is_visible = heights >= MIN_HEIGHTS.get(name, DEFAULT_MIN_HEIGHT)
        codes[name] = np.where(is_visible, values, UNCLEAR)
    return pd.DataFrame(codes, dtype="str"), pd.DataFrame(confidence)


def _apply_context(
    probabilities: Mapping[str, Floats], context: Mapping[str, np.ndarray]
) -> dict[str, Floats]:
    adjusted = {name: table.copy() for name, table in probabilities.items()}
    for (name, value), (flag, ratio) in CONTEXT_ODDS_RATIOS.items():
        table = adjusted[name]
        column = list(DIMENSIONS[name].values).index(value)
        factors = np.where(context[flag], ratio, 1)
        totals = 1 + (factors - 1) * table[:, column]
        table[:, column] *= factors
        if DIMENSIONS[name].multiple:
            table[:, column] /= totals
        else:
            table /= totals[:, None]
    return adjusted


def _estimate_figure_probabilities(validity_table: Floats, scores: Floats) -> Floats:
    """Return the probability that each box holds a human figure, real or not."""
    not_person = validity_table @ _build_mask("validity", ("not_person",))
    detector_log_odds, coder_log_odds = logit(np.clip([scores, not_person], 1e-4, 1 - 1e-4))
    log_odds = DETECTOR_SLOPE * detector_log_odds + NOT_PERSON_SLOPE * coder_log_odds
    return expit(log_odds + FIGURE_INTERCEPT)


def _decode_validity(table: Floats, figure_probabilities: Floats) -> Choice:
    """Return `not_person` for an improbable figure, and else the kind of figure."""
    values, confidence = _select_value(
        "validity", table * ~_build_mask("validity", ("not_person",))
    )
    is_figure = figure_probabilities >= MIN_FIGURE_PROBABILITY
    values[~is_figure] = "not_person"
    return values, np.where(is_figure, confidence * figure_probabilities, 1 - figure_probabilities)


def _decode_body(
    probabilities: Mapping[str, Floats], conveyances: np.ndarray, is_doubtful: np.ndarray
) -> dict[str, Choice]:
    """Return the locomotion, posture and support surface that go with `conveyances`."""
    is_on_foot = np.isin(conveyances, NO_RIDER)
    locomotion_table = probabilities["locomotion"].copy()
    posture_table = probabilities["posture"]
    # On foot, the posture's head is a second estimate of the locomotion.
    posture_sums = [
        posture_table @ _build_mask("posture", postures)
        for postures in (MOVING_POSTURES, STATIONARY_POSTURES)
    ]
    locomotion_table[is_on_foot] += np.column_stack(posture_sums)[is_on_foot]
    locomotion_table[is_on_foot] *= [1, STATIONARY_ODDS_RATIO]
    locomotions, locomotion_confidence = _select_value("locomotion", locomotion_table)
    locomotions[is_doubtful & (locomotions == "stationary")] = UNCLEAR

    is_allowed = np.ones(posture_table.shape, bool)
    is_allowed[locomotions == "moving"] = ~_build_mask("posture", STATIONARY_POSTURES)
    is_allowed[locomotions == "stationary"] = ~_build_mask("posture", MOVING_POSTURES)
    is_allowed[~is_on_foot] = _build_mask("posture", ("sitting", "standing"))
    postures, posture_confidence = _select_value("posture", posture_table * is_allowed)
    # Someone who may be riding is not counted as seated.
    can_be_seated = posture_table @ _build_mask("posture", SEATED) >= SEATED_THRESHOLD
    can_be_seated &= conveyances == "none"
    postures[is_on_foot & np.isin(postures, SEATED) & ~can_be_seated] = UNCLEAR
    postures[is_on_foot & (locomotions == UNCLEAR)] = UNCLEAR

    surface_table = probabilities["support_surface"]
    is_allowed = np.tile(_build_mask("support_surface", ("none",)), (len(postures), 1))
    for posture, names in SUPPORT_SURFACES.items():
        is_allowed[is_on_foot & (postures == posture)] = _build_mask("support_surface", names)
    surfaces, surface_confidence = _select_value("support_surface", surface_table * is_allowed)
    surfaces[postures == UNCLEAR] = UNCLEAR
    return {
        "locomotion": (locomotions, locomotion_confidence),
        "posture": (postures, posture_confidence),
        "support_surface": (surfaces, surface_confidence),
    }


def _build_mask(dimension: str, values: Sequence[str]) -> np.ndarray:
    return np.array([value in values for value in DIMENSIONS[dimension].values])


def _select_objects(table: Floats) -> Choice:
    """Return each person's joined list of objects, and the confidence of its weakest decision."""
    names = np.array(list(DIMENSIONS["objects"].values), object)
    lists = [LIST_SEPARATOR.join(sorted(names[row])) for row in table >= OBJECT_THRESHOLD]
    return np.array(lists, object), np.maximum(table, 1 - table).min(axis=1)


def _select_value(dimension: str, table: Floats) -> Choice:
    """Return each row's most probable value, or `unclear`. The rows need not sum to 1."""
    best_values = np.array(list(HEAD_DIMENSIONS[dimension].values), object)[table.argmax(axis=1)]
    confidence = table.max(axis=1) / table.sum(axis=1).clip(min=1e-12)
    is_common = np.isin(best_values, COMMON_VALUES.get(dimension, ()))
    rare_threshold = RARE_AGE_THRESHOLD if dimension == "age_group" else RARE_VALUE_THRESHOLD
    thresholds = np.where(is_common, COMMON_VALUE_THRESHOLD, rare_threshold)
    return np.where(confidence >= thresholds, best_values, UNCLEAR), confidence
