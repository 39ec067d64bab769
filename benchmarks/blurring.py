"""The share of labeled heads and cars in CityPersons that blurring makes unrecognizable.

The detector runs on each photo at 1600 x 800. Its regions are then blurred in test gratings
instead of the photo, so that the result does not depend on how sharp the photo was. A target is
reduced to N pixels if a grating with N / 2 cycles across it keeps under 10% of its RMS contrast.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.labeled_sets import CityPhoto, read_city_persons
from pipeline.analysis.blur_regions import build_blur_regions
from pipeline.imagery.blurring import blur_image
from pipeline.imagery.boxes import Floats, compute_coverage
from pipeline.imagery.sideviews import HEIGHT, WIDTH, View
from pipeline.models.detection.detr import DetrDetector
from pipeline.models.protocols import Detections

MIN_HEIGHT = 80
MAX_CONTRAST = 0.1
# By CityPersons class: pedestrians, riders, sitters and other postures.
HEAD_WIDTHS_PER_BOX_HEIGHT = {1: 1 / 8, 2: 1 / 8, 3: 1 / 5, 4: 1 / 5}
CAR_CLASS = "5"
CHARACTER_HEIGHT_PER_CAR_HEIGHT = 0.05
MEAN_LEVEL = 128

Blur = Callable[[Image.Image], Image.Image]
# A name, the box that is measured, and the period of the grating in pixels.
Target = tuple[str, Floats, float]


def sample_photos(directory: Path, photo_count: int, offset: int) -> list[CityPhoto]:
    """Return a seeded sample of the photos with a head to score."""
    photos = [photo for photo in read_city_persons(directory) if any(locate_heads(photo))]
    indices = np.random.default_rng(0).permutation(len(photos))[offset : offset + photo_count]
    return [photos[index] for index in indices]


def locate_heads(photo: CityPhoto) -> Iterator[Target]:
    """Yield the top center of each tall person's box, unless most of it is occluded."""
    labels = zip(photo.class_ids, photo.boxes, photo.visible_boxes, strict=True)
    for class_id, (left, top, right, bottom), visible in labels:
        height = bottom - top
        if class_id not in HEAD_WIDTHS_PER_BOX_HEIGHT or height < MIN_HEIGHT:
            continue
        size = height * HEAD_WIDTHS_PER_BOX_HEIGHT[class_id]
        center = (left + right) / 2
        head = np.array([center - size / 2, top, center + size / 2, top + 1.15 * size])
        if compute_coverage(head[None], visible[None]).item() >= 0.5:
            for pixel_count in (8, 4):
                yield f"heads, to {pixel_count} px", head, 2 * size / pixel_count


def locate_plates(photo_path: Path) -> Iterator[Target]:
    """Yield the band of each tall car where a plate can be. Plates themselves are not labeled."""
    label_path = photo_path.parents[1] / "labels" / f"{photo_path.stem}.txt"
    for class_id, *coordinates in map(str.split, label_path.read_text().splitlines()):
        polygon = np.array(coordinates, float).reshape(-1, 2) * [WIDTH, HEIGHT]
        size = np.ptp(polygon, axis=0)
        if class_id == CAR_CLASS and size[1] >= MIN_HEIGHT:
            band = np.tile(polygon.min(axis=0), 2) + np.tile(size, 2) * [0.1, 0.4, 0.9, 0.85]
            character_height = CHARACTER_HEIGHT_PER_CAR_HEIGHT * size[1]
            yield "plate characters, to 4 px", band, character_height / 2


@cache
def build_grating(period: float) -> Image.Image:
    """Return the sum of a horizontal and a vertical cosine, with `period` in pixels."""
    wave = 60 * np.cos(2 * np.pi * np.arange(WIDTH) / period)
    return Image.fromarray((MEAN_LEVEL + wave + wave[:HEIGHT, None]).round().astype(np.uint8))


def score_targets(targets: list[Target], blur: Blur) -> Iterator[tuple[str, bool]]:
    """Yield each target's name, and whether `blur` removes its grating."""
    blur_grating = cache(lambda period: blur(build_grating(period)))
    for name, box, exact_period in targets:
        # Targets share gratings in half octaves. Rounding up makes the test stricter.
        period = 2 ** (np.ceil(2 * np.log2(exact_period)) / 2)
        window = tuple(box.clip(0, [WIDTH, HEIGHT] * 2).round())
        before = np.asarray(build_grating(period).crop(window), float) - MEAN_LEVEL
        after = np.asarray(blur_grating(period).crop(window), float) - MEAN_LEVEL
        yield name, bool(np.linalg.norm(after) < MAX_CONTRAST * np.linalg.norm(before))


def build_blurs(view: View, detections: Detections) -> dict[str, Blur]:
    """Return the default blur, and those for results that hold fewer kinds of boxes."""
    variants = {
        "default": detections,
        "no candidates": replace(detections, candidates=None),
        "people only": Detections(detections.boxes, detections.scores),
    }
    return {
        name: partial(blur_image, regions=build_blur_regions(view, variant))
        for name, variant in variants.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="holds images/, labels/ and anno_train.mat")
    parser.add_argument("--photos", type=int, default=300, help="the sample size")
    parser.add_argument("--offset", type=int, default=0, help="shuffled photos to skip")
    arguments = parser.parse_args()
    detector = DetrDetector()
    rows = []
    for photo in sample_photos(arguments.directory, arguments.photos, arguments.offset):
        targets = [*locate_heads(photo), *locate_plates(photo.path)]
        view = photo.build_view()
        for variant, blur in build_blurs(view, detector.detect(view)).items():
            rows += [(variant, *score) for score in score_targets(targets, blur)]
    scores = pd.DataFrame(rows, columns=["variant", "target", "passed"])
    summary = scores.groupby(["target", "variant"])["passed"]
    print(summary.agg(labeled="size", passed="sum", share="mean").round(4))


if __name__ == "__main__":
    main()
