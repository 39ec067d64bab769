"""Training and cross-validating the judge's network on Social-CAD and MINGLE."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from pipeline.evaluation.detection import MatchCounts, count_pair_matches
from pipeline.measures.grouping import cluster_people
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.judging.pair_geometry import PairNetwork, compute_geometry_features
from pipeline.models.protocols import Floats
from pipeline.training.labeled_groups import (
    GroupScene,
    build_unclear_codes,
    read_mingle,
    read_social_cad,
)

FOLD_COUNT = 4
# One in this many of MINGLE's views is trained on, and as many others are scored.
MINGLE_INTERVAL = 8
# MINGLE's labels come from a model, so they count less than Social-CAD's.
MINGLE_WEIGHT = 0.5
# Each of MINGLE's views holds a group. In random subsets of this size, most people are strangers.
MINGLE_SUBSET_SIZE = 3
MEMBER_COUNT = 3
HIDDEN_SIZE = 16
EPOCH_COUNT = 12
L2_PENALTY = 0.3
# Few pairs are together, so at even odds too few groups form. Chosen by cross-validation.
LOG_ODDS_OFFSET = 1.2


class PairExamples(NamedTuple):
    """A scene's N x N geometry features, its N group ids, and the weight of each of its pairs."""

    features: Floats
    group_ids: np.ndarray
    weight: float


def build_examples(
    scene: GroupScene, weight: float = 1, codes: pd.DataFrame | None = None
) -> PairExamples:
    """Compute the features of `scene`. Without `codes`, everyone is taken to be upright."""
    if codes is None:
        codes = build_unclear_codes(len(scene.boxes))
    positions = GroundPlane().locate(scene.view, scene.boxes, codes)
    return PairExamples(compute_geometry_features(scene.boxes, positions), scene.group_ids, weight)


def load_social_cad_folds(directory: Path) -> list[list[PairExamples]]:
    """Return the frames outside the test split, in folds of whole sequences."""
    folds: list[list[PairExamples]] = [[] for _ in range(FOLD_COUNT)]
    for index, scenes in enumerate(read_social_cad(directory, is_test=False)):
        folds[index % FOLD_COUNT] += map(build_examples, scenes)
    return folds


def load_mingle(directory: Path) -> tuple[list[PairExamples], list[GroupScene]]:
    """Return the training examples, with a random subset of each view, and the held-out views."""
    scenes = list(read_mingle(directory))
    generator = np.random.default_rng(0)
    training_scenes = scenes[::MINGLE_INTERVAL]
    for view, boxes, group_ids in scenes[1::MINGLE_INTERVAL]:
        size = generator.integers(2, MINGLE_SUBSET_SIZE + 1)
        indices = generator.permutation(len(boxes))[:size]
        training_scenes.append(GroupScene(view, boxes[indices], group_ids[indices]))
    examples = [build_examples(scene, MINGLE_WEIGHT) for scene in training_scenes]
    return examples, scenes[2::MINGLE_INTERVAL]


def stack_pairs(scenes: Iterable[PairExamples]) -> tuple[Floats, np.ndarray, Floats]:
    """Return the features, the target and the weight of each unordered pair."""
    features = []
    targets = []
    weights = []
    for scene in scenes:
        first, second = np.triu_indices(len(scene.group_ids), 1)
        features.append(scene.features[first, second])
        targets.append(scene.group_ids[first] == scene.group_ids[second])
        weights.append(np.full(len(first), scene.weight))
    return np.concatenate(features), np.concatenate(targets), np.concatenate(weights)


def train_network(scenes: Iterable[PairExamples]) -> PairNetwork:
    """Train MEMBER_COUNT perceptrons, and merge them into one that averages their log odds."""
    features, targets, weights = stack_pairs(scenes)
    mean = features.mean(axis=0)
    scale = features.std(axis=0)
    inputs = ((features - mean) / scale).astype(np.float32)
    members = []
    for seed in range(MEMBER_COUNT):
        member = MLPClassifier(
            (HIDDEN_SIZE,),
            alpha=L2_PENALTY,
            batch_size=512,
            learning_rate_init=0.01,
            max_iter=EPOCH_COUNT,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            members.append(member.fit(inputs, targets, sample_weight=weights))
    # The standardization moves into the hidden layer.
    hidden_weights = np.hstack([member.coefs_[0] for member in members]) / scale[:, None]
    return PairNetwork(
        hidden_weights,
        np.hstack([member.intercepts_[0] for member in members]) - mean @ hidden_weights,
        np.hstack([member.coefs_[1][:, 0] for member in members]) / MEMBER_COUNT,
        np.mean([member.intercepts_[1] for member in members], axis=0) + LOG_ODDS_OFFSET,
    )


def predict_groups(
    network: PairNetwork, scenes: Iterable[PairExamples]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each scene's predicted and expected group ids."""
    for scene in scenes:
        yield cluster_people(expit(network.compute_log_odds(scene.features))), scene.group_ids


def cross_validate(
    folds: Sequence[list[PairExamples]], mingle_examples: list[PairExamples]
) -> MatchCounts:
    """Score each of `folds` by a network that is trained on the others and `mingle_examples`."""
    groupings: list[tuple[np.ndarray, np.ndarray]] = []
    for held_out in folds:
        scenes = [scene for fold in folds if fold is not held_out for scene in fold]
        groupings += predict_groups(train_network(scenes + mingle_examples), held_out)
    return count_pair_matches(groupings)
