"""Synthetic heads and evidence, for refits that need no network.

The first feature is the stationary score: the heads code a positive one as standing.
"""

import numpy as np
import pandas as pd

from pipeline.models.coding.answers import EVIDENCE_LENGTH, HEIGHT_INDEX, SCORE_INDEX
from pipeline.models.heads import FEATURE_COUNT, Heads
from pipeline.models.weights import pack_weights
from pipeline.taxonomy import HEAD_DIMENSIONS

STANDING = {"posture": "standing", "locomotion": "stationary"}
WALKING = {"posture": "walking", "locomotion": "moving"}


def install_heads(monkeypatch, directory):
    """Replace the shipped heads. Apart from locomotion and posture, each has its first value."""
    weights = {}
    for name, dimension in HEAD_DIMENSIONS.items():
        weights[name] = np.zeros((FEATURE_COUNT + 1, len(dimension.values)))
        weights[name][-1] = -6
        if not dimension.multiple:
            weights[name][-1, 0] = 0
    for name, value in STANDING.items():
        column = list(HEAD_DIMENSIONS[name].values).index(value)
        weights[name][[0, -1], column] = (12, 0)
    path = directory / "heads.npz"
    path.write_bytes(pack_weights(Heads(weights)))
    monkeypatch.setattr("pipeline.models.weights.HEADS_PATH", path)


def build_evidence_rows(count, seed):
    """Return the evidence of `count` large people, about a third of whom are stationary."""
    random = np.random.default_rng(seed)
    features = random.normal(0, 0.03, (count, FEATURE_COUNT))
    features[:, 0] = random.normal(-0.1, 0.25, count)
    # Real features share most of their direction too.
    features[:, 1] = 0.8
    evidence = np.zeros((count, EVIDENCE_LENGTH))
    evidence[:, :FEATURE_COUNT] = features / np.linalg.norm(features, axis=1, keepdims=True)
    evidence[:, HEIGHT_INDEX] = 120
    evidence[:, SCORE_INDEX] = 1
    return evidence


def build_labels(is_standing):
    """Return labels with one photo for every five crops."""
    labels = pd.DataFrame([STANDING if flag else WALKING for flag in is_standing])
    return labels.assign(photo=[f"photo {index // 5}" for index in range(len(labels))])
