"""The coder's training data and its fit."""

import numpy as np
import pandas as pd
import pytest

from pipeline.taxonomy import DIMENSIONS, LIST_SEPARATOR, UNCLEAR
from pipeline.training.coder.examples import read_model_labelled_people
from pipeline.training.coder.targets import ON_FEET, encode_labels
from pipeline.training.data.coco import infer_aspect_ratio


def test_the_model_labelled_people_use_the_codebook():
    labels = read_model_labelled_people()
    for name, dimension in DIMENSIONS.items():
        values = set(LIST_SEPARATOR.join(labels[name].unique()).split(LIST_SEPARATOR))
        assert values <= {*dimension.values, UNCLEAR, ON_FEET, ""}


def test_an_unclear_label_is_no_target_and_an_empty_list_is_one():
    labels = pd.DataFrame({"posture": [UNCLEAR, ON_FEET], "objects": ["", UNCLEAR]})
    targets = encode_labels(labels)
    np.testing.assert_array_equal(targets["posture.walking"], [np.nan, 0.5])
    np.testing.assert_array_equal(targets["objects.dog"], [0, np.nan])


def test_a_mirrored_example_faces_the_other_way():
    from pipeline.training.coder.fit import build_targets
    from pipeline.training.coder.targets import TARGET_COLUMNS

    examples = encode_labels(pd.DataFrame({"facing": ["left", "left"]}))
    targets = build_targets(examples.assign(is_mirrored=[False, True]))
    assert targets[:, TARGET_COLUMNS.index("facing.right")].tolist() == [0, 1]


@pytest.mark.parametrize("size", [(640, 427), (375, 500), (640, 480)])
def test_a_squeezed_photos_shape_follows_from_its_labels(size):
    sizes = (np.random.default_rng(0).uniform(10, 300, (6, 2)).round(2) / size).round(6)
    boxes = np.hstack([np.zeros((6, 2)), sizes])
    assert infer_aspect_ratio(boxes) == pytest.approx(size[0] / size[1])
