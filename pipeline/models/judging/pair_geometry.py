"""The log odds that two people are together, from their boxes and those of everyone around them."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from pipeline.imagery.boxes import compute_sizes
from pipeline.models.protocols import Floats

# Written by `python -m pipeline.training.fit_judge --save`.
NETWORK_PATH = Path(__file__).with_name("pair_network.npz")
# Added to a gap before its logarithm is taken.
MIN_GAP_METERS = 0.3
MAX_LATERAL_GAP_METERS = 6.0
# The meters that a unit of log distance ratio, or a box height between the feet, counts as.
DEPTH_SCALE_METERS = 4.0
# A neighbor's affinity falls by a factor of e over this separation.
AFFINITY_SCALE_METERS = 1.5
# A crowd is the people who are linked by steps of under such a separation.
CROWD_STEPS_METERS = (1.2, 2.0)
CROWD_STEP_SOFTNESS = 0.15
# The training sets have few scenes of lone strangers, so the network alone would join two people
# at 3 m. The log odds are at most 0 across a lateral gap or a separation of these sizes with nobody
# in it, and fall beyond it.
MAX_EMPTY_GAP_METERS = 1.5
MAX_EMPTY_SEPARATION_METERS = 3.0
LOG_ODDS_PER_METER = 4.0
# Indices in the result of `compute_geometry_features`.
LATERAL_GAP_INDEX = 1
BOTTLENECK_INDEX = 6


@dataclass(frozen=True)
class PairNetwork:
    """A perceptron with one hidden ReLU layer, on the result of `compute_geometry_features`."""

    hidden_weights: Floats
    hidden_biases: Floats
    output_weights: Floats
    output_bias: Floats

    def compute_log_odds(self, features: Floats) -> Floats:
        """Return N x N log odds, given the N x N `features` of one view."""
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_biases, 0)
        empty_gaps = _compute_bottlenecks(features[..., LATERAL_GAP_INDEX])
        empty_separations = np.exp(features[..., BOTTLENECK_INDEX]) - MIN_GAP_METERS
        margins = np.minimum(
            MAX_EMPTY_GAP_METERS - empty_gaps, MAX_EMPTY_SEPARATION_METERS - empty_separations
        )
        log_odds = hidden @ self.output_weights + self.output_bias
        return np.minimum(log_odds, LOG_ODDS_PER_METER * margins)

    def save(self) -> None:
        """Replace the shipped weights."""
        np.savez(NETWORK_PATH, **asdict(self))


@cache
def load_pair_network() -> PairNetwork:
    """Return the shipped network."""
    with np.load(NETWORK_PATH) as archive:
        return PairNetwork(**archive)


def compute_geometry_features(boxes: Floats, positions: Floats) -> Floats:
    """Return N x N x 16 symmetric features, from boxes and from positions in meters.

    Distance along the line of sight is noisy, so it is a ratio, and separate from the lateral gap.
    """
    distances = np.hypot(*positions.T)
    heights = _compute_pair_means(compute_sizes(boxes)[:, 1])
    lateral_gaps = _compute_pair_gaps(np.arctan2(*positions.T)) * _compute_pair_means(distances)
    depth_gaps = _compute_pair_gaps(np.log(distances))
    foot_gaps = (_compute_pair_gaps(boxes[:, 3]) / heights).clip(max=1)
    head_gaps = (_compute_pair_gaps(boxes[:, 1]) / heights).clip(max=1)
    separations = np.hypot(lateral_gaps, DEPTH_SCALE_METERS * np.hypot(depth_gaps, foot_gaps))
    features = [
        np.log(lateral_gaps + MIN_GAP_METERS),
        lateral_gaps.clip(max=MAX_LATERAL_GAP_METERS),
        depth_gaps.clip(max=1),
        foot_gaps,
        head_gaps,
        *_compute_context_features(separations + MIN_GAP_METERS),
    ]
    return np.stack(features, axis=-1)


def _compute_context_features(separations: Floats) -> list[Floats]:
    """Return N x N features that tell a pair that stands apart from two strangers in a crowd.

    All are continuous in `separations`, so that a small shift of a box changes them little.
    """
    is_other = ~np.eye(len(separations), dtype=bool)
    log_separations = np.log(separations)
    nearest = log_separations.min(axis=1, where=is_other, initial=log_separations.max(initial=0))
    affinities = np.exp(-separations / AFFINITY_SCALE_METERS) * is_other
    densities = affinities.sum(axis=1)
    shares = affinities / (densities[:, None] + 1e-6)
    bottlenecks = _compute_bottlenecks(log_separations)
    crowd_sizes = [
        expit((np.log(step) - bottlenecks) / CROWD_STEP_SOFTNESS).sum(axis=1, where=is_other)
        for step in CROWD_STEPS_METERS
    ]
    return [
        log_separations,
        bottlenecks,
        np.minimum.outer(nearest, nearest),
        np.maximum.outer(nearest, nearest),
        np.log(_compute_pair_means(densities) + 0.1),
        _compute_pair_gaps(np.log(densities + 0.1)),
        np.log(affinities @ affinities + 0.02),
        np.minimum(shares, shares.T),
        np.maximum(shares, shares.T),
        *(np.log1p(_compute_pair_means(sizes)) for sizes in crowd_sizes),
    ]


def _compute_bottlenecks(separations: Floats) -> Floats:
    """Return, for each pair, the longest step of the path between them whose longest is least."""
    bottlenecks = separations
    for index in range(len(separations)):
        steps = bottlenecks[index]
        bottlenecks = np.minimum(bottlenecks, np.maximum.outer(steps, steps))
    return bottlenecks


def _compute_pair_gaps(values: Floats) -> Floats:
    return np.abs(np.subtract.outer(values, values))


def _compute_pair_means(values: Floats) -> Floats:
    return np.add.outer(values, values) / 2
