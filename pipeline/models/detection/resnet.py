"""A bottleneck ResNet of any widths, with batch normalization folded into its convolutions."""

from collections.abc import Mapping

import torch
from torch import nn
from torch.nn import functional

State = Mapping[str, torch.Tensor]

STAGE_DEPTHS = (3, 4, 6, 3)


def _build_convolution(state: State, name: str, stride: int = 1) -> nn.Conv2d:
    out_channels, in_channels, kernel_size, _ = state[f"{name}.weight"].shape
    return nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding=kernel_size // 2)


class Bottleneck(nn.Module):
    """A residual block. The first of a stage has a convolution as its shortcut."""

    def __init__(self, state: State, prefix: str, stride: int) -> None:
        super().__init__()
        self.reduce = _build_convolution(state, f"{prefix}.reduce")
        self.spatial = _build_convolution(state, f"{prefix}.spatial", stride)
        self.expand = _build_convolution(state, f"{prefix}.expand")
        self.shortcut: nn.Module = nn.Identity()
        if f"{prefix}.shortcut.weight" in state:
            self.shortcut = _build_convolution(state, f"{prefix}.shortcut", stride)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = self.spatial(self.reduce(features).relu_()).relu_()
        return self.expand(hidden).add_(self.shortcut(features)).relu_()


class ResNet(nn.Module):
    """The backbone with the widths and weights of `state`."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self.stem = _build_convolution(state, "stem", stride=2)
        self.stages = nn.ModuleList()
        for stage_index, depth in enumerate(STAGE_DEPTHS):
            blocks = nn.Sequential()
            for block_index in range(depth):
                stride = 2 if stage_index > 0 and block_index == 0 else 1
                blocks.append(Bottleneck(state, f"stages.{stage_index}.{block_index}", stride))
            self.stages.append(blocks)
        self.load_state_dict(state)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]) * 255, persistent=False)
        self.std = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]) * 255, persistent=False)

    def embed_pixels(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return the first stage's input, for RGB pixels (N, H, W, 3) from 0 to 255."""
        centered = pixels.permute(0, 3, 1, 2).float() - self.mean.view(1, 3, 1, 1)
        features = self.stem(centered / self.std.view(1, 3, 1, 1)).relu_()
        return functional.max_pool2d(features, 3, stride=2, padding=1)

    def forward(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        """Return the last three stages' features."""
        feature_maps = [self.embed_pixels(pixels)]
        for stage in self.stages:
            feature_maps.append(stage(feature_maps[-1]))
        return feature_maps[2:]
