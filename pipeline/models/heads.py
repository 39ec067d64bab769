"""Linear heads on a crop's features, one for each dimension, and fitting them to labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from pipeline.models.protocols import Floats
from pipeline.taxonomy import DIMENSIONS, HEAD_DIMENSIONS, LIST_SEPARATOR, UNCLEAR

# The length of a crop's features, which have a norm of 1.
FEATURE_COUNT = 384
# In a refit, the number of labels that the shipped heads' own answers on the study count as.
ANCHOR_WEIGHT = 100
# The prior variance of each weight's change in a refit.
PRIOR_VARIANCE = 4.0


@dataclass(frozen=True)
class Heads:
    """Each dimension's weights: a column for each value, a row for each feature, the bias last."""

    weights: dict[str, Floats]

    def predict_probabilities(self, dimension: str, features: Floats) -> Floats:
        """Return a row for each row of `features`, and a column for each value of `dimension`."""
        return _compute_probabilities(dimension, _compute_logits(self.weights[dimension], features))

    def fit(self, features: Floats, labels: pd.DataFrame, anchors: Floats) -> "Heads":
        """Return new heads, fitted to `labels` and held to these heads' answers on `anchors`.

        `anchors` holds the features of a sample of the study's detections, and is not empty.
        Together they count as ANCHOR_WEIGHT labels. So n labels, however one-sided, change a
        value's mean probability on the anchors by at most about n / ANCHOR_WEIGHT. Missing and
        `unclear` labels are ignored, and a dimension without labels keeps its weights.
        """
        person_column = list(DIMENSIONS["validity"].values).index("person")
        person_probabilities = self.predict_probabilities("validity", anchors)[:, person_column]
        weights = dict(self.weights)
        for dimension in weights.keys() & set(labels):
            is_labeled = (labels[dimension].fillna(UNCLEAR) != UNCLEAR).to_numpy()
            if not is_labeled.any():
                continue
            # Only people have the other dimensions, so a rejected box says nothing about them.
            relevance = np.ones(len(anchors)) if dimension == "validity" else person_probabilities
            label_targets = _encode_labels(dimension, labels[dimension][is_labeled])
            weights[dimension] = _fit_head(
                dimension,
                weights[dimension],
                np.vstack([features[is_labeled], anchors]),
                np.vstack([label_targets, self.predict_probabilities(dimension, anchors)]),
                np.append(np.ones(len(label_targets)), ANCHOR_WEIGHT * relevance / relevance.sum()),
            )
        return Heads(weights)


def _compute_logits(weights: Floats, features: Floats) -> Floats:
    return features @ weights[:-1] + weights[-1]


def _compute_probabilities(dimension: str, logits: Floats) -> Floats:
    return expit(logits) if HEAD_DIMENSIONS[dimension].multiple else softmax(logits, axis=1)


def _encode_labels(dimension: str, labels: pd.Series) -> Floats:
    """Return a row for each label, with a 1 in the column of each of its values."""
    label_lists = [label.split(LIST_SEPARATOR) for label in labels]
    values = DIMENSIONS[dimension].values
    return np.array([[value in row for value in values] for row in label_lists], float)


def _fit_head(
    dimension: str, prior: Floats, features: Floats, targets: Floats, row_weights: Floats
) -> Floats:
    """Minimize the weighted cross-entropy to `targets`, with a Gaussian prior around `prior`."""
    from scipy.optimize import minimize  # Deferred, because only a fit needs it.

    prior_logits = _compute_logits(prior, features)
    feature_mean = np.average(features, axis=0, weights=row_weights)
    inputs = np.column_stack([features - feature_mean, np.ones(len(features))])

    def compute_loss(flat_change: Floats) -> tuple[float, Floats]:
        change = flat_change.reshape(prior.shape)
        logits = prior_logits + inputs @ change
        if DIMENSIONS[dimension].multiple:
            log_partitions = np.logaddexp(0, logits).sum(axis=1)
        else:
            log_partitions = logsumexp(logits, axis=1)
        cross_entropy = row_weights @ (log_partitions - (targets * logits).sum(axis=1))
        errors = _compute_probabilities(dimension, logits) - targets
        penalty = flat_change @ flat_change / PRIOR_VARIANCE / 2
        gradient = inputs.T @ (row_weights[:, None] * errors) + change / PRIOR_VARIANCE
        return cross_entropy + penalty, gradient.ravel()

    result = minimize(compute_loss, np.zeros(prior.size), jac=True, method="L-BFGS-B")
    change = result.x.reshape(prior.shape)
    # The fit used centered features, so the offset moves into the bias.
    change[-1] -= feature_mean @ change[:-1]
    return prior + change
