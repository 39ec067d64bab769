"""The coder on the test half of the model-labelled crops. As a command, it prints each value."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import Floats
from pipeline.imagery.files import decode_photo
from pipeline.imagery.photo import Sphere
from pipeline.imagery.sideviews import View, cut_view
from pipeline.models.profiles import load_profile
from pipeline.models.protocols import Codes, Detections, Profile
from pipeline.taxonomy import BOX, DIMENSIONS, LIST_SEPARATOR, UNCLEAR
from pipeline.training.coder.examples import (
    LABELS_PATH,
    is_tuning_photo,
    read_model_labelled_people,
)
from pipeline.training.coder.targets import ON_FEET

# Boxes are in view pixels. The coder was not trained on these.
STREET_LABELS_PATH = LABELS_PATH.with_name("model_labelled_crops.csv")
# One of this many photos is for tuning thresholds, and is not scored.
TUNING_INTERVAL = 2
# COCO's people are shrunk to at most this height, in pixels.
COCO_PERSON_HEIGHT = 100


class CodedCrops(NamedTuple):
    """Three tables with a row for each crop."""

    labels: pd.DataFrame
    codes: pd.DataFrame
    confidence: pd.DataFrame


def shrink_view(view: View, box: Floats, max_box_height: float) -> View:
    """Return `view` with its pixels reduced, so that `box` is at most `max_box_height` tall."""
    scale = min(1, max_box_height / (box[3] - box[1]))
    pixels = view.resize_pixels(round(view.width * scale), round(view.height * scale))
    return View(view.side, pixels, view.width, view.height)


def code_box(profile: Profile, view: View, box: Floats) -> Codes:
    """Return the codes of one labeled box, with no context from the detector."""
    return profile.coder.code(view, Detections(box[None], np.ones(1)), list(DIMENSIONS))


def code_test_crops(profile: Profile, directories: list[Path]) -> CodedCrops:
    """Code the test crops, whose photos are anywhere under `directories`."""
    paths = {path.name: path for directory in directories for path in directory.rglob("*.jp*g")}
    coco_labels = read_model_labelled_people().query("set == 'coco-val'").assign(side="flat")
    labels = pd.concat([coco_labels, pd.read_csv(STREET_LABELS_PATH, keep_default_na=False)])
    labels = labels[~is_tuning_photo(labels["file"], TUNING_INTERVAL)].fillna(UNCLEAR)
    labels = labels.sort_values(["file", "side"], ignore_index=True).replace(ON_FEET, UNCLEAR)
    results = []
    for (filename, side), rows in labels.groupby(["file", "side"]):
        sphere = None if side == "flat" else Sphere()
        view = cut_view(decode_photo(paths[str(filename)]), sphere, str(side))
        for set_name, box in zip(rows["set"], rows[BOX].to_numpy(float), strict=True):
            if set_name == "coco-val":
                box = box * np.tile([view.width, view.height], 2)
                results.append(code_box(profile, shrink_view(view, box, COCO_PERSON_HEIGHT), box))
            else:
                results.append(code_box(profile, view, box))
    codes = pd.concat([result.values for result in results], ignore_index=True)
    confidence = pd.concat([result.confidence for result in results], ignore_index=True)
    return CodedCrops(labels, codes, confidence)


def count_claims(labels: pd.DataFrame, codes: pd.DataFrame) -> pd.DataFrame:
    """Return how often each value is labeled, claimed, and both, among the labeled crops.

    A rare value beats the baseline of never claiming it if over half of its claims are right.
    """
    rows = []
    for name, dimension in DIMENSIONS.items():
        is_known = labels[name] != UNCLEAR
        expected, actual = (
            table[name][is_known]
            .str.get_dummies(LIST_SEPARATOR)
            .reindex(columns=list(dimension.values), fill_value=0)
            for table in (labels, codes)
        )
        counts = {"labeled": expected, "claimed": actual, "right": expected * actual}
        table = pd.DataFrame({key: matrix.sum() for key, matrix in counts.items()})
        rows.append(table.reset_index(names="value").assign(dimension=name, crops=is_known.sum()))
    return pd.concat(rows).set_index(["dimension", "crops", "value"])


def main() -> None:
    """Print the counts for COCO's crops and for the street crops, side by side."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="directories of the labeled photos")
    labels, codes, _ = code_test_crops(load_profile(), parser.parse_args().photos)
    is_coco = labels["set"] == "coco-val"
    for name, is_selected in (("COCO", is_coco), ("Streets", ~is_coco)):
        print(name, count_claims(labels[is_selected], codes[is_selected]).to_string(), sep="\n")


if __name__ == "__main__":
    main()
