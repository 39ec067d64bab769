"""The unpruned detector: DETR's frozen backbone under a dense head."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from pipeline.models.detection.dense_network import DenseDetector
from pipeline.models.detection.resnet import STAGE_DEPTHS, State
from pipeline.models.runtime import hub

# Written by `python -m pipeline.training.dense.train_teacher`.
HEAD_PATH = Path(__file__).with_name("teacher_head.npz")
CHECKPOINT_PREFIX = "model.backbone.conv_encoder.model."
NORMALIZATION_EPSILON = 1e-5
# A bottleneck's convolutions, with the checkpoint's names of each and of its normalization.
BLOCK_LAYERS = {
    "reduce": ("conv1", "bn1"),
    "spatial": ("conv2", "bn2"),
    "expand": ("conv3", "bn3"),
    "shortcut": ("downsample.0", "downsample.1"),
}


def load_teacher() -> DenseDetector:
    """Return the teacher in evaluation mode."""
    state = {f"backbone.{name}": tensor for name, tensor in read_backbone_state().items()}
    with np.load(HEAD_PATH) as archive:
        state |= {f"head.{name}": torch.from_numpy(archive[name]) for name in archive.files}
    return DenseDetector(state).eval()


def read_backbone_state() -> State:
    """Return the weights of DETR's ResNet-50, in the format of `ResNet`."""
    tensors = load_file(hub.DETR.download() / "model.safetensors")
    checkpoint = {name.removeprefix(CHECKPOINT_PREFIX): value for name, value in tensors.items()}
    state = _fold_normalization(checkpoint, "conv1", "bn1", "stem")
    for stage_index, depth in enumerate(STAGE_DEPTHS):
        for block_index in range(depth):
            source = f"layer{stage_index + 1}.{block_index}."
            for name, (convolution, normalization) in BLOCK_LAYERS.items():
                if name != "shortcut" or block_index == 0:
                    target = f"stages.{stage_index}.{block_index}.{name}"
                    state |= _fold_normalization(
                        checkpoint, source + convolution, source + normalization, target
                    )
    return state


def _fold_normalization(
    checkpoint: State, convolution: str, normalization: str, target: str
) -> dict[str, torch.Tensor]:
    keys = ("running_mean", "running_var", "weight", "bias")
    mean, variance, scale, shift = (checkpoint[f"{normalization}.{key}"] for key in keys)
    factors = scale / (variance + NORMALIZATION_EPSILON).sqrt()
    return {
        f"{target}.weight": checkpoint[f"{convolution}.weight"] * factors.view(-1, 1, 1, 1),
        f"{target}.bias": shift - mean * factors,
    }
