"""Annotations in PASCAL VOC's XML format, which Stanford 40 uses too."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from pipeline.taxonomy import BOX

CLASS_NAMES = {"motorbike": "motorcycle", "bus": "car", "diningtable": "table"}


def read_boxes(paths: Iterable[Path]) -> pd.DataFrame:
    """Return boxes in fractions of their photo's size, with `file`, `name` and `action`."""
    rows = []
    for path in paths:
        root = ElementTree.parse(path).getroot()
        size = [float(root.findtext(f"size/{side}", "")) for side in ("width", "height")]
        for element in root.findall("object"):
            corners = [
                float(element.findtext(f"bndbox/{key}", "")) / side
                for key, side in zip(("xmin", "ymin", "xmax", "ymax"), size * 2, strict=True)
            ]
            actions = [child.tag for child in element.findall("actions/*") if child.text == "1"]
            action = actions[0] if actions else element.findtext("action", "")
            name = element.findtext("name", "")
            rows.append([*corners, f"{path.stem}.jpg", CLASS_NAMES.get(name, name), action])
    return pd.DataFrame(rows, columns=[*BOX, "file", "name", "action"])


def read_stanford_split(directory: Path, split: str) -> pd.DataFrame:
    """Return Stanford 40's people in "train" or "test". `action` is from the file's name."""
    filenames = (directory / "ImageSplits" / f"{split}.txt").read_text().split()
    paths = [directory / "XMLAnnotations" / Path(name).with_suffix(".xml") for name in filenames]
    people = read_boxes(paths).drop_duplicates("file", ignore_index=True)
    return people.assign(action=people["file"].str.rpartition("_")[0])
