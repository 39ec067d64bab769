"""The coder of the `gpu` profile."""

from functools import cache

from pipeline.models.coding.dinov2 import Dinov2Coder
from pipeline.models.coding.dinov2_network import load_coder
from pipeline.models.runtime import device, hub
from pipeline.models.runtime.torch_network import TorchNetwork
from pipeline.models.weights import ModelWeights


class CudaCoder(Dinov2Coder):
    """The small coder's network in torch."""

    kind = "dinov2-cuda"
    concurrency = device.GPU_CONCURRENCY

    def __init__(self, weights: ModelWeights | None = None) -> None:
        super().__init__(weights, _get_shared_network())


@cache
def _get_shared_network() -> TorchNetwork:
    # Without a GPU, fail before the download.
    device.require_gpu()
    return TorchNetwork(load_coder(hub.DINOV2.download()), max_batch_size=256)
