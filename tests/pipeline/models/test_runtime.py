"""How the networks adapt to the processor."""

import numpy as np
import pytest

from pipeline.models.runtime import cores


def test_concurrency_respects_a_limit_below_the_core_count(monkeypatch):
    """joblib takes the smallest of this variable, the affinity mask and the cgroup's quota."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(cores, "get_core_count", cores.get_core_count.__wrapped__)
    assert cores.get_cpu_concurrency() == 1


def test_arm_gets_a_model_that_is_not_quantized(monkeypatch):
    import torch

    from pipeline.models import conversion
    from pipeline.models.runtime.openvino_network import get_model_path, ov

    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    x86_path = get_model_path("detr")
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    assert get_model_path("detr") != x86_path

    class Network(torch.nn.Conv2d):
        def forward(self, pixels):
            return super().forward(pixels.permute(0, 3, 1, 2) / 255)

    network = Network(3, 4, 3)
    pixels = np.random.default_rng(0).integers(0, 255, (1, 64, 128, 3), np.uint8)
    with torch.no_grad():
        model = conversion.convert_convolutional_network(network)
        expected = network(torch.from_numpy(pixels)).numpy()
    compiled_model = ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert compiled_model(pixels)[0] == pytest.approx(expected, abs=1e-4)
