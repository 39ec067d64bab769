"""The Compare and Impact pages. Each shows only its form, with status 400, if that is invalid."""

from http import HTTPStatus
from typing import Any

import numpy as np
import pandas as pd
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from pipeline.measures.contrasts import tables
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.maps.coder_limits import describe_coder_limits
from sidewalk_app.maps.comparisons import charts
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.forms import ComparisonForm, ImpactForm, PlanForm
from sidewalk_app.maps.comparisons.impact import Impact
from sidewalk_app.maps.comparisons.plans import PlanRequest
from sidewalk_app.maps.comparisons.serializers import build_comparison, build_impact
from sidewalk_app.maps.parameters import parse_selection
from sidewalk_app.maps.places.features import FeaturePlaces
from sidewalk_app.maps.serializers import FilterSerializer

# Longer tables are cut on the page, and complete in the download.
MAX_PLACE_ROWS = 12
MAX_PLAN_ROWS = 10


@handle_validation_errors
def show_comparison(request: HttpRequest, name: str) -> HttpResponse:
    """Render the comparison of two groups of views."""
    parameters = request.GET.copy()
    if area_ids := parameters.pop("area_id", None):
        parameters["within"] = area_ids[0] and f"area:{area_ids[0]}"
    filter_parameters = ComparisonForm.remove_fields(parameters)
    selection, query = parse_selection(name, filter_parameters, FilterSerializer)
    form = ComparisonForm(parameters, selection, query["resolution"])
    context: dict[str, Any] = {}
    if form.is_valid():
        try:
            comparison = build_comparison(selection, query | form.cleaned_data)
        except ParameterError as error:
            form.add_error(error.parameter, error.reason)
        else:
            context = _describe_result(comparison, form, filter_parameters)
            context["comparison"] = comparison
            if comparison.options.by != "places":
                context["by_place"] = _describe_place_rows(comparison)
    return _render_page(request, "maps/compare.html", selection, form, context)


@handle_validation_errors
def show_impact(request: HttpRequest, name: str) -> HttpResponse:
    """Render the impact of a change, or the empty form if no date has been submitted."""
    filter_parameters = ImpactForm.remove_fields(request.GET)
    selection, query = parse_selection(name, filter_parameters, FilterSerializer)
    form = ImpactForm(request.GET, selection, query["resolution"])
    context: dict[str, Any] = {}
    if "date" not in request.GET:
        form.errors.clear()
    elif form.is_valid():
        try:
            impact = build_impact(selection, query | form.cleaned_data)
        except ParameterError as error:
            form.add_error(error.parameter, error.reason)
        else:
            context = _describe_result(impact, form, filter_parameters) | {
                "impact": impact,
                "placebo_row": _find_row(impact.placebo, impact.measure),
                "trend_chart": charts.build_trend_chart(impact),
                "change_map": charts.build_change_map(impact),
                "photo_pairs": impact.find_photo_pairs(),
            }
    return _render_page(request, "maps/impact.html", selection, form, context)


def _describe_result(
    result: Comparison | Impact, form: PlanForm, filter_parameters: QueryDict
) -> dict[str, Any]:
    """Return the context that both pages share. An invalid change is added to `form`'s errors."""
    groups = result.groups
    counts = groups.count_views()
    rows = convert_to_records(result.overall)
    share_rows = [row for row in rows if row["measure"] not in tables.INDEX_MEASURES]
    context = {
        "summary": result.summary,
        "groups": groups,
        "counts": counts,
        "group_sizes": list(zip(counts["visits"], counts["days"], strict=True)),
        "matched_on": ", ".join(groups.matched_on),
        "cautions": result.cautions,
        "applied_filters": result.selection.filters,
        "index_rows": rows[: len(tables.INDEX_MEASURES)],
        "share_rows": [row for row in share_rows if any(row[name] for name in groups.names)],
        "has_share_verdict": any(
            row["verdict"] in (tables.HIGHER, tables.LOWER) for row in share_rows
        ),
        "share_caution": describe_coder_limits(result.selection),
        "balance": [
            row
            | {
                "shares": [
                    (row[f"{name}_share"], row[f"{name}_matched_share"]) for name in groups.names
                ]
            }
            for row in convert_to_records(groups.describe_balance())
        ],
    }
    try:
        if plan_request := PlanRequest.from_query(form.cleaned_data):
            plan = result.plan_photos(plan_request)
            context |= {"plan": plan, "stops": convert_to_records(plan.stops.head(MAX_PLAN_ROWS))}
    except ParameterError as error:
        form.add_error(error.parameter, error.reason)
    download_parameters = form.get_query()
    for name, values in filter_parameters.lists():
        download_parameters.setlist(name, values)
    return context | {"download_query": download_parameters.urlencode()}


def _describe_place_rows(comparison: Comparison) -> dict[str, Any]:
    """Return the `rows` that differ or have the most visits, and how many places were tested."""
    table = comparison.by_place
    places = comparison.row_places
    is_tested = table["low"].notna()
    is_different = table["verdict"].isin([tables.HIGHER, tables.LOWER])
    # An order by the size of the difference would put the largest accidents of chance first.
    visit_counts = table[["a_visits", "b_visits"]].min(axis=1).groupby(level=0).transform("max")
    order = np.lexsort([table.index, -visit_counts, ~is_different])
    shown_table = table.take(order[:MAX_PLACE_ROWS])
    rows = convert_to_records(shown_table)
    for row, index in zip(rows, shown_table.index, strict=True):
        row["map_query"] = places.format_map_query(index)
    return {
        "rows": rows,
        "row_count": len(table),
        "noun": "street segment" if isinstance(places, FeaturePlaces) else places.noun,
        "tested_count": table.index[is_tested].nunique(),
        "different_count": table.index[is_different].nunique(),
    }


def _find_row(table: pd.DataFrame, measure: str) -> dict[str, Any]:
    return convert_to_records(table[table["measure"] == measure])[0]


def _render_page(
    request: HttpRequest,
    template: str,
    selection: Selection,
    form: PlanForm,
    context: dict[str, Any],
) -> HttpResponse:
    context |= {"study": selection.study, "form": form, "filters": selection.filters}
    status = HTTPStatus.BAD_REQUEST if form.errors else HTTPStatus.OK
    return render(request, template, context, status=status)
