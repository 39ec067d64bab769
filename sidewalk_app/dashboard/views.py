"""The list of studies, and each study's pages for progress, settings and clocks."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST
from django.views.decorators.vary import vary_on_headers

from pipeline.errors import SidewalkError
from sidewalk_app.accounts import permissions
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.dashboard import selectors, services, tasks
from sidewalk_app.dashboard.forms import ClockShiftForm, StudyDeletionForm, StudyNameForm
from sidewalk_app.imagery.selectors import count_downloads, get_active_fetches, get_failed_downloads
from sidewalk_app.studies import clocks, progress
from sidewalk_app.studies.deletion import delete_study
from sidewalk_app.studies.forms import SamplingForm
from sidewalk_app.studies.jobs import start_job
from sidewalk_app.studies.models import Photo, Sideview, Study
from sidewalk_app.studies.services import rename_study, save_settings, set_paused
from sidewalk_app.studies.view_images import read_blurred_view_image, read_view_image

PHOTOS_PER_PAGE = 100
CLOCK_GROUPS_PER_PAGE = 50
EXAMPLE_VIEW_COUNT = 20_000
EXPORTED_TABLES = ("photos", "sideviews", "persons", "groups", "cells")


def list_studies(request: HttpRequest) -> HttpResponse:
    """Render the studies that the user may see, and the ways to start one."""
    return _render_study_list(request, StudyNameForm())


def _render_study_list(request: HttpRequest, form: StudyNameForm) -> HttpResponse:
    studies = selectors.list_study_cards(permissions.get_visible_studies(request))
    context = {"studies": studies, "form": form}
    return render(request, "dashboard/list.html", context, status=400 if form.errors else 200)


@require_POST
def create_study(request: HttpRequest) -> HttpResponse:
    """Create an empty study, and redirect to its Upload page or its Find page."""
    form = StudyNameForm(request.POST)
    if form.is_valid():
        with _report_errors_on_name(form):
            user = permissions.get_account(request)
            study = services.create_study_with_admin(form.cleaned_data["name"], user)
            next_page = "upload" if request.POST.get("then") == "upload" else "find"
            return redirect(next_page, study.name)
    return _render_study_list(request, form)


@contextmanager
def _report_errors_on_name(form: forms.Form) -> Iterator[None]:
    """Convert a SidewalkError in the block into an error of the form's field `name`."""
    try:
        yield
    except SidewalkError as error:
        form.add_error("name", str(error))


@require_POST
@handle_validation_errors
def create_example_study(request: HttpRequest) -> HttpResponse:
    """Create a simulated study, and redirect to the job that fills it."""
    study, seed = services.create_example_study(permissions.get_account(request))
    job = start_job(
        tasks.simulate_city,
        study,
        title="Building the city",
        return_url=reverse("studies"),
        arguments={"view_count": EXAMPLE_VIEW_COUNT, "seed": seed},
    )
    return redirect(job)


def show_progress(request: HttpRequest, name: str) -> HttpResponse:
    """Render the Photos page: the progress, and the photos that failed or lack a position."""
    study = get_object_or_404(Study, name=name)
    # The page stops polling once progress is complete, so the totals must not be older than that.
    study_progress = progress.get_progress(study)
    selection = Selection(study)

    def paginate_photos(photos: QuerySet[Photo], parameter: str) -> Page:
        return Paginator(photos, PHOTOS_PER_PAGE).get_page(request.GET.get(parameter))

    start_url = selectors.get_start_urls([study])[study.pk]
    file_outcomes = selectors.get_file_outcomes(study, request.GET.get("upload", ""))
    context = {
        "study": study,
        "start_url": start_url,
        "is_fixed_camera": start_url != study.get_absolute_url(),
        "file_outcomes": Paginator(file_outcomes, PHOTOS_PER_PAGE).get_page(
            request.GET.get("files")
        ),
        "tables": EXPORTED_TABLES,
        "progress": study_progress,
        "totals": selection.compute_totals(),
        "download_counts": count_downloads(study),
        "fetches": list(get_active_fetches(study).defer("coverage")),
        "failed_downloads": get_failed_downloads(study).order_by("state", "key")[:PHOTOS_PER_PAGE],
        "doubtful_count": clocks.get_photos_with_doubtful_time(study).count(),
        "models": selection.get_model_sets(),
        "failed_photos": paginate_photos(progress.get_failed_photos(study), "aside"),
        "skipped_photos": paginate_photos(progress.get_skipped_photos(study), "skipped"),
        "unlocated_photos": paginate_photos(progress.get_unlocated_photos(study), "unplaced"),
    }
    return render(request, "dashboard/progress.html", context)


@require_POST
def control_study(request: HttpRequest, name: str, action: str) -> HttpResponse:
    """Apply `action`, which is "pause", "resume" or "retry", to the study's background work."""
    study = get_object_or_404(Study, name=name)
    if action == "retry":
        photo_count = services.retry_failures(study)
        ending = " when you resume the study." if study.paused else "."
        messages.info(
            request, f"Trying {photo_count:,} photo{pluralize(photo_count)} again{ending}"
        )
    else:
        set_paused(study, paused=action == "pause")
    tasks.enqueue_study_work(study)
    return redirect("progress", name)


@handle_validation_errors
def edit_settings(request: HttpRequest, name: str) -> HttpResponse:
    """Render the Settings page, or apply the one of its forms that the field `action` names."""
    study = get_object_or_404(Study, name=name)
    action = request.POST.get("action")

    def get_form_data(form_action: str) -> QueryDict | None:
        return request.POST if action == form_action else None

    rename_form = StudyNameForm(get_form_data("rename"), initial={"name": study.name})
    sampling_form = SamplingForm(study, get_form_data("sampling"))
    deletion_form = StudyDeletionForm(study, get_form_data("delete"), auto_id="delete_%s")
    if request.method == "POST" and action not in ("rename", "sampling", "delete"):
        raise SidewalkError(f"action ({action}) is not one of rename, sampling, delete.")

    if rename_form.is_valid():
        with _report_errors_on_name(rename_form):
            rename_study(study, rename_form.cleaned_data["name"])
            messages.info(request, "Saved.")
            return redirect("settings", study.name)
    if sampling_form.is_valid():
        sampling_form.assign_settings()
        save_settings(study)
        messages.info(request, "Saved.")
        return redirect("settings", study.name)
    if deletion_form.is_valid():
        delete_study(study)
        messages.info(request, f"{name} is deleted.")
        return redirect("studies")
    context = {
        "study": study,
        "rename_form": rename_form,
        "sampling_form": sampling_form,
        "deletion_form": deletion_form,
    }
    return render(request, "dashboard/settings.html", context, status=400 if action else 200)


def edit_clocks(request: HttpRequest, name: str) -> HttpResponse:
    """Render the sequences whose time is in doubt, or shift the clocks of the ticked ones."""
    study = get_object_or_404(Study, name=name)
    form = ClockShiftForm(study, request.POST if request.method == "POST" else None)
    if form.is_valid():
        photo_ids = clocks.find_same_clock_photo_ids(study, form.cleaned_data["photo"])
        minutes = round(form.cleaned_data["hours"] * 60)
        count = clocks.shift_photo_times(study, photo_ids, minutes)
        messages.info(request, f"The time of {count:,} photo{pluralize(count)} is settled.")
        return redirect("clocks", name)
    paginator = Paginator(clocks.get_clock_groups(study), CLOCK_GROUPS_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    context = {
        "study": study,
        "form": form,
        "page": page,
        "rows": selectors.add_example_views(page),
    }
    return render(request, "dashboard/clocks.html", context, status=400 if form.errors else 200)


@cache_control(private=True, max_age=3600)
@vary_on_headers("Cookie", "Authorization")
def serve_view_image(request: HttpRequest, name: str, sideview_pk: int) -> HttpResponse:
    """Serve a view's image, blurred for every role below annotator."""
    sideview = get_object_or_404(Sideview, study__name=name, pk=sideview_pk, width__isnull=False)
    if permissions.get_access_level(request) >= permissions.ANNOTATOR:
        jpeg = read_view_image(sideview)
    else:
        jpeg = read_blurred_view_image(sideview)
    if jpeg is None:
        raise Http404("The view's image is missing from the storage, or damaged.")
    return HttpResponse(jpeg, content_type="image/jpeg")
