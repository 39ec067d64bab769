"""The four models of a profile, and the data that passes between them.

A box is (x1, y1, x2, y2) in view pixels, with the origin at the top left. A model's `version` is
stored with its results, and must change whenever they would.

A model may also have a `concurrency` attribute: the number of photos that keeps it busy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.imagery.sideviews import View

Floats = NDArray[np.float64]

PARTS = ("detector", "distance", "coder", "judge")


@dataclass(frozen=True)
class Detections:
    """People as N x 4 boxes with N scores, and the boxes of context objects by COCO name.

    `object_boxes` has a key only for a class that the detector supports. `candidates` is optional
    and used only for blurring: by COCO name, the boxes above and also those with far lower scores.
    """

    boxes: Floats
    scores: Floats
    object_boxes: dict[str, Floats] = field(default_factory=dict)
    candidates: dict[str, Floats] | None = None


@dataclass(frozen=True)
class Codes:
    """A coder's output, with one row for each person and one column for each dimension.

    `confidence` holds probabilities, or NaN where the coder has none. `embeddings` is the evidence
    from which refitted heads can code a person again. `problems` maps the index of each uncoded
    row to the cause. The small coder's `values` have the extra column `facing`, for the judge.
    """

    values: pd.DataFrame
    confidence: pd.DataFrame
    embeddings: NDArray[np.float16] | None = None
    problems: dict[int, str] = field(default_factory=dict)


class Network(Protocol):
    """A neural network on some runtime. `precision` becomes part of a model's version."""

    precision: str

    def __call__(self, items: Sequence[Sequence[np.ndarray]]) -> list[list[np.ndarray]]:
        """Return the output arrays for each item's input arrays. None has a batch axis."""


class Detector(Protocol):
    """Finds people and context objects."""

    version: str

    def detect(self, view: View) -> Detections:
        """Return the detections in `view`, in any order."""


class Coder(Protocol):
    """Assigns values from the codebook to people."""

    version: str

    def code(self, view: View, detections: Detections, dimensions: list[str]) -> Codes:
        """Return the codes of `dimensions`, with one row for each box in `detections`."""


class DistanceEstimator(Protocol):
    """Estimates where people stand."""

    version: str

    def locate(self, view: View, boxes: Floats, codes: pd.DataFrame) -> Floats:
        """Return N x 2 positions on the ground, in meters right of and ahead of the camera."""


class PairJudge(Protocol):
    """Estimates which people are together."""

    version: str

    def judge(self, view: View, boxes: Floats, codes: pd.DataFrame, positions: Floats) -> Floats:
        """Return the N x N symmetric probabilities that two people are together."""


@dataclass(frozen=True)
class Profile:
    """One model for each part. `concurrency` is the number of photos to analyze at a time."""

    detector: Detector
    distance: DistanceEstimator
    coder: Coder
    judge: PairJudge
    concurrency: int = 1

    @property
    def versions(self) -> dict[str, str]:
        """Each part's version. It is text for display and comparison, and is never parsed."""
        return {part: getattr(self, part).version for part in PARTS}

    @property
    def kinds(self) -> dict[str, str]:
        """Each part's key in `profiles.MODELS`, or "" for a model that declares no `kind`."""
        return {part: _get_kind(getattr(self, part)) for part in PARTS}

    @property
    def coder_network(self) -> str:
        """The checkpoint and precision of the small coder's network, or "" for other coders."""
        return self._get_coder_attribute("network_version")

    @property
    def weights_digest(self) -> str:
        """The digest of the small coder's heads, or "" for other coders."""
        return self._get_coder_attribute("weights_digest")

    def _get_coder_attribute(self, name: str) -> str:
        return getattr(self.coder, name, "") if _get_kind(self.coder) else ""


def _get_kind(model: Any) -> str:
    # `kind` is not inherited. Otherwise, recoding would overwrite the results of a plugin that
    # subclasses a built-in model.
    return vars(type(model)).get("kind", "")
