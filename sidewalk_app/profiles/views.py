"""The Models page, for choosing, comparing and calibrating profiles."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from pipeline.errors import SidewalkError
from pipeline.models.profiles import resolve_model_names
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.profiles import services
from sidewalk_app.profiles.estimates import estimate_profile_costs
from sidewalk_app.profiles.forms import CalibrationForm, ProfileForm
from sidewalk_app.profiles.tasks import calibrate_cascade
from sidewalk_app.profiles.trials import compare_trial
from sidewalk_app.studies import reanalysis, request_statistics
from sidewalk_app.studies.jobs import start_job
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.progress import get_progress
from sidewalk_app.studies.services import set_paused
from sidewalk_app.studies.tasks import analyze_study, recode_study

MAX_TRIALS_SHOWN = 3


def manage_models(request: HttpRequest, name: str) -> HttpResponse:
    """Render the Models page, or handle one of its forms."""
    study = get_object_or_404(Study, name=name)
    if request.POST.get("action") == "replace-retired":
        return _replace_retired_results(request, study)
    profile_form = ProfileForm()
    calibration_form = CalibrationForm()
    if request.POST.get("action") == "calibrate":
        calibration_form = CalibrationForm(request.POST)
        if calibration_form.is_valid():
            return _start_calibration(study, calibration_form.cleaned_data["loss"] / 100)
    elif request.method == "POST":
        profile_form = ProfileForm(request.POST)
        if profile_form.is_valid():
            try:
                _apply_profile_form(request, study, profile_form)
            except SidewalkError as error:
                profile_form.add_error(None, str(error))
            else:
                return redirect("models", name)
    context = {
        "study": study,
        "profile_form": profile_form,
        "calibration_form": calibration_form,
        "photo_count": reanalysis.get_readable_photos(study).count(),
        "progress": get_progress(study),
        "model_names": resolve_model_names(**study.profile),
        "profiles": estimate_profile_costs(study),
        "models": Selection(study).get_model_sets(),
        "request_totals": request_statistics.get_request_totals(study),
        "trials": [
            _describe_trial(study, trial) for trial in study.trials.all()[:MAX_TRIALS_SHOWN]
        ],
    }
    status = 400 if profile_form.errors or calibration_form.errors else 200
    return render(request, "profiles/models.html", context, status=status)


def _replace_retired_results(request: HttpRequest, study: Study) -> HttpResponse:
    """Queue the photos that an earlier release's models analyzed, and show their progress."""
    set_paused(study, paused=False)
    counts = reanalysis.request_reanalysis_of_retired(study)
    messages.info(request, counts.describe("today's models"))
    analyze_study.enqueue(study.pk)
    return redirect("progress", study.name)


def _start_calibration(study: Study, loss: float) -> HttpResponse:
    job = start_job(
        calibrate_cascade,
        study,
        title="Setting the cascade's thresholds",
        return_url=reverse("models", args=[study.name]),
        arguments={"loss": loss},
    )
    return redirect(job)


def _apply_profile_form(request: HttpRequest, study: Study, form: ProfileForm) -> None:
    action = form.cleaned_data["action"]
    profile = form.cleaned_data["profile"]
    if action == "trial":
        trial = services.create_trial(study, profile, form.cleaned_data["photos"])
        analyze_study.enqueue(trial.pk)
        return
    services.set_profile(study, profile)
    if action == "again":
        messages.info(request, reanalysis.request_reanalysis(study).describe(profile))
    else:
        messages.info(request, f"From now on, photos are analyzed with {profile}.")
    # The study's problem is cleared, so any work that it had stopped can resume.
    analyze_study.enqueue(study.pk)
    recode_study.enqueue(study.pk)


def _describe_trial(study: Study, trial: Study) -> dict[str, Any]:
    return {
        "study": trial,
        "progress": get_progress(trial),
        "comparison": compare_trial(study, trial),
        "usage_lines": request_statistics.describe_model_usage(trial),
    }
