"""Write the detector's training photos, chosen from COCO and VOC, and their labels."""

import argparse
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from tqdm import tqdm

from pipeline.imagery.boxes import Floats, compute_coverage, compute_sizes
from pipeline.models.detection.dense import CLASSES
from pipeline.taxonomy import BOX
from pipeline.training.data import coco, photos, voc

# YOLO's class indices for each of CLASSES.
COCO_CLASSES = ([0], [1], [3], [2, 5, 7], [16])
COCO_SEAT_CLASSES = [13, 56]
VOC_STREET_CLASSES = ["person", "bicycle", "motorcycle"]
# COCO labels about this many of a class one by one. YOLO's format omits the rest of a crowd.
CROWD_SIZE = 13
# In fractions of a photo's height. A taller person cannot be shrunk to a street's sizes.
MAX_PERSON_HEIGHT = 0.75
# One in this many photos without people is used.
EMPTY_PHOTO_INTERVAL = 4
# One in this many photos is held out for validation.
VALIDATION_INTERVAL = 20


class LabeledPhoto(NamedTuple):
    """A photo, with label rows in the format of `labels.py`."""

    set_name: str
    filename: str
    labels: Floats


def find_coco_photos(root: Path, set_name: str) -> Iterator[LabeledPhoto]:
    """Yield the photos of streets, and of people who sit on a bench or chair."""
    directory = root / photos.SET_DIRECTORIES[set_name]
    for path in sorted(directory.glob("*.jpg")):
        label_directory = root / "coco/labels" / directory.name
        if not (label_directory / path.name).with_suffix(".txt").exists():
            continue
        rows = coco.read_photo_boxes(label_directory, path.name)
        class_indices = rows[:, 0]
        boxes = rows[:, 1:].clip(0, 1)
        people = boxes[class_indices == coco.PERSON_CLASS]
        people = people[compute_sizes(people)[:, 1] < MAX_PERSON_HEIGHT]
        seats = boxes[np.isin(class_indices, COCO_SEAT_CLASSES)]
        has_sitter = (compute_coverage(seats, people) > 0.25).any()
        is_street = np.isin(class_indices, coco.STREET_CLASSES).any()
        is_other_scene = np.isin(class_indices, coco.OTHER_SCENE_CLASSES).any()
        if is_other_scene or not (is_street or has_sitter):
            continue
        if len(people) or zlib.adler32(path.name.encode()) % EMPTY_PHOTO_INTERVAL == 0:
            class_boxes = [boxes[np.isin(class_indices, indices)] for indices in COCO_CLASSES]
            yield LabeledPhoto(set_name, path.name, _build_labels(class_boxes))


def find_voc_photos(root: Path) -> Iterator[LabeledPhoto]:
    """Yield the photos of VOC's detection task, the only ones with all their people labeled."""
    stems = (root / "voc/ImageSets/Main/trainval.txt").read_text().split()
    table = voc.read_boxes(root / "voc/Annotations" / f"{stem}.xml" for stem in stems)
    for filename, rows in table.groupby("file"):
        is_small = rows["y2"] - rows["y1"] < MAX_PERSON_HEIGHT
        if rows["name"][is_small].isin(VOC_STREET_CLASSES).any():
            class_boxes = [rows.loc[rows["name"] == name, BOX].to_numpy() for name in CLASSES]
            yield LabeledPhoto("voc", str(filename), _build_labels(class_boxes))


def _build_labels(class_boxes: list[Floats]) -> Floats:
    """Return label rows. A crowd gets a label that covers the photo and is not confident."""
    rows = []
    for class_index, boxes in enumerate(class_boxes):
        rows += [[*box, 1, class_index] for box in boxes]
        if len(boxes) >= CROWD_SIZE:
            rows.append([0, 0, 1, 1, 0, class_index])
    return np.array(rows, float).reshape(-1, 6)


def main() -> None:
    """Write each photo and its .npy file of labels to `output`/train or `output`/validation."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the directory of the data sets")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    labeled_photos = [
        *find_coco_photos(options.root, "coco-train"),
        *find_coco_photos(options.root, "coco-val"),
        *find_voc_photos(options.root),
    ]
    for set_name, filename, labels in tqdm(labeled_photos):
        is_held_out = zlib.crc32(filename.encode()) % VALIDATION_INTERVAL == 0
        is_held_out &= set_name == "coco-train"
        path = options.output / ("validation" if is_held_out else "train") / filename
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = photos.open_view(options.root, set_name, filename).pixels
        Image.fromarray(pixels).save(path, quality=95)
        np.save(path.with_suffix(".npy"), labels)


if __name__ == "__main__":
    main()
