"""Refining the detector's people in windows that are centered on them.

In a frame, a person's score and box depend on their size and on where the anchors fall. In a window
everyone has the same size and position, so the mean of both is more accurate and more repeatable.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from pipeline.imagery.boxes import Floats, compute_centers, compute_iou, compute_sizes
from pipeline.imagery.sideviews import Pixels, View
from pipeline.models.detection import dense
from pipeline.models.protocols import Network


class WindowStyle(NamedTuple):
    """The length in window pixels of a box's longer side, and whether the window is mirrored."""

    box_side: int
    is_mirrored: bool


WINDOW_STYLES = (WindowStyle(80, is_mirrored=False), WindowStyle(96, is_mirrored=True))
WINDOW_SIDE = 128
# A box that is narrower than this in its window gets a window of half the width.
NARROW_BOX_WIDTH = 42
MAX_OVERSAMPLING = 4
# An anchor's score counts in full if its box has the second IoU with the centered box, and not at
# all below the first.
MATCH_IOU_RANGE = (0.35, 0.6)
# A window's score is the mean of this many of its best anchors.
SCORING_ANCHOR_COUNT = 6
# A frame counts as this many windows, because it shows a large person in more detail.
FRAME_WEIGHT = 2
# Another window almost never raises a lower mean score to that of a person.
MIN_MEAN_SCORE = 0.1


def refine_people(
    network: Network, view: View, boxes: Floats, scores: Floats
) -> tuple[Floats, Floats]:
    """Return each person's mean box and score over the frame and one window of each style.

    `boxes` are in view pixels. Each window is centered on the mean of the boxes before it. A box is
    dropped once its mean score is below MIN_MEAN_SCORE.
    """
    boxes = boxes * view.source_scale
    score_sums = FRAME_WEIGHT * scores
    for total_weight, style in enumerate(WINDOW_STYLES, FRAME_WEIGHT + 1):
        window_boxes, window_scores = _detect_in_windows(network, view.pixels, boxes, style)
        score_sums = score_sums + window_scores
        boxes = boxes + (window_boxes - boxes) * (window_scores / score_sums)[:, None]
        is_kept = score_sums >= MIN_MEAN_SCORE * total_weight
        boxes = boxes[is_kept]
        score_sums = score_sums[is_kept]
    boxes = (boxes / view.source_scale).clip(0, [view.width, view.height] * 2)
    return boxes, score_sums / total_weight


def _detect_in_windows(
    network: Network, pixels: Pixels, boxes: Floats, style: WindowStyle
) -> tuple[Floats, Floats]:
    """Return the box and the score that a window gives for each of `boxes`, in `pixels`."""
    sizes = compute_sizes(boxes)
    centers = compute_centers(boxes)
    zooms = style.box_side / sizes.max(axis=1)
    widths = np.where(sizes[:, 0] * zooms < NARROW_BOX_WIDTH, WINDOW_SIDE // 2, WINDOW_SIDE)
    scales = np.outer(zooms, [-1 if style.is_mirrored else 1, 1])
    inputs = [
        [_cut_window(pixels, *window)] for window in zip(centers, scales, widths, strict=True)
    ]
    window_boxes = np.empty_like(boxes)
    window_scores = np.empty(len(boxes))
    for index, (outputs, _) in enumerate(network(inputs)):
        window_center = np.array([widths[index], WINDOW_SIDE]) / 2
        anchor_boxes = dense.decode_boxes(outputs, dense.build_anchors(WINDOW_SIDE, widths[index]))
        corners = (anchor_boxes.reshape(-1, 2, 2) - window_center) / scales[index] + centers[index]
        anchor_boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        window_boxes[index], window_scores[index] = _combine_anchors(
            anchor_boxes, expit(outputs[:, 0].astype(float)), boxes[index]
        )
    return window_boxes, window_scores


def _cut_window(pixels: Pixels, center: Floats, scale: Floats, width: int) -> Pixels:
    """Return the window around `center`. `scale` is its pixels for each of `pixels`, by axis.

    A negative scale mirrors that axis. Outside `pixels`, the border is repeated.
    """
    size = np.array([width, WINDOW_SIDE])
    # Interpolation alone would skip source pixels, so a reduction averages a larger window.
    oversampling = np.clip(round(1 / scale[1]), 1, MAX_OVERSAMPLING)
    scale = scale * oversampling
    offset = size * oversampling / 2 - scale * (center - 0.5) - 0.5
    window = cv2.warpAffine(
        pixels,
        np.column_stack([np.diag(scale), offset]),
        (size * oversampling).tolist(),
        flags=cv2.INTER_CUBIC if oversampling == 1 else cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(window, size.tolist(), interpolation=cv2.INTER_AREA), np.uint8)


def _combine_anchors(anchor_boxes: Floats, scores: Floats, box: Floats) -> tuple[Floats, float]:
    """Return the mean box and the score of the anchors that match `box`."""
    matches = np.interp(compute_iou(box[None], anchor_boxes)[0], MATCH_IOU_RANGE, [0, 1])
    scores = scores * matches
    if not scores.any():
        return box, 0
    mean_box = np.average(anchor_boxes, axis=0, weights=scores**2)
    return mean_box, np.sort(scores)[-SCORING_ANCHOR_COUNT:].mean()
