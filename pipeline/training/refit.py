"""Refitting the small coder and judge to a study's labels. It needs neither pixels nor torch."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from pipeline.imagery.sideviews import View
from pipeline.models.coding.answers import get_features
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.judging.geometry import GeometryJudge, compute_pair_features
from pipeline.models.protocols import Floats
from pipeline.models.weights import ModelWeights, pack_weights

# The prior variance of each weight's change from the shipped one.
JUDGE_PRIOR_VARIANCE = 0.5
# The number of labeled scenes that the shipped judge counts as.
SHIPPED_JUDGE_SCENES = 20


@dataclass(frozen=True)
class PairScene:
    """The people in a view. `together` is N x N: 1 if together, 0 if not, and NaN if unknown."""

    view: View
    boxes: Floats
    codes: pd.DataFrame
    together: Floats

    @property
    def positions(self) -> Floats:
        """The ground-plane positions in meters, to which the small judge is fitted."""
        return GroundPlane().locate(self.view, self.boxes, self.codes)


@dataclass(frozen=True)
class TrainingSet:
    """What a refit learns from.

    `labels` has a row for each row of `evidence`, with codes by dimension and the digest of the
    crop's `photo`. `scenes` pairs each scene with its photo's digest. `anchors` is the evidence of
    a sample of the study's detections, as `Heads.fit` uses it.
    """

    evidence: Floats
    labels: pd.DataFrame
    scenes: list[tuple[str, PairScene]]
    anchors: Floats

    @property
    def photos(self) -> list[str]:
        """The sorted digests of the photos that have a label."""
        return sorted({*self.labels["photo"], *(photo for photo, _ in self.scenes)})

    def select_photos(self, photos: set[str]) -> "TrainingSet":
        """Return the labels and scenes of `photos`, with all the anchors."""
        is_selected = self.labels["photo"].isin(photos).to_numpy()
        scenes = [(photo, scene) for photo, scene in self.scenes if photo in photos]
        return TrainingSet(
            self.evidence[is_selected], self.labels[is_selected], scenes, self.anchors
        )


def refit_weights(training_set: TrainingSet) -> bytes:
    """Return packed weights that differ from the shipped ones in proportion to `training_set`.

    A refit always starts from the shipped weights, so that no label counts twice.
    """
    heads = ModelWeights.load().heads
    if len(training_set.evidence):
        # A study whose views no longer have evidence has only its labeled crops as a sample.
        anchors = training_set.anchors if len(training_set.anchors) else training_set.evidence
        features = get_features(training_set.evidence)
        heads = heads.fit(features, training_set.labels, get_features(anchors))
    return pack_weights(heads, _refit_judge([scene for _, scene in training_set.scenes]))


def _refit_judge(scenes: list[PairScene]) -> Floats | None:
    """Return a weighted mean of the shipped coefficients and of those fitted to `scenes`."""
    fitted = _fit_judge(scenes)
    if fitted is None:
        return None
    shipped = GeometryJudge().coefficients
    return shipped + (fitted - shipped) * len(scenes) / (len(scenes) + SHIPPED_JUDGE_SCENES)


def _fit_judge(scenes: Iterable[PairScene]) -> Floats | None:
    """Return the judge's coefficients, or None if no pair is labeled."""
    from scipy.optimize import minimize  # Deferred, because only a fit needs it.

    rows = []
    for scene in scenes:
        is_labeled = np.triu(~np.isnan(scene.together), 1)
        features = compute_pair_features(scene.boxes, scene.codes, scene.positions)[is_labeled]
        columns = [features, np.ones(len(features)), scene.together[is_labeled]]
        rows += np.column_stack(columns).tolist()
    if not rows:
        return None
    table = np.array(rows)
    inputs = table[:, :-1]
    targets = table[:, -1]
    prior = GeometryJudge().coefficients

    def compute_loss(change: Floats) -> tuple[float, Floats]:
        logits = inputs @ (prior + change)
        cross_entropy = np.sum(np.logaddexp(0, logits) - targets * logits)
        penalty = change @ change / JUDGE_PRIOR_VARIANCE / 2
        gradient = inputs.T @ (expit(logits) - targets) + change / JUDGE_PRIOR_VARIANCE
        return cross_entropy + penalty, gradient

    return prior + minimize(compute_loss, np.zeros(len(prior)), jac=True).x
