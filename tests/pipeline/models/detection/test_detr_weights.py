"""The default detector, with its real weights on real pixels."""

import numpy as np
import pytest
from PIL import Image

from pipeline.imagery.boxes import compute_iou
from pipeline.imagery.sideviews import View, cut_view
from pipeline.models.detection.detr import DetrDetector


@pytest.fixture(scope="module")
def detector(shared):
    return DetrDetector()


def test_a_street_has_people(detector, street_view):
    assert len(detector.detect(street_view).boxes) > 2


def test_the_sky_has_no_detections(detector, street_view):
    sky_pixels = np.tile(street_view.reduced_pixels[:200], (4, 1, 1))
    detections = detector.detect(View("left", sky_pixels, 1600, 800))
    assert len(detections.boxes) == 0
    assert sum(len(boxes) for boxes in detections.object_boxes.values()) == 0


@pytest.mark.parametrize("height_fraction", [0.1, 0.2, 0.27, 0.34, 0.5, 0.8])
def test_a_person_of_any_size_in_a_flat_photo_has_one_box(detector, street_view, height_fraction):
    detections = detector.detect(street_view)
    best_box = detections.boxes[detections.scores.argmax()]
    box = best_box * street_view.pixels.shape[1] / street_view.width
    side = (box[3] - box[1]) / height_fraction
    corner = (box[:2] + box[2:] - side) / 2
    window = np.append(corner, corner + side).round().astype(int)
    photo = Image.fromarray(street_view.pixels).crop(window.tolist())
    detections = detector.detect(cut_view(photo, None, "flat"))
    boxes = detections.boxes[detections.scores > 0.3]
    iou = compute_iou(boxes, box[None] - np.tile(window[:2], 2))
    assert (iou > 0.4).sum() == 1
    assert iou.max() > 0.6


@pytest.mark.parametrize("size", [(32, 32), (4000, 40), (40, 4000)])
def test_a_blank_photo_of_any_shape_has_no_people(detector, size):
    view = cut_view(Image.new("RGB", size, "gray"), None, "flat")
    assert len(detector.detect(view).boxes) == 0
