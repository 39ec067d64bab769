"""Refining boxes in windows, with a network that detects the one white rectangle in its input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from pipeline.imagery.boxes import compute_iou
from pipeline.imagery.sideviews import View
from pipeline.models.detection import dense
from pipeline.models.detection.refinement import refine_people

WINDOW_SCORE = 0.6
FRAME_SCORE = 0.25


class RectangleNetwork:
    precision = "fake"

    def __call__(self, items):
        return [[self.predict(pixels), None] for (pixels,) in items]

    def predict(self, pixels):
        anchors = dense.build_anchors(*pixels.shape[:2])
        outputs = np.zeros((len(anchors), 5))
        outputs[:, 0] = -20
        rows, columns = np.nonzero(pixels[..., 0] > 127)
        if len(rows):
            box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            distances = (box - np.tile(anchors[:, :2], 2)) * [-1, -1, 1, 1] / anchors[:, 2:]
            is_inside = (distances > 0).all(axis=1)
            outputs[is_inside, 0] = logit(WINDOW_SCORE)
            outputs[is_inside, 1:] = np.log(distances[is_inside])
        return outputs


def refine_box(rectangle, proposal, source_scale=1, score=FRAME_SCORE):
    pixels = np.zeros((800 * source_scale, 800 * source_scale, 3), np.uint8)
    left, top, right, bottom = np.multiply(rectangle, source_scale)
    pixels[top:bottom, left:right] = 255
    view = View("left", pixels, 800, 800)
    boxes = np.array([proposal], float)
    return refine_people(RectangleNetwork(), view, boxes, np.array([score]))


@given(
    height=st.integers(20, 500),
    aspect_ratio=st.floats(0.3, 1.3),
    shift=st.floats(-0.08, 0.08),
    source_scale=st.sampled_from([1, 2]),
)
def test_a_shifted_box_moves_onto_the_person(height, aspect_ratio, shift, source_scale):
    size = np.array([round(height * aspect_ratio), height])
    rectangle = np.array([60, 50, 60 + size[0], 50 + size[1]])
    boxes, scores = refine_box(rectangle, rectangle + shift * np.tile(size, 2), source_scale)
    assert compute_iou(boxes, rectangle[None]).item() > 0.9
    assert scores == pytest.approx([(FRAME_SCORE + WINDOW_SCORE) / 2])


def test_a_box_on_nothing_keeps_its_position_and_loses_its_score():
    boxes, scores = refine_box([0, 0, 0, 0], [100, 100, 130, 180])
    assert boxes[0] == pytest.approx([100, 100, 130, 180], abs=0.01)
    assert scores == pytest.approx([FRAME_SCORE / 2])


def test_a_weak_box_on_nothing_is_dropped():
    boxes, scores = refine_box([0, 0, 0, 0], [100, 100, 130, 180], score=0.14)
    assert (len(boxes), len(scores)) == (0, 0)


def test_a_neighbor_in_the_window_does_not_confirm_a_box():
    boxes, scores = refine_box([150, 100, 180, 180], [100, 100, 145, 180])
    assert boxes[0, 2] < 150
    assert scores == pytest.approx([FRAME_SCORE / 2])


def test_a_box_at_the_border_stays_inside_the_view():
    boxes, _ = refine_box([0, 720, 30, 800], [0, 720, 30, 800])
    assert boxes[0, 0] == 0
    assert boxes[0, 3] == 800
