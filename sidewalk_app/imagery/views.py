"""The pages for finding imagery and for uploading it."""

from typing import Any

import orjson
import shapely
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import ensure_csrf_cookie

from pipeline.errors import SidewalkError
from pipeline.imagery import archives, sources
from pipeline.imagery.sampling import Sampling
from pipeline.imagery.survey import DEFAULT_SPACING_METERS
from sidewalk_app.analytics.snapshot import get_snapshot
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.core.rest import serialize_json
from sidewalk_app.imagery import estimates, selectors, services, tasks
from sidewalk_app.imagery.forms import FetchActionForm, FindForm
from sidewalk_app.imagery.models import Fetch
from sidewalk_app.maps import deck
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.tasks import analyze_study, recode_study


@ensure_csrf_cookie
@handle_validation_errors
def find_imagery(request: HttpRequest, name: str) -> HttpResponse:
    """Render the Find page, or start the preview that its form describes."""
    study = get_object_or_404(Study, name=name)
    latest_fetch = study.fetches.first()
    if request.method != "POST":
        return _render_find_page(request, FindForm(study, latest_fetch), latest_fetch)
    form = FindForm(study, latest_fetch, request.POST, request.FILES)
    if not form.is_valid():
        form.retain_file_area()
        return _render_find_page(request, form, latest_fetch, status=400)
    form.assign_settings()
    services.start_preview(
        study, form.cleaned_data["source"], form.area, accepted=form.cleaned_data["accepted"]
    )
    tasks.enqueue_fetches(study)
    return redirect("find", name)


def _render_find_page(
    request: HttpRequest, form: FindForm, fetch: Fetch | None, status: int = 200
) -> HttpResponse:
    area = form.area
    if area is None and fetch:
        area = fetch.area
    setup: dict[str, Any] = {"deck": deck.build_deck_spec(), "basemap": deck.BASEMAP_URL}
    if area is None:
        setup["bounds"] = deck.compute_bounds(get_snapshot(form.study))
    else:
        setup["area"] = orjson.loads(shapely.to_geojson(area))
        setup["bounds"] = [area.bounds[:2], area.bounds[2:]]
    context = {
        "study": form.study,
        "form": form,
        "fetch": fetch,
        "sampling": Sampling(**form.study.sampling),
        "setup": orjson.loads(serialize_json(setup)),
        "sources": sources.SOURCES,
        "google_message": sources.GOOGLE_UNSUPPORTED_MESSAGE,
        "unofficial_warning": sources.UNOFFICIAL_WARNING.format("This source"),
    }
    return render(request, "imagery/find.html", context, status=status)


@handle_validation_errors
def show_coverage_panel(request: HttpRequest, name: str, fetch_id: int) -> HttpResponse:
    """Render the preview of a fetch and the study's downloads, or apply one of their buttons."""
    study = get_object_or_404(Study, name=name)
    fetch = study.fetches.filter(pk=fetch_id).first()
    if fetch is None:
        problem = "That search was cancelled or replaced. Open Find imagery again."
        return render(request, "400.html", {"study": study, "problems": [problem]}, status=404)
    if request.method == "POST":
        _apply_action(fetch, FetchActionForm(request.POST))
        tasks.enqueue_fetches(study)
        return redirect("find", name)
    context = {
        "study": study,
        "fetch": fetch,
        "source": sources.SOURCES[fetch.source].title,
        "is_source_failing": selectors.is_source_failing_elsewhere(fetch),
        "downloads": selectors.get_download_status(study),
    }
    if fetch.coverage and fetch.step != Fetch.Step.CHOOSING:
        current_settings = selectors.get_sampling_settings(study)
        context["coverage"] = fetch.coverage
        context["cost"] = estimates.estimate_cost(fetch)
        context["is_outdated"] = fetch.coverage.get("settings") != current_settings
    return render(request, "imagery/coverage.html", context)


def _apply_action(fetch: Fetch, form: FetchActionForm) -> None:
    # The form has only buttons and a hidden field, so there is no input to show again.
    if not form.is_valid():
        field_names = " and ".join(form.errors)
        raise SidewalkError(f"The request's {field_names} is not valid. Open Find imagery again.")
    match form.cleaned_data["action"]:
        case "fetch":
            services.confirm_preview(fetch, form.cleaned_data["selection"])
        case "daylight":
            services.add_daylight_hours(fetch)
        case "retry":
            services.refresh_preview(fetch)
        case "discard":
            services.cancel_preview(fetch)
        case "resume":
            services.resume_downloads(fetch.study, unpause=True)
            analyze_study.enqueue(fetch.study_id)
            recode_study.enqueue(fetch.study_id)
        case "cancel":
            services.cancel_downloads(fetch.study)


@ensure_csrf_cookie
def show_upload_page(request: HttpRequest, name: str) -> HttpResponse:
    """Render the Upload page, whose script sends the files to the API."""
    study = get_object_or_404(Study, name=name)
    context = {
        "study": study,
        "sampling": Sampling(**study.sampling),
        "setup": {"deck": deck.build_deck_spec(), "basemap": deck.BASEMAP_URL},
        "frame_spacing": DEFAULT_SPACING_METERS,
        "max_gigabytes": archives.MAX_UNPACKED_BYTES // 10**9,
    }
    return render(request, "imagery/upload.html", context)
