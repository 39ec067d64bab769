"""Readers for local copies of the data sets that docs/developer/training.md lists."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.io import loadmat

from pipeline.imagery.boxes import Floats, compute_iou
from pipeline.imagery.files import decode_photo
from pipeline.imagery.sideviews import HEIGHT, WIDTH, View, cut_view

# These cities are kept for acceptance tests, and are never read.
CITY_PERSONS_RESERVED_CITIES = ("hamburg", "strasbourg", "stuttgart")
CITY_PERSONS_LABEL_SCALE = WIDTH / 2048
DUPLICATE_IOU = 0.7
# The detector's input size and threshold were tuned on every fourth IIT Delhi photo.
TUNING_INTERVAL = 4
# In IIT Delhi's photos, most heads are just below this row, as they are below a sideview's horizon.
IIT_DELHI_HORIZON_ROW = 215
PENN_FUDAN_ANNOTATION = re.compile(r'"PASperson(\w+)" \(Xmin.*: \((\d+), (\d+)\) - \((\d+), (\d+)')


class LabeledView(NamedTuple):
    """A view with its people's boxes, and the boxes marked `ignore`, in view pixels."""

    view: View
    boxes: Floats
    ignored_boxes: Floats


class CityPhoto(NamedTuple):
    """A CityPersons photo, with each label's class and its two boxes at 1600 x 800."""

    path: Path
    class_ids: np.ndarray
    boxes: Floats
    visible_boxes: Floats

    def build_view(self) -> View:
        """Decode the photo as a flat view of 1600 x 800."""
        pixels = np.asarray(decode_photo(self.path).resize((WIDTH, HEIGHT)))
        return View("flat", pixels, WIDTH, HEIGHT)


def read_city_persons(directory: Path) -> list[CityPhoto]:
    """Return the labeled photos outside CITY_PERSONS_RESERVED_CITIES."""
    paths = {
        re.sub(r"_png\.rf\..*", ".png", path.name): path
        for path in directory.rglob("images/*.jpg")
        if not path.name.startswith(CITY_PERSONS_RESERVED_CITIES)
    }
    annotations = loadmat(next(directory.rglob("anno_train.mat")), simplify_cells=True)
    photos = []
    for entry in annotations["anno_train_aligned"]:
        if entry["im_name"] in paths:
            # The columns are the class, x, y, width, height, an id, and the visible box likewise.
            rows = np.reshape(entry["bbs"], (-1, 10)).astype(float)
            boxes = np.stack([rows[:, 1:5], rows[:, 6:10]]) * CITY_PERSONS_LABEL_SCALE
            boxes[..., 2:] += boxes[..., :2]
            photos.append(CityPhoto(paths[entry["im_name"]], rows[:, 0].astype(int), *boxes))
    return photos


def read_iit_delhi(directory: Path) -> Iterator[tuple[Path, Floats, Floats]]:
    """Yield each photo's path, its people's boxes without duplicates, and its ignored boxes."""
    coco = json.loads(next(directory.rglob("random_sample_mavi_2_gt.json")).read_text())
    paths = {path.name: path for path in directory.rglob("*.jpg")}
    for image in coco["images"]:
        annotations = [row for row in coco["annotations"] if row["image_id"] == image["id"]]
        boxes = np.array([row["bbox"] for row in annotations], float).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        is_ignored = np.array([row["ignore"] for row in annotations], bool)
        people = boxes[~is_ignored]
        is_duplicate = np.tril(compute_iou(people, people) > DUPLICATE_IOU, -1).any(axis=1)
        yield paths[image["file_name"]], people[~is_duplicate], boxes[is_ignored]


def build_flat_view(path: Path, boxes: Floats, ignored_boxes: Floats) -> LabeledView:
    """Return an IIT Delhi photo as a flat view."""
    return LabeledView(cut_view(decode_photo(path), None, "flat"), boxes, ignored_boxes)


def build_sideview(path: Path, boxes: Floats, ignored_boxes: Floats) -> LabeledView:
    """Return an IIT Delhi photo pasted into a gray sideview, unscaled, with aligned horizons."""
    image = decode_photo(path)
    left = (WIDTH - image.width) // 2
    top = HEIGHT // 2 - IIT_DELHI_HORIZON_ROW
    canvas = Image.new("RGB", (WIDTH, HEIGHT), "gray")
    canvas.paste(image, (left, top))
    offset = np.array([left, top, left, top])
    view = View("left", np.asarray(canvas), WIDTH, HEIGHT)
    return LabeledView(view, boxes + offset, ignored_boxes + offset)


def read_penn_fudan(directory: Path) -> Iterator[tuple[Path, Floats, list[str]]]:
    """Yield each photo's path, its people's boxes, and "walking" or "standing" for each."""
    for path in sorted(directory.rglob("Annotation/*.txt")):
        annotations = PENN_FUDAN_ANNOTATION.findall(path.read_text())
        # The coordinates are 1-based and inclusive.
        boxes = np.array([box for _, *box in annotations], float) - [1, 1, 0, 0]
        postures = [posture.lower() for posture, *_ in annotations]
        yield path.parents[1] / "PNGImages" / f"{path.stem}.png", boxes, postures
