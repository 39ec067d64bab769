"""The detector's weak boxes in COCO's street photos, from which the coder learns `validity`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import Floats, compute_iou, compute_sizes
from pipeline.models.detection.dense import decode_class
from pipeline.models.detection.framing import INPUT_STRIDE
from pipeline.models.protocols import Network
from pipeline.taxonomy import BOX
from pipeline.training.data import coco
from pipeline.training.data.photos import open_view

# A busier photo may hold people who are not labeled.
MAX_PERSON_COUNT = 9
FRAME_HEIGHTS = (256, 320, 384)
# In pixels of the frame.
MIN_BOX_HEIGHT = 16
MAX_SCORE = 0.55
PERSON_IOU = 0.45
NOT_PERSON_IOU = 0.25


def find_proposals(root: Path, network: Network) -> Iterator[pd.DataFrame]:
    """Yield, for one street photo after another, its weak boxes with their `validity`."""
    label_directory = root / "coco/labels/train2017"
    for index, path in enumerate(sorted(label_directory.glob("*.txt"))):
        labels = coco.read_photo_boxes(label_directory, path.name)
        classes = labels[:, 0]
        people = labels[classes == coco.PERSON_CLASS, 1:]
        is_street = np.isin(classes, coco.STREET_CLASSES).sum() >= 2
        if not is_street or np.isin(classes, coco.OTHER_SCENE_CLASSES).any():
            continue
        if len(people) > MAX_PERSON_COUNT or (compute_sizes(people)[:, 1] > 0.7).any():
            continue
        filename = f"{path.stem}.jpg"
        view = open_view(root, "coco-train", filename)
        height = FRAME_HEIGHTS[index % len(FRAME_HEIGHTS)]
        width = INPUT_STRIDE * round(height * view.width / view.height / INPUT_STRIDE)
        (outputs,) = network([[view.resize_pixels(width, height)]])
        boxes, scores = decode_class(outputs[0], 0, height, width)
        is_weak = (scores < MAX_SCORE) & (compute_sizes(boxes)[:, 1] * height > MIN_BOX_HEIGHT)
        yield _label_boxes(boxes[is_weak].clip(0, 1), people).assign(
            set="coco-train", file=filename
        )


def _label_boxes(boxes: Floats, people: Floats) -> pd.DataFrame:
    iou = compute_iou(boxes, people).max(axis=1, initial=0)
    table = pd.DataFrame(boxes, columns=BOX)
    table["validity"] = np.where(iou >= PERSON_IOU, "person", "not_person")
    return table[(iou >= PERSON_IOU) | (iou < NOT_PERSON_IOU)]
