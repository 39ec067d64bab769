"""The default detector's weak boxes, from a network with fixed outputs."""

import numpy as np
import pytest
from scipy.special import logit

from pipeline.imagery.sideviews import HEIGHT, WIDTH, View
from pipeline.models.detection import dense
from pipeline.models.detection.detr import DetrDetector
from pipeline.models.detection.framing import NEAR_SIZE
from pipeline.models.detection.refinement import WINDOW_SIDE


class FakeNetwork:
    """Finds a weak person and a weak car in a frame, and a person in each window."""

    precision = "fake"

    def __init__(self, window_score):
        self.window_score = window_score

    def __call__(self, items):
        return [self.predict(pixels) for (pixels,) in items]

    def predict(self, pixels):
        anchors = dense.build_anchors(*pixels.shape[:2])
        people = np.zeros((len(anchors), 5))
        people[:, 0] = -10
        objects = np.zeros((len(anchors), 8))
        objects[:, :4] = -10
        if pixels.shape[1] == NEAR_SIZE[0]:
            people[-30, 0] = logit(0.11)
            objects[-35, dense.CLASSES.index("car") - 1] = logit(0.15)
        elif pixels.shape[1] == WINDOW_SIDE:
            distances = ([20, 20, 108, 108] - np.tile(anchors[:, :2], 2)) * [-1, -1, 1, 1]
            is_inside = (distances > 0).all(axis=1)
            people[is_inside, 0] = logit(self.window_score)
            people[is_inside, 1:] = np.log(distances[is_inside] / anchors[is_inside, 2:])
        return [people, objects]


def detect_people(window_score):
    view = View("left", np.zeros((HEIGHT, WIDTH, 3), np.uint8), WIDTH, HEIGHT)
    return DetrDetector(FakeNetwork(window_score)).detect(view)


def test_a_weak_person_whom_the_windows_confirm_is_a_detection():
    detections = detect_people(window_score=0.8)
    assert detections.scores == pytest.approx([(0.11 + 0.8) / 2])
    assert detections.boxes[0].tolist() in detections.candidates["person"].tolist()


@pytest.mark.parametrize("window_score", [0.01, 0.2])
def test_a_weak_person_whom_the_windows_reject_is_only_a_candidate(window_score):
    detections = detect_people(window_score)
    assert len(detections.boxes) == 0
    assert len(detections.candidates["person"]) == 1


def test_a_weak_car_is_only_a_candidate():
    detections = detect_people(window_score=0.01)
    assert len(detections.object_boxes["car"]) == 0
    assert len(detections.candidates["car"]) == 1
