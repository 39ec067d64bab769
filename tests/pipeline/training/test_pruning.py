"""The teacher, and how it is pruned, trained and stored."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from benchmarks.plain_detr import load_detr
from pipeline.models.detection.dense_network import load_detector, save_detector
from pipeline.models.runtime import hub
from pipeline.training.dense import distillation, pruning
from pipeline.training.dense.channels import Ranking, list_layers, rank_channels, select_channels
from pipeline.training.dense.mosaic import BatchShape, Mosaic
from pipeline.training.dense.sensitivity import Sensitivity
from pipeline.training.dense.teacher import load_teacher
from tests.support.marks import write_photo


def sample_pixels(batch_size=2):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(0, 256, (batch_size, 64, 64, 3), generator=generator, dtype=torch.uint8)


def slice_to_width(detector, width):
    channels = {layer.input_group: torch.arange(width) for layer in list_layers()[1:]}
    return pruning.slice_detector(detector, channels)


@torch.no_grad()
def test_the_teachers_backbone_gives_the_features_of_detr(shared):
    backbone = load_teacher().backbone
    pixels = sample_pixels()
    normalized = ((pixels - backbone.mean) / backbone.std).permute(0, 3, 1, 2)
    detr_backbone = load_detr(hub.DETR.download()).model.backbone.model
    expected = detr_backbone(normalized).feature_maps[-1]
    torch.testing.assert_close(backbone(pixels)[-1], expected, atol=1e-3, rtol=1e-3)


def test_a_copy_and_an_unread_channel_are_ranked_last():
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(4000, 6, generator=generator)
    inputs[:, 1] = 2 * inputs[:, 0]
    rows = torch.nn.functional.pad(inputs, (1, 0), value=1)
    sensitivity = Sensitivity(rows.T @ rows, torch.tensor([1.0, 1, 1, 0, 1, 1]).diag())
    sensitivities = {layer.name: sensitivity for layer in list_layers()}
    channels, costs = rank_channels(sensitivities)["stem"]
    assert channels[-1] == 3
    assert channels[-2] in (0, 1)
    assert costs[-2:].max() < 0.01 * costs[:-2].min()


@torch.no_grad()
def test_refitting_restores_the_outputs_of_a_network_without_its_duplicate_channels():
    teacher = slice_to_width(load_detector(), 32)
    layer = teacher.get_submodule("backbone.stages.1.0.spatial")
    layer.weight[16:] = layer.weight[:16]
    layer.bias[16:] = layer.bias[:16]
    batches = [sample_pixels(16)]
    with torch.enable_grad():
        names = [layer.name for layer in list_layers()[1:]]
        sensitivities = pruning.measure_sensitivities(teacher, batches, names)
    channels = {"backbone.stages.1.0.spatial": torch.arange(16)}
    pruner = pruning.Pruner(teacher, channels, sensitivities)

    def measure_error():
        return (pruner.student.backbone(batches[0])[0] - teacher.backbone(batches[0])[0]).norm()

    sliced_error = measure_error()
    pruner.refit_student(batches)
    assert measure_error() < 0.1 * sliced_error


def test_the_cheapest_group_is_narrowed_first():
    teacher = slice_to_width(load_detector(), 32)
    groups = {layer.input_group for layer in list_layers()[1:]}
    rankings = {group: Ranking(torch.arange(32), torch.ones(32)) for group in groups}
    rankings["stage 1"] = Ranking(torch.arange(32).flip(0), torch.zeros(32))
    channels = select_channels(teacher, rankings, time_share=0.99)
    assert channels.pop("stage 1").tolist() == list(range(31, 15, -1))
    assert {len(indices) for indices in channels.values()} == {32}


def test_distillation_brings_the_student_closer_to_the_teacher(photos, monkeypatch):
    class TorchRequest:
        """Runs the teacher as OpenVINO would, without the minute that its conversion takes."""

        def __init__(self, network):
            self.network = network

        @torch.no_grad()
        def infer(self, inputs):
            return Outputs(tensor.numpy() for tensor in self.network(torch.from_numpy(inputs[0])))

    class Outputs(tuple):
        def to_tuple(self):
            return self

    write_photo(photos / "a.jpg", marks=[(288, 144, 352, 336)])
    np.save(photos / "a.npy", [[0.45, 0.3, 0.55, 0.7, 1, 0]])
    monkeypatch.setattr(distillation, "convert_convolutional_network", TorchRequest)
    monkeypatch.setattr(
        distillation, "create_requests", lambda request, count, _: [request] * count
    )
    monkeypatch.setattr(distillation, "get_batch_shape", lambda _: BatchShape(2, 64, 64, (30, 50)))
    monkeypatch.setattr(distillation, "RELATIVE_LEARNING_RATE", 0.05)
    teacher = slice_to_width(load_detector(), 32)
    student = slice_to_width(teacher, 16)
    distiller = distillation.Distiller(student, teacher, Mosaic([photos / "a.jpg"]))
    with ThreadPoolExecutor(distillation.THREAD_COUNT) as executor:
        losses = [distiller.run_step(executor, step, 1).sum() for step in range(24)]
    assert np.mean(losses[-4:]) < 0.8 * np.mean(losses[:4])


@pytest.mark.parametrize("scale", [1e-3, 1])
@torch.no_grad()
def test_a_stored_kernel_is_within_half_a_step_of_seven_bits(tmp_path, scale):
    detector = slice_to_width(load_detector(), 16)
    kernel = detector.backbone.stem.weight.normal_(generator=torch.Generator().manual_seed(0))
    kernel[0] *= scale
    save_detector(detector, tmp_path / "detector.npz")
    errors = (load_detector(tmp_path / "detector.npz").backbone.stem.weight - kernel).abs()
    assert (errors <= kernel.abs().amax((1, 2, 3), keepdim=True) / 125).all()
