"""A module for SIDEWALK_PLUGIN, whose detector and coder take no time.

Every view has three people, two of them side by side. It imports nothing from the tests, so that
it also runs in the checkout of an earlier release.
"""

from functools import cache

import numpy as np
import pandas as pd

from pipeline.imagery.sideviews import View
from pipeline.models.profiles import MODELS, PROFILES
from pipeline.models.protocols import Codes, Detections

BOXES = np.array([[100, 200, 140, 320], [142, 200, 182, 320], [400, 190, 450, 340]], float)
WALKER_CODES = {
    "validity": "person",
    "posture": "walking",
    "locomotion": "moving",
    "conveyance": "none",
    "objects": "",
}


class InstantDetector:
    version = "instant 1"
    concurrency = 1

    def detect(self, view: View) -> Detections:
        return Detections(BOXES, np.ones(len(BOXES)))


class InstantCoder:
    version = "instant 1"

    def code(self, view: View, detections: Detections, dimensions: list[str]) -> Codes:
        return _build_codes(tuple(dimensions))


@cache
def _build_codes(dimensions: tuple[str, ...]) -> Codes:
    rows = range(len(BOXES))
    values = pd.DataFrame("unclear", rows, list(dimensions)).assign(**WALKER_CODES)
    return Codes(values, pd.DataFrame(1.0, rows, list(dimensions)))


MODELS["detector"]["instant"] = f"{__name__}:InstantDetector"
MODELS["coder"]["instant"] = f"{__name__}:InstantCoder"
PROFILES["cpu"] |= {"detector": "instant", "coder": "instant"}
