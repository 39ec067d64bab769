"""The full report as the brief's appendix: a list of blocks that appendix.typ draws."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.taxonomy import ACTIVITIES, UNCLEAR
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.annotation.validation import describe_validation
from sidewalk_app.exports.brief.tables import (
    build_difference_table,
    build_table,
    format_estimate,
    format_interval,
)
from sidewalk_app.exports.brief.typesetting import Document
from sidewalk_app.exports.brief.view_figures import build_view_figure
from sidewalk_app.maps import figures, paper_values
from sidewalk_app.maps.coder_limits import NOT_MEASURED, describe_coder_limits
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.forms import format_weights
from sidewalk_app.maps.legends import LAYERS, get_display_name
from sidewalk_app.maps.report import list_map_layers, summarize_areas
from sidewalk_app.maps.templatetags.measures import (
    count_people,
    format_number,
    format_percent,
    to_basic_count_rows,
    to_measure_rows,
)
from sidewalk_app.maps.unit_types import describe_unit_type

type Block = dict[str, Any]
type Findings = Mapping[str, Any]


def build_appendix(
    document: Document,
    selection: Selection,
    resolution: int,
    findings: Findings,
    comparison: Comparison | Impact | None,
) -> list[Block]:
    """Return the blocks for the result of `compute_findings`. Images are added to `document`."""
    blocks = [*_describe_study(findings), *_describe_areas(selection)]
    blocks += _describe_maps(document, selection, resolution)
    if findings["correlations"]["n"].iloc[0]:
        blocks += _describe_rankings(findings, resolution)
        blocks += _describe_correlations(document, selection, findings)
        blocks += _describe_contrasts(document, findings)
        blocks += _describe_sensitivity(findings)
    if findings["totals"]["people"]:
        blocks += _describe_people(selection, findings)
    if comparison and comparison.groups.has_match:
        blocks += [_build_text("heading", "The comparison in full")]
        blocks += [build_difference_table(comparison)]
    return [*blocks, *_describe_validation(selection, findings)]


def _build_text(block_type: str, text: str) -> Block:
    return {"type": block_type, "text": text}


def _describe_study(findings: Findings) -> Iterator[Block]:
    overall = findings["overall"]
    yield _build_text(
        "text",
        f"The method is that of “{paper_values.PAPER_TITLE}”, called the paper here. Its values "
        f"are quoted from {paper_values.PAPER_VIEW_COUNT:,} views of New York, with other imagery "
        f"and other models. This study has {overall['views']:,} views from "
        f"{overall['visits']:,} visits, a visit being one pass of a camera by one place. "
        "Intervals, shrinkage and corrected entropy are Sidewalk's own.",
    )
    yield _build_text("heading", "The study as a whole")
    rows = [
        [
            get_display_name(row["measure"]),
            NOT_MEASURED
            if row["measure"] in overall["unmeasured"]
            else format_number(row["value"]),
            format_interval(row["low"], row["high"]),
        ]
        for row in to_measure_rows(overall)
        # Decoupling is zero over a whole study, by its definition.
        if row["measure"] != "decoupling"
    ]
    yield build_table(["Measure", "Value", "95% interval"], rows)


def _describe_areas(selection: Selection) -> Iterator[Block]:
    areas = summarize_areas(selection)
    if areas is None:
        return
    yield _build_text("heading", "Your areas")
    rows_by_file: dict[str, list[list[str]]] = {}
    for row in areas["rows"]:
        rows_by_file.setdefault(row["layer"], []).append(
            [
                row["place_label"] + ("*" if row["thin"] else ""),
                f"{row['views']:,}",
                format_estimate(row, "count", 1),
                format_estimate(row, "sdi"),
                format_percent(row["sitting_share"]),
                format_number(row["decoupling"]),
            ]
        )
    # Districts come before blocks.
    for file_name, rows in sorted(rows_by_file.items(), key=lambda item: len(item[1])):
        header = [file_name, "Views", "People per view", "SDI", "Sitting", "Decoupling"]
        yield build_table(header, rows)
    yield _build_text("note", areas["note"])


def _describe_maps(document: Document, selection: Selection, resolution: int) -> Iterator[Block]:
    for index, layer in enumerate(list_map_layers(selection)):
        if index == 0:
            yield _build_text("heading", "Maps")
        png = figures.plot_map(selection, resolution, layer).encode("png")
        image = document.add_image(png, "png")
        yield {"type": "image", "image": image, "width": 0.95, "description": LAYERS[layer].title}


def _describe_rankings(findings: Findings, resolution: int) -> Iterator[Block]:
    cells = f"{describe_unit_type(resolution).capitalize()} (H3 resolution {resolution})"
    sections = {
        "lingering": (
            "Cells where people stop and gather",
            f"{cells} whose SDI is above the study's. They are ranked by shrunk SDI, which "
            "is drawn toward the study's mean where visits are few.",
        ),
        "corridors": (
            "Cells where they mostly pass",
            f"{cells} that are busier than the study and far less social, by shrunk decoupling. "
            f"Cells with under {SMALL_SAMPLE_VISITS} visits are never ranked.",
        ),
    }
    header = ["Cell", "Views", "People per view", "SDI", "Shrunk SDI", "Decoupling"]
    for key, (heading, explanation) in sections.items():
        yield _build_text("heading", heading)
        yield _build_text("text", explanation)
        rows = [
            [
                row["place_label"],
                f"{row['views']:,}",
                format_number(row["count"], 1),
                format_estimate(row, "sdi"),
                format_number(row["sdi_shrunk"]),
                format_number(row["decoupling"]),
            ]
            for row in findings[key]
        ]
        yield build_table(header, rows) if rows else _build_text("note", "No cell qualifies.")


def _describe_correlations(
    document: Document, selection: Selection, findings: Findings
) -> Iterator[Block]:
    yield _build_text("heading", "Are busier places more social?")
    if findings["correlations"]["r"].notna().iloc[0]:
        image = document.add_image(figures.plot_count_sdi(selection).encode("svg"), "svg")
        yield {"type": "image", "image": image, "width": 0.9, "description": "Count against SDI"}
    rows = []
    for row in convert_to_records(findings["correlations"]):
        r_text = "Cannot say" if row["r"] is None else format_number(row["r"], 3)
        rows.append(
            [
                f"{get_display_name(row['x'])} with {get_display_name(row['y'])}",
                f"{row['n']:,} {row['over']}",
                NOT_MEASURED if row["y"] in selection.unmeasured else r_text,
                format_interval(row["low"], row["high"], 3),
                paper_values.get_paper_correlation(row),
            ]
        )
    yield build_table(["Pearson's r", "Over", "This study", "95% interval", "The paper"], rows)
    yield _build_text(
        "note",
        "Within one view, a companion whom the model misses lowers both the count and the SDI. "
        "The last row avoids that: it takes each place's count and its SDI from different days.",
    )


def _describe_contrasts(document: Document, findings: Findings) -> Iterator[Block]:
    yield _build_text("heading", "The same count, a different street")
    explanation = "No two visits have views with the same count and a clearly different SDI."
    if findings["contrasts"]:
        explanation = (
            "Each pair has the lowest and the highest SDI at one count. Boxes of one color are a "
            "group, and white ones are alone."
        )
    yield _build_text("text", f"{explanation} {paper_values.describe_paper_examples()}")
    for pair in findings["contrasts"]:
        yield {"type": "views", "views": [build_view_figure(document, view) for view in pair]}


def _describe_sensitivity(findings: Findings) -> Iterator[Block]:
    yield _build_text("heading", "Do the weights matter?")
    yield _build_text(
        "text",
        "The weights 1, 2 and 3 are a choice. A rank agreement (Spearman's rho) near 1 means that "
        f"other weights order the views the same way. {paper_values.describe_paper_sensitivity()}",
    )
    rows = [
        [
            format_weights(row["grouping"]),
            format_weights(row["dwelling"]),
            format_number(row["rho"], 3),
            format_number(row["r"], 3),
        ]
        for row in convert_to_records(findings["sensitivity"])
    ]
    header = ["Alone, pair, group", "Moving, stationary, seated", "Rank agreement", "r with count"]
    yield build_table(header, rows, text_column_count=2)


def _describe_people(selection: Selection, findings: Findings) -> Iterator[Block]:
    yield _build_text("heading", "Who is on the street")
    rows = [
        [
            get_display_name(row["name"]),
            format_number(row["count"]),
            format_interval(row["low"], row["high"]),
            format_percent(row["share"]) + (" of sitters" if row["is_seat"] else ""),
        ]
        for row in to_basic_count_rows(findings["overall"])
    ]
    yield build_table(["", "People per view", "95% interval", "Share"], rows)
    yield _build_text("heading", "Who does what, and where")
    if caution := describe_coder_limits(selection):
        yield _build_text("text", caution)
    counts_by_age = findings["activities_by_age_group"]
    if (counts_by_age["value"] != UNCLEAR).any():
        yield _build_activity_table(counts_by_age, "Activity, by age")
    yield _build_activity_table(findings["activities_by_zone"], "Activity, by zone")


def _build_activity_table(counts: pd.DataFrame, title: str) -> Block:
    """Return each measured activity's share of each row of `counts`, which becomes a column."""
    groups = convert_to_records(counts)
    rows = [["People", *(f"{count_people(group):,}" for group in groups)]]
    for activity in ACTIVITIES:
        if counts[activity].notna().all():
            shares = (format_percent(group[activity] / count_people(group)) for group in groups)
            rows.append([get_display_name(activity), *shares])
    titles = [get_display_name(group["value"]).replace(" ", "\n", 1) for group in groups]
    return build_table([title, *titles], rows)


def _describe_validation(selection: Selection, findings: Findings) -> Iterator[Block]:
    yield _build_text("heading", "Accuracy and models")
    yield _build_text("text", f"This study: {describe_validation(selection.study, 'decoupling')}")
    yield _build_text(
        "text",
        f"The paper: its coder has a mean accuracy of {paper_values.PAPER_CODER_ACCURACY:.1%} on "
        f"{paper_values.PAPER_LABELED_CROP_COUNT} people labeled by hand, and its pair judge an F1 "
        f"of {paper_values.PAPER_PAIR_F1:.2%}. These do not carry over to other models or imagery.",
    )
    parts = ("detector", "distance", "coder", "judge")
    rows = [
        [*(model_set[part] for part in parts), f"{model_set['views']:,}"]
        for model_set in findings["models"]
    ]
    header = ["Detector", "Distance", "Coder", "Pair judge", "Views"]
    yield build_table(header, rows, text_column_count=len(parts))
