"""The labeled groups to which the small judge is fitted. See docs/developer/training.md."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import Floats
from pipeline.imagery.sideviews import View
from pipeline.taxonomy import BOX, UNCLEAR, get_dimension_names

# MINGLE does not publish its image sizes. Its examples have about this many pixels on a side.
MINGLE_IMAGE_SIDE = 1024
SOCIAL_CAD_TEST_SEQUENCES = (5, 6, 7, 8, 9, 10, 11, 15, 16, 25, 28, 29)
SOCIAL_CAD_WIDE_SEQUENCES = (15, 20, 21, 22, 23, 24)
# People in COCO and VOC photos, with boxes in fractions of the photo's width and height.
MODEL_LABELLED_GROUPS_PATH = Path(__file__).with_name("model_labelled_groups.csv")
MODEL_LABELLED_HEIGHT = 480


class GroupScene(NamedTuple):
    """A view without pixels, its people's N x 4 boxes, and each person's group id."""

    view: View
    boxes: Floats
    group_ids: np.ndarray


def read_mingle(directory: Path) -> Iterator[GroupScene]:
    """Yield the scenes of a local copy of MINGLE."""
    table = pd.read_csv(next(directory.rglob("group_detection*.csv")))
    table = table.dropna(subset=["box_detected_person", "box_within_group"])
    for _, rows in table.groupby("filename"):
        boxes = json.loads(rows["box_detected_person"].iloc[0])
        group_ids = np.arange(len(boxes))
        for group_id, member_json in enumerate(rows["box_within_group"], len(boxes)):
            members = [boxes.index(box) for box in json.loads(member_json) if box in boxes]
            group_ids[members] = group_id
        view = View.without_pixels("flat", MINGLE_IMAGE_SIDE, MINGLE_IMAGE_SIDE)
        yield GroupScene(view, np.array(boxes, float), group_ids)


def read_social_cad(directory: Path, *, is_test: bool) -> Iterator[list[GroupScene]]:
    """Yield the annotated frames of each test sequence, or of each of the others."""
    for path in sorted(directory.rglob("*_annotations.txt")):
        sequence = int(path.name.partition("_")[0])
        if (sequence in SOCIAL_CAD_TEST_SEQUENCES) != is_test:
            continue
        size = (800, 450) if sequence in SOCIAL_CAD_WIDE_SEQUENCES else (720, 480)
        view = View.without_pixels("flat", *size)
        rows = np.loadtxt(path)
        frames = [rows[rows[:, 0] == frame] for frame in np.unique(rows[:, 0])]
        yield [GroupScene(view, people[:, 1:5], people[:, 8]) for people in frames]


def read_model_labelled_groups() -> Iterator[tuple[GroupScene, pd.DataFrame]]:
    """Yield each model-labelled scene with its people's codes."""
    for _, rows in pd.read_csv(MODEL_LABELLED_GROUPS_PATH).groupby(["set", "file"]):
        width = round(MODEL_LABELLED_HEIGHT * rows["aspect_ratio"].iloc[0])
        view = View.without_pixels("flat", width, MODEL_LABELLED_HEIGHT)
        boxes = rows[BOX].to_numpy() * np.tile([view.width, view.height], 2)
        yield GroupScene(view, boxes, rows["group_id"].to_numpy()), rows.reset_index(drop=True)


def build_unclear_codes(person_count: int) -> pd.DataFrame:
    """Return codes for a data set without images. Its own action labels would leak the groups."""
    return pd.DataFrame(UNCLEAR, range(person_count), get_dimension_names())
