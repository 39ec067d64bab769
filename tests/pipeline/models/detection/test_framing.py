"""How a sideview's two frames share its boxes."""

import numpy as np

from pipeline.imagery.sideviews import HEIGHT, WIDTH, View
from pipeline.models.detection.framing import (
    NEAR_ROWS,
    build_frames,
    map_boxes_to_view,
    select_frame_boxes,
)

VIEW = View("left", np.zeros((2 * HEIGHT, 2 * WIDTH, 3), np.uint8), WIDTH, HEIGHT)


def test_every_box_below_the_sky_belongs_to_a_frame_that_shows_it_whole():
    rows = np.sort(np.random.default_rng(0).uniform(*NEAR_ROWS, (2000, 2)))
    boxes = np.column_stack([np.zeros(len(rows)), rows[:, 0], np.ones(len(rows)), rows[:, 1]])
    is_found = np.zeros(len(boxes), bool)
    for frame in build_frames(VIEW):
        is_selected = select_frame_boxes(VIEW, frame, boxes)
        assert (rows[is_selected] >= frame.rows[0]).all()
        assert (rows[is_selected] <= frame.rows[1]).all()
        is_found |= is_selected
    assert is_found.all()


def test_a_mark_in_a_frame_maps_back_to_its_position_in_the_view():
    pixels = VIEW.pixels.copy()
    pixels[800:900, 1000:1100] = 255
    view = View("left", pixels, WIDTH, HEIGHT)
    for frame in build_frames(view):
        rows, columns = np.nonzero(frame.pixels[..., 0] > 127)
        height, width = frame.pixels.shape[:2]
        corners = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
        box = map_boxes_to_view(view, frame, corners / [width, height, width, height])
        np.testing.assert_allclose(box, [[500, 400, 550, 450]], atol=2)
