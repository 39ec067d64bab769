"""The default detector in torch: a small feature pyramid on a ResNet's last three stages."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipeline.models.detection.dense import CLASSES, WEIGHTS_PATH
from pipeline.models.detection.resnet import ResNet, State

FINE_CHANNELS = 96
COARSE_CHANNELS = 160
# In the archive, a kernel is int8, and its name with this suffix has each output channel's scale.
SCALE_SUFFIX = ".scale"


def _build_layer(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(
        in_channels, out_channels, kernel_size, stride, padding=kernel_size // 2, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU())


class _ResidualBlock(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(_build_layer(channels, channels), _build_layer(channels, channels))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + super().forward(features)


class DenseHead(nn.Module):
    """Predicts a box at every anchor. Its attribute names are the keys of the shipped weights."""

    def __init__(self, stage_channels: Sequence[int]) -> None:
        super().__init__()
        level_channels = (FINE_CHANNELS, COARSE_CHANNELS, COARSE_CHANNELS)
        self.narrow = nn.ModuleList(
            _build_layer(in_channels, out_channels, kernel_size=1)
            for in_channels, out_channels in zip(stage_channels, level_channels, strict=True)
        )
        self.context = nn.Sequential(
            _build_layer(COARSE_CHANNELS, COARSE_CHANNELS, stride=2),
            _build_layer(COARSE_CHANNELS, COARSE_CHANNELS),
        )
        self.blocks = nn.ModuleList(_ResidualBlock(channels) for channels in level_channels)
        self.to_fine = _build_layer(COARSE_CHANNELS, 4 * FINE_CHANNELS, kernel_size=1)
        self.people = nn.ModuleList(nn.Conv2d(channels, 1 + 4, 1) for channels in level_channels)
        object_class_count = len(CLASSES) - 1
        self.things = nn.ModuleList(
            nn.Conv2d(COARSE_CHANNELS, object_class_count + 4, 1) for _ in range(2)
        )

    def forward(self, stages: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return (N, anchors, 1 + 4) for people, and (N, coarser anchors, 4 + 4) for objects."""
        return self.predict_boxes(self.build_pyramid(stages))

    def build_pyramid(self, stages: list[torch.Tensor]) -> list[torch.Tensor]:
        """Return the feature maps that the boxes are predicted from, finest first."""
        fine, middle, coarse = (
            layer(stage) for layer, stage in zip(self.narrow, stages, strict=True)
        )
        context = functional.interpolate(self.context(coarse), scale_factor=2)
        coarse = self.blocks[2](coarse + context)
        middle = self.blocks[1](middle + functional.interpolate(coarse, scale_factor=2))
        fine = self.blocks[0](fine + functional.pixel_shuffle(self.to_fine(middle), 2))
        return [fine, middle, coarse]

    def predict_boxes(self, pyramid: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the result of `forward`, from that of `build_pyramid`."""
        return _predict_anchors(self.people, pyramid), _predict_anchors(self.things, pyramid[1:])


def _predict_anchors(layers: nn.ModuleList, levels: list[torch.Tensor]) -> torch.Tensor:
    outputs = [layer(level).flatten(2) for layer, level in zip(layers, levels, strict=True)]
    return torch.cat(outputs, 2).transpose(1, 2)


class DenseDetector(nn.Module):
    """The backbone under the head, with the widths and weights of `state`."""

    def __init__(self, state: State) -> None:
        super().__init__()
        backbone_state = {
            name.removeprefix("backbone."): tensor
            for name, tensor in state.items()
            if name.startswith("backbone.")
        }
        self.backbone = ResNet(backbone_state)
        self.head = DenseHead([state[f"head.narrow.{i}.0.weight"].shape[1] for i in range(3)])
        self.load_state_dict(state)
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the head's outputs, for RGB pixels (N, H, W, 3) from 0 to 255."""
        return self.head(self.backbone(pixels))


def load_detector(path: Path = WEIGHTS_PATH) -> DenseDetector:
    """Return the detector that `save_detector` wrote to `path`, in evaluation mode."""
    with np.load(path) as archive:
        state = {
            name: torch.as_tensor(archive[name] * archive.get(name + SCALE_SUFFIX, 1))
            for name in archive.files
            if not name.endswith(SCALE_SUFFIX)
        }
    return DenseDetector(state).eval()


def save_detector(detector: DenseDetector, path: Path) -> None:
    """Write the detector's state as a .npz archive.

    Kernels are rounded to the seven bits that the conversion for OpenVINO keeps.
    """
    tensors = {}
    for name, tensor in detector.state_dict().items():
        if tensor.ndim == 4:
            scale = tensor.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / 63
            tensors[name] = (tensor / scale).round().to(torch.int8)
            tensors[name + SCALE_SUFFIX] = scale
        else:
            tensors[name] = tensor
    arrays: dict = {name: tensor.contiguous().numpy() for name, tensor in tensors.items()}
    np.savez_compressed(path, **arrays)
