"""A study's results as sentences for a reader who knows neither the method nor statistics."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from pipeline.imagery.clock import EPOCH
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.coder_limits import list_index_biases
from sidewalk_app.maps.templatetags.measures import format_number, is_known

SCORE_MEANING = (
    "The social dwelling score (SDI) runs from 1, where everyone walks by alone, to 9, where "
    "everyone sits in a group. A view is one side of a panorama, or one ordinary photo."
)
# Below this absolute correlation, the count explains under a tenth of the variance of SDI.
MAX_WEAK_CORRELATION = 0.3
_STANCES = ("walking", "standing", "sitting", "cycling")
type Row = Mapping[str, Any]


def format_date(day: date) -> str:
    """Format a date as in "3 May 2025"."""
    return f"{day.day} {day:%B %Y}"


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun, as in "1,200 views"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def describe_imagery(selection: Selection, overall: Row) -> str:
    """State how much imagery the selection has, when it was taken and how it was filtered."""
    if not len(selection.indices):
        if not selection.filters.to_parameters():
            return "The study has no analyzed photos."
        return f"No analyzed view passes the filters ({selection.filters})."
    people = format_count(overall["people"], "person", "people")
    views = format_count(overall["views"], "view")
    text = f"{people} in {views} from {format_count(overall['photos'], 'photo')}"
    days = selection.get_column("day")
    dated_days = np.unique(days[~np.isnan(days)])
    if len(dated_days):
        first, last = (format_date(EPOCH + timedelta(int(day))) for day in dated_days[[0, -1]])
        if first == last:
            text += f", taken on {first}"
        else:
            text += f", taken on {len(dated_days):,} days from {first} to {last}"
    text += "."
    if undated_count := int(np.isnan(days).sum()):
        text += f" {format_count(undated_count, 'view has', 'views have')} no date."
    if selection.filters.to_parameters():
        text += f" Filters: {selection.filters}."
    return text


def describe_top_place(places: list[Row], overall: Row, noun: str, ranked_count: int) -> str:
    """Name the first of the gathering `places`, or say why there is none.

    `ranked_count` is the number of places with enough visits, each of which is a `noun`.
    """
    if not overall["views"]:
        return "There is nothing to report yet."
    if not overall["people"]:
        return "Nobody was seen in these photos."
    if ranked_count < 2:
        return (
            "There are too few photos to say where people gather. That takes several places "
            f"with people in {SMALL_SAMPLE_VISITS} separate visits or more."
        )
    scope = f"Of the {format_count(ranked_count, noun)} with enough photos"
    if not places:
        return f"{scope}, none is clearly more social than the rest."
    first = places[0]
    return (
        f"{scope}, the strongest place for stopping and gathering is number {first['marker']} on "
        f"the map: {first['label']}. It scores {format_number(first['sdi'], 1)} for social "
        f"dwelling, against {format_number(overall['sdi'], 1)} for the whole study."
    )


def describe_seat_need(place: Row) -> str:
    """Name the first place of the seat shortlist."""
    return (
        f"For new seats, the first place to visit is {place['marker']} on the map: "
        f"{place['label']}. Its place on the shortlist (page 2) is {place['stability'].lower()}."
    )


def list_findings(overall: Row, correlation: Row, passing_places: list[Row]) -> list[str]:
    """Return the findings that the data supports. `correlation` is that of count with SDI."""
    if not overall["views"] or not overall["people"]:
        return []
    sentences = [_describe_people(overall), _describe_company(overall)]
    sentences.append(_describe_correlation(correlation))
    if passing_places:
        first = passing_places[0]
        sentences.append(
            f"Number {first['marker']} on the map is busy, with "
            f"{format_number(first['count'], 1)} people per view, but they mostly pass: it scores "
            f"{format_number(first['sdi'], 1)}."
        )
    return [sentence for sentence in sentences if sentence]


def describe_markers(rows_by_kind: Mapping[str, list[Row]]) -> str:
    """Explain the order of the map's numbers and the meaning of its letters, where it has them."""
    sentences = []
    if "gathering" in rows_by_kind:
        sentences.append("A high score from few visits ranks lower, as it may be luck.")
    if "seats" in rows_by_kind:
        sentences.append("Letters mark where seats may be missing. Page 2 lists them.")
    return " ".join(sentences)


def describe_score(place: Row) -> str:
    """State a place's SDI with its interval, and the evidence behind it."""
    visits = format_count(place["visits"], "visit")
    if place["thin"]:
        return f"{format_count(place['people'], 'person', 'people')} in {visits}"
    low, value, high = (format_number(place[name], 1) for name in ("sdi_low", "sdi", "sdi_high"))
    return f"Score {value} ({low} to {high}), from {visits}"


def list_limits(selection: Selection, overall: Row) -> list[str]:
    """Return the limits of the method, and those of this selection."""
    sentences = [
        "A photo is one moment. It shows that people were there, not for how long or why.",
        "The software misses people who are small, hidden or blurred, and can misread the rest.",
        "A range in brackets is a 95% interval. It allows for which moments happened to be "
        "photographed, not for the software's mistakes. Where two places' ranges overlap, their "
        "order may change with more photos.",
    ]
    if overall["views"] and overall["visits"] < SMALL_SAMPLE_VISITS:
        visits = format_count(overall["visits"], "visit")
        sentences.insert(0, f"All of this rests on {visits}, which is too few to generalize from.")
    sentences += list_index_biases(selection)
    totals = selection.compute_totals()
    if 0 < totals["flat_views"] < totals["views"]:
        sentences.append(
            "Flat photos and panoramas are mixed, and their counts are not comparable."
        )
    elif selection.describe_kinds():
        sentences.append(
            "The study has both panoramas and flat photos. Their counts are not comparable, so "
            "the findings and the map use one kind."
        )
    if totals["model_sets"] > 1:
        sentences.append(
            "The photos were not all read by the same models, so places may differ for that "
            "reason alone."
        )
    if count := totals["unplaced_views"]:
        sentences.append(f"The map leaves out {count:,} view{pluralize(count)} with no position.")
    return sentences


def _describe_people(overall: Row) -> str:
    text = f"A view shows {format_number(overall['count'], 1)} people on average"
    if is_known(overall["count_low"]):
        low, high = (format_number(overall[name], 1) for name in ("count_low", "count_high"))
        text += "" if low == high else f" ({low} to {high})"
    shares = [
        f"{_format_share(overall[f'{name}_share'])} {name}"
        for name in _STANCES
        if is_known(overall[f"{name}_share"]) and overall[f"{name}_share"] > 0
    ]
    if not shares:
        return f"{text}."
    return f"{text}. Of the people seen, {get_text_list(shares, 'and')}."


def _format_share(share: float) -> str:
    return "under 1% are" if share < 0.005 else f"{share:.0%} are"


def _describe_company(overall: Row) -> str:
    if not is_known(overall["in_group_share"]):
        return ""
    return f"{overall['in_group_share']:.0%} of people are with at least one other person."


def _describe_correlation(correlation: Row) -> str:
    if correlation["verdict"] == "within_chance":
        return "Busier places are not clearly more or less social than quiet ones."
    if correlation["verdict"] not in ("positive", "negative"):
        return ""
    direction = "more" if correlation["verdict"] == "positive" else "less"
    if abs(correlation["r"]) < MAX_WEAK_CORRELATION:
        return (
            f"Busier places are only slightly {direction} social than quiet ones, so a count of "
            "pedestrians alone would not find the places where people gather."
        )
    return f"Busier places tend to be {direction} social than quiet ones."
