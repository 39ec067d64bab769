"""Decoding the dense head's outputs into boxes.

Each anchor has a logit for each class, and then the logarithms of its distances to the box's left,
top, right and bottom edges, in strides.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from pipeline.imagery.boxes import Floats, compute_iou, suppress_duplicate_boxes

# Written by `python -m pipeline.training.dense.train`.
WEIGHTS_PATH = Path(__file__).with_name("detector.npz")
# A car is any vehicle with a cabin.
CLASSES = ("person", "bicycle", "motorcycle", "car", "dog")
# People have anchors on all three grids, and context objects on the coarser two.
STRIDES = (8, 16, 32)
MIN_SCORE = 0.1
DUPLICATE_IOU = 0.5
VOTING_IOU = 0.6


def decode_outputs(
    person_outputs: np.ndarray, object_outputs: np.ndarray, height: int, width: int
) -> tuple[Floats, Floats, np.ndarray]:
    """Return all boxes as fractions of the input's size, with scores and indices into CLASSES."""
    results = [decode_class(person_outputs, 0, height, width)]
    for column in range(len(CLASSES) - 1):
        results.append(decode_class(object_outputs, column, height, width))
    class_boxes, class_scores = zip(*results, strict=True)
    class_indices = np.repeat(range(len(CLASSES)), [len(boxes) for boxes in class_boxes])
    return np.concatenate(class_boxes), np.concatenate(class_scores), class_indices


def decode_class(
    outputs: np.ndarray, column: int, height: int, width: int
) -> tuple[Floats, Floats]:
    """Return the boxes, as fractions of the input's size, and scores of the class in `column`.

    Each box is the mean, weighted by score, of the anchors' boxes that overlap it by VOTING_IOU.
    """
    scores = expit(outputs[:, column].astype(float))
    is_candidate = scores > MIN_SCORE
    scores = scores[is_candidate]
    anchors = build_anchors(height, width)[-len(outputs) :][is_candidate]
    boxes = decode_boxes(outputs[is_candidate], anchors)
    kept = suppress_duplicate_boxes(boxes, scores, MIN_SCORE, DUPLICATE_IOU)
    votes = (compute_iou(boxes[kept], boxes) > VOTING_IOU) * scores
    mean_boxes = votes @ boxes / votes.sum(axis=1, keepdims=True)
    return mean_boxes / [width, height, width, height], scores[kept]


def decode_boxes(outputs: np.ndarray, anchors: np.ndarray) -> Floats:
    """Return the box of each row of `outputs` in input pixels, given that row's anchor."""
    edge_distances = np.exp(outputs[:, -4:]) * anchors[:, 2:]
    return np.tile(anchors[:, :2], 2) + edge_distances * [-1, -1, 1, 1]


@lru_cache(maxsize=16)
def build_anchors(height: int, width: int) -> np.ndarray:
    """Return the x, y and stride of each anchor in input pixels, in the order of the outputs."""
    return np.array(
        [
            (x + stride / 2, y + stride / 2, stride)
            for stride in STRIDES
            for y in range(0, height, stride)
            for x in range(0, width, stride)
        ],
        np.float32,
    )
