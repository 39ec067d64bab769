"""Training the pruned detector on the labels, and on the teacher's features and outputs.

The teacher sees each window as it is. The student sees a degraded copy, so that its targets in
shade and blur are better than what the teacher would find there.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import nn
from torch.nn import functional

from pipeline.models.conversion import convert_convolutional_network
from pipeline.models.detection.dense_network import DenseDetector
from pipeline.models.runtime.openvino_network import create_requests, ov
from pipeline.training.dense.degradation import degrade_image
from pipeline.training.dense.loss import OBJECT_LOSS_WEIGHT, compute_label_loss
from pipeline.training.dense.mosaic import BatchShape, Mosaic, get_batch_shape
from pipeline.training.runtime import infer_batch

THREAD_COUNT = 2
WARMUP_STEPS = 20
REPORT_INTERVAL = 100
# The learning rate of a tensor is proportional to the standard deviation of its values.
RELATIVE_LEARNING_RATE = 3e-3
OUTPUT_LOSS_WEIGHT = 4.0
FEATURE_LOSS_WEIGHT = 6.0
# A position's weight in the feature loss is this, plus the teacher's highest score near it.
BACKGROUND_WEIGHT = 0.05


class _PyramidAndOutputs(nn.Module):
    """Returns a detector's three feature maps, and then its two outputs."""

    def __init__(self, detector: DenseDetector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        pyramid = self.detector.head.build_pyramid(self.detector.backbone(pixels))
        return [*pyramid, *self.detector.head.predict_boxes(pyramid)]


class Distiller:
    """Trains `student` in place. Each of THREAD_COUNT threads computes a part of each step."""

    def __init__(self, student: DenseDetector, teacher: DenseDetector, mosaic: Mosaic) -> None:
        model = convert_convolutional_network(_PyramidAndOutputs(teacher))
        self._requests = create_requests(model, THREAD_COUNT, THREAD_COUNT)
        student.requires_grad_(True)
        self._student = _PyramidAndOutputs(student).eval()
        self._parameters = list(student.parameters())
        by_size = sorted(self._parameters, key=torch.numel)
        self._optimizers = [_build_optimizer(by_size[i::THREAD_COUNT]) for i in range(THREAD_COUNT)]
        self._mosaic = mosaic
        self._rng = np.random.default_rng(0)
        self._sampling_lock = threading.Lock()

    def train(self, minutes: float) -> None:
        """Train for `minutes`, with a learning rate that falls linearly to zero."""
        end_time = time.monotonic() + 60 * minutes
        losses: list[np.ndarray] = []
        with ThreadPoolExecutor(THREAD_COUNT) as executor:
            while (remaining_share := (end_time - time.monotonic()) / 60 / minutes) > 0:
                losses.append(self.run_step(executor, len(losses), remaining_share))
                if len(losses) % REPORT_INTERVAL == 0:
                    mean_losses = np.mean(losses[-REPORT_INTERVAL:], axis=0).round(3)
                    print(f"Step {len(losses)}, {remaining_share:.0%} left: {mean_losses}")

    def run_step(self, executor: ThreadPoolExecutor, step: int, rate_factor: float) -> np.ndarray:
        """Update the student once. Return the losses on labels, outputs and features."""
        shapes = [get_batch_shape(step * THREAD_COUNT + index) for index in range(THREAD_COUNT)]
        results = executor.map(self._compute_gradients, self._requests, shapes)
        losses, gradients = zip(*results, strict=True)
        for parameter, first, *others in zip(self._parameters, *gradients, strict=True):
            parameter.grad = sum(others, first).contiguous()
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * min((step + 1) / WARMUP_STEPS, rate_factor)
        list(executor.map(SOAP.step, self._optimizers))
        return np.mean(losses, axis=0)

    def _compute_gradients(
        self, request: ov.InferRequest, shape: BatchShape
    ) -> tuple[np.ndarray, tuple[torch.Tensor, ...]]:
        torch.set_flush_denormal(True)
        with self._sampling_lock:
            windows, labels = self._mosaic.sample_batch(shape)
            degraded = np.stack([degrade_image(pixels, self._rng) for pixels in windows])
        targets = infer_batch(request, ([pixels] for pixels in windows))
        *pyramid, person_outputs, object_outputs = self._student(torch.from_numpy(degraded))
        output_loss = _compute_output_loss(person_outputs, targets[3])
        output_loss += OBJECT_LOSS_WEIGHT * _compute_output_loss(object_outputs, targets[4])
        losses = torch.stack(
            [
                compute_label_loss(person_outputs, object_outputs, shape, labels),
                OUTPUT_LOSS_WEIGHT * output_loss,
                FEATURE_LOSS_WEIGHT * _compute_feature_loss(pyramid, targets[:3], targets[3]),
            ]
        )
        return losses.detach().numpy(), torch.autograd.grad(losses.sum(), self._parameters)


def _build_optimizer(parameters: list[nn.Parameter]) -> SOAP:
    groups = [
        {"params": [tensor], "peak_lr": RELATIVE_LEARNING_RATE * float(tensor.data.std())}
        for tensor in parameters
    ]
    return SOAP(groups, betas=(0.9, 0.99), weight_decay=0, precondition_frequency=25)


def _compute_output_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return the divergence from the teacher's scores and boxes, for each unit of its scores."""
    scores = targets[..., :-4].sigmoid()
    cross_entropy = functional.binary_cross_entropy_with_logits(outputs[..., :-4], scores)
    entropy = functional.binary_cross_entropy_with_logits(targets[..., :-4], scores)
    box_errors = (outputs[..., -4:] - targets[..., -4:]).abs().mean(-1)
    box_loss = (box_errors * scores.amax(-1).square()).sum()
    total = (cross_entropy - entropy) * scores.numel() + box_loss
    return total / scores.sum().clamp(min=len(scores))


def _compute_feature_loss(
    pyramid: list[torch.Tensor], targets: list[torch.Tensor], person_targets: torch.Tensor
) -> torch.Tensor:
    """Return the squared error as a share of the teacher's variance, mostly near people."""
    level_scores = person_targets[..., 0].sigmoid().split([t[0, 0].numel() for t in targets], 1)
    losses = []
    for features, target, scores in zip(pyramid, targets, level_scores, strict=True):
        weights = functional.max_pool2d(scores.view_as(target[:, 0]), 3, 1, 1) + BACKGROUND_WEIGHT
        errors = (features - target).square().mean(1)
        losses.append((errors * weights).sum() / weights.sum() / target.var())
    return torch.stack(losses).mean()
