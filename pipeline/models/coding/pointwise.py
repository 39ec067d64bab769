"""Preparing the small coder's linear layers for int8."""

import torch
from torch.nn import functional

from pipeline.models.coding.dinov2_network import CoderNetwork


class PointwiseConvolution(torch.nn.Module):
    """A linear layer as a 1 x 1 convolution, which OpenVINO runs fast in int8 even without VNNI.

    Outlying input channels are scaled into the weights first (SmoothQuant). `input_peaks` holds
    each channel's largest absolute value.
    """

    def __init__(self, linear: torch.nn.Linear, input_peaks: torch.Tensor) -> None:
        super().__init__()
        weight = linear.weight.detach()
        scale = (input_peaks**0.6 / weight.abs().amax(0) ** 0.4).clamp(min=1e-3)
        self.inverse_scale = 1 / scale
        self.weight = (weight * scale)[:, :, None, None]
        self.bias = linear.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """Apply the linear layer to tokens of shape (N, tokens, channels)."""
        image = (tokens * self.inverse_scale).unsqueeze(1).permute(0, 3, 1, 2)
        return functional.conv2d(image, self.weight, self.bias).permute(0, 2, 3, 1)[:, 0]


def replace_linear_layers(network: CoderNetwork, examples: list[tuple[torch.Tensor, ...]]) -> None:
    """Replace the blocks' linear layers by pointwise convolutions, calibrated on `examples`."""
    linear_layers = {
        path: module
        for path, module in network.backbone.named_modules()
        if isinstance(module, torch.nn.Linear)
    }
    input_peaks: dict[torch.nn.Module, torch.Tensor] = {}

    def record_peaks(module: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        peaks = inputs[0].abs().amax((0, 1))
        input_peaks[module] = torch.maximum(input_peaks.get(module, peaks), peaks)

    for layer in linear_layers.values():
        layer.register_forward_pre_hook(record_peaks)
    for inputs in examples:
        network(*inputs)
    for path, layer in linear_layers.items():
        network.backbone.set_submodule(path, PointwiseConvolution(layer, input_peaks[layer]))
