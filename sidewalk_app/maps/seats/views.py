"""The Seats page and its endpoint."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.measures.seat_demand import MAX_SEAT_METERS
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.core.openapi import OBJECT_SCHEMA, STRING_SCHEMA, build_array_schema
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.maps import evidence, schema
from sidewalk_app.maps.parameters import parse_page_selection
from sidewalk_app.maps.places.storage import get_streets
from sidewalk_app.maps.seats import shortlist as seats
from sidewalk_app.maps.seats.marker_map import build_marker_map
from sidewalk_app.maps.seats.serializers import ShortlistSerializer, build_shortlist_options
from sidewalk_app.maps.table_responses import build_table_response

VIEWS_PER_PLACE = 2
UNRANKED_VIEW_COUNT = 6


@handle_validation_errors
def show_seats(request: HttpRequest, name: str) -> HttpResponse:
    """Render the shortlist with the photos of each place."""
    selection, query = parse_page_selection(name, request.GET, ShortlistSerializer)
    study = selection.study
    shortlist = seats.build_shortlist(selection, build_shortlist_options(query))
    places = shortlist.places
    rows = convert_to_records(shortlist.rows)
    for row, index in zip(rows, shortlist.rows.index, strict=True):
        indices = seats.find_example_views(selection, places.find_views([index]), VIEWS_PER_PLACE)
        row["views"] = evidence.describe_views(selection, indices)
        row["points"] = {part: row.get(f"{part}_points") for part in shortlist.weights}
        row["map_query"] = places.format_map_query(index)
    context = {
        "study": study,
        "filters": selection.filters,
        "kinds": selection.describe_kinds(),
        "is_interactive": True,
        "query": query,
        "shortlist": shortlist,
        "rows": rows,
        "map": build_marker_map(study, shortlist),
        "has_stable_rank": any(row["stability"] != seats.UNCERTAIN for row in rows),
        "part_titles": seats.PART_TITLES,
        "disclaimer": seats.DISCLAIMER,
        "seat_files": dict.fromkeys(layer.name for layer in seats.list_seat_layers(study)),
        "has_streets": get_streets(study) is not None,
        "has_areas": study.areas.exists(),
        "limits": sorted({10, 25, 50, query["limit"]}),
        "min_visit_count": SMALL_SAMPLE_VISITS,
        "max_seat_meters": MAX_SEAT_METERS,
    }
    if not shortlist.candidate_count:
        indices = seats.find_example_views(selection, selection.indices, UNRANKED_VIEW_COUNT)
        has_standing = selection.snapshot.sample.get_values("standing")[indices] > 0
        context["unranked_views"] = evidence.describe_views(selection, indices[has_standing])
        context["rankable_resolution"] = seats.find_rankable_resolution(selection)
    return render(request, "maps/seats.html", context)


@extend_schema(
    parameters=[ShortlistSerializer],
    responses=schema.build_responses(
        disclaimer=STRING_SCHEMA,
        notes=build_array_schema(STRING_SCHEMA),
        weights=OBJECT_SCHEMA,
        seats=STRING_SCHEMA,
        shortlist=build_array_schema(OBJECT_SCHEMA),
    ),
)
@api_view()
def list_seat_shortlist(request: Request, name: str) -> HttpResponse:
    """Places where seats may be missing, best first, with reasons and the stability of ranks."""
    selection, query = parse_page_selection(name, request.query_params, ShortlistSerializer)
    shortlist = seats.build_shortlist(selection, build_shortlist_options(query))
    rows = shortlist.rows
    return build_table_response(
        selection.study,
        "shortlist",
        rows.assign(note=seats.DISCLAIMER) if query["csv"] else rows,
        as_csv=query["csv"],
        disclaimer=seats.DISCLAIMER,
        notes=shortlist.notes,
        weights=shortlist.weights,
        seats=shortlist.seats,
    )
