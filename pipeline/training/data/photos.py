"""Opening a training photo at its true shape."""

from pathlib import Path

import numpy as np

from pipeline.imagery.files import decode_photo
from pipeline.imagery.sideviews import View
from pipeline.training.data import coco

# Each set's directory under the root of the data sets.
SET_DIRECTORIES = {
    "coco-train": "coco/images/train2017",
    "coco-val": "coco/images/val2017",
    "voc": "voc/JPEGImages",
    "stanford40": "stanford40/JPEGImages",
    "inria": "inria",
    "wheelchairs": "wheelchairs",
}


def open_view(root: Path, set_name: str, filename: str) -> View:
    """Return a photo as a flat view. A COCO photo that was resized to a square is restored."""
    image = decode_photo(root / SET_DIRECTORIES[set_name] / filename)
    if set_name == "coco-train" and image.width == image.height:
        boxes = coco.read_photo_boxes(root / "coco/labels/train2017", filename)
        width = round(image.height * coco.infer_aspect_ratio(boxes[:6, 1:]))
        image = image.resize((width, image.height))
    return View("flat", np.asarray(image), image.width, image.height)
