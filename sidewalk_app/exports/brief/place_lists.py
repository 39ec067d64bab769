"""The places that the brief lists, and marks on its map."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import inf
from typing import Any

import pandas as pd

from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.exports.brief.corrections import PLACE_COLUMNS, substitute_estimates
from sidewalk_app.exports.brief.sentences import describe_score
from sidewalk_app.maps import evidence
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.selectors import UnitType
from sidewalk_app.maps.seats.shortlist import (
    DISCLAIMER,
    PART_TITLES,
    ShortlistOptions,
    build_shortlist,
)

CANDIDATE_COUNT = 30
GATHERING_COUNT = 5
PASSING_COUNT = 3
SEAT_MARKERS = "ABCDE"
# A list has a `heading`, a `kind` that colors its markers, and `rows`.
type PlaceList = dict[str, Any]


def build_place_lists(
    selection: Selection, places: Places, table: pd.DataFrame, study_sdi: float
) -> list[PlaceList]:
    """Return the lists that are not empty, numbered in one sequence.

    `table` is the result of `build_place_table`. A place is ranked only if its interval excludes
    `study_sdi`. If none is, the one list has the places where the most people were seen.
    """
    study = selection.study
    rankings = evidence.rank_places(study, places, table, CANDIDATE_COUNT)
    gathering = [row for row in rankings["lingering"] if (row["sdi_low"] or 0) > study_sdi]
    passing = [row for row in rankings["corridors"] if (row["sdi_high"] or inf) < study_sdi]
    groups = [
        ("gathering", "Where people stop and gather", gathering[:GATHERING_COUNT]),
        ("passing", "Busy, but people mostly pass", passing[:PASSING_COUNT]),
    ]
    if not gathering and not passing:
        busiest_places = evidence.find_busiest_places(study, places, table, GATHERING_COUNT)
        groups = [("plain", "Where the most people were seen", busiest_places)]
    place_lists = []
    first_number = 1
    for kind, heading, rows in groups:
        if rows:
            estimates = [substitute_estimates(selection, row, PLACE_COLUMNS) for row in rows]
            numbered_rows = _number_rows(estimates, kind, first_number)
            place_lists.append({"kind": kind, "heading": heading, "rows": numbered_rows})
            first_number += len(rows)
    return place_lists


def build_seat_list(
    selection: Selection, unit_type: UnitType, options: ShortlistOptions
) -> PlaceList | None:
    """Return the top of the seat shortlist with letters as markers, or None if it ranks nothing.

    It lists places of `unit_type`, unless `options` name a type.
    """
    options = replace(options, unit_type=options.unit_type or unit_type)
    shortlist = build_shortlist(selection, options)
    if shortlist.candidate_count < 2 or shortlist.rows.empty:
        return None
    rows = [
        {name: row[name] for name in ("lat", "lon", "stability")}
        | {"kind": "seats", "marker": letter, "label": row["place_label"]}
        | {"detail": f"{row['reason']} Its place on this list is {row['stability'].lower()}."}
        for letter, row in zip(SEAT_MARKERS, convert_to_records(shortlist.rows), strict=False)
    ]
    weights = ", ".join(
        f"{PART_TITLES[name].lower()} {weight:.0%}" for name, weight in shortlist.weights.items()
    )
    return {
        "kind": "seats",
        "heading": "Where seats may be missing",
        "introduction": DISCLAIMER,
        "rows": rows,
        "notes": [f"The list weighs {weights}.", *shortlist.notes],
    }


def _number_rows(
    rows: Iterable[Mapping[str, Any]], kind: str, first_number: int
) -> list[dict[str, Any]]:
    return [
        {name: row[name] for name in ("lat", "lon", "sdi", "count")}
        | {"kind": kind, "marker": str(number), "label": row["place_label"]}
        | {"detail": describe_score(row)}
        for number, row in enumerate(rows, first_number)
    ]
