"""A person's crop as the features that the small coder's heads read."""

from pathlib import Path

import cv2
import numpy as np

from pipeline.imagery.crops import crop_view
from pipeline.imagery.sideviews import View
from pipeline.models.heads import FEATURE_COUNT
from pipeline.models.protocols import Floats, Network

# Written by `python -m pipeline.training.coder.train`.
WEIGHTS_PATH = Path(__file__).with_name("coder.npz")
PATCH_SIZE = 14
GRID_SIZE = 12
INPUT_SIZE = PATCH_SIZE * GRID_SIZE
# As in `compute_crop_window`. It leaves room for a seat, a vehicle or a dog.
CROP_PADDING = 0.2


class Embedder:
    """Computes the heads' input features. By default the network runs on OpenVINO."""

    def __init__(self, network: Network | None = None) -> None:
        if network is None:
            # Deferred, so that the `gpu` profile does not load OpenVINO.
            from pipeline.models.runtime.openvino_network import get_shared_network

            network = get_shared_network("dinov2")
        self.network = network

    def __call__(self, view: View, boxes: Floats) -> Floats:
        """Return N x FEATURE_COUNT features. Each row has a norm of 1."""
        outputs = self.network([build_network_inputs(view, box) for box in boxes])
        return np.array(outputs, float).reshape(len(boxes), FEATURE_COUNT)


def build_network_inputs(view: View, box: Floats) -> list[np.ndarray]:
    """Return the crop around `box` at INPUT_SIZE, and `box` in fractions of that crop."""
    pixels, crop_box = crop_view(view, box, CROP_PADDING)
    height, width = pixels.shape[:2]
    interpolation = cv2.INTER_LINEAR if height < INPUT_SIZE else cv2.INTER_AREA
    resized = cv2.resize(pixels, (INPUT_SIZE, INPUT_SIZE), interpolation=interpolation)
    return [resized, (crop_box / [width, height, width, height]).astype(np.float32)]
