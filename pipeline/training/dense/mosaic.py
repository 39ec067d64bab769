"""Labeled photos tiled into one large image, and random windows of it to train on."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.imagery.boxes import Floats, compute_centers, compute_sizes
from pipeline.imagery.files import decode_photo, open_photo
from pipeline.imagery.sideviews import Pixels, resize_pixels
from pipeline.training.dense.labels import BOX_COLUMNS, CLASS_COLUMN, CONFIDENT_COLUMN

# In pixels.
PHOTO_HEIGHT = 320
MOSAIC_WIDTH = 65_536
MIN_MOSAIC_HEIGHT = 2048
# The relative probability that a window is centered on a label of each class, or on a photo.
CLASS_SAMPLING_WEIGHTS = np.array([1, 0.5, 0.5, 0, 1.5])
PHOTO_SAMPLING_WEIGHT = 0.3
LARGE_BATCH_INTERVAL = 8


class BatchShape(NamedTuple):
    """The number of windows in a batch, and the arguments of `Mosaic.sample_window`."""

    window_count: int
    height: int
    width: int
    target_height_range: tuple[int, int]


def get_batch_shape(batch_index: int) -> BatchShape:
    """Return small windows for most batches, and else one large window, for near people."""
    if batch_index % LARGE_BATCH_INTERVAL == 0:
        return BatchShape(1, 512, 640, (90, 380))
    return BatchShape(4, 256, 320, (26, 200))


class Mosaic:
    """The photos at `paths`, shuffled. `labels` has their boxes in the mosaic's pixels."""

    def __init__(self, paths: list[Path]) -> None:
        self._rng = np.random.default_rng(0)
        paths = [paths[index] for index in self._rng.permutation(len(paths))]
        layout = list(_compute_layout(paths))
        _, last_top, _ = layout[-1]
        height = max(last_top + PHOTO_HEIGHT, MIN_MOSAIC_HEIGHT)
        self.pixels = np.zeros((height, MOSAIC_WIDTH, 3), np.uint8)
        all_labels = []
        targets = []
        for path, (left, top, width) in zip(paths, layout, strict=True):
            photo = resize_pixels(np.asarray(decode_photo(path)), width, PHOTO_HEIGHT)
            self.pixels[top : top + PHOTO_HEIGHT, left : left + width] = photo
            labels = np.load(path.with_suffix(".npy"))
            boxes = labels[:, BOX_COLUMNS] * np.tile([width, PHOTO_HEIGHT], 2)
            boxes += [left, top, left, top]
            labels[:, BOX_COLUMNS] = boxes
            all_labels.append(labels)

            weights = CLASS_SAMPLING_WEIGHTS[labels[:, CLASS_COLUMN].astype(int)]
            weights *= labels[:, CONFIDENT_COLUMN]
            # A crowd has less weight than its people would have in separate photos.
            weights *= max(weights.sum(), 1) ** -0.6
            label_heights = compute_sizes(boxes)[:, 1]
            targets.append(np.column_stack([compute_centers(boxes), label_heights, weights]))
            photo_center = [left + width / 2, top + PHOTO_HEIGHT / 2]
            targets.append(np.array([[*photo_center, PHOTO_HEIGHT / 4, PHOTO_SAMPLING_WEIGHT]]))
        self.labels = np.vstack(all_labels)
        # What a window can be centered on: x, y, height and sampling weight.
        self._targets = np.vstack(targets)
        self._cumulative_weights = self._targets[:, -1].cumsum()

    def sample_batch(self, shape: BatchShape) -> tuple[Pixels, list[Floats]]:
        """Return the stacked pixels of several windows, and the labels of each."""
        windows = [self.sample_window(*shape[1:]) for _ in range(shape.window_count)]
        return np.stack([pixels for pixels, _ in windows]), [labels for _, labels in windows]

    def sample_window(
        self, height: int, width: int, target_height_range: tuple[int, int]
    ) -> tuple[Pixels, Floats]:
        """Return a window's pixels, and its labels in those pixels.

        The window is scaled so that one random label's height is within `target_height_range`.
        """
        uniform = self._rng.uniform
        weight_position = uniform(0, self._cumulative_weights[-1])
        target_index = self._cumulative_weights.searchsorted(weight_position)
        target_x, target_y, target_height, _ = self._targets[target_index]
        y_scale = np.exp(uniform(*np.log(target_height_range))) / target_height
        y_scale = np.clip(y_scale, uniform(0.35, 0.7), uniform(1.2, 2.2))
        x_scale = y_scale * np.exp(uniform(-0.2, 0.2))

        source_size = np.round([width / x_scale, height / y_scale]).astype(int)
        corner = [target_x, target_y] - uniform([0.1, 0.25], [0.9, 0.75]) * source_size
        corner = corner.clip(0, [MOSAIC_WIDTH, len(self.pixels)] - source_size).astype(int)
        corners = np.array([corner, corner + source_size])
        (left, top), (right, bottom) = corners
        pixels = resize_pixels(self.pixels[top:bottom, left:right], width, height)

        labels = self._crop_labels(corners)
        labels[:, BOX_COLUMNS] -= np.tile(corner, 2)
        labels[:, BOX_COLUMNS] *= np.tile([width, height] / source_size, 2)
        sizes = compute_sizes(labels[:, BOX_COLUMNS])
        is_too_small = (sizes.max(axis=1) <= 14) | (sizes.min(axis=1) <= 3)
        labels[is_too_small, CONFIDENT_COLUMN] = 0
        if uniform() < 0.5:
            pixels = np.asarray(cv2.flip(pixels, 1))
            labels[:, [0, 2]] = width - labels[:, [2, 0]]
        return pixels, labels

    def _crop_labels(self, corners: np.ndarray) -> Floats:
        """Return the labels clipped to a rectangle. One that is mostly outside is not confident."""
        top_left, bottom_right = corners
        overlaps = (self.labels[:, 2:4] > top_left) & (self.labels[:, :2] < bottom_right)
        labels = self.labels[overlaps[:, 0] & overlaps[:, 1]]
        full_areas = compute_sizes(labels[:, BOX_COLUMNS]).prod(axis=1)
        labels[:, BOX_COLUMNS] = labels[:, BOX_COLUMNS].clip(*np.tile(corners, 2))
        visible_fractions = compute_sizes(labels[:, BOX_COLUMNS]).prod(axis=1) / full_areas
        labels[visible_fractions <= 0.35, CONFIDENT_COLUMN] = 0
        return labels


def _compute_layout(paths: list[Path]) -> Iterator[tuple[int, int, int]]:
    """Yield each photo's left, top and width in the mosaic."""
    left = 0
    top = 0
    for path in paths:
        with open_photo(path) as photo:
            width = round(photo.width * PHOTO_HEIGHT / photo.height)
        if left + width > MOSAIC_WIDTH:
            left = 0
            top += PHOTO_HEIGHT
        yield left, top, width
        left += width
