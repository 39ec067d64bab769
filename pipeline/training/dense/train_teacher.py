"""Train the teacher's head. One core runs the frozen backbone, and one the head."""

import argparse
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pipeline.imagery.boxes import Floats
from pipeline.models.conversion import convert_convolutional_network
from pipeline.models.detection.dense_network import DenseHead
from pipeline.models.detection.resnet import ResNet
from pipeline.models.runtime.openvino_network import create_requests
from pipeline.training.dense.degradation import degrade_image
from pipeline.training.dense.loss import compute_label_loss
from pipeline.training.dense.mosaic import BatchShape, Mosaic, get_batch_shape
from pipeline.training.dense.teacher import HEAD_PATH, read_backbone_state
from pipeline.training.runtime import configure_process, infer_batch


class Batch(NamedTuple):
    """The backbone's feature maps, and each window's labels."""

    stages: list[torch.Tensor]
    shape: BatchShape
    labels: list[Floats]


BACKBONE_CHANNELS = (512, 1024, 2048)
# A step has this many times the windows of `get_batch_shape`.
BATCH_SIZE_FACTOR = 3
PREFETCH_COUNT = 3
WEIGHT_DECAY = 0.05
WARMUP_STEPS = 60
CHECKPOINT_INTERVAL = 200


class BatchLoader:
    """Passes random windows through the int8 backbone, which the head also gets in analysis."""

    def __init__(self, mosaic: Mosaic, dtype: torch.dtype) -> None:
        model = convert_convolutional_network(ResNet(read_backbone_state()))
        (self._request,) = create_requests(model, 1, 1)
        self._mosaic = mosaic
        self._dtype = dtype
        self._rng = np.random.default_rng(0)

    def load_batch(self, step: int) -> Batch:
        """Return a new batch. `step` only selects its shape."""
        shape = get_batch_shape(step)
        shape = shape._replace(window_count=BATCH_SIZE_FACTOR * shape.window_count)
        windows, labels = self._mosaic.sample_batch(shape)
        stages = infer_batch(
            self._request, ([degrade_image(image, self._rng)] for image in windows)
        )
        return Batch([stage.to(self._dtype) for stage in stages], shape, labels)


def build_untrained_head() -> DenseHead:
    """Return a head whose biases predict low scores, and boxes shaped like a standing person."""
    head = DenseHead(BACKBONE_CHANNELS)
    for layer in (*head.people, *head.things):
        class_count = len(layer.bias) - 4
        layer.bias.data = torch.tensor([-5.5] * class_count + [0.3, 1.0, 0.3, 1.0])
    return head


def train_head(
    head: DenseHead, loader: BatchLoader, minutes: float, learning_rate: float, output_path: Path
) -> None:
    """Train for `minutes`, with a rate that falls linearly to zero, saving to `output_path`.

    Muon updates the hidden kernels, through views of them as matrices, and AdamW the rest.
    """
    hidden_kernels = [tensor for tensor in head.parameters() if _is_hidden_kernel(tensor)]
    other_parameters = [tensor for tensor in head.parameters() if not _is_hidden_kernel(tensor)]
    for kernel in hidden_kernels:
        kernel.data = kernel.data.contiguous(memory_format=torch.channels_last)
    matrices = [_view_as_matrix(kernel) for kernel in hidden_kernels]
    optimizers = (
        torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(other_parameters),
    )
    step = 0
    losses = []
    start_time = time.monotonic()
    with ThreadPoolExecutor(1) as executor:
        futures = deque(
            executor.submit(loader.load_batch, index) for index in range(PREFETCH_COUNT)
        )
        while True:
            remaining_fraction = 1 - (time.monotonic() - start_time) / 60 / minutes
            if remaining_fraction <= 0:
                break
            batch = futures.popleft().result()
            step += 1
            futures.append(executor.submit(loader.load_batch, step))

            loss = _compute_batch_loss(head, batch)
            head.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 10)
            for matrix, kernel in zip(matrices, hidden_kernels, strict=True):
                assert kernel.grad is not None
                matrix.grad = _view_as_matrix(kernel.grad)
            rate_factor = min(step / WARMUP_STEPS, remaining_fraction)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = learning_rate * rate_factor
                optimizer.step()

            losses.append(loss.item())
            if step % CHECKPOINT_INTERVAL == 0:
                mean_loss = np.mean(losses[-CHECKPOINT_INTERVAL:])
                print(f"Step {step}, {remaining_fraction:.0%} left: {mean_loss:.3f}")
                save_head(head, output_path)
    save_head(head, output_path)


def _is_hidden_kernel(parameter: torch.Tensor) -> bool:
    """Return whether `parameter` is a kernel of a hidden layer. Outputs have 8 channels at most."""
    return parameter.ndim == 4 and len(parameter) > 8


def _view_as_matrix(kernel: torch.Tensor) -> torch.Tensor:
    """Return a kernel as a matrix, which shares its memory if it is in channels-last format."""
    return kernel.detach().permute(0, 2, 3, 1).flatten(1)


def _compute_batch_loss(head: DenseHead, batch: Batch) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=batch.stages[0].dtype == torch.bfloat16):
        stages = [stage.to(memory_format=torch.channels_last) for stage in batch.stages]
        person_outputs, object_outputs = head(stages)
    return compute_label_loss(
        person_outputs.float(), object_outputs.float(), batch.shape, batch.labels
    )


def save_head(head: DenseHead, path: Path) -> None:
    """Write the head's state as a .npz archive, with its kernels in float16."""
    arrays: dict = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).contiguous().numpy()
        for name, tensor in head.state_dict().items()
    }
    np.savez_compressed(path, **arrays)


def main() -> None:
    """Train a head. By default, it replaces the teacher's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=float, default=3e-3, help="the initial learning rate")
    parser.add_argument("--bfloat16", action="store_true", help="faster, if the processor has it")
    parser.add_argument("--output", type=Path, default=HEAD_PATH)
    options = parser.parse_args()
    configure_process()
    mosaic = Mosaic(sorted(options.photos.rglob("*.jpg")))
    head = build_untrained_head()
    loader = BatchLoader(mosaic, torch.bfloat16 if options.bfloat16 else torch.float32)
    train_head(head, loader, options.minutes, options.rate, options.output)


if __name__ == "__main__":
    main()
