"""The detector's inputs for a view, and the mapping of their boxes back to the view."""

from typing import NamedTuple

import numpy as np

from pipeline.imagery.boxes import Floats, compute_sizes
from pipeline.imagery.sideviews import HEIGHT, Pixels, View, resize_pixels

# The input's width and height are multiples of this.
INPUT_STRIDE = 64
# A sideview's first and last row in each of its two frames, and the frame's width and height.
# Distant people stand in a band at the horizon, which is enlarged. Near people are large enough to
# be found at half size. The sky is dropped.
FAR_ROWS = (350, 550)
FAR_SIZE = (2048, 256)
NEAR_ROWS = (260, HEIGHT)
NEAR_SIZE = (768, 256)
# In view pixels. A box this close to the band's edge may be cut off.
FAR_MARGIN = 3
# The frames overlap by this many rows, so that no box falls between them.
NEAR_OVERLAP = 12
# The size of a flat photo's large frame.
SHORT_SIDE = 960
LONG_SIDE = 1344
# In a flat photo, boxes longer than this many input pixels are found in a second, smaller frame.
LARGE_BOX_SIDE = 260
SMALL_FRAME_SCALE = 0.35


class Frame(NamedTuple):
    """One input image, which shows the view's `rows`. Each view has a fine and a coarse one."""

    pixels: Pixels
    rows: tuple[int, int]
    is_fine: bool


def build_frames(view: View) -> list[Frame]:
    """Return a view's two frames: one for small figures, and one for large ones."""
    if not view.is_flat:
        return [
            Frame(_resize_rows(view, FAR_ROWS, *FAR_SIZE), FAR_ROWS, is_fine=True),
            Frame(_resize_rows(view, NEAR_ROWS, *NEAR_SIZE), NEAR_ROWS, is_fine=False),
        ]
    size = np.array([view.width, view.height])
    size = size * min(SHORT_SIDE / size.min(), LONG_SIDE / size.max())
    large_pixels = resize_pixels(view.reduced_pixels, *_round_to_stride(size))
    small_pixels = resize_pixels(view.reduced_pixels, *_round_to_stride(size * SMALL_FRAME_SCALE))
    rows = (0, view.height)
    return [Frame(large_pixels, rows, is_fine=True), Frame(small_pixels, rows, is_fine=False)]


def _resize_rows(view: View, rows: tuple[int, int], width: int, height: int) -> Pixels:
    """Resize `rows` from the source's own resolution, which may be finer than the view's."""
    top, bottom = (round(row * len(view.pixels) / view.height) for row in rows)
    return resize_pixels(view.pixels[top:bottom], width, height)


def _round_to_stride(size: Floats) -> list[int]:
    stride_counts = np.maximum(1, np.round(size / INPUT_STRIDE)).astype(int)
    return (stride_counts * INPUT_STRIDE).tolist()


def map_boxes_to_view(view: View, frame: Frame, relative_boxes: Floats) -> Floats:
    """Return boxes in view pixels, from boxes in fractions of the frame's width and height."""
    top, bottom = frame.rows
    return relative_boxes.clip(0, 1) * np.tile([view.width, bottom - top], 2) + [0, top, 0, top]


def select_frame_boxes(view: View, frame: Frame, boxes: Floats) -> np.ndarray:
    """Return which `boxes`, in view pixels, `frame` detects better than the view's other frame."""
    if view.is_flat:
        frame_height, frame_width = frame.pixels.shape[:2]
        scale = [frame_width / view.width, frame_height / view.height]
        longer_sides = (compute_sizes(boxes) * scale).max(axis=1)
        if frame.is_fine:
            return longer_sides <= 1.25 * LARGE_BOX_SIDE
        return longer_sides >= SMALL_FRAME_SCALE * LARGE_BOX_SIDE
    margins = np.minimum(boxes[:, 1] - FAR_ROWS[0], FAR_ROWS[1] - boxes[:, 3])
    return margins > FAR_MARGIN if frame.is_fine else margins < NEAR_OVERLAP
