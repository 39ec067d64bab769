"""How much the detector's outputs depend on each convolution's input channels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import nn

from pipeline.models.detection.dense_network import DenseDetector
from pipeline.training.dense.loss import OBJECT_LOSS_WEIGHT


@dataclass
class Sensitivity:
    """Sums over all positions of one convolution's input.

    `input_moments` is the second moment of the input with a leading constant channel, in which each
    position is weighted by the norm of its gradient. `gradient_moments` is the second moment of
    that gradient. `position_weights` has the norms of the output's gradient, for each batch.
    """

    input_moments: torch.Tensor = field(default_factory=lambda: torch.zeros(()))
    gradient_moments: torch.Tensor = field(default_factory=lambda: torch.zeros(()))
    position_weights: list[torch.Tensor] = field(default_factory=list)

    def compute_covariance(self) -> torch.Tensor:
        """Return the weighted covariance of the input channels."""
        moments = self.input_moments.double() / self.input_moments[0, 0]
        return moments[1:, 1:] - torch.outer(moments[0, 1:], moments[0, 1:])


def flatten_positions(features: torch.Tensor) -> torch.Tensor:
    """Return (N, C, H, W) features with a row for each position."""
    return features.permute(0, 2, 3, 1).flatten(0, 2)


def measure_sensitivities(
    detector: DenseDetector, batches: Iterable[torch.Tensor], names: Iterable[str]
) -> dict[str, Sensitivity]:
    """Return the sensitivity of each convolution in `names`, over `batches` of pixels."""
    sensitivities: dict[str, Sensitivity] = defaultdict(Sensitivity)
    handles = []
    for name in names:
        layer = detector.get_submodule(name)
        handles.append(layer.register_forward_pre_hook(partial(_watch_input, sensitivities[name])))
        handles.append(layer.register_forward_hook(partial(_watch_output, sensitivities[name])))
    detector.requires_grad_(False)
    for pixels in batches:
        person_outputs, object_outputs = detector(pixels.float().requires_grad_())
        object_term = OBJECT_LOSS_WEIGHT**0.5 * _project_outputs(object_outputs)
        (_project_outputs(person_outputs) + object_term).backward()
    for handle in handles:
        handle.remove()
    return dict(sensitivities)


def _project_outputs(outputs: torch.Tensor) -> torch.Tensor:
    """Return a random projection, whose gradient's second moment is the Fisher information."""
    scores = outputs[..., :-4].detach().sigmoid()
    box_variances = scores.amax(-1, keepdim=True).square().expand(-1, -1, 4)
    variances = torch.cat([scores * (1 - scores), box_variances], -1)
    return (outputs * variances.sqrt() * torch.randn_like(outputs)).sum()


def _watch_input(sensitivity: Sensitivity, _: nn.Module, inputs: tuple) -> torch.Tensor:
    # A new view receives only the gradient that passes through this convolution.
    features = inputs[0].view_as(inputs[0])
    values = flatten_positions(features.detach())

    def add_moments(gradient: torch.Tensor) -> None:
        gradient = flatten_positions(gradient)
        norms = gradient.norm(dim=1)
        # Positions are sampled in proportion to their weights, which is cheaper than weighting all.
        sample_count = min(len(norms), 1024)
        indices = torch.multinomial(norms, sample_count, replacement=True)
        weight = norms.sum() / sample_count
        rows = nn.functional.pad(values[indices], (1, 0), value=1)
        gradient = gradient[indices] / norms[indices, None].sqrt()
        sensitivity.input_moments = sensitivity.input_moments + rows.T @ rows * weight
        sensitivity.gradient_moments = sensitivity.gradient_moments + gradient.T @ gradient * weight

    features.register_hook(add_moments)
    return features


def _watch_output(sensitivity: Sensitivity, _: nn.Module, __: tuple, output: torch.Tensor) -> None:
    def add_weights(gradient: torch.Tensor) -> None:
        sensitivity.position_weights.append(flatten_positions(gradient).norm(dim=1))

    output.register_hook(add_weights)
