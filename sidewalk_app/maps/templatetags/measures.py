"""Template filters and tags that display measures. An unknown value is a dash, never a zero."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pandas as pd
from django import template
from django.http import QueryDict
from django.template.defaultfilters import pluralize

from pipeline.imagery.periods import HourRange, format_hours
from pipeline.measures.basic_counts import MAIN_COLUMNS, OTHER_NOT_STANDING
from pipeline.measures.stances import SEAT_COLUMNS
from pipeline.taxonomy import ACTIVITIES, CODE_COLUMNS, LIST_SEPARATOR, UNCLEAR
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.annotation.templatetags.corrections import apply_blinding
from sidewalk_app.maps import forms, legends, overlays
from sidewalk_app.maps.serializers import FilterSerializer
from sidewalk_app.studies.periods import get_period_choices

UNKNOWN_TEXT = "\N{EN DASH}"
DEFAULT_ACTIVITY_COLOR = "#6b7780"
_FILTER_PARAMETERS = frozenset(FilterSerializer().fields)
_UNIT_MEASURES = ("sdi", "count", "decoupling", "wgi", "wdi", "entropy", "entropy_corrected")
# The dimensions that describe a person, in order, with the format of each one's value.
_CODE_FORMATS = {
    "posture": "{}",
    "conveyance": "{}",
    "support_surface": "on {}",
    "age_group": "{}",
    "objects": "with {}",
    "attention": "attention {}",
    "zone": "zone {}",
}

register = template.Library()
register.filter("display_name", legends.get_display_name)
register.filter("format_weights", forms.format_weights)
register.filter("period_choices", get_period_choices)
register.filter("to_records", convert_to_records)
register.simple_tag(overlays.assign_group_colors, name="get_group_colors")


@register.filter
def is_known(value: Any) -> bool:
    """Return whether `value` is a number. A missing template variable is an empty string."""
    return not isinstance(value, str) and pd.notna(value)


@register.filter
def get_item(mapping: Mapping, key: Any) -> Any:
    """Return `mapping[key]`, or an empty string."""
    return mapping.get(key, "")


@register.filter
def format_number(value: Any, decimals: int = 2) -> str:
    """Format a number with thousands separators and a typographic minus sign."""
    if not is_known(value):
        return UNKNOWN_TEXT
    return f"{round(value, decimals):z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


@register.filter
def format_percent(fraction: Any) -> str:
    """Format a fraction as a percentage, with one decimal if it is small but not zero."""
    if not is_known(fraction):
        return UNKNOWN_TEXT
    decimals = 1 if 0 < fraction < 0.095 else 0
    return f"{fraction:.{decimals}%}"


@register.filter
def format_measure(value: Any, measure: str) -> str:
    """Format a share as a percentage, and any other measure as a number."""
    if measure in legends.LAYERS and legends.LAYERS[measure].is_share and is_known(value):
        return format_number(value * 100, 1) + "%"
    return format_number(value)


@register.filter
def format_difference(value: Any, measure: str) -> str:
    """Format a difference with its sign. Shares differ by percentage points."""
    text = format_measure(value, measure)
    is_positive = is_known(value) and value > 0 and text != format_measure(0, measure)
    sign = "+" if is_positive else ""
    return sign + text.replace("%", "\N{NO-BREAK SPACE}pt")


@register.filter
def format_code(code: Any) -> str:
    """Format a code, or a list of codes, as words."""
    return str(code).replace("_", " ").replace(LIST_SEPARATOR, ", ")


@register.filter
def format_capture_time(captured_at: str | None) -> str:
    """Format an ISO 8601 local date, with its time of day if it has one."""
    if not captured_at:
        return "Time unknown"
    timestamp = datetime.fromisoformat(captured_at)
    date_text = f"{timestamp:%a} {timestamp.day} {timestamp:%b %Y}"
    return f"{date_text}, {timestamp:%H:%M}" if "T" in captured_at else date_text


@register.filter
def format_visible_codes(person: dict[str, Any]) -> str:
    """Format a person's codes as words, omitting `none` and listing unclear dimensions last."""
    phrases = []
    unclear_dimensions = []
    for dimension, code_format in _CODE_FORMATS.items():
        code = person[dimension]
        if code == UNCLEAR:
            unclear_dimensions.append(dimension)
        elif code not in ("none", ""):
            phrases.append(code_format.format(code))
    sentences = []
    if phrases:
        sentences.append(", ".join(phrases))
    if unclear_dimensions:
        sentences.append(f"Unclear: {', '.join(unclear_dimensions)}")
    return format_code(". ".join(sentences))


@register.filter
def format_map_position(cell: dict[str, Any]) -> str:
    """Format the map's `at` parameter for a cell: latitude, longitude and zoom level."""
    return f"{cell['lat']:.5f},{cell['lon']:.5f},14"


@register.filter
def get_own_codes(person: dict[str, Any], dimension: str) -> list[str]:
    """Return a person's values of `dimension`: their own locomotion, not their group's."""
    return (person[CODE_COLUMNS[dimension]] or "").split(LIST_SEPARATOR)


@register.filter
def get_activity_color(name: str) -> str:
    """Return an activity's color, or gray for a flag."""
    return legends.ACTIVITY_COLORS.get(name, DEFAULT_ACTIVITY_COLOR)


@register.filter
def count_people(activity_counts: dict[str, Any]) -> int:
    """Return the sum of a row's counts of people by activity."""
    return sum(activity_counts[name] for name in ACTIVITIES if is_known(activity_counts[name]))


@register.filter
def to_measure_rows(unit: dict[str, Any]) -> list[dict[str, Any]]:
    """Return each measure of a cell or an area with its interval. Raw entropy has no interval."""
    return [{"measure": measure} | get_estimate(unit, measure) for measure in _UNIT_MEASURES]


@register.filter
def short_name(measure: str) -> str:
    """Return a measure's display name without its unit, as in "Sitting"."""
    return legends.get_display_name(measure).partition(",")[0]


@register.filter
def get_estimate(row: dict[str, Any], measure: str) -> dict[str, Any]:
    """Return the `value`, `low` and `high` of a measure, from a table's row."""
    return {
        "value": row.get(measure),
        "low": row.get(f"{measure}_low"),
        "high": row.get(f"{measure}_high"),
    }


@register.filter
def describe_hour(column: dict[str, Any]) -> str:
    """Describe one column of the chart by hour in words."""
    hours = format_hours([HourRange(column["hour"] * 60, (column["hour"] + 1) * 60)])
    if not column["visits"]:
        return f"{hours}: no photos"
    text = f"{hours}: {format_number(column['value'])}"
    if is_known(column["low"]):
        text += f" ({format_number(column['low'])} to {format_number(column['high'])})"
    return f"{text}, from {column['visits']:,} visit{pluralize(column['visits'])}"


@register.filter
def to_basic_count_rows(unit: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the `count` and `share` of each basic count, and of each seat that is in use."""
    seats = [name for name in SEAT_COLUMNS if unit[f"{name}_share"] > 0]
    position = MAIN_COLUMNS.index("sitting") + 1
    return [
        {
            "name": name,
            "is_seat": name in seats,
            "count": unit[f"{name}_count"],
            "low": unit.get(f"{name}_count_low"),
            "high": unit.get(f"{name}_count_high"),
            "share": unit[f"{name}_share"],
        }
        for name in (*MAIN_COLUMNS[:position], *seats, *MAIN_COLUMNS[position:])
    ]


@register.filter
def to_svg_view_box(box: list[float]) -> str:
    """Convert `[x1, y1, x2, y2]` to an SVG `viewBox`: x, y, width and height."""
    x1, y1, x2, y2 = box
    return f"{x1} {y1} {x2 - x1} {y2 - y1}"


@register.filter
def to_svg_path(box: list[float]) -> str:
    """Convert `[x1, y1, x2, y2]` to the SVG path of its outline."""
    x1, y1, x2, y2 = box
    return f"M{x1} {y1}H{x2}V{y2}H{x1}Z"


@register.simple_tag(takes_context=True)
def filter_querystring(context: Any, **extra_parameters: Any) -> str:
    """Return a query string with the request's filters and `extra_parameters`, or ""."""
    query = QueryDict(mutable=True)
    for name, values in context["request"].GET.lists():
        if name in _FILTER_PARAMETERS and any(values):
            query[name] = ",".join(values)
    for name, value in extra_parameters.items():
        query[name] = value
    return f"?{query.urlencode()}" if query else ""


@register.inclusion_tag("maps/parts/interval.html")
def interval_plot(
    value: Any, low: Any, high: Any, scale_min: float, scale_max: float
) -> dict[str, Any]:
    """Draw `value` and its interval on a scale. Positions are percentages of its width."""

    def get_position(number: float) -> float:
        fraction = (number - scale_min) / (scale_max - scale_min)
        return round(100 * min(max(fraction, 0), 1), 1)

    bar = None
    if is_known(low):
        left = get_position(low)
        bar = {"left": left, "width": round(get_position(high) - left, 1)}
    return {
        "dot": get_position(value) if is_known(value) else None,
        "bar": bar,
        "zero": get_position(0) if scale_min < 0 else None,
    }


@register.inclusion_tag("maps/parts/interval.html")
def difference_plot(row: dict[str, Any]) -> dict[str, Any]:
    """Draw a comparison's difference and its interval on a scale that is centered on zero."""
    magnitudes = [abs(row[name]) for name in ("difference", "low", "high") if is_known(row[name])]
    scale_max = 1.15 * max(magnitudes, default=1)
    if scale_max == 0:
        scale_max = 1
    return interval_plot(row["difference"], row["low"], row["high"], -scale_max, scale_max)


@register.inclusion_tag("maps/parts/mix.html")
def activity_mix_bar(activity_counts: dict[str, Any]) -> dict[str, Any]:
    """Draw a stacked bar of the activities' shares."""
    total = count_people(activity_counts)
    counts = activity_counts | {
        OTHER_NOT_STANDING: activity_counts["other"] - activity_counts["only_standing"]
    }
    activities = [
        name for name in legends.SHOWN_ACTIVITIES if is_known(counts[name]) and counts[name]
    ]
    return {"shares": [(activity, counts[activity] / total) for activity in activities]}


@register.inclusion_tag("maps/parts/drawing.html", takes_context=True)
def view_drawing(context: Any, view: dict[str, Any], detailed: bool = False) -> dict[str, Any]:
    """Draw a view's image with its boxes and groups, and with captions if `detailed`."""
    view = apply_blinding(context, view)
    return overlays.build_overlay(view, detailed=detailed) | {"view": view, "detailed": detailed}
