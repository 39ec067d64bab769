"""How much a sideview's count and SDI vary when it is shifted and relit."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.rows import Row
from pipeline.imagery.exif import read_photo_info
from pipeline.imagery.sideviews import View, cut_view, decode_for_views, list_sides

VARIANT_COUNT = 8
MAX_SHIFT_PIXELS = 5
MAX_GAIN_CHANGE = 0.08
TARGETS = {"SDI": 0.07, "count": 0.05}


def build_rows(analyzer: Analyzer, directory: Path) -> list[Row]:
    """Return the mean coefficients of variation, over the views for which each is defined."""

    def measure_photo(path: Path) -> list[dict[str, object]]:
        image, sphere = decode_for_views(path, read_photo_info(path).panorama)
        records: list[dict[str, object]] = []
        for side in list_sides(sphere):
            view = cut_view(image, sphere, side)
            for seed in range(VARIANT_COUNT):
                people = analyzer.find_people(perturb_view(view, seed))
                products = people["grouping_weight"] * people["dwelling_weight"].astype(float)
                records.append(
                    {"view": f"{path.name} {side}", "count": len(people), "SDI": products.mean()}
                )
        return records

    photo_records = analyzer.map_items(measure_photo, sorted(directory.glob("*.jpg")))
    views = pd.concat(map(pd.DataFrame, photo_records)).groupby("view")
    variations = views.std() / views.mean()
    return [
        Row(
            f"Shifted and relit: Variation of {measure}",
            float(variations[measure].mean()),
            f"{variations[measure].count()} views, {VARIANT_COUNT} times each",
            target,
            is_lower_better=True,
        )
        for measure, target in TARGETS.items()
    ]


def perturb_view(view: View, seed: int) -> View:
    """Return `view` shifted on both axes by up to MAX_SHIFT_PIXELS view pixels, and relit."""
    generator = np.random.default_rng(seed)
    height, width = view.pixels.shape[:2]
    shift = generator.uniform(-MAX_SHIFT_PIXELS, MAX_SHIFT_PIXELS, 2) * width / view.width
    gain = 1 + generator.uniform(-MAX_GAIN_CHANGE, MAX_GAIN_CHANGE)
    matrix = np.column_stack([np.eye(2), shift.round()])
    shifted = cv2.warpAffine(view.pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return replace(view, pixels=np.asarray(cv2.convertScaleAbs(shifted, alpha=gain), np.uint8))
