"""The Layers page, a layer's list, a measure by column, and the check against outside counts."""

from functools import wraps
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from rest_framework.exceptions import ValidationError

from pipeline.errors import SidewalkError
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.spatial.proximity import NEAR_METERS
from pipeline.tables.feature_columns import format_cells
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.core.api import format_validation_errors, get_page_slice
from sidewalk_app.core.pages import ViewFunction, handle_validation_errors
from sidewalk_app.maps import tasks
from sidewalk_app.maps.coder_limits import describe_measure_limits
from sidewalk_app.maps.own_layers import api, grouping, listing, outside_counts, serializers
from sidewalk_app.maps.parameters import parse_page_selection
from sidewalk_app.maps.places import services
from sidewalk_app.maps.places.base import rename_own_columns
from sidewalk_app.maps.places.storage import get_streets, list_layers
from sidewalk_app.studies.jobs import start_job
from sidewalk_app.studies.models import Study

MAX_SHOWN_ROWS = 100


@handle_validation_errors
def show_layers(request: HttpRequest, name: str) -> HttpResponse:
    """Render the list of layers. A POST adds, fetches, removes or reuses one."""
    study = get_object_or_404(Study, name=name)
    problem = ""
    if request.method == "POST":
        try:
            return _change_layers(request, study)
        except ValidationError as error:
            problem = " ".join(format_validation_errors(error))
        except SidewalkError as error:
            problem = str(error)
    layers = [
        (layer, services.format_feature_count(layer.kind, len(layer)))
        for layer in list_layers(study)
    ]
    context = {"study": study, "layers": layers, "problem": problem, "streets": get_streets(study)}
    status = HTTPStatus.BAD_REQUEST if problem else HTTPStatus.OK
    return render(request, "maps/layers.html", context, status=status)


def _require_layer(view: ViewFunction) -> ViewFunction:
    """Send a request without a `layer` of the study, as after its removal, to the Layers page."""

    @wraps(view)
    def wrapper(request: HttpRequest, name: str) -> HttpResponseBase:
        key = request.GET.get("layer", "")
        if any(layer.key == key for layer in list_layers(get_object_or_404(Study, name=name))):
            return view(request, name=name)
        if key:
            messages.info(request, f"The study no longer has the layer {key.partition(':')[2]}.")
        return redirect("layers", name)

    return wrapper


@_require_layer
@handle_validation_errors
def show_features(request: HttpRequest, name: str) -> HttpResponse:
    """Render a page of one layer's features."""
    selection, query = parse_page_selection(name, request.GET, serializers.FeatureListSerializer)
    layer = listing.find_layer(selection.study, query["layer"])
    table = listing.build_feature_table(selection, layer, query["sort"])
    page = get_page_slice(query)
    own_headers = list(rename_own_columns(layer.own_columns))
    rows = table.iloc[page]
    rows = rows.assign(**{header: format_cells(rows[header]) for header in own_headers})
    context = _build_context(selection, query) | {
        "layer": layer,
        "summary": services.format_feature_count(layer.kind, len(layer)),
        "rows": convert_to_records(rows),
        "own_headers": own_headers,
        "measures": listing.LISTED_MEASURES,
        "previous_offset": max(page.start - query["limit"], 0) if page.start else None,
        "next_offset": page.stop if page.stop < len(table) else None,
    }
    return render(request, "maps/layer_features.html", context)


@handle_validation_errors
def show_groups(request: HttpRequest, name: str) -> HttpResponse:
    """Render a measure by the values of a column, once one is chosen."""
    selection, query = parse_page_selection(name, request.GET, serializers.GroupingSerializer)
    context = _build_context(selection, query) | {
        "columns": [
            {"id": column_id, "source": column.source, "title": column.title}
            for column_id, column in grouping.list_group_columns(selection).items()
        ],
        "measures": grouping.MEASURES,
    }
    if query["by"]:
        column = grouping.find_group_column(selection, query["by"])
        measure = query["measure"]
        table = grouping.group_measure(selection, column, measure, each_value=query["each_value"])
        shown_table = table.nlargest(MAX_SHOWN_ROWS, "views").sort_index()
        values = shown_table[["value", "low", "high"]].stack().dropna()
        lowest = min(values.min(), 1 if measure in ("sdi", "wgi", "wdi") else 0)
        context |= {
            "column": column,
            "rows": convert_to_records(shown_table),
            "group_count": len(table),
            "scale": (lowest, max(values.max(), lowest + 0.001)) if len(values) else (0, 1),
            "caution": describe_measure_limits(selection, measure),
        }
    return render(request, "maps/layer_groups.html", context)


@_require_layer
@handle_validation_errors
def show_count_check(request: HttpRequest, name: str) -> HttpResponse:
    """Render a layer's counts against the study's, once a column is chosen."""
    selection, query = parse_page_selection(name, request.GET, serializers.CountCheckSerializer)
    layer = listing.find_layer(selection.study, query["layer"])
    context = _build_context(selection, query) | {
        "layer": layer,
        "columns": outside_counts.list_count_columns(layer),
        "measures": outside_counts.COUNT_MEASURES,
        "radii": outside_counts.RADII_METERS,
    }
    if query["column"]:
        check = api.run_count_check(selection, query)
        context |= {"check": check, "rows": convert_to_records(check.sites[:MAX_SHOWN_ROWS])}
        if len(check.sites):
            context["plot"] = outside_counts.build_scatter_plot(check.sites)
    return render(request, "maps/layer_counts.html", context)


def _change_layers(request: HttpRequest, study: Study) -> HttpResponse:
    if "fetch" in request.POST:
        title = "Fetching streets from OpenStreetMap"
        job = start_job(tasks.fetch_streets, study, title=title, return_url=request.path)
        return redirect("job", study.name, job.pk)
    if file_name := request.POST.get("remove"):
        was_stored = services.delete_layer_file(study, file_name)
        message = f"Removed {file_name}." if was_stored else f"{file_name} was already removed."
    elif file_name := request.POST.get("streets"):
        services.use_as_streets(study, file_name)
        message = f"The lines of {file_name} are now the study's streets."
    else:
        body = serializers.NewLayerSerializer(data=request.POST.dict() | request.FILES.dict())
        body.is_valid(raise_exception=True)
        message = f"Added {api.import_upload(study, body.validated_data)}"
    messages.info(request, message)
    return redirect(request.get_full_path())


def _build_context(selection: Selection, query: dict[str, Any]) -> dict[str, Any]:
    return {
        "study": selection.study,
        "filters": selection.filters,
        "kinds": selection.describe_kinds(),
        "is_interactive": True,
        "query": query,
        "near_meters": NEAR_METERS,
        "min_visit_count": SMALL_SAMPLE_VISITS,
    }
