"""The threads of a training process, and the frozen networks that they run on OpenVINO."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import torch

from pipeline.models.runtime.openvino_network import ov


def configure_process() -> None:
    """Seed torch, and limit the libraries to one thread. Each trainer has threads of its own."""
    torch.manual_seed(0)
    # The batched inverse of pruning fails with several threads.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)


def infer_batch(
    request: ov.InferRequest, items: Iterable[Sequence[np.ndarray]]
) -> list[torch.Tensor]:
    """Return each of the model's outputs, stacked over `items`. An item holds its input arrays."""
    results = [request.infer([array[None] for array in inputs]).to_tuple() for inputs in items]
    return [torch.from_numpy(np.vstack(arrays)) for arrays in zip(*results, strict=True)]
