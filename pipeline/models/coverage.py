"""The codes that each small coder does not measure.

A value is listed unless the coder was shown to beat its majority baseline on held-out labels. A
dimension with fewer than two values left, or `objects` with none, is not measured at all.
"""

from pipeline.measures.coverage import FULL_COVERAGE, Coverage
from pipeline.taxonomy import DIMENSIONS

# From `benchmarks.crops` and the scorecard, by the criterion in docs/planner/accuracy.md.
DINOV2_UNMEASURED_VALUES = {
    "posture": ("running", "leaning", "crouching", "lying", "carried"),
    "conveyance": ("wheelchair", "stroller"),
    "support_surface": ("steps", "ledge", "wall"),
    "age_group": ("infant", "older_adult"),
    "objects": ("pushed_stroller", "pushed_wheelchair", "phone", "shopping_bag", "cane", "walker"),
    "attention": ("companion", "storefront", "roadway"),
    "zone": ("crosswalk", "building_entrance"),
}
# The coder of releases up to 0.3.0, whose stored results remain. It beat the baseline only in
# posture, locomotion and zone, and for bicycles. The postures and zones here had under 15 labels.
SIGLIP_UNMEASURED_VALUES = {
    "posture": ("running", "leaning", "crouching", "lying", "carried"),
    "conveyance": ("scooter", "motorcycle", "wheelchair", "stroller"),
    "zone": ("crosswalk", "building_entrance", "transit_stop", "outdoor_dining"),
    **{
        name: tuple(DIMENSIONS[name].values)
        for name in ("support_surface", "age_group", "objects", "attention", "perceived_sex")
    },
}

RETIRED_CODER_KINDS = ("siglip", "siglip-cuda", "siglip-cascade")

_DINOV2_COVERAGE = Coverage.from_values(DINOV2_UNMEASURED_VALUES)
_SIGLIP_COVERAGE = Coverage.from_values(SIGLIP_UNMEASURED_VALUES)
# A cascade keeps the small coder's codes for most people, and so has its coverage.
_COVERAGES = {
    **dict.fromkeys(("dinov2", "dinov2-cuda", "cascade"), _DINOV2_COVERAGE),
    **dict.fromkeys(RETIRED_CODER_KINDS, _SIGLIP_COVERAGE),
}


def get_coverage(coder_kind: str) -> Coverage:
    """Return a coder's coverage. Served coders, plugins and simulations lack nothing."""
    return _COVERAGES.get(coder_kind, FULL_COVERAGE)


def infer_unmeasured_columns(unmeasured_flags: set[str]) -> tuple[str, ...]:
    """Return the unmeasured columns of the coder whose export has empty `unmeasured_flags`.

    An export has no column for each activity, so its flags are the only sign of its coder.
    """
    if unmeasured_flags:
        for coverage in (_DINOV2_COVERAGE, _SIGLIP_COVERAGE):
            if unmeasured_flags.issubset(coverage.unmeasured_columns):
                return coverage.unmeasured_columns
    return ()
