"""From a person's evidence to their codes.

A person's evidence is one row that holds everything from which their codes follow: the features,
the visible height in pixels, the detector's score, and one flag for each of CONTEXT_COLUMNS. It is
stored, so that refitted heads need no pixels.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.models.coding.context_objects import CONTEXT_COLUMNS
from pipeline.models.coding.decoding import decode_codes
from pipeline.models.heads import FEATURE_COUNT, Heads
from pipeline.models.protocols import Floats
from pipeline.taxonomy import FACING

HEIGHT_INDEX = FEATURE_COUNT
SCORE_INDEX = HEIGHT_INDEX + 1
CONTEXT_START = SCORE_INDEX + 1
EVIDENCE_LENGTH = CONTEXT_START + len(CONTEXT_COLUMNS)


def build_evidence(
    features: Floats, heights: Floats, scores: Floats, context: pd.DataFrame
) -> NDArray[np.float16]:
    """Return one row of evidence for each person. `context` is from `match_context_objects`."""
    columns = [features, heights, scores, context[list(CONTEXT_COLUMNS)]]
    return np.column_stack(columns).astype(np.float16)


def is_usable_evidence(packed_row: bytes | memoryview | None) -> bool:
    """Return whether stored evidence is this coder's. That of releases up to 0.3.0 is longer."""
    row_bytes = EVIDENCE_LENGTH * np.dtype(np.float16).itemsize
    return packed_row is not None and len(packed_row) == row_bytes


def unpack_evidence(packed_rows: Sequence[bytes]) -> Floats:
    """Return evidence from the stored bytes of each float16 row. All must be usable."""
    values = np.frombuffer(b"".join(packed_rows), np.float16)
    return values.reshape(len(packed_rows), EVIDENCE_LENGTH).astype(float)


def get_features(evidence: Floats) -> Floats:
    """Return the columns of `evidence` that are the heads' input."""
    return evidence[:, :FEATURE_COUNT]


def predict_codes(
    heads: Heads, evidence: Floats, dimensions: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the codes and the confidence of each row of `evidence`, as `decode_codes` does.

    The codes have the column `facing` too, which only the pair judge reads.
    """
    features = get_features(evidence)
    probabilities = {
        name: heads.predict_probabilities(name, features) for name in (*dimensions, FACING.name)
    }
    context = dict(zip(CONTEXT_COLUMNS, evidence[:, CONTEXT_START:].T > 0, strict=True))
    heights = evidence[:, HEIGHT_INDEX]
    codes, confidence = decode_codes(probabilities, heights, evidence[:, SCORE_INDEX], context)
    return codes, confidence[dimensions]
