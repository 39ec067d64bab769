"""Running the frozen backbone once on every example, so that training needs only its tokens."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.imagery.sideviews import View
from pipeline.models.protocols import Network
from pipeline.taxonomy import BOX
from pipeline.training.coder.augmentation import build_augmented_inputs
from pipeline.training.data.photos import open_view


def extract_tokens(
    root: Path, examples: pd.DataFrame, backbone: Network
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each example's tokens in float16 and its box in the crop, from one augmented crop.

    An example is mirrored if its column `is_mirrored` says so.
    """
    for index, example in examples.iterrows():
        view = open_view(root, example["set"], example["file"])
        box = example[BOX].to_numpy(float)
        if example["is_mirrored"]:
            view = View("flat", np.ascontiguousarray(view.pixels[:, ::-1]), view.width, view.height)
            box = np.array([1 - box[2], box[1], 1 - box[0], box[3]])
        inputs = build_augmented_inputs(
            view,
            box * np.tile([view.width, view.height], 2),
            np.random.default_rng(hash(index)),
            example["source"],
        )
        ((tokens, _),) = backbone([inputs])
        yield tokens.astype(np.float16), inputs[1]
