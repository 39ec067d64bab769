"""Choosing the backbone's channels that are worth their time.

A removed channel is replaced by its linear prediction from the others, as in Optimal Brain Surgeon
(Hassibi and Stork, 1993). Its cost is the prediction's error times the outputs' sensitivity.
"""

from collections import defaultdict
from typing import NamedTuple

import torch

from pipeline.models.detection.dense_network import DenseDetector
from pipeline.models.detection.resnet import STAGE_DEPTHS
from pipeline.training.dense.sensitivity import Sensitivity

# Widths are multiples of this, which fills the processor's vector registers.
WIDTH_STEP = 16
# Storing an output value takes about as long as this many multiply-adds.
OUTPUT_COST = 32
DAMPING = 1e-3


class Layer(NamedTuple):
    """A convolution, the channel groups that it reads and writes, and its output's stride."""

    name: str
    input_group: str
    output_group: str
    stride: int


class Ranking(NamedTuple):
    """A group's channels from most to least useful, and the cost of removing each in turn."""

    channels: torch.Tensor
    costs: torch.Tensor


def list_layers() -> list[Layer]:
    """Return the backbone's convolutions in the order in which they run, and then its readers."""
    layers = [Layer("backbone.stem", "pixels", "stem", 2)]
    input_group = "stem"
    input_stride = 4
    for stage_index, depth in enumerate(STAGE_DEPTHS):
        stage = f"stage {stage_index}"
        stride = 4 << stage_index
        for block_index in range(depth):
            block = f"backbone.stages.{stage_index}.{block_index}"
            layers.append(Layer(f"{block}.reduce", input_group, f"{block}.reduce", input_stride))
            layers.append(Layer(f"{block}.spatial", f"{block}.reduce", f"{block}.spatial", stride))
            if block_index == 0:
                layers.append(Layer(f"{block}.shortcut", input_group, stage, stride))
            layers.append(Layer(f"{block}.expand", f"{block}.spatial", stage, stride))
            input_group = stage
            input_stride = stride
    for index in range(3):
        layers.append(Layer(f"head.narrow.{index}.0", f"stage {index + 1}", "head", 8 << index))
    return layers


def rank_channels(sensitivities: dict[str, Sensitivity]) -> dict[str, Ranking]:
    """Return the ranking of each channel group that can be pruned."""
    readers = defaultdict(list)
    for layer in list_layers()[1:]:
        readers[layer.input_group].append(sensitivities[layer.name])
    return {group: _rank_group(group_readers) for group, group_readers in readers.items()}


def _rank_group(readers: list[Sensitivity]) -> Ranking:
    """Remove the cheapest channel repeatedly. The matrices have a first axis for the readers."""
    covariances = torch.stack([reader.compute_covariance() for reader in readers])
    variances = covariances.diagonal(dim1=1, dim2=2)
    variances += DAMPING * (variances + DAMPING * variances.mean(1, keepdim=True))
    precisions = covariances.inverse()
    moments = torch.stack([reader.gradient_moments for reader in readers]).double()
    channels = torch.arange(precisions.shape[1])
    removed_channels = []
    removal_costs = []
    while len(channels):
        costs = (moments.diagonal(dim1=1, dim2=2) / precisions.diagonal(dim1=1, dim2=2)).sum(0)
        # Wide groups lose several channels at a time, which is faster.
        order = costs.argsort()
        removed, kept = order.tensor_split([max(1, len(channels) // 64)])
        removed_channels.append(channels[removed])
        removal_costs.append(costs[removed])
        channels = channels[kept]
        cross_precisions = precisions[:, removed][:, :, kept]
        slopes = -torch.linalg.solve(precisions[:, removed][:, :, removed], cross_precisions)
        precisions = precisions[:, kept][:, :, kept] + cross_precisions.mT @ slopes
        cross_moments = moments[:, removed][:, :, kept]
        cross_moments = cross_moments + moments[:, removed][:, :, removed] @ slopes / 2
        update = slopes.mT @ cross_moments
        moments = moments[:, kept][:, :, kept] + update + update.mT
    return Ranking(torch.cat(removed_channels).flip(0), torch.cat(removal_costs).flip(0))


def select_channels(
    detector: DenseDetector, rankings: dict[str, Ranking], time_share: float
) -> dict[str, torch.Tensor]:
    """Return each group's channels in a backbone that takes `time_share` of the full one's time."""
    shapes = {
        layer: detector.get_parameter(f"{layer.name}.weight").shape for layer in list_layers()
    }

    def estimate_time(widths: dict[str, int]) -> float:
        total = 0.0
        for layer, (out_channels, in_channels, kernel_size, _) in shapes.items():
            cost = widths.get(layer.input_group, in_channels) * kernel_size**2 + OUTPUT_COST
            total += cost * widths.get(layer.output_group, out_channels) / layer.stride**2
        return total

    def compute_cost_per_time(group: str) -> float:
        narrower_width = widths[group] - WIDTH_STEP
        saved_time = current_time - estimate_time(widths | {group: narrower_width})
        return float(rankings[group].costs[narrower_width : widths[group]].sum()) / saved_time

    widths = {group: len(ranking.channels) for group, ranking in rankings.items()}
    target_time = time_share * estimate_time(widths)
    while (current_time := estimate_time(widths)) > target_time:
        groups = [group for group, width in widths.items() if width > WIDTH_STEP]
        widths[min(groups, key=compute_cost_per_time)] -= WIDTH_STEP
    return {group: rankings[group].channels[:width] for group, width in widths.items()}
