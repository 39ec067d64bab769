"""What users have corrected about each person, who did it and when."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from pipeline.taxonomy import LIST_SEPARATOR
from sidewalk_app.studies.corrections import read_corrections
from sidewalk_app.studies.models import Correction, Study

HISTORY_COLUMNS = ["corrected_fields", "corrected_by", "corrected_at"]


def read_correction_history(study: Study, sideview_ids: Iterable[str]) -> pd.DataFrame:
    """Return `sideview_id`, `person_id` and HISTORY_COLUMNS for each corrected person.

    The first two are lists, and `corrected_at` is the latest time, in UTC.
    """
    corrections_by_person = defaultdict(list)
    for sideview_id, corrections in read_corrections(study, sideview_ids).items():
        for correction in corrections:
            if correction.person_key and correction.list_changed_columns():
                corrections_by_person[sideview_id, correction.person_key].append(correction)
    rows = [
        (*key, *_summarize_corrections(entries)) for key, entries in corrections_by_person.items()
    ]
    return pd.DataFrame(rows, columns=["sideview_id", "person_id", *HISTORY_COLUMNS], dtype="str")


def _summarize_corrections(corrections: list[Correction]) -> tuple[str, str | None, str | None]:
    columns = [name for correction in corrections for name in correction.list_changed_columns()]
    authors = [correction.author for correction in corrections if correction.author]
    latest_time = corrections[-1].created_at
    return (
        LIST_SEPARATOR.join(sorted(set(columns))),
        LIST_SEPARATOR.join(dict.fromkeys(authors)) or None,
        latest_time.isoformat(timespec="seconds") if latest_time else None,
    )
