"""The trained part of the small coder's network: from DINOv2's tokens to a person's features."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipeline.models.coding.embedding import GRID_SIZE, WEIGHTS_PATH
from pipeline.models.heads import FEATURE_COUNT

TOKEN_CHANNELS = 768
# The tokens' standard deviation is about this.
TOKEN_SCALE = 3.0
LOCAL_CHANNELS = 96
QUERY_COUNT = 8
HIDDEN_CHANNELS = 512
DROPOUT = 0.25


class PatchReader(nn.Module):
    """Combines four summaries of a crop. Its attribute names are the keys of the shipped weights.

    They are the mean tokens of the body's halves, the tokens that learned queries attend to, the
    strongest local responses, which find small objects, and their layout, which gives the pose.
    """

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Linear(TOKEN_CHANNELS, LOCAL_CHANNELS)
        self.positions = nn.Parameter(torch.zeros(GRID_SIZE**2, LOCAL_CHANNELS))
        self.body_embeddings = nn.Parameter(torch.zeros(2, LOCAL_CHANNELS))
        self.queries = nn.Linear(LOCAL_CHANNELS, QUERY_COUNT)
        self.values = nn.Parameter(
            torch.randn(QUERY_COUNT, TOKEN_CHANNELS, HIDDEN_CHANNELS // QUERY_COUNT) * 0.02
        )
        self.merges = nn.ModuleList(nn.Linear(4 * LOCAL_CHANNELS, LOCAL_CHANNELS) for _ in range(2))
        self.from_layout = nn.Linear(LOCAL_CHANNELS * (GRID_SIZE // 4) ** 2, HIDDEN_CHANNELS)
        self.from_means = nn.Linear(3 * TOKEN_CHANNELS, HIDDEN_CHANNELS)
        self.from_peaks = nn.Linear(LOCAL_CHANNELS + 4, HIDDEN_CHANNELS)
        self.output = nn.Linear(HIDDEN_CHANNELS, FEATURE_COUNT)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, tokens: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        """Return features with a norm of 1. `boxes` are in fractions of their crops."""
        coverage = _compute_body_coverage(boxes)
        local = self.narrow(tokens)[:, 1:] / TOKEN_SCALE
        local = functional.gelu(
            local + self.positions + 4 * coverage.transpose(1, 2) @ self.body_embeddings
        )

        attention = (
            self.queries(local).transpose(1, 2) + 2 * coverage.sum(1, keepdim=True)
        ).softmax(2)
        body_weights = coverage / (coverage.sum(2, keepdim=True) + 1e-3)
        weights = functional.pad(torch.cat([attention, body_weights], 1), (1, 0))
        pooled = self.dropout(torch.cat([weights @ tokens, tokens[:, :1]], 1) / TOKEN_SCALE)
        attended = (pooled[:, :QUERY_COUNT].transpose(0, 1) @ self.values).transpose(0, 1)

        layout = local.unflatten(1, (GRID_SIZE, GRID_SIZE))
        for merge in self.merges:
            squares = layout.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).transpose(2, 3)
            layout = functional.gelu(merge(squares.flatten(3)))

        hidden = attended.flatten(1) + self.from_means(pooled[:, QUERY_COUNT:].flatten(1)) / 2
        hidden = hidden + self.from_layout(self.dropout(layout.flatten(1)))
        hidden = hidden + self.from_peaks(torch.cat([local.amax(1), 8 * (boxes - 0.5)], 1))
        hidden = functional.gelu(functional.layer_norm(hidden, [HIDDEN_CHANNELS]))
        return functional.normalize(self.output(self.dropout(hidden)), dim=1)


def _compute_body_coverage(boxes: torch.Tensor) -> torch.Tensor:
    """Return (N, 2, patches): each patch's share in the upper and in the lower half of a box."""
    left, top, right, bottom = (boxes * GRID_SIZE).split(1, 1)
    starts = torch.arange(GRID_SIZE, device=boxes.device)

    def compute_overlap(low: torch.Tensor, high: torch.Tensor) -> torch.Tensor:
        return (high - starts).clamp(0, 1) - (low - starts).clamp(0, 1)

    middle = (top + bottom) / 2
    rows = torch.stack([compute_overlap(top, middle), compute_overlap(middle, bottom)], 1)
    return (rows[..., None] * compute_overlap(left, right)[:, None, None]).flatten(2)


def load_reader() -> PatchReader:
    """Return the reader with the shipped weights, in evaluation mode."""
    reader = PatchReader()
    with np.load(WEIGHTS_PATH) as archive:
        reader.load_state_dict({name: torch.from_numpy(archive[name]) for name in archive.files})
    return reader.eval()
