"""Unmodified DETR, for the plain baseline."""

import json
import re
from pathlib import Path

from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

# The checkpoint uses timm's parameter names. These patterns translate them to those of
# transformers' own ResNet, which needs neither timm nor torchvision.
_RESNET_RENAMES = (
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    *((rf"layer{n + 1}\.(\d+)\.", rf"encoder.stages.{n}.layers.\1.") for n in range(4)),
    *((rf"\.conv{n + 1}\.", f".layer.{n}.convolution.") for n in range(3)),
    *((rf"\.bn{n + 1}\.", f".layer.{n}.normalization.") for n in range(3)),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
)


def load_detr(directory: Path) -> DetrForObjectDetection:
    """Load the whole of DETR from a downloaded checkpoint, in evaluation mode."""
    state_dict = {}
    for name, tensor in load_file(directory / "model.safetensors").items():
        for pattern, replacement in _RESNET_RENAMES:
            name = re.sub(pattern, replacement, name)
        if not name.endswith("num_batches_tracked"):
            state_dict[name] = tensor
    settings = json.loads((directory / "config.json").read_text())
    del settings["backbone"]
    settings["backbone_config"] = ResNetConfig.from_dict({"out_features": ["stage4"]})
    config = DetrConfig(**settings)
    return DetrForObjectDetection.from_pretrained(None, config=config, state_dict=state_dict).eval()
