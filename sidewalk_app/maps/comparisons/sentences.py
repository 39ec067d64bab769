"""The result of a comparison or an impact, in one plain sentence."""

from datetime import date

import pandas as pd

from pipeline.measures.contrasts import tables
from sidewalk_app.maps.comparisons.groups import MatchedGroups
from sidewalk_app.maps.legends import LAYERS, get_display_name
from sidewalk_app.maps.templatetags.measures import format_difference, format_measure

_SUBJECTS = {
    "sdi": "social dwelling (SDI)",
    "count": "the number of people per view",
    "wgi": "grouping (WGI)",
    "wdi": "dwelling (WDI)",
    "entropy_corrected": "the activity mix",
    "sitting_count": "the number of people sitting per view",
    "standing_count": "the number of people standing per view",
}


def summarize_comparison(measure: str, row: pd.Series, groups: MatchedGroups) -> str:
    """Describe `row`, the result of `assign_verdicts` for `measure`."""
    if pd.isna(row["low"]):
        return _explain_no_verdict(measure, row, groups)
    a_label, b_label = groups.labels
    subject = _name_measure(measure)
    if row["verdict"] == tables.WITHIN_CHANCE:
        estimate = _format_estimate(measure, row)
        sentence = f"Like for like, the difference in {subject} is within chance {estimate}."
    else:
        sentence = (
            f"Like for like, {subject} is {format_size(row['difference'], measure)} "
            f"{row['verdict']} for “{b_label}” than for “{a_label}” "
            f"({_format_interval(measure, row)})."
        )
    return sentence + _describe_correction(measure, row)


def summarize_impact(
    measure: str,
    row: pd.Series,
    groups: MatchedGroups,
    place: str,
    first_day: date,
    *,
    diverged: bool,
) -> str:
    """Describe `row` of an impact. `diverged` is whether the arms drifted apart beforehand."""
    if pd.isna(row["low"]):
        return _explain_no_verdict(measure, row, groups)
    opening = f"Since {first_day.day} {first_day:%B %Y}"
    subject = f"{_name_measure(measure)} in “{place}”"
    if row["verdict"] == tables.WITHIN_CHANCE:
        sentence = (
            f"{opening}, {subject} has not moved apart from the control places by more than chance "
            f"{_format_estimate(measure, row)}"
        )
    else:
        sentence = (
            f"{opening}, {subject} is {format_size(row['difference'], measure)} {row['verdict']} "
            f"than if it had followed the control places ({_format_interval(measure, row)})"
        )
    if diverged:
        sentence += ", but the two were already moving apart, so the change may not be the cause"
    return sentence + "." + _describe_correction(measure, row)


def format_size(value: float, measure: str) -> str:
    """Format the size of a difference, without its sign."""
    return format_measure(abs(value), measure).replace("%", " percentage points")


def _describe_correction(measure: str, row: pd.Series) -> str:
    """Return a further sentence on the row's corrected difference, or "" if it has none."""
    if pd.isna(row.get("corrected")):
        return ""
    value = format_difference(row["corrected"], measure)
    interval = _format_interval(measure, row, "corrected_")
    sentence = f" Corrected by labels, that is {value} ({interval})"
    if row["corrected_verdict"] == tables.WITHIN_CHANCE != row["verdict"]:
        sentence += ", so these labels cannot rule out that the models' errors made the difference"
    return sentence + "."


def _explain_no_verdict(measure: str, row: pd.Series, groups: MatchedGroups) -> str:
    if row["verdict"] == tables.NO_MATCH:
        return f"There is nothing like for like to compare. {groups.explain_mismatch()}"
    if row["verdict"] == tables.NOT_MEASURED:
        return f"The codes of these views do not measure {_name_measure(measure)}."
    return f"There are too few matching visits to judge {_name_measure(measure)}."


def _name_measure(measure: str) -> str:
    name = get_display_name(measure).lower()
    if measure in LAYERS and LAYERS[measure].is_share:
        return f"the share of “{name}”"
    return _SUBJECTS.get(measure, name)


def _format_estimate(measure: str, row: pd.Series) -> str:
    """Format a difference that is within chance, whose own interval may still miss zero."""
    text = f"({format_difference(row['difference'], measure)}, {_format_interval(measure, row)})"
    if row["low"] > 0 or row["high"] < 0:
        text += ", once the number of measures tested is allowed for"
    return text


def _format_interval(measure: str, row: pd.Series, prefix: str = "") -> str:
    low, high = (format_difference(row[prefix + name], measure) for name in ("low", "high"))
    return f"95% interval {low} to {high}"
