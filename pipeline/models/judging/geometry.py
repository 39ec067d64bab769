"""The small pair judge: a logistic model on a network's reading of geometry, and on codes."""

import numpy as np
import pandas as pd
from scipy.special import expit

from pipeline.imagery.sideviews import View
from pipeline.models.judging.pair_codes import match_code_terms
from pipeline.models.judging.pair_geometry import compute_geometry_features, load_pair_network
from pipeline.models.protocols import Floats
from pipeline.models.weights import ModelWeights

# The network's log odds are divided by this, so that a refit changes their weight slowly.
GEOMETRY_SCALE = 4.0
# Printed by `python -m pipeline.training.fit_judge`, in the order of `match_code_terms`.
CODE_LOG_ODDS = {
    "rider_and_walker": -1.07,
    "seated_and_moving": -0.5,
    "standing_and_moving": -0.21,
    "both_seated": 0.57,
    "with_child": 0.5,
    "moving_opposed": -0.52,
    "facing_other": 0.43,
    "back_to_other": -0.34,
}


class GeometryJudge:
    """The judge of the `cpu` profile. `coefficients` has one for each feature, then the bias."""

    kind = "geometry"

    def __init__(self, weights: ModelWeights | None = None) -> None:
        self.coefficients = np.array([GEOMETRY_SCALE, *CODE_LOG_ODDS.values(), 0])
        self.version = "geometry 2"
        if weights is not None and weights.judge is not None:
            self.coefficients = weights.judge
            self.version += f", refit {weights.digest}"

    def judge(self, view: View, boxes: Floats, codes: pd.DataFrame, positions: Floats) -> Floats:
        """Return the N x N probabilities that two people are together. It reads no pixels."""
        features = compute_pair_features(boxes, codes, positions)
        return expit(features @ self.coefficients[:-1] + self.coefficients[-1])


def compute_pair_features(boxes: Floats, codes: pd.DataFrame, positions: Floats) -> Floats:
    """Return N x N features: the network's scaled log odds, then each term of CODE_LOG_ODDS."""
    log_odds = load_pair_network().compute_log_odds(compute_geometry_features(boxes, positions))
    terms = match_code_terms(boxes, codes)
    return np.stack([log_odds / GEOMETRY_SCALE, *(terms[name] for name in CODE_LOG_ODDS)], axis=-1)
