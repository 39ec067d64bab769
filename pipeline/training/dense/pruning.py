"""Removing channels, and refitting each convolution to the teacher's outputs by least squares."""

import torch
from torch import nn
from torch.nn import functional

from pipeline.models.detection.dense_network import DenseDetector
from pipeline.training.dense.channels import list_layers, rank_channels, select_channels
from pipeline.training.dense.sensitivity import (
    Sensitivity,
    flatten_positions,
    measure_sensitivities,
)

# The ridge penalty toward the teacher's weights, relative to each input's variance.
RIDGE_PENALTY = 3e-3
# The positions of a batch that one convolution is fitted to.
SAMPLE_COUNT = 1536

# A feature map for each batch.
Features = list[torch.Tensor]


def prune_detector(teacher: DenseDetector, batches: Features, time_share: float) -> DenseDetector:
    """Return a copy of `teacher` whose backbone takes `time_share` of the time.

    It is fitted to give the teacher's outputs on the `batches` of pixels.
    """
    names = [layer.name for layer in list_layers()[1:]]
    sensitivities = measure_sensitivities(teacher, batches, names)
    channels = select_channels(teacher, rank_channels(sensitivities), time_share)
    pruner = Pruner(teacher, channels, sensitivities)
    pruner.refit_student(batches)
    return pruner.student


def slice_detector(teacher: DenseDetector, channels: dict[str, torch.Tensor]) -> DenseDetector:
    """Return a copy of `teacher` with only the `channels` of each group."""
    state = dict(teacher.state_dict())
    for name, input_group, output_group, _ in list_layers():
        outputs = channels.get(output_group, slice(None))
        inputs = channels.get(input_group, slice(None))
        state[f"{name}.weight"] = state[f"{name}.weight"][outputs][:, inputs]
        if f"{name}.bias" in state:
            state[f"{name}.bias"] = state[f"{name}.bias"][outputs]
    return DenseDetector(state).eval()


class Pruner:
    """Refits the `student`'s convolutions in order, so that each corrects the errors before it."""

    def __init__(
        self,
        teacher: DenseDetector,
        channels: dict[str, torch.Tensor],
        sensitivities: dict[str, Sensitivity],
    ) -> None:
        self.student = slice_detector(teacher, channels)
        self._teacher = teacher
        self._sensitivities = sensitivities
        self._output_channels = {
            layer.name: channels.get(layer.output_group, slice(None)) for layer in list_layers()
        }

    @torch.no_grad()
    def refit_student(self, batches: Features) -> None:
        """Refit on the `batches` of pixels that the sensitivities were measured on."""
        inputs = [self.student.backbone.embed_pixels(pixels) for pixels in batches]
        targets = [self._teacher.backbone.embed_pixels(pixels) for pixels in batches]
        for stage_index, stage in enumerate(self.student.backbone.stages):
            for block_index, _ in enumerate(stage.children()):
                name = f"backbone.stages.{stage_index}.{block_index}"
                inputs, targets = self._refit_block(name, inputs, targets)
            if stage_index > 0:
                self._refit_reader(f"head.narrow.{stage_index - 1}", inputs, targets)

    def _refit_block(
        self, block: str, inputs: Features, teacher_inputs: Features
    ) -> tuple[Features, Features]:
        """Return the student's and the teacher's outputs of the block."""
        hidden, teacher_hidden = inputs, teacher_inputs
        for name in (f"{block}.reduce", f"{block}.spatial"):
            teacher_hidden = _apply_layer(self._teacher, name, teacher_hidden)
            self._refit_layer(name, hidden, teacher_hidden)
            hidden = _apply_relu(_apply_layer(self.student, name, hidden))
            teacher_hidden = _apply_relu(teacher_hidden)
        name = f"{block}.shortcut"
        teacher_shortcuts = _apply_layer(self._teacher, name, teacher_inputs)
        if name in self._output_channels:
            self._refit_layer(name, inputs, teacher_shortcuts)
        shortcuts = _apply_layer(self.student, name, inputs)
        name = f"{block}.expand"
        targets = _apply_layer(self._teacher, name, teacher_hidden)
        targets = _add_features(targets, teacher_shortcuts)
        self._refit_layer(name, hidden, targets, shortcuts)
        outputs = _add_features(_apply_layer(self.student, name, hidden), shortcuts)
        return _apply_relu(outputs), _apply_relu(targets)

    def _refit_reader(self, reader: str, inputs: Features, teacher_inputs: Features) -> None:
        """Refit a convolution of the head. The normalization after it holds its bias."""
        targets = _apply_layer(self._teacher, f"{reader}.0", teacher_inputs)
        bias = self._refit_layer(f"{reader}.0", inputs, targets)
        self.student.get_buffer(f"{reader}.1.running_mean").sub_(bias)

    def _refit_layer(
        self, name: str, inputs: Features, targets: Features, offsets: Features | None = None
    ) -> torch.Tensor:
        """Fit the convolution `name` to `targets` minus `offsets`, and return its bias."""
        layer = self.student.get_submodule(name)
        assert isinstance(layer, nn.Conv2d)
        input_rows = []
        target_rows = []
        for index, weights in enumerate(self._sensitivities[name].position_weights):
            # A fifth of the weight is uniform, so that the background stays background.
            weights = weights + weights.mean() / 4
            positions = torch.multinomial(weights, SAMPLE_COUNT, replacement=True)
            rows = flatten_positions(targets[index])[positions][:, self._output_channels[name]]
            if offsets is not None:
                rows -= flatten_positions(offsets[index])[positions]
            target_rows.append(rows)
            input_rows.append(_extract_patches(layer, inputs[index], positions))
        kernel, bias = _solve_ridge(
            torch.cat(input_rows), torch.cat(target_rows), layer.weight.flatten(1).T
        )
        layer.weight.copy_(kernel.T.reshape(layer.weight.shape))
        if layer.bias is not None:
            layer.bias.copy_(bias)
        return bias


def _apply_layer(detector: DenseDetector, name: str, inputs: Features) -> Features:
    return [detector.get_submodule(name)(features) for features in inputs]


def _add_features(inputs: Features, others: Features) -> Features:
    return [features.add_(other) for features, other in zip(inputs, others, strict=True)]


def _apply_relu(inputs: Features) -> Features:
    return [features.relu_() for features in inputs]


def _extract_patches(
    layer: nn.Conv2d, features: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    """Return a row of the inputs that `layer` reads for each of its output's `positions`."""
    size, stride = layer.kernel_size[0], layer.stride[0]
    padded = functional.pad(features, [size // 2] * 4) if size > 1 else features
    patches = padded.unfold(2, size, stride).unfold(3, size, stride).permute(0, 2, 3, 1, 4, 5)
    return patches[torch.unravel_index(positions, patches.shape[:3])].flatten(1)


def _solve_ridge(
    inputs: torch.Tensor, targets: torch.Tensor, prior: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the coefficients, shrunk toward `prior`, and the intercept."""
    input_means = inputs.mean(0)
    inputs -= input_means
    gram = (inputs.T @ inputs).double()
    penalties = RIDGE_PENALTY * (gram.diagonal() + 0.01 * gram.diagonal().mean())
    moments = (inputs.T @ (targets - targets.mean(0))).double() + penalties[:, None] * prior
    coefficients = torch.linalg.solve(gram + penalties.diag(), moments).float()
    return coefficients, targets.mean(0) - input_means @ coefficients
