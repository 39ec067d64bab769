"""The small coder: an adapted DINOv2 under one linear head for each dimension."""

from pipeline.imagery.boxes import compute_sizes
from pipeline.imagery.sideviews import View
from pipeline.models.coding.answers import build_evidence, predict_codes
from pipeline.models.coding.context_objects import match_context_objects
from pipeline.models.coding.embedding import Embedder
from pipeline.models.protocols import Codes, Detections, Floats, Network
from pipeline.models.runtime.hub import DINOV2
from pipeline.models.weights import ModelWeights, format_coder_version


class Dinov2Coder:
    """The coder of the `cpu` profile. By default it uses the shipped heads and OpenVINO."""

    kind = "dinov2"

    def __init__(self, weights: ModelWeights | None = None, network: Network | None = None) -> None:
        weights = weights or ModelWeights.load()
        self._embedder = Embedder(network)
        self._heads = weights.heads
        self.network_version = f"{DINOV2} {self._embedder.network.precision}"
        self.weights_digest = weights.digest
        self.version = format_coder_version(self.network_version, self.weights_digest)

    def code(self, view: View, detections: Detections, dimensions: list[str]) -> Codes:
        """Return each person's codes, with the float16 evidence from which they follow."""
        evidence = build_evidence(
            self._embedder(view, detections.boxes),
            compute_visible_heights(view, detections.boxes),
            detections.scores,
            match_context_objects(detections),
        )
        values, confidence = predict_codes(self._heads, evidence.astype(float), dimensions)
        return Codes(values, confidence, evidence)


def compute_visible_heights(view: View, boxes: Floats) -> Floats:
    """Return each box's height in view pixels or in source pixels, whichever is smaller."""
    return compute_sizes(boxes)[:, 1] * min(1, len(view.pixels) / view.height)
