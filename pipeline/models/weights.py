"""The fitted weights of the small coder and judge: those shipped, or a study's refit."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.models.heads import Heads
from pipeline.models.protocols import Floats

# Written by `python -m pipeline.training.coder.train`.
HEADS_PATH = Path(__file__).with_name("heads.npz")
# Increment this when a converted network changes, so that every machine converts it again.
CONVERSION_VERSION = 6


@dataclass(frozen=True)
class ModelWeights:
    """The coder's heads and the judge's coefficients, with a digest that identifies them.

    `judge` is None if the judge keeps its shipped coefficients.
    """

    heads: Heads
    judge: Floats | None
    digest: str

    @classmethod
    def load(cls, packed: bytes | None = None) -> "ModelWeights":
        """Load the output of `pack_weights`, or by default the shipped weights."""
        packed = packed or HEADS_PATH.read_bytes()
        with np.load(io.BytesIO(packed)) as archive:
            arrays = {name: archive[name].astype(float) for name in archive.files}
        judge = arrays.pop("judge", None)
        return cls(Heads(arrays), judge, hashlib.sha256(packed).hexdigest()[:7])


def pack_weights(heads: Heads, judge: Floats | None = None) -> bytes:
    """Serialize the heads and the judge's coefficients as a float32 .npz archive."""
    arrays: dict[str, Any] = {
        name: array.astype(np.float32) for name, array in heads.weights.items()
    }
    if judge is not None:
        arrays["judge"] = judge.astype(np.float32)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def format_coder_version(coder_network: str, weights_digest: str) -> str:
    """Return the small coder's version, from `Profile.coder_network` and the heads' digest."""
    return f"{coder_network}, heads {weights_digest}"
