"""The adaptive crop that a coder sees."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.imagery.sideviews import Pixels, View

# On each side, as a share of the longer side of the boxes' extent.
PADDING = 0.12


def compute_crop_window(
    boxes: ArrayLike, width: int, height: int, padding: float = PADDING
) -> tuple[int, int, int, int]:
    """Return x1, y1, x2, y2 of the padded square around one or more boxes, in pixels.

    The square is shifted to lie inside the image of `width` and `height`, and clipped where the
    image is smaller than it.
    """
    corners = np.asarray(boxes, float).reshape(-1, 2)
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    side_length = np.ceil((high - low).max() * (1 + 2 * padding)) + 2
    size = np.minimum(side_length, [width, height])
    start = np.clip(np.round((low + high - size) / 2), 0, [width, height] - size)
    end = start + size
    return int(start[0]), int(start[1]), int(end[0]), int(end[1])


def crop_view(
    view: View, box: ArrayLike, padding: float = PADDING
) -> tuple[Pixels, NDArray[np.float64]]:
    """Return the crop around `box` at the source's full resolution, and `box` in its pixels.

    `box` is one corner box or several, in view pixels.
    """
    height, width = view.pixels.shape[:2]
    source_box = np.asarray(box, float) * view.source_scale
    x1, y1, x2, y2 = compute_crop_window(source_box, width, height, padding)
    return view.pixels[y1:y2, x1:x2], source_box - [x1, y1, x1, y1]
