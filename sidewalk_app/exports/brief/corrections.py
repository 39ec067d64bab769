"""Corrected estimates in place of raw ones, for a brief with `estimates=corrected`."""

from collections.abc import Mapping
from typing import Any

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.corrected_estimates import RANKING_COLUMN, find_correction

# By measure, the corrected column that replaces it. The map's ranking shows the same ones.
STUDY_COLUMNS = {"sdi": "sdi_corrected", "count": "count_corrected"}
PLACE_COLUMNS = STUDY_COLUMNS | {"sdi": RANKING_COLUMN}


def substitute_estimates(
    selection: Selection, row: Mapping[str, Any], columns: Mapping[str, str]
) -> dict[str, Any]:
    """Return `row` with each measure of `columns` corrected, if requested and available."""
    corrected_values = {
        measure + suffix: row[column + suffix]
        for measure, column in columns.items()
        if selection.corrected and column in row
        for suffix in ("", "_low", "_high")
    }
    return {**row, **corrected_values}


def describe_corrections(selection: Selection) -> list[str]:
    """Return the sentences that say which figures are corrected, if that was requested."""
    if not selection.corrected:
        return []
    return [
        f"Scores on the first page: {find_correction(selection, 'sdi').note} "
        f"People per view: {find_correction(selection, 'count').note} "
        "Other figures are as the software saw them, unless they say otherwise."
    ]
