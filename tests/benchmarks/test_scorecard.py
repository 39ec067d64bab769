"""The scorecard's matching, sampling and table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.labeled_sets import CityPhoto
from benchmarks.scorecard.city_persons import (
    PEDESTRIAN,
    RIDER,
    SITTER,
    match_people,
    sample_photos,
)
from benchmarks.scorecard.rows import Row, format_table, read_rows, write_rows
from pipeline.taxonomy import BOX


def build_photo(class_ids):
    """Return a photo with fully visible labels of 50 x 100 px, at intervals of 100 px."""
    boxes = np.array([[100.0 * index, 0, 100 * index + 50, 100] for index in range(len(class_ids))])
    return CityPhoto(Path(), np.array(class_ids), boxes, boxes.copy())


def test_boxes_match_visible_parts_and_ignore_regions():
    photo = build_photo([SITTER, RIDER, PEDESTRIAN, 0, PEDESTRIAN])
    photo.visible_boxes[0, 3] = 55
    photo.visible_boxes[4, 3] = 40
    boxes = [[0, 0, 50, 30], [100, 0, 150, 100], [310, 10, 320, 30], [900, 0, 950, 100]]
    people = pd.DataFrame(boxes, columns=BOX).assign(
        dwelling_weight=pd.array([3, 1, None, 3], "Int64"),
        conveyance=["none", "bicycle", "unclear", "none"],
    )

    label_table, box_table = match_people(photo, people)

    assert label_table["is_detected"].tolist() == [True, True, False]
    assert label_table["is_seated"].tolist() == [True, False, False]
    assert label_table["is_rider"].tolist() == [False, True, False]
    assert box_table["is_labeled"].tolist() == [True, True, True, False]
    assert box_table["is_sitter"].tolist() == [True, False, False, False]


def test_sample_has_every_sitter_and_weights_that_sum_to_each_stratum():
    class_ids = [SITTER] * 7 + [RIDER] * 20 + [PEDESTRIAN] * 50
    sample = sample_photos([build_photo([class_id]) for class_id in class_ids], 5)

    weights = pd.Series([weight for _, weight in sample])
    strata = weights.groupby(np.array([photo.class_ids[0] for photo, _ in sample]))
    assert strata.size().to_dict() == {SITTER: 7, RIDER: 5, PEDESTRIAN: 5}
    assert strata.sum().to_dict() == pytest.approx({SITTER: 7, RIDER: 20, PEDESTRIAN: 50})


def test_table_compares_rows_with_a_saved_run_and_with_targets(tmp_path):
    write_rows(tmp_path / "before.json", [Row("Recall", 0.4, "9 people")], {})
    rows = [
        Row("Recall", 0.599, "10 people", 0.6),
        Row("Variation", 0.04, "3 views", 0.05, is_lower_better=True),
    ]

    assert format_table(rows, read_rows(tmp_path / "before.json")).splitlines()[2:] == [
        "| Recall | 0.400 | 0.599 | 0.60 | no | 10 people (before: 9 people) |",
        "| Variation |  | 0.040 | 0.05 | yes | 3 views |",
    ]
