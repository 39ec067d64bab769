"""The brief's tables, as the text of their cells."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pipeline.measures.contrasts import tables as contrasts
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.maps.coder_limits import NOT_MEASURED
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.legends import get_display_name
from sidewalk_app.maps.templatetags.measures import (
    UNKNOWN_TEXT,
    format_difference,
    format_measure,
    format_number,
    is_known,
)

_VERDICT_TEXTS = {
    contrasts.HIGHER: "Higher",
    contrasts.LOWER: "Lower",
    contrasts.WITHIN_CHANCE: "Within chance",
    contrasts.TOO_FEW: "Too few visits",
    contrasts.NO_MATCH: "Nothing matches",
}
type Row = Mapping[str, Any]
type Table = dict[str, Any]


def build_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1
) -> Table:
    """Return a table whose first `text_column_count` columns hold text, and the others numbers."""
    return {
        "type": "table",
        "header": header,
        "rows": list(rows),
        "text_columns": text_column_count,
    }


def format_interval(low: Any, high: Any, decimals: int = 2) -> str:
    """Format an interval as "1.20 to 1.50", or as a dash if it is unknown."""
    if not is_known(low):
        return UNKNOWN_TEXT
    return f"{format_number(low, decimals)} to {format_number(high, decimals)}"


def format_estimate(row: Row, measure: str, decimals: int = 2) -> str:
    """Format a row's `measure`, with its interval in brackets if it has one."""
    value = format_number(row[measure], decimals)
    low = row.get(f"{measure}_low")
    if not is_known(low):
        return value
    return f"{value} ({format_interval(low, row[f'{measure}_high'], decimals)})"


def build_difference_table(result: Comparison | Impact, measures: Sequence[str] = ()) -> Table:
    """Return the rows of `measures`, or those of every measure that any group has."""
    is_impact = isinstance(result, Impact)
    group_titles = ["Changed places", "Control places"] if is_impact else result.groups.labels
    rows = []
    for row in convert_to_records(result.overall):
        measure = row["measure"]
        values = [format_measure(row[name], measure) for name in result.groups.names]
        if measures and measure not in measures:
            continue
        if not measures and not any(row[name] for name in result.groups.names):
            continue
        if is_impact:
            values = [" \N{RIGHTWARDS ARROW} ".join(pair) for pair in (values[:2], values[2:])]
        verdict = _VERDICT_TEXTS.get(row["verdict"], NOT_MEASURED)
        if measure in result.selection.unmeasured:
            verdict = NOT_MEASURED
        rows.append([get_display_name(measure), *values, _format_change(row), verdict])
    # A line break keeps a period's hours from widening its column.
    group_titles = [title.replace(" (", "\n(") for title in group_titles]
    return build_table(
        ["", *group_titles, "Effect" if is_impact else "Difference", "Verdict"], rows
    )


def _format_change(row: Row) -> str:
    value, low, high = (
        format_difference(row[name], row["measure"]) for name in ("difference", "low", "high")
    )
    return f"{value} ({low} to {high})" if is_known(row["low"]) else value
