"""Estimate each profile's server requests and duration from a study and its trials."""

from typing import Any

import numpy as np

from pipeline.models.profiles import PROFILES, resolve_model_names
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.studies import reanalysis, request_statistics
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.progress import format_duration, get_seconds_per_photo

DESCRIPTIONS = {
    "cpu": "A detector derived from DETR, and DINOv2, on any processor. No set-up.",
    "gpu": "The same models, batched on an NVIDIA GPU.",
    "paper": "SAM3, PatchFusion and Qwen3-VL, as published. Needs a GPU and a vLLM server.",
    "cascade": "As paper, but the server is asked only where the small models are unsure.",
}
SERVED_PROFILES = ("paper", "cascade")
# The share of people and of pairs that a cascade escalates, until a trial has measured it.
DEFAULT_ESCALATION_RATE = 0.25


def estimate_profile_costs(study: Study) -> list[dict[str, Any]]:
    """Return each profile's `request_count` and formatted `duration` for analyzing every photo.

    Either is None until something has measured it.
    """
    photo_count = reanalysis.get_readable_photos(study).count()
    view_count = study.sideviews.count()
    cases_per_view = _get_cases_per_view(study)
    candidates = [*study.trials.all(), study]
    rows = []
    for profile, description in DESCRIPTIONS.items():
        measured_studies = [other for other in candidates if _is_analyzed_only_by(other, profile)]
        request_count: int | None = 0
        if profile in SERVED_PROFILES:
            rates = _get_request_rates(profile, measured_studies)
            request_count = _estimate_request_count(view_count, cases_per_view, rates)
        rows.append(
            {
                "name": profile,
                "description": description,
                "is_in_use": _has_profile(study, profile),
                "request_count": request_count,
                "duration": _estimate_duration(photo_count, measured_studies),
            }
        )
    return rows


def _get_cases_per_view(study: Study) -> dict[str, float] | None:
    """Return the mean numbers of `people` and of `pairs`, or None if no view is analyzed."""
    counts = Selection(study).sample.get_values("count").astype(float)
    if not len(counts):
        return None
    return {"people": counts.mean(), "pairs": np.mean(counts * (counts - 1) / 2)}


def _get_request_rates(profile: str, measured_studies: list[Study]) -> dict[str, float]:
    """Return the share of `people` and of `pairs` that `profile` sends to the server."""
    if profile != "cascade":
        return {"people": 1, "pairs": 1}
    rates = {"people": DEFAULT_ESCALATION_RATE, "pairs": DEFAULT_ESCALATION_RATE}
    for study in measured_studies:
        for totals in request_statistics.get_request_totals(study):
            rates[totals["kind"]] = totals["asked"] / totals["cases"]
    return rates


def _estimate_request_count(
    view_count: int, cases_per_view: dict[str, float] | None, rates: dict[str, float]
) -> int | None:
    if cases_per_view is None:
        return None
    return round(view_count * sum(count * rates[kind] for kind, count in cases_per_view.items()))


def _estimate_duration(photo_count: int, measured_studies: list[Study]) -> str | None:
    for study in measured_studies:
        if seconds_per_photo := get_seconds_per_photo(study.photos.all()):
            return format_duration(seconds_per_photo * photo_count)
    return None


def _has_profile(study: Study, profile: str) -> bool:
    return resolve_model_names(**study.profile) == PROFILES[profile]


def _is_analyzed_only_by(study: Study, profile: str) -> bool:
    """Return whether `study` has `profile`, and holds no view from before it was chosen."""
    if not _has_profile(study, profile):
        return False
    coder_kinds = [model_set.coder_kind for model_set in Selection(study).model_sets]
    return coder_kinds == [PROFILES[profile]["coder"]]
