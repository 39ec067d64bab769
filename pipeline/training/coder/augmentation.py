"""Making a sharp, well-lit crop look like one from street imagery."""

import cv2
import numpy as np

from pipeline.imagery.boxes import Floats
from pipeline.imagery.sideviews import Pixels, View, resize_pixels
from pipeline.models.coding.embedding import INPUT_SIZE, build_network_inputs

# The range of heights, in pixels, to whose resolution a person is reduced.
HEIGHT_RANGE = (40, 260)
# The same for the source "hands", whose objects cannot be seen on a smaller person.
HAND_HEIGHT_RANGE = (90, 200)
# The error of a detector's box edges, in fractions of the box's size.
BOX_NOISE = 0.035
OCCLUSION_PROBABILITY = 0.12
SHADE_PROBABILITY = 0.3


def build_augmented_inputs(
    view: View, box: Floats, rng: np.random.Generator, source: str
) -> list[np.ndarray]:
    """Return `build_network_inputs` for `box`, with a smaller and perhaps darker crop.

    For the `source` "labeled", the box is also shifted, and some people are hidden from below.
    """
    perturb_box = source == "labeled"
    box = box.copy()
    is_occluded = perturb_box and rng.uniform() < OCCLUSION_PROBABILITY
    if is_occluded:
        box[3] -= rng.uniform(0.2, 0.5) * (box[3] - box[1])
    if perturb_box:
        box += BOX_NOISE * np.tile(box[2:] - box[:2], 2) * rng.normal(size=4).clip(-2, 2)
    pixels, crop_box = build_network_inputs(view, box)
    if is_occluded:
        _occlude_rows(pixels, round(INPUT_SIZE * float(crop_box[3])), view, rng)
    height_range = HAND_HEIGHT_RANGE if source == "hands" else HEIGHT_RANGE
    height = np.exp(rng.uniform(*np.log(height_range)))
    side = height / (crop_box[3] - crop_box[1])
    size = np.clip([side * rng.uniform(0.7, 1.1), side], 16, INPUT_SIZE).astype(int).tolist()
    pixels = _relight_pixels(resize_pixels(pixels, *size), rng)
    return [resize_pixels(pixels, INPUT_SIZE, INPUT_SIZE), crop_box]


def _occlude_rows(pixels: Pixels, top: int, view: View, rng: np.random.Generator) -> None:
    """Cover `pixels` from row `top` down with a random part of `view`, in place."""
    y, x = rng.integers(0, [view.height * 3 // 4, view.width * 3 // 4])
    patch = view.pixels[y : y + view.height // 6, x : x + view.width // 4]
    pixels[top:] = resize_pixels(patch, INPUT_SIZE, INPUT_SIZE)[top:]


def _relight_pixels(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    is_shaded = rng.uniform() < SHADE_PROBABILITY
    gain = rng.uniform(0.45, 0.9) if is_shaded else rng.uniform(0.9, 1.15)
    black_level = rng.uniform(0, 25) if is_shaded else 0
    saturation = rng.uniform(0.55, 1.1)
    matrix = gain * (saturation * np.eye(3) + (1 - saturation) / 3)
    return np.asarray(cv2.transform(pixels, np.column_stack([matrix, [black_level] * 3])), np.uint8)
