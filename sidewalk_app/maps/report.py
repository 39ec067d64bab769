"""The findings, as a page's context or as one HTML file with its styles and images embedded."""

import base64
from itertools import chain
from pathlib import Path
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.measures.views import IndexWeights
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.annotation.validation import describe_validation
from sidewalk_app.maps import evidence, paper_values
from sidewalk_app.maps.coder_limits import describe_coder_limits
from sidewalk_app.maps.findings import compute_view_findings, count_activities
from sidewalk_app.maps.legends import LAYERS, SHOWN_ACTIVITIES
from sidewalk_app.maps.places.selectors import get_places
from sidewalk_app.maps.places.storage import AREAS
from sidewalk_app.maps.places.tables import build_full_table
from sidewalk_app.maps.unit_types import describe_unit_type
from sidewalk_app.studies.models import Sideview
from sidewalk_app.studies.view_images import read_blurred_view_image

STYLESHEETS = ("css/base.css", "css/evidence.css", "css/report.css")
MAP_LAYERS = ("sdi", "decoupling", "entropy")
MAX_AREA_ROWS = 200


def build_findings_context(
    selection: Selection, resolution: int, weights: IndexWeights
) -> dict[str, Any]:
    """Return the context of maps/parts/findings.html. See `compute_findings` for the arguments.

    It lacks the scatter plot and the activity tables, which the page requests afterwards.
    """
    findings = compute_view_findings(selection, resolution, weights)
    return findings | {
        "study": selection.study,
        "filters": selection.filters,
        "resolution": resolution,
        "activities": [name for name in SHOWN_ACTIVITIES if name not in selection.unmeasured],
        "kinds": selection.describe_kinds(),
        "validation": describe_validation(selection.study, "decoupling"),
        "caution": describe_coder_limits(selection),
        "has_sdi": findings["correlations"]["n"].iloc[0] > 0,
        "cell_title": describe_unit_type(resolution),
        "areas": summarize_areas(selection),
        "paper": {
            "view_count": paper_values.PAPER_VIEW_COUNT,
            "examples": paper_values.describe_paper_examples(),
            "sensitivity": paper_values.describe_paper_sensitivity(),
        },
        "correlation_rows": [
            row | {"paper_r": paper_values.get_paper_correlation(row)}
            for row in convert_to_records(findings["correlations"])
        ],
    }


def render_scatter_plot(selection: Selection) -> bytes:
    """Return the plot of count against SDI, as SVG."""
    # Deferred because Matplotlib is slow to import.
    from sidewalk_app.maps.figures import plot_count_sdi

    return plot_count_sdi(selection).encode("svg")


def render_report(selection: Selection, resolution: int, weights: IndexWeights) -> str:
    """Return the findings as HTML that needs no other file. Its photos are always blurred."""
    from sidewalk_app.maps import figures

    context = build_findings_context(selection, resolution, weights) | count_activities(selection)
    if context["has_sdi"]:
        context["scatter_plot"] = build_data_url(render_scatter_plot(selection), "image/svg+xml")
    for view in chain.from_iterable(context["contrasts"]):
        if view["image"]:
            jpeg = read_report_image(view["view"])
            view["image"] = build_data_url(jpeg, "image/jpeg") if jpeg else None
    context["maps"] = [
        {
            "title": LAYERS[layer].title,
            "image": build_data_url(
                figures.plot_map(selection, resolution, layer).encode("png"), "image/png"
            ),
        }
        for layer in list_map_layers(selection)
    ]
    static_directory = Path(settings.ASSETS_DIR, "static")
    context["styles"] = "".join((static_directory / name).read_text() for name in STYLESHEETS)
    return render_to_string("maps/report.html", context)


def list_map_layers(selection: Selection) -> list[str]:
    """Return the layers that a report maps: none without a located view, and only measured ones."""
    totals = selection.compute_totals()
    if totals["views"] == totals["unplaced_views"]:
        return []
    return [layer for layer in MAP_LAYERS if layer not in selection.unmeasured]


def summarize_areas(selection: Selection) -> dict[str, Any] | None:
    """Return the `rows` of the areas with views, by descending SDI, and a `note` on the table.

    Each row has the measures of the whole area. The result is None if the study has no area.
    """
    places = get_places(selection, AREAS)
    if not len(places):
        return None
    table = build_full_table(selection, places)
    seen = table[table["views"] > 0]
    listed = seen.nlargest(MAX_AREA_ROWS, "views").sort_values(
        ["thin", "sdi"], ascending=[True, False]
    )
    sentences = ["Each figure is of the whole area, with its 95% interval in brackets."]
    if listed["thin"].any():
        sentences.append(f"* People in fewer than {SMALL_SAMPLE_VISITS} visits.")
    if len(listed) < len(seen):
        sentences.append(f"These are the {len(listed)} of {len(seen):,} with the most views.")
    if len(seen) < len(table):
        sentences.append(f"Areas without views are left out: {len(table) - len(seen):,}.")
    rows = evidence.describe_places(selection.study, places, listed)
    return {"rows": rows, "note": " ".join(sentences)}


def read_report_image(sideview_pk: int) -> bytes | None:
    """Return the view's blurred JPEG, or None if the view or its image no longer exists."""
    sideview = Sideview.objects.filter(pk=sideview_pk).first()
    return read_blurred_view_image(sideview) if sideview else None


def build_data_url(content: bytes, content_type: str) -> str:
    """Return `content` as a URL that a page can embed."""
    return f"data:{content_type};base64,{base64.b64encode(content).decode()}"
