"""The content of the brief's two pages."""

from collections.abc import Mapping
from importlib.metadata import version
from itertools import chain
from typing import Any

from django.utils import timezone

from pipeline.measures.contrasts.tables import HEADLINE_MEASURES
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.annotation.trust import describe_trust
from sidewalk_app.exports.brief import corrections, sentences, tables
from sidewalk_app.exports.brief.appendix import build_appendix
from sidewalk_app.exports.brief.options import BriefOptions, build_default_title
from sidewalk_app.exports.brief.place_lists import build_place_lists, build_seat_list
from sidewalk_app.exports.brief.place_map import build_place_map
from sidewalk_app.exports.brief.typesetting import Document
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.findings import compute_findings
from sidewalk_app.maps.places.selectors import UnitType, get_places
from sidewalk_app.maps.places.tables import build_place_table
from sidewalk_app.maps.times.tables import build_period_table

MAX_PERIOD_ROWS = 6


def build_document(
    selection: Selection,
    unit_type: UnitType,
    resolution: int,
    options: BriefOptions,
    *,
    include_appendix: bool = True,
) -> Document:
    """Return the brief on places of `unit_type`. The appendix has cells at an H3 `resolution`."""
    study = selection.study
    document = Document()
    findings = compute_findings(selection, resolution)
    overall = corrections.substitute_estimates(
        selection, findings["overall"], corrections.STUDY_COLUMNS
    )
    places = get_places(selection, unit_type)
    table = build_place_table(selection, places, intervals=True)
    place_lists = build_place_lists(selection, places, table, findings["overall"]["sdi"])
    seat_list = build_seat_list(selection, unit_type, options.shortlist)
    rows_by_kind = {entry["kind"]: entry["rows"] for entry in [*place_lists, seat_list] if entry}

    ranked_count = int((~table["thin"]).sum())
    gathering_places = rows_by_kind.get("gathering", [])
    answer = [sentences.describe_top_place(gathering_places, overall, places.noun, ranked_count)]
    if seat_list:
        answer.append(sentences.describe_seat_need(seat_list["rows"][0]))
    if options.comparison:
        answer.append(_summarize_comparison(options.comparison))
    # Within one view, a missed companion lowers both count and SDI, so that row is no evidence.
    correlation = convert_to_records(findings["correlations"])[-1]
    marked_places = list(chain.from_iterable(rows_by_kind.values()))
    today = sentences.format_date(timezone.now().date())
    document.content = {
        "title": options.title or build_default_title(study),
        "notes": options.notes,
        "paper": options.paper,
        "simulated": study.simulated,
        "footer": f"{study.name}. Made with Sidewalk {version('sidewalk')} on {today}.",
        "imagery": sentences.describe_imagery(selection, overall),
        "answer": answer,
        "findings": sentences.list_findings(overall, correlation, rows_by_kind.get("passing", [])),
        "score_meaning": sentences.SCORE_MEANING,
        "place_lists": place_lists,
        "map_key": sentences.describe_markers(rows_by_kind),
        "seats": seat_list,
        "map": build_place_map(document, selection, unit_type, marked_places),
        "comparison": _describe_comparison(options.comparison) if options.comparison else None,
        "times": _describe_periods(selection),
        "trust": describe_trust(study),
        "limits": [
            *corrections.describe_corrections(selection),
            *sentences.list_limits(selection, overall),
        ],
        "appendix": [],
    }
    if include_appendix and overall["views"]:
        document.content["appendix"] = build_appendix(
            document, selection, resolution, findings, options.comparison
        )
    return document


def _summarize_comparison(result: Comparison | Impact) -> str:
    """Return the result's summary, after the names of its groups if it does not have them."""
    summary = result.summary
    if isinstance(result, Impact) or result.groups.labels[0] in summary:
        return summary
    a_label, b_label = result.groups.labels
    return f"“{b_label}” was compared with “{a_label}”. {summary}"


def _describe_comparison(result: Comparison | Impact) -> Mapping[str, Any]:
    if isinstance(result, Impact):
        heading = "The effect of the change"
        measure = result.measure
        notes = [f"The control places are: “{result.control.label}”."]
    else:
        heading = "The comparison"
        measure = result.options.measure
        notes = [f"Within {result.within}."] if result.within else []
    table = None
    if result.groups.has_match:
        conditions = ", ".join(result.groups.matched_on)
        notes.append(f"Photos are compared only where these are the same: {conditions}.")
        notes.append("A verdict allows for several measures being tested at once.")
        measures = [*HEADLINE_MEASURES, "sitting_count", measure]
        table = tables.build_difference_table(result, measures)
    notes.append(f"It draws on {result.selection.filters}.")
    return {
        "heading": heading,
        "summary": result.summary,
        "table": table,
        "notes": [*notes, *result.cautions],
    }


def _describe_periods(selection: Selection) -> Mapping[str, Any] | None:
    periods = build_period_table(selection, measures=HEADLINE_MEASURES)
    periods = periods.assign(label=list(map(str, selection.filters.period_choices.values())))
    periods = periods[periods["views"] > 0].nlargest(MAX_PERIOD_ROWS, "views").sort_index()
    if periods.empty:
        return None
    rows = [
        [
            row["label"],
            f"{row['views']:,}",
            tables.format_estimate(row, "count", 1),
            tables.format_estimate(row, "sdi", 1),
        ]
        for row in convert_to_records(periods)
    ]
    return {
        "table": tables.build_table(
            ["Period", "Views", "People per view", "Social dwelling"], rows
        ),
        "note": "Each period may show other streets, so these rows are not like for like.",
    }
