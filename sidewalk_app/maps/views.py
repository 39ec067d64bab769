"""The map with its panels, and the Findings page."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.csrf import ensure_csrf_cookie

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.spatial.proximity import NEAR_METERS
from pipeline.taxonomy import DIMENSIONS, FLAGS, get_dimension_names
from sidewalk_app.analytics.snapshot import get_snapshot
from sidewalk_app.core.api import get_page_slice
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.maps import deck, evidence, legends
from sidewalk_app.maps.coder_limits import describe_coder_limits
from sidewalk_app.maps.comparisons.places import format_place_id
from sidewalk_app.maps.corrected_estimates import RANKING_COLUMN
from sidewalk_app.maps.filter_options import build_filter_options
from sidewalk_app.maps.findings import count_activities
from sidewalk_app.maps.forms import WeightsForm
from sidewalk_app.maps.models import FeatureLayer
from sidewalk_app.maps.parameters import (
    build_scope,
    build_weights,
    filter_area_file,
    get_unit_type,
    parse_page_selection,
    parse_selection,
)
from sidewalk_app.maps.places.selectors import get_places
from sidewalk_app.maps.places.storage import format_layer_key
from sidewalk_app.maps.places.tables import build_place_table
from sidewalk_app.maps.report import build_findings_context, render_scatter_plot
from sidewalk_app.maps.serializers import EvidenceSerializer, FilterSerializer, RankingSerializer
from sidewalk_app.maps.times.chart import build_hour_chart
from sidewalk_app.maps.times.tables import build_hour_table
from sidewalk_app.maps.unit_types import CELL_SIZES
from sidewalk_app.studies.models import Study


@ensure_csrf_cookie
def show_map(request: HttpRequest, name: str) -> HttpResponse:
    """Render the map page, without reading any view. Its scripts request the rest."""
    study = get_object_or_404(Study, name=name)
    feature_layers = [
        {"key": format_layer_key(kind, file_name), "name": file_name, "kind": kind, "count": count}
        for kind, file_name, count in study.feature_layers.values_list(
            "kind", "name", "feature_count"
        )
    ]
    setup = {
        "deck": deck.build_deck_spec(),
        "basemap": deck.BASEMAP_URL,
        "featureLayers": feature_layers,
        "minVisitCount": SMALL_SAMPLE_VISITS,
    }
    context = {
        "study": study,
        "setup": setup,
        "layers": legends.group_layers(),
        "cell_sizes": CELL_SIZES,
        "has_streets": any(layer["kind"] == FeatureLayer.Kind.STREETS for layer in feature_layers),
        "credits": study.feature_layers.exclude(credit="").values_list("credit", flat=True),
    }
    return render(request, "maps/map.html", context)


def show_map_setup(request: HttpRequest, name: str) -> HttpResponse:
    """Render the parts of the map page that depend on the study's views."""
    study = get_object_or_404(Study, name=name)
    snapshot = get_snapshot(study)
    setup = {"bounds": deck.compute_bounds(snapshot), "revision": study.revision}
    context = {"study": study, "setup": setup, **build_filter_options(study, snapshot)}
    return render(request, "maps/parts/map_setup.html", context)


@handle_validation_errors
def show_places_panel(request: HttpRequest, name: str) -> HttpResponse:
    """Render the top-ranked places, or the busiest ones if none can be ranked."""
    selection, query = parse_page_selection(name, request.GET, RankingSerializer)
    study = selection.study
    places = get_places(selection, get_unit_type(query))
    table = filter_area_file(build_place_table(selection, places, intervals=True), query)
    table = table[table["views"] + table["failed"] > 0]
    rankings = evidence.rank_places(study, places, table, limit=5)
    context = {
        "study": study,
        "places": places,
        "place_count": len(table),
        "is_corrected": selection.corrected and RANKING_COLUMN in table,
        "min_visit_count": SMALL_SAMPLE_VISITS,
        **rankings,
    }
    if not any(rankings.values()):
        context["busiest_places"] = evidence.find_busiest_places(study, places, table, limit=8)
    return render(request, "maps/panel_places.html", context)


@handle_validation_errors
def show_unit_panel(request: HttpRequest, name: str) -> HttpResponse:
    """Render a place's measures and first views, or only views for an `offset`."""
    selection, query = parse_page_selection(name, request.GET, EvidenceSerializer)
    scope = build_scope(selection.study, query)
    view_indices = evidence.sort_by_person_count(selection, evidence.find_views(selection, scope))
    page = get_page_slice(query)
    context: dict[str, Any] = {
        "study": selection.study,
        "views": evidence.describe_views(selection, view_indices[page]),
        "remaining_count": max(len(view_indices) - page.stop, 0),
        "next_offset": page.stop,
    }
    if query["offset"] or not scope.places:
        return render(request, "maps/panel_views.html", context)
    context |= {
        "unit": evidence.get_place_details(selection, scope.places[0]),
        "place_id": format_place_id(scope.places[0]),
        "near_meters": NEAR_METERS,
        "caution": describe_coder_limits(selection),
        "activities": legends.SHOWN_ACTIVITIES,
        "flags": FLAGS,
        "chart": build_hour_chart(build_hour_table(selection, view_indices, ["count"]), "count"),
        "period_choices": selection.filters.period_choices,
        "min_visit_count": SMALL_SAMPLE_VISITS,
    }
    return render(request, "maps/panel_zone.html", context)


@handle_validation_errors
def show_view_panel(request: HttpRequest, name: str) -> HttpResponse:
    """Render one view with its people."""
    selection, query = parse_selection(name, request.GET, EvidenceSerializer)
    study = selection.study
    view_indices = evidence.find_views(selection, build_scope(study, query))
    views = evidence.describe_views(selection, view_indices[:1])
    dimension_names = get_dimension_names(perceived_sex=study.codes_perceived_sex)
    context = {
        "study": study,
        "view": views[0] if views else None,
        "dimensions": [DIMENSIONS[dimension_name] for dimension_name in dimension_names],
    }
    return render(request, "maps/panel_view.html", context)


@handle_validation_errors
def show_findings(request: HttpRequest, name: str) -> HttpResponse:
    """Render the findings. Invalid weights are left out, and the status is then 400."""
    filter_parameters = WeightsForm.remove_fields(request.GET)
    selection, query = parse_page_selection(name, filter_parameters, FilterSerializer)
    form = WeightsForm(request.GET)
    weights = build_weights(form.cleaned_data if form.is_valid() else {})
    context = build_findings_context(selection, query["resolution"], weights)
    context |= {"form": form, "is_interactive": True}
    status = HTTPStatus.BAD_REQUEST if form.errors else HTTPStatus.OK
    return render(request, "maps/findings.html", context, status=status)


@handle_validation_errors
def show_activities_panel(request: HttpRequest, name: str) -> HttpResponse:
    """Render the Findings page's tables of activities by age and by zone."""
    selection, _ = parse_page_selection(name, request.GET, FilterSerializer)
    return render(request, "maps/parts/activity_tables.html", count_activities(selection))


@handle_validation_errors
def serve_scatter_plot(request: HttpRequest, name: str) -> HttpResponse:
    """Respond with the Findings page's plot of count against SDI."""
    selection, _ = parse_page_selection(name, request.GET, FilterSerializer)
    return HttpResponse(render_scatter_plot(selection), "image/svg+xml")
