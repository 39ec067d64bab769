"""The windows and the loss with which the detector is trained."""

import numpy as np
import torch

from pipeline.models.detection.dense import build_anchors, decode_class
from pipeline.training.dense.labels import BOX_COLUMNS, CONFIDENT_COLUMN
from pipeline.training.dense.loss import compute_loss
from pipeline.training.dense.mosaic import Mosaic
from tests.support.marks import write_photo


def test_a_windows_boxes_enclose_its_people(photos):
    write_photo(photos / "a.jpg", marks=[(288, 144, 352, 336)])
    np.save(photos / "a.npy", [[0.45, 0.3, 0.55, 0.7, 1, 0]])
    mosaic = Mosaic([photos / "a.jpg"])
    box_count = 0
    for _ in range(12):
        pixels, labels = mosaic.sample_window(320, 448, (22, 220))
        is_red = pixels[..., 0].astype(int) - pixels[..., 1] > 50
        rows, columns = is_red.nonzero()
        for box in labels[labels[:, CONFIDENT_COLUMN] == 1, BOX_COLUMNS]:
            expected = [columns.min(), rows.min(), columns.max(), rows.max()]
            assert np.abs(box - expected).max() < 4
            box_count += 1
    assert box_count > 6


def test_the_loss_converges_to_the_confident_label_and_ignores_the_other():
    confident_label = [20.0, 10, 44, 70, 1, 0]
    ignored_label = [60, 10, 90, 70, 0, 0]
    labels = torch.tensor([confident_label, ignored_label])
    anchors = torch.from_numpy(build_anchors(96, 96))
    outputs = torch.tensor([-3.0, 0.3, 1, 0.3, 1]).repeat(1, len(anchors), 1).requires_grad_()
    optimizer = torch.optim.Adam([outputs], 0.05)
    for _ in range(150):
        optimizer.zero_grad()
        compute_loss(outputs, anchors, [labels]).backward()
        optimizer.step()
    boxes, scores = decode_class(outputs[0].detach().numpy(), 0, 96, 96)
    np.testing.assert_allclose(boxes[scores > 0.5] * 96, [confident_label[:4]], atol=2)
    x, y, _ = anchors.T
    is_in_ignored_label = (x > 62) & (x < 88) & ((y - 40).abs() < 28)
    assert (outputs[0, is_in_ignored_label, 0] == -3).all()
