"""The steps from a view's pixels to its derived rows, in order. Every analysis uses this module.

`analyze_view` runs the models, and returns what they saw:

1. Detect people and context objects.
2. Collect the regions to blur.
3. Sort the people from left to right.
4. Code each person's dimensions.
5. Mark the photographer.
6. Locate the counted people, and judge each pair of them.

`apply_rules` needs no model, and derives the rest:

7. Assign the counted people to groups.
8. Derive each person's weights, activity and flags.

`analyze_photo` calls the two in turn. A stored study applies its users' corrections between them.
Recoding enters at step 4. Imports, simulations, corrections and `recompute` enter at step 7.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pipeline.analysis.blur_regions import build_blur_regions
from pipeline.analysis.photographer import is_photographer
from pipeline.imagery.blurring import BlurRegions
from pipeline.imagery.sideviews import View
from pipeline.measures.grouping import assign_groups
from pipeline.measures.people import COLUMN_DEFAULTS, People
from pipeline.measures.rules import derive_behavior, is_counted
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.protocols import (
    Codes,
    Detections,
    DistanceEstimator,
    Floats,
    PairJudge,
    Profile,
)
from pipeline.taxonomy import BOX, CODE_COLUMNS, DIMENSIONS, get_dimension_names

if TYPE_CHECKING:
    from pipeline.models.weights import ModelWeights


class ViewAnalysis(NamedTuple):
    """What the models saw in one view. `people` runs from left to right, counted or not."""

    people: People
    blur_regions: BlurRegions


def analyze_view(
    view: View, profile: Profile, *, sideview_id: str | None = None, perceived_sex: bool = False
) -> ViewAnalysis:
    """Run steps 1 to 6 with the models of `profile`. `sideview_id` defaults to the view's side."""
    dimensions = get_dimension_names(perceived_sex=perceived_sex)
    detections = profile.detector.detect(view)
    blur_regions = build_blur_regions(view, detections)
    detections = _sort_detections(detections)
    codes = profile.coder.code(view, detections, dimensions)
    people = _build_people(
        view, sideview_id or view.side, detections, codes, profile.distance, profile.judge
    )
    return ViewAnalysis(people, blur_regions)


def recode_view(
    view: View, people: People, weights: "ModelWeights", dimensions: list[str]
) -> People:
    """Repeat steps 4 to 6 with other `weights` for the small coder and judge.

    `people` is not empty, and holds the stored boxes, scores and embeddings of one view in their
    stored order. No network runs, and `view` needs no pixels. A `sideview_pk` is kept.
    """
    # Deferred, because they import scipy.special, which `import` and `recompute` do not need.
    from pipeline.models.coding.answers import predict_codes, unpack_evidence
    from pipeline.models.judging.geometry import GeometryJudge

    table = people.table
    detections = Detections(table[BOX].to_numpy(float), table["score"].to_numpy(float))
    evidence = unpack_evidence(table["embedding"].tolist())
    values, confidence = predict_codes(weights.heads, evidence, dimensions)
    codes = Codes(values, confidence, evidence.astype(np.float16))
    recoded = _build_people(
        view, table["sideview_id"].iloc[0], detections, codes, GroundPlane(), GeometryJudge(weights)
    )
    if "sideview_pk" in table:
        return People(recoded.table.assign(sideview_pk=table["sideview_pk"].iloc[0]))
    return recoded


def apply_rules(people: People) -> pd.DataFrame:
    """Run steps 7 and 8 on any number of views. Return one row for each counted person."""
    return derive_behavior(assign_groups(people))


def _sort_detections(detections: Detections) -> Detections:
    """Order by x1, y1, x2 and y2, so that ids do not depend on the detector's order."""
    order = np.lexsort(detections.boxes.T[::-1])
    boxes = detections.boxes[order].round(1)
    return Detections(boxes, detections.scores[order], detections.object_boxes)


def _build_people(
    view: View,
    sideview_id: str,
    detections: Detections,
    codes: Codes,
    distance: DistanceEstimator,
    judge: PairJudge,
) -> People:
    """Run steps 5 and 6, and put the outputs of all four models into one table."""
    boxes = detections.boxes
    person_ids = np.arange(1, len(boxes) + 1).astype(str)
    values = _mark_photographer(view, boxes, codes.values)
    together = _judge_pairs(view, boxes, values, person_ids, distance, judge)

    confidence = [
        {
            name: probability
            for name, probability in zip(codes.confidence.columns, row, strict=True)
            if not math.isnan(probability)
        }
        for row in codes.confidence.to_numpy(float).round(3).tolist()
    ]
    embeddings: list[bytes | None] = [None] * len(boxes)
    if codes.embeddings is not None:
        embeddings = [row.tobytes() for row in codes.embeddings]
    problems = [codes.problems.get(index, "") for index in range(len(boxes))]
    # The table is built in one call, because each pandas operation takes about a millisecond.
    columns = {
        **dict(zip(BOX, boxes.T, strict=True)),
        **{CODE_COLUMNS[name]: values[name].array for name in values if name in DIMENSIONS},
        "sideview_id": pd.array([sideview_id] * len(boxes), "str"),
        "person_id": pd.array(person_ids, "str"),
        "score": detections.scores.round(4),
        "confidence": np.array(confidence, object),
        "problem": pd.array(problems, "str"),
        "embedding": np.array(embeddings, object),
        "together": np.array(together, object),
        "stated_group": pd.array([COLUMN_DEFAULTS["stated_group"]] * len(boxes), "str"),
        "uncorrected": np.full(len(boxes), COLUMN_DEFAULTS["uncorrected"]),
    }
    return People(pd.DataFrame(columns))


def _mark_photographer(view: View, boxes: Floats, values: pd.DataFrame) -> pd.DataFrame:
    mask = is_photographer(view, boxes)
    if not mask.any():
        return values
    return values.assign(validity=values["validity"].mask(mask, "photographer"))


def _judge_pairs(
    view: View,
    boxes: Floats,
    values: pd.DataFrame,
    person_ids: np.ndarray,
    distance: DistanceEstimator,
    judge: PairJudge,
) -> list[dict[str, float] | None]:
    """Return the `together` column: None if not counted, else the nonzero probabilities by id."""
    counted = np.flatnonzero(is_counted(values))
    together: list[dict[str, float] | None]
    together = [{} if index in counted else None for index in range(len(boxes))]
    if len(counted) < 2:
        return together
    counted_values = values.take(counted).reset_index(drop=True)
    positions = distance.locate(view, boxes[counted], counted_values)
    probabilities = judge.judge(view, boxes[counted], counted_values, positions).round(4)
    for index, row in zip(counted, probabilities.tolist(), strict=True):
        together[index] = {
            str(person_ids[other_index]): probability
            for other_index, probability in zip(counted, row, strict=True)
            if other_index != index and probability > 0
        }
    return together
