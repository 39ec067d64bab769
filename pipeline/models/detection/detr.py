"""The default detector: a dense head on a pruned copy of DETR's backbone."""

import numpy as np

from pipeline.imagery.boxes import suppress_duplicate_boxes
from pipeline.imagery.sideviews import View
from pipeline.models.detection import dense
from pipeline.models.detection.framing import (
    Frame,
    build_frames,
    map_boxes_to_view,
    select_frame_boxes,
)
from pipeline.models.detection.refinement import refine_people
from pipeline.models.protocols import Detections, Floats, Network
from pipeline.models.runtime.hub import DETR

# This is low, because the coder looks at each box again, and rejects most weak ones. It would
# accept few below this score.
PERSON_THRESHOLD = 0.18
# This can be lower, because context objects only support the coder's own evidence.
OBJECT_THRESHOLD = 0.25


class DetrDetector:
    """The detector of the `cpu` profile. By default the network runs on OpenVINO."""

    kind = "detr"

    def __init__(self, network: Network | None = None) -> None:
        if network is None:
            # Deferred, so that the `gpu` profile does not load OpenVINO.
            from pipeline.models.runtime.openvino_network import OpenVinoNetwork

            network = OpenVinoNetwork("detr")
        self._network = network
        self.version = f"{DETR} pruned, {network.precision}, with a dense head, frames and windows"

    def detect(self, view: View) -> Detections:
        """Return people in descending order of score, with context objects and candidates."""
        frames = build_frames(view)
        outputs = self._network([[frame.pixels] for frame in frames])
        results = [_decode_frame(view, *pair) for pair in zip(frames, outputs, strict=True)]
        boxes, scores, class_indices = map(np.concatenate, zip(*results, strict=True))
        candidates = {}
        object_boxes = {}
        for class_index, name in enumerate(dense.CLASSES):
            is_class = class_indices == class_index
            candidates[name] = boxes[is_class]
            if name != "person":
                object_boxes[name], _ = _select_boxes(
                    boxes[is_class], scores[is_class], OBJECT_THRESHOLD
                )
        is_person = class_indices == dense.CLASSES.index("person")
        proposals = _select_boxes(boxes[is_person], scores[is_person], dense.MIN_SCORE)
        refined = refine_people(self._network, view, *proposals)
        people, person_scores = _select_boxes(*refined, PERSON_THRESHOLD)
        candidates["person"] = np.vstack([candidates["person"], people])
        return Detections(people, person_scores, object_boxes, candidates)


def _select_boxes(boxes: Floats, scores: Floats, threshold: float) -> tuple[Floats, Floats]:
    """Return the boxes that score at least `threshold` and are no duplicates, with their scores."""
    indices = suppress_duplicate_boxes(boxes, scores, threshold, dense.DUPLICATE_IOU)
    return boxes[indices], scores[indices]


def _decode_frame(
    view: View, frame: Frame, outputs: list[np.ndarray]
) -> tuple[Floats, Floats, np.ndarray]:
    """Return the result of `decode_outputs` in view pixels, limited to the frame's own boxes."""
    height, width = frame.pixels.shape[:2]
    boxes, scores, class_indices = dense.decode_outputs(outputs[0], outputs[1], height, width)
    boxes = map_boxes_to_view(view, frame, boxes)
    is_selected = select_frame_boxes(view, frame, boxes)
    return boxes[is_selected], scores[is_selected], class_indices[is_selected]
