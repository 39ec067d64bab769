"""Running a network in torch, batched and in half precision."""

from collections.abc import Sequence

import numpy as np
import torch

from pipeline.models.runtime import device
from pipeline.models.runtime.cores import limit_library_threads


class TorchNetwork:
    """A `Network` on the GPU. Concurrent calls with inputs of equal shape share a batch."""

    def __init__(self, module: torch.nn.Module, max_batch_size: int) -> None:
        self._device = device.require_gpu()
        limit_library_threads()
        self.precision = "float16" if self._device.type == "cuda" else "float32"
        self._module = module.to(self._device).eval()
        self._batcher = device.Batcher(
            self._run_batch, max_batch_size, lambda inputs: inputs[0].shape
        )

    def __call__(self, items: Sequence[Sequence[np.ndarray]]) -> list[list[np.ndarray]]:
        """Return the float32 output arrays for each item's input arrays."""
        return self._batcher(items)

    def _run_batch(self, items: list[Sequence[np.ndarray]]) -> list[list[np.ndarray]]:
        inputs = [
            torch.from_numpy(np.stack(arrays)).to(self._device)
            for arrays in zip(*items, strict=True)
        ]
        with device.use_half_precision(self._device):
            outputs = self._module(*inputs)
        tensors = outputs if isinstance(outputs, tuple) else [outputs]
        # Results leave the GPU in its own precision, which halves the copy.
        batches = [tensor.cpu().float().numpy() for tensor in tensors]
        return [list(item_outputs) for item_outputs in zip(*batches, strict=True)]
