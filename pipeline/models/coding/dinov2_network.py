"""The small coder's network in torch: DINOv2, frozen, under a trained reader of its patches."""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from transformers import Dinov2Model

from pipeline.models.coding.embedding import GRID_SIZE, INPUT_SIZE
from pipeline.models.coding.reader import load_reader

# The layers whose tokens are read. The earlier one still encodes the limbs' positions.
TOKEN_LAYERS = (8, 12)


class Backbone(nn.Module):
    """DINOv2 at INPUT_SIZE, with ImageNet's normalization of its input."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        dinov2 = Dinov2Model.from_pretrained(directory).requires_grad_(False)
        embeddings = dinov2.embeddings
        self.embed = embeddings.patch_embeddings.projection
        self.layers = dinov2.encoder.layer
        tokens = functional.pad(embeddings.cls_token, (0, 0, 0, GRID_SIZE**2))
        positions = embeddings.interpolate_pos_encoding(tokens, INPUT_SIZE, INPUT_SIZE)
        self.offsets = nn.Buffer(tokens + positions)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1) * 255)
        self.std = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1) * 255)
        self.norm = dinov2.layernorm

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return the class token and the patches, with the channels of all TOKEN_LAYERS."""
        patches = self.embed((pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        tokens = functional.pad(patches.flatten(2).transpose(1, 2), (0, 0, 1, 0)) + self.offsets
        outputs = []
        for number, layer in enumerate(self.layers, 1):
            tokens = layer(tokens)
            if number in TOKEN_LAYERS:
                outputs.append(self.norm(tokens))
        return torch.cat(outputs, 2)


class CoderNetwork(nn.Module):
    """The checkpoint in `directory` under `reader`, which takes its tokens and the boxes."""

    def __init__(self, directory: Path, reader: nn.Module) -> None:
        super().__init__()
        self.backbone = Backbone(directory)
        self.reader = reader

    def forward(self, pixels: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        """Return the reader's output, for RGB crops (N, H, W, 3) and boxes in their fractions."""
        return self.reader(self.backbone(pixels), boxes)


def load_coder(directory: Path) -> CoderNetwork:
    """Return the checkpoint in `directory` under the shipped reader, in evaluation mode."""
    return CoderNetwork(directory, load_reader()).eval()
