"""The detector of the `gpu` profile."""

from pipeline.models.detection.dense_network import load_detector
from pipeline.models.detection.detr import DetrDetector
from pipeline.models.runtime import device
from pipeline.models.runtime.torch_network import TorchNetwork


class CudaDetector(DetrDetector):
    """The default detector's network in torch."""

    kind = "detr-cuda"
    concurrency = device.GPU_CONCURRENCY

    def __init__(self) -> None:
        device.require_gpu()
        super().__init__(TorchNetwork(load_detector(), max_batch_size=16))
