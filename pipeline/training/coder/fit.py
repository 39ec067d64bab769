"""Fitting the reader and the heads to stored tokens."""

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional

from pipeline.models.coding.reader import PatchReader
from pipeline.models.heads import FEATURE_COUNT, Heads
from pipeline.taxonomy import HEAD_DIMENSIONS
from pipeline.training.coder.targets import TARGET_COLUMNS, get_columns

BATCH_SIZE = 64
LEARNING_RATE = 1e-3
WEIGHT_DECAY = 0.2
LOSS_WEIGHTS = {
    "validity": 1.5,
    "conveyance": 1.5,
    "locomotion": 1.5,
    "objects": 1.5,
    "support_surface": 0.7,
    "attention": 0.3,
    "zone": 0.5,
    "perceived_sex": 0.3,
    "facing": 0.6,
}
ACTION_LOSS_WEIGHT = 0.7
# The features have a norm of 1, so the heads' weights are this much larger than usual.
FEATURE_SCALE = FEATURE_COUNT**0.5
OBJECT_COLUMNS = get_columns("objects")


def build_targets(examples: pd.DataFrame) -> torch.Tensor:
    """Return TARGET_COLUMNS, with left and right swapped for the mirrored examples."""
    targets = examples[TARGET_COLUMNS].copy()
    sides = ["facing.left", "facing.right"]
    is_mirrored = examples["is_mirrored"]
    targets.loc[is_mirrored, sides] = targets.loc[is_mirrored, sides[::-1]].to_numpy()
    return torch.tensor(targets.to_numpy(np.float32))


def build_action_targets(examples: pd.DataFrame) -> torch.Tensor:
    """Return the index of each Stanford 40 example's action, and -1 for all other examples.

    Learning these too makes the reader tell a phone from a cigarette or a camera.
    """
    actions = examples["file"].str.rpartition("_")[0].where(examples["set"] == "stanford40")
    return torch.tensor(pd.factorize(actions)[0])


def compute_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return the weighted sum of each dimension's cross-entropy, where `targets` is not NaN."""
    log_probabilities = []
    for name, dimension in HEAD_DIMENSIONS.items():
        normalize = functional.logsigmoid if dimension.multiple else nn.LogSoftmax(1)
        weight = LOSS_WEIGHTS.get(name, 1)
        log_probabilities.append(weight * normalize(logits[:, get_columns(name)]))
    absent = (1 - targets[:, OBJECT_COLUMNS]).nan_to_num()
    absent_loss = -(absent * functional.logsigmoid(-logits[:, OBJECT_COLUMNS])).sum()
    present_loss = -(targets.nan_to_num() * torch.cat(log_probabilities, 1)).sum()
    return (present_loss + LOSS_WEIGHTS["objects"] * absent_loss) / len(logits)


def fit_coder(
    tokens: np.ndarray, boxes: np.ndarray, examples: pd.DataFrame, epoch_count: int
) -> tuple[PatchReader, Heads]:
    """Return a new reader and heads. `tokens` and `boxes` have a row for each example."""
    torch.manual_seed(0)
    targets = build_targets(examples)
    actions = build_action_targets(examples)
    action_head = nn.Linear(FEATURE_COUNT, int(actions.max()) + 1)
    reader = PatchReader()
    heads = nn.Linear(FEATURE_COUNT, len(TARGET_COLUMNS))
    nn.init.normal_(heads.weight, std=0.005)
    heads.bias.data = torch.logit(targets.nanmean(0).clamp(1e-4, 0.5))
    decayed_parameters = [*reader.parameters(), *action_head.parameters(), heads.weight]
    groups: list[dict] = [{"params": decayed_parameters}, {"params": heads.bias, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    batch_count = len(targets) // BATCH_SIZE
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, epoch_count * batch_count, pct_start=0.1, anneal_strategy="linear"
    )
    batch_tokens = torch.empty(BATCH_SIZE, *tokens.shape[1:])
    for epoch in range(epoch_count):
        losses = []
        for indices in torch.randperm(len(targets)).split(BATCH_SIZE)[:batch_count]:
            for row, index in zip(batch_tokens, indices.tolist(), strict=True):
                row.copy_(torch.from_numpy(tokens[index]))
            features = reader(batch_tokens, torch.from_numpy(boxes[indices.numpy()]))
            loss = compute_loss(heads(FEATURE_SCALE * features), targets[indices])
            action_logits = action_head(FEATURE_SCALE * features)
            action_losses = functional.cross_entropy(
                action_logits, actions[indices], ignore_index=-1, reduction="none"
            )
            loss = loss + ACTION_LOSS_WEIGHT * action_losses.mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"Epoch {epoch + 1} of {epoch_count}: loss {np.mean(losses):.3f}", flush=True)
    matrix = torch.cat([FEATURE_SCALE * heads.weight.T, heads.bias[None]]).detach().double().numpy()
    return reader.eval(), Heads({name: matrix[:, get_columns(name)] for name in HEAD_DIMENSIONS})
