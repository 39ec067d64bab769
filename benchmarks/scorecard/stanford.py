"""The coder's recall of objects in Stanford 40's test split, with people shrunk to street size."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.crops import code_box, shrink_view
from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.rows import Row, compute_share
from pipeline.imagery.files import decode_photo
from pipeline.imagery.sideviews import cut_view
from pipeline.models.coding.answers import get_features
from pipeline.models.coding.decoding import OBJECT_THRESHOLD
from pipeline.models.weights import ModelWeights
from pipeline.taxonomy import BOX, DIMENSIONS
from pipeline.training.coder.examples import ACTION_OBJECTS
from pipeline.training.data.voc import read_stanford_split

OBJECTS = ("phone", "food_or_drink", "dog", "instrument")
PERSON_HEIGHT = 120
FALSE_POSITIVE_RATE = 0.02
TARGET_RECALL = 0.5
# Of the photos that show none of OBJECTS, one in this many is scored, with this weight.
OTHER_PHOTO_INTERVAL = 4


def build_rows(analyzer: Analyzer, directory: Path) -> list[Row]:
    """Return each object's recall at FALSE_POSITIVE_RATE among other actions, and its precision."""
    people = read_stanford_split(directory, "test")
    has_object = people["action"].isin([a for name in OBJECTS for a in ACTION_OBJECTS[name]])
    people["weight"] = np.where(has_object, 1, OTHER_PHOTO_INTERVAL)
    people = people[has_object | (people.index % OTHER_PHOTO_INTERVAL == 0)]

    def compute_evidence(person: pd.Series) -> np.ndarray:
        view = cut_view(decode_photo(directory / "JPEGImages" / person["file"]), None, "flat")
        box = person[BOX].to_numpy(float) * np.tile([view.width, view.height], 2)
        codes = code_box(analyzer.profile, shrink_view(view, box, PERSON_HEIGHT), box)
        return np.asarray(codes.embeddings, float)

    rows = analyzer.map_items(compute_evidence, [person for _, person in people.iterrows()])
    features = get_features(np.vstack(rows))
    table = ModelWeights.load().heads.predict_probabilities("objects", features)
    probabilities = dict(zip(DIMENSIONS["objects"].values, table.T, strict=True))
    recall_rows = [_build_recall_row(name, people, probabilities[name]) for name in OBJECTS]
    return recall_rows + [
        _build_precision_row(name, people, probabilities[name]) for name in ACTION_OBJECTS
    ]


def _build_precision_row(name: str, people: pd.DataFrame, probabilities: np.ndarray) -> Row:
    claims = people[probabilities >= OBJECT_THRESHOLD]
    precision = compute_share(claims["action"].isin(ACTION_OBJECTS[name]), claims["weight"])
    return Row(
        f"Stanford 40: claims of `{name}` that are right", precision, f"{len(claims)} claims"
    )


def _build_recall_row(name: str, people: pd.DataFrame, probabilities: np.ndarray) -> Row:
    is_positive = people["action"].isin(ACTION_OBJECTS[name]).to_numpy()
    threshold = np.quantile(
        probabilities[~is_positive],
        1 - FALSE_POSITIVE_RATE,
        weights=people["weight"].to_numpy()[~is_positive],
        method="inverted_cdf",
    )
    recall = float(np.mean(probabilities[is_positive] > threshold))
    sample = f"{is_positive.sum()} with it, {(~is_positive).sum():,} without"
    return Row(f"Stanford 40: `{name}` at 2% false positives", recall, sample, TARGET_RECALL)
