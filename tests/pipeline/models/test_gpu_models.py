"""The `gpu` profile, which runs the networks of the `cpu` profile in torch."""

import numpy as np
import pytest

from pipeline.analysis.steps import analyze_view
from pipeline.errors import ModelError
from pipeline.imagery.boxes import compute_iou
from pipeline.models.profiles import load_profile
from pipeline.taxonomy import BOX


def test_gpu_agrees_with_cpu(street_view, monkeypatch):
    """It uses CUDA if that is available. Otherwise the same code runs on the CPU, in float32."""
    import torch

    if not torch.cuda.is_available():
        with pytest.raises(ModelError, match="NVIDIA GPU"):
            load_profile("gpu")
        monkeypatch.setenv("SIDEWALK_DEVICE", "cpu")
    cpu_people = analyze_view(street_view, load_profile("cpu")).people.table
    gpu_people = analyze_view(street_view, load_profile("gpu")).people.table
    assert abs(len(cpu_people) - len(gpu_people)) <= 2
    iou = compute_iou(cpu_people[BOX].to_numpy(), gpu_people[BOX].to_numpy())
    assert (iou.max(axis=1) > 0.5).mean() >= 0.75
    matched_conveyances = gpu_people["conveyance"].to_numpy()[iou.argmax(axis=1)]
    assert (cpu_people["conveyance"].to_numpy() == matched_conveyances).mean() >= 0.75


def test_batching_does_not_change_an_items_output(monkeypatch):
    from pipeline.models.detection.dense_network import load_detector
    from pipeline.models.runtime.torch_network import TorchNetwork

    monkeypatch.setenv("SIDEWALK_DEVICE", "cpu")
    network = TorchNetwork(load_detector(), max_batch_size=8)
    pixels = np.random.default_rng(0).integers(0, 255, (800, 1600, 3), np.uint8)
    items = [[pixels[top : top + 64, :width]] for top, width in enumerate((128, 128, 192, 128))]
    for item, batched_outputs in zip(items, network(items), strict=True):
        (single_outputs,) = network([item])
        np.testing.assert_allclose(batched_outputs[0], single_outputs[0], atol=1e-3)
