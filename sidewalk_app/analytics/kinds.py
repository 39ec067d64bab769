"""The two kinds of photo. Their counts are not comparable, so pages show one at a time."""

from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.studies.models import Status

SIDES_BY_KIND = {"panorama": ("left", "right"), "flat": ("flat",)}
KIND_TITLES = {"panorama": "Panoramas", "flat": "Flat photos"}
# Further values of the filter `kind`: the default of pages, and that of the API and of tables.
MAIN_KIND = "main"
ALL_KINDS = "all"


def count_views_by_kind(snapshot: StudySnapshot) -> dict[str, int]:
    """Return the number of analyzed views of each kind, or nothing unless the study has both."""

    def count_views() -> dict[str, int]:
        is_analyzed = snapshot.match_values("status", [Status.DONE])
        view_counts = {
            kind: int((snapshot.match_values("side", sides) & is_analyzed).sum())
            for kind, sides in SIDES_BY_KIND.items()
        }
        return view_counts if all(view_counts.values()) else {}

    return snapshot.get_or_compute("view_counts_by_kind", count_views)


def find_main_kind(snapshot: StudySnapshot) -> str:
    """Return the kind with more analyzed views, or "" unless the study has both.

    A tie goes to panoramas, which the method is made for.
    """
    view_counts = count_views_by_kind(snapshot)
    return max(view_counts, key=view_counts.__getitem__, default="")
