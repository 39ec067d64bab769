"""What an ingest did with each file that the user gave."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

from django.template.defaultfilters import pluralize

ADDED = "added"
DUPLICATE = "duplicate"
THINNED = "thinned"
REPLACED = "replaced"
SET_ASIDE = "set aside"
UPDATED = "updated"
# Those that need attention come first.
OUTCOMES = (SET_ASIDE, DUPLICATE, THINNED, REPLACED, UPDATED, ADDED)


class FileOutcome(TypedDict):
    """The file `name`, one of OUTCOMES, and a sentence or empty text."""

    name: str
    outcome: str
    detail: str


def merge_frame_outcomes(name: str, outcomes: list[FileOutcome]) -> FileOutcome:
    """Return the outcome of the video `name`, given those of its frames."""
    added_count = sum(row["outcome"] in (ADDED, REPLACED) for row in outcomes)
    if not added_count:
        return FileOutcome(name=name, outcome=outcomes[0]["outcome"], detail=outcomes[0]["detail"])
    detail = f"{added_count:,} frame{pluralize(added_count)}."
    return FileOutcome(name=name, outcome=ADDED, detail=detail)


def sort_outcomes(outcomes: Iterable[FileOutcome]) -> list[FileOutcome]:
    """Sort in the order of OUTCOMES, and then by name."""
    return sorted(outcomes, key=lambda row: (OUTCOMES.index(row["outcome"]), row["name"]))


def format_outcome_counts(outcomes: Iterable[FileOutcome]) -> str:
    """Return text such as "6 added, 1 duplicate, 1 set aside"."""
    counts = Counter(row["outcome"] for row in outcomes)
    return ", ".join(f"{counts[name]:,} {name}" for name in reversed(OUTCOMES) if counts[name])
