"""Estimates of a fetch's download size and analysis time."""

from typing import NamedTuple

from pipeline.models.profiles import PROFILES, resolve_model_names
from pipeline.models.runtime.cores import get_core_count
from sidewalk_app.imagery.models import Fetch
from sidewalk_app.studies.progress import format_duration, get_seconds_per_photo

# Core-seconds for one panorama with the cpu profile, from docs/operator/speed.md.
TYPICAL_CORE_SECONDS = 1.8
# The estimate assumes no further speed-up from more cores than this.
MAX_ESTIMATED_CORES = 4


class CostEstimate(NamedTuple):
    """The download size and the analysis time, in words. `time` is None if it is unknown."""

    size: str
    time: str | None


def estimate_cost(fetch: Fetch) -> CostEstimate:
    """Estimate the cost of the photos in `fetch.coverage`, at the study's measured speed if any."""
    assert fetch.coverage
    seconds_per_photo = get_seconds_per_photo(fetch.study.photos.all())
    if not seconds_per_photo and resolve_model_names(**fetch.study.profile) == PROFILES["cpu"]:
        seconds_per_photo = TYPICAL_CORE_SECONDS / min(get_core_count(), MAX_ESTIMATED_CORES)
    size = _format_size(fetch.coverage["bytes"])
    if not seconds_per_photo:
        return CostEstimate(size, None)
    return CostEstimate(size, format_duration(seconds_per_photo * fetch.coverage["chosen"]))


def _format_size(byte_count: float) -> str:
    if byte_count >= 1e9:
        return f"{byte_count / 1e9:,.1f} GB"
    return f"{byte_count / 1e6:,.0f} MB"
