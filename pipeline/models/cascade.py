"""The cascade: the small models first, and the served ones only where those are uncertain."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.imagery.sideviews import View
from pipeline.models.distance.ground import GroundPlane
from pipeline.models.escalation import (
    CORE_DIMENSIONS,
    compute_pair_uncertainty,
    compute_person_uncertainty,
)
from pipeline.models.protocols import Coder, Codes, Detections, Floats, PairJudge
from pipeline.models.served.coder import ServedCoder
from pipeline.models.served.judge import ServedJudge

# The fraction of confident cases that are sent too, to measure how often the two models disagree.
AUDIT_RATE = 0.02


class CascadeCoder:
    """Sends a person to `served_coder` if the small coder's uncertainty exceeds `threshold`."""

    kind = "cascade"

    def __init__(self, small_coder: Coder, served_coder: ServedCoder, threshold: float) -> None:
        self._small_coder = small_coder
        self._served_coder = served_coder
        self._threshold = threshold
        self.version = _format_version(small_coder.version, threshold, served_coder.version)
        self.concurrency = served_coder.concurrency

    def code(self, view: View, detections: Detections, dimensions: list[str]) -> Codes:
        """Return the small coder's codes, replaced by the server's for the people sent to it."""
        small_codes = self._small_coder.code(view, detections, dimensions)
        is_uncertain = compute_person_uncertainty(small_codes.confidence) > self._threshold
        is_audited = ~is_uncertain & _sample_for_audit(detections.boxes)
        sent_rows = np.flatnonzero(is_uncertain | is_audited)
        sent_detections = Detections(detections.boxes[sent_rows], detections.scores[sent_rows])
        served_codes = self._served_coder.attempt(view, sent_detections, dimensions)
        problems = {int(sent_rows[index]): cause for index, cause in served_codes.problems.items()}
        # If an audit request fails, the small coder's confident codes remain.
        is_audited[list(problems)] = False

        is_accepted = (is_uncertain | is_audited)[sent_rows]
        values = small_codes.values.copy()
        values.loc[sent_rows[is_accepted], dimensions] = served_codes.values[is_accepted].to_numpy()
        confidence = small_codes.confidence.copy()
        confidence.iloc[sent_rows[is_accepted]] = np.nan

        core_columns = list(CORE_DIMENSIONS)
        disagrees = (values[core_columns] != small_codes.values[core_columns]).any(axis=1)
        # The served coder has already counted the people that were sent to it.
        view.request_counts.update(
            people=len(values) - len(sent_rows),
            people_audited=int(is_audited.sum()),
            people_disagreed=int(disagrees[is_audited].sum()),
        )
        problems = {row: cause for row, cause in problems.items() if is_uncertain[row]}
        return replace(small_codes, values=values, confidence=confidence, problems=problems)


class CascadeJudge:
    """Sends a pair to `served_judge` if the small judge's uncertainty exceeds `threshold`."""

    kind = "cascade"

    def __init__(self, small_judge: PairJudge, served_judge: ServedJudge, threshold: float) -> None:
        self._small_judge = small_judge
        self._served_judge = served_judge
        self._threshold = threshold
        self.version = _format_version(small_judge.version, threshold, served_judge.version)
        self.concurrency = served_judge.concurrency

    def judge(self, view: View, boxes: Floats, codes: pd.DataFrame, positions: Floats) -> Floats:
        """Return the small judge's probabilities, replaced by the server's for the pairs sent."""
        # The small judge was fitted to ground-plane positions, so only the server gets `positions`.
        ground_positions = GroundPlane().locate(view, boxes, codes)
        together = self._small_judge.judge(view, boxes, codes, ground_positions)
        first, second = np.triu_indices(len(boxes), 1)
        pairs = np.column_stack([first, second])
        small_probabilities = together[first, second]
        is_uncertain = compute_pair_uncertainty(small_probabilities) > self._threshold
        is_sent = is_uncertain | _sample_for_audit(boxes[pairs].reshape(len(pairs), 8))
        served_probabilities = self._served_judge.judge_pairs(
            view, boxes, positions, pairs[is_sent]
        )
        together[first[is_sent], second[is_sent]] = served_probabilities
        together[second[is_sent], first[is_sent]] = served_probabilities

        disagrees = (small_probabilities[is_sent] > 0.5) != (served_probabilities > 0.5)
        is_audited = ~is_uncertain[is_sent]
        view.request_counts.update(
            pairs=len(pairs),
            pairs_audited=int(is_audited.sum()),
            pairs_disagreed=int(disagrees[is_audited].sum()),
        )
        return together


def _format_version(small_version: str, threshold: float, served_version: str) -> str:
    return f"{small_version}; above doubt {threshold:g}, {served_version}"


def _sample_for_audit(rows: Floats) -> np.ndarray:
    """Select rows by a hash of their values, so that a second run sends the same requests."""
    return np.array([zlib.crc32(row.tobytes()) / 2**32 < AUDIT_RATE for row in rows], bool)
