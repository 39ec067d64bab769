"""Testing a refit on its own labels: each is predicted by a fit that never saw its photo."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.models.coding.answers import predict_codes
from pipeline.models.judging.geometry import GeometryJudge
from pipeline.models.weights import ModelWeights
from pipeline.taxonomy import DIMENSIONS, UNCLEAR, get_dimension_names
from pipeline.training.refit import TrainingSet, refit_weights

FOLD_COUNT = 5
PAIRS = "pairs"
UNPROVEN = "unproven"
SIGNIFICANCE_LEVEL = 0.05
# Corrections alone are all mistakes of the shipped weights, and cannot show what a refit breaks.
MIN_SHIPPED_CORRECT = 20


@dataclass(frozen=True)
class CrossValidation:
    """`outcomes` has a row for each label, with its `photo` and its `field`: a dimension or PAIRS.

    Its columns `before` and `after` say whether the shipped and the refitted weights are right.
    """

    outcomes: pd.DataFrame

    def summarize_fields(self) -> list[dict[Any, Any]]:
        """Return each `field` with its `label_count`, and its accuracy `before` and `after`."""
        fields = self.outcomes.groupby("field", sort=False)
        table = fields[["before", "after"]].mean().assign(label_count=fields.size())
        return table.reset_index().to_dict("records")

    @property
    def verdict(self) -> str:
        """`better`, `worse` or `unproven`, by a sign test over photos."""
        from scipy.stats import binomtest  # Deferred for start-up time.

        correct_counts = self.outcomes.groupby("photo")[["before", "after"]].sum()
        gains = correct_counts["after"] - correct_counts["before"]
        improved_count = int((gains > 0).sum())
        changed_count = int((gains != 0).sum())
        if (
            not changed_count
            or binomtest(improved_count, changed_count).pvalue > SIGNIFICANCE_LEVEL
        ):
            return UNPROVEN
        if 2 * improved_count < changed_count:
            return "worse"
        can_show_harm = correct_counts["before"].sum() >= MIN_SHIPPED_CORRECT
        return "better" if can_show_harm and gains.sum() > 0 else UNPROVEN


def cross_validate(training_set: TrainingSet) -> CrossValidation | None:
    """Return the outcomes over up to FOLD_COUNT folds, or None if all labels are of one photo."""
    photos = training_set.photos
    if len(photos) < 2:
        return None
    shipped_weights = ModelWeights.load()
    tables = []
    for fold in range(min(FOLD_COUNT, len(photos))):
        test_photos = set(photos[fold::FOLD_COUNT])
        test_set = training_set.select_photos(test_photos)
        packed = refit_weights(training_set.select_photos(set(photos) - test_photos))
        before = _check_labels(shipped_weights, test_set).rename(columns={"is_correct": "before"})
        after = _check_labels(ModelWeights.load(packed), test_set)
        tables.append(before.assign(after=after["is_correct"]))
    outcomes = pd.concat(tables, ignore_index=True)
    field_order = [*DIMENSIONS, PAIRS]
    return CrossValidation(
        outcomes.sort_values("field", key=lambda fields: fields.map(field_order.index))
    )


def _check_labels(weights: ModelWeights, test_set: TrainingSet) -> pd.DataFrame:
    """Return the `photo`, the `field` and `is_correct` of each label. `unclear` is wrong."""
    rows = []
    labels = test_set.labels
    if len(labels):
        dimensions = get_dimension_names(perceived_sex=True)
        codes, _ = predict_codes(weights.heads, test_set.evidence, dimensions)
        for name in labels.columns.intersection(dimensions):
            for photo, expected, predicted in zip(
                labels["photo"], labels[name], codes[name], strict=True
            ):
                if expected != UNCLEAR:
                    rows.append((photo, name, expected == predicted))

    judge = GeometryJudge(weights)
    for photo, scene in test_set.scenes:
        probabilities = judge.judge(scene.view, scene.boxes, scene.codes, scene.positions)
        is_labeled = np.triu(~np.isnan(scene.together), 1)
        matches = (probabilities > 0.5) == (scene.together > 0.5)
        rows += [(photo, PAIRS, is_correct) for is_correct in matches[is_labeled]]
    return pd.DataFrame(rows, columns=["photo", "field", "is_correct"]).astype({"is_correct": bool})
