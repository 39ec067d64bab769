"""The plain baseline: what a researcher would write first, in float32 torch on every core."""

from pathlib import Path

import cv2
import numpy as np
import py360convert
import torch
from PIL import Image
from transformers import DetrImageProcessorPil, SiglipImageProcessorPil, SiglipVisionModel

from benchmarks.plain_detr import load_detr
from pipeline.imagery.crops import compute_crop_window
from pipeline.models.runtime import hub

SIGLIP = hub.Checkpoint(
    "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", 1501
)
COCO_PERSON_ID = 1
PERSON_THRESHOLD = 0.9


class PlainBaseline:
    """Unmodified DETR and SigLIP 2, with their own preprocessing, on the torch `device`."""

    def __init__(self, device: str = "cpu") -> None:
        self._device = device
        detr_directory = hub.DETR.download("preprocessor_config.json")
        siglip_directory = SIGLIP.download("preprocessor_config.json")
        self._detr = load_detr(detr_directory).to(device)
        self._siglip = SiglipVisionModel.from_pretrained(siglip_directory).to(device)
        self._detr_processor = DetrImageProcessorPil.from_pretrained(detr_directory)
        self._siglip_processor = SiglipImageProcessorPil.from_pretrained(siglip_directory)

    @torch.inference_mode()
    def detect(self, image: Image.Image) -> np.ndarray:
        """Return the boxes of people, in pixels of `image`, in descending order of score."""
        inputs = self._detr_processor(images=image, return_tensors="pt").to(self._device)
        (result,) = self._detr_processor.post_process_object_detection(
            self._detr(**inputs), PERSON_THRESHOLD, [image.size[::-1]]
        )
        is_person = result["labels"] == COCO_PERSON_ID
        order = result["scores"][is_person].argsort(descending=True)
        return result["boxes"][is_person][order].cpu().numpy()

    @torch.inference_mode()
    def analyze(self, path: Path) -> int:
        """Detect and embed the people in a panorama's two views, and return their number."""
        panorama = np.asarray(Image.open(path).convert("RGB"))
        person_count = 0
        for yaw in (-90, 90):
            # A 150-degree pinhole image loses the people in its middle, which would spare the
            # baseline their crops. So it pays for that projection, but analyzes Sidewalk's.
            py360convert.e2p(panorama, (150, 75), yaw, 0, (800, 1600))
            view = _cut_sideview(panorama, yaw)
            for box in self.detect(view):
                crop = view.crop(compute_crop_window(box, *view.size))
                inputs = self._siglip_processor(images=crop, return_tensors="pt").to(self._device)
                self._siglip(**inputs).pooler_output.cpu()
                person_count += 1
        return person_count


def _cut_sideview(panorama: np.ndarray, yaw: int) -> Image.Image:
    """Return the 150 x 75 degrees around `yaw`, at 1600 x 800 pixels."""
    height, width = panorama.shape[:2]
    left = round(width * (105 + yaw) / 360)
    top = round(height * 52.5 / 180)
    pixels = panorama[top : height - top, left : left + round(width * 150 / 360)]
    resized = cv2.resize(pixels, (1600, 800), interpolation=cv2.INTER_AREA)
    return Image.fromarray(np.asarray(resized))
