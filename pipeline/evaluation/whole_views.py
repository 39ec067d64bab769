"""Whole views against their labels: detection, pairs, count and SDI."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeline.evaluation.detection import MatchCounts, count_pair_matches, match_boxes
from pipeline.measures.grouping import assign_groups
from pipeline.measures.people import People
from pipeline.measures.rules import derive_behavior
from pipeline.measures.views import indices, tally
from pipeline.taxonomy import BOX, UNCLEAR, get_dimension_names

# A view's people in the JSON form that labels are stored in. Each person is
# {"box": [x1, y1, x2, y2] in pixels, "group": a name, or "" if alone, "pose": a key of POSES}.
Scene = list[dict[str, Any]]
# The codes that each pose implies.
POSES = {
    "moving": {"locomotion": "moving"},
    "stationary": {"locomotion": "stationary"},
    "seated": {"locomotion": "stationary", "posture": "sitting"},
    UNCLEAR: {},
}


def build_scene(people: pd.DataFrame) -> Scene:
    """Build a scene from one view's rows of a result of `derive_behavior`."""
    poses = people["dwelling_weight"].map({1: "moving", 2: "stationary", 3: "seated"})
    groups = people["group_id"].where(people["group_size"] > 1, "")
    rows = zip(people[BOX].to_numpy(float).tolist(), groups, poses.fillna(UNCLEAR), strict=True)
    return [{"box": box, "group": group, "pose": pose} for box, group, pose in rows]


def get_scene_boxes(scene: Scene) -> np.ndarray:
    """Return the scene's N x 4 boxes."""
    return np.array([person["box"] for person in scene], float).reshape(-1, 4)


def get_scene_groups(scene: Scene) -> np.ndarray:
    """Return a group id for each person. A person who is alone gets an id of their own."""
    group_ids = [
        f"in {person['group']}" if person["group"] else str(index)
        for index, person in enumerate(scene)
    ]
    return np.array(group_ids, object)


def get_scene_codes(scene: Scene) -> pd.DataFrame:
    """Return each person's codes by dimension: those that their pose implies, else `unclear`."""
    unclear_codes = dict.fromkeys(get_dimension_names(), UNCLEAR)
    rows = [unclear_codes | POSES[person["pose"]] for person in scene]
    return pd.DataFrame(rows, columns=list(unclear_codes), dtype="str")


def compute_scene_sdi(scenes: Sequence[Scene]) -> np.ndarray:
    """Return each scene's SDI by the method's rules, or NaN if it has none."""
    return indices(tally_scenes(scenes))["sdi"].to_numpy()


def tally_scenes(scenes: Sequence[Scene]) -> pd.DataFrame:
    """Return the TALLY_COLUMNS of each scene, by the method's rules."""
    all_people = [person for scene in scenes for person in scene]
    sideview_ids = pd.Series(range(len(scenes))).astype("str")
    table = get_scene_codes(all_people)
    table[BOX] = get_scene_boxes(all_people)
    table["sideview_id"] = sideview_ids.array.repeat([len(scene) for scene in scenes])
    table["person_id"] = table.index.astype("str")
    table["stated_group"] = pd.array([person["group"] for person in all_people], "str")
    persons = derive_behavior(assign_groups(People.from_dimension_table(table)))
    return tally(persons, sideview_ids)


def score_views(
    predicted: Sequence[Scene], expected: Sequence[Scene], weights: np.ndarray
) -> dict[str, float]:
    """Score predicted scenes against labeled ones, weighting each view by `weights`.

    Pairs are scored among the people who were detected. For count and SDI, `bias` is the mean of
    predicted - expected, and `error` is the mean absolute error.
    """
    box_totals = np.zeros(3)
    pair_totals = np.zeros(3)
    count_errors = []
    for prediction, label, weight in zip(predicted, expected, weights, strict=True):
        matches = match_boxes(get_scene_boxes(prediction), get_scene_boxes(label))
        is_detected = matches >= 0
        predicted_groups = get_scene_groups(prediction)[matches[is_detected]]
        pairs = count_pair_matches([(predicted_groups, get_scene_groups(label)[is_detected])])
        box_totals += weight * np.array([is_detected.sum(), len(prediction), len(label)])
        pair_totals += weight * np.array([pairs.matched, pairs.predicted, pairs.expected])
        count_errors.append(len(prediction) - len(label))
    detection = MatchCounts(*box_totals)
    scores = {
        "views": len(expected),
        "precision": detection.precision,
        "recall": detection.recall,
        "pair_f1": MatchCounts(*pair_totals).f1,
    }
    errors_by_measure = {
        "count": np.array(count_errors, float),
        "sdi": compute_scene_sdi(predicted) - compute_scene_sdi(expected),
    }
    for measure, errors in errors_by_measure.items():
        scores[f"{measure}_bias"] = _average_known(errors, weights)
        scores[f"{measure}_error"] = _average_known(np.abs(errors), weights)
    return scores


def is_same_scene(first: Scene, second: Scene) -> bool:
    """Return whether two annotators drew the same people, groups and poses."""
    matches = match_boxes(get_scene_boxes(first), get_scene_boxes(second))
    if len(first) != len(second) or (matches < 0).any():
        return False
    if [first[index]["pose"] for index in matches] != [person["pose"] for person in second]:
        return False
    pairs = count_pair_matches([(get_scene_groups(first)[matches], get_scene_groups(second))])
    return pairs.matched == pairs.predicted == pairs.expected


def _average_known(values: np.ndarray, weights: np.ndarray) -> float:
    is_known = ~np.isnan(values)
    if not is_known.any():
        return np.nan
    return float(np.average(values[is_known], weights=weights[is_known]))
