"""A study's validation page, and each benchmark's results and files."""

import tempfile
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from pipeline.errors import SidewalkError
from pipeline.evaluation.prediction_powered import MIN_LABELED
from pipeline.tables.persons import open_codes
from sidewalk_app.annotation import access, refits, selectors, services, tasks, transfer
from sidewalk_app.annotation.benchmarks import delete_benchmark, draw_benchmark, suggest_draw_size
from sidewalk_app.annotation.forms import BenchmarkForm, CoderRunForm, UploadForm
from sidewalk_app.annotation.models import Benchmark, Task
from sidewalk_app.annotation.pool import enqueue_uncertain_items, get_or_create_pool
from sidewalk_app.annotation.quick_checks import find_open_quick_check, get_or_draw_quick_check
from sidewalk_app.annotation.results import RunResults, build_results
from sidewalk_app.annotation.serializers import serialize_item
from sidewalk_app.annotation.trust import describe_check
from sidewalk_app.core.file_writers import encode_csv
from sidewalk_app.core.rest import serialize_json
from sidewalk_app.studies import recoding
from sidewalk_app.studies.jobs import start_job
from sidewalk_app.studies.models import Status, Study
from sidewalk_app.studies.tasks import recode_study

TABLE_EXPORTERS = {
    "labels": transfer.export_labels,
    "coders": transfer.export_annotator_labels,
    "views": transfer.export_views,
}
MAX_GALLERY_CROPS = 120


def show_validation(request: HttpRequest, name: str) -> HttpResponse:
    """Render a study's benchmarks, pool and latest refit, or a blinded annotator's own tasks."""
    study = get_object_or_404(Study, name=name)
    if benchmarks := getattr(request, "blinding_benchmarks", None):
        context = {"study": study, "benchmarks": selectors.get_labeling_progress(list(benchmarks))}
        return render(request, "annotation/blinding.html", context)
    return _render_validation(request, study)


@require_POST
def handle_validation_action(request: HttpRequest, name: str, action: str) -> HttpResponse:
    """Handle a button of the validation page: draw, check, queue, refit, adopt or revert."""
    study = get_object_or_404(Study, name=name)
    if action == "draw":
        return _handle_benchmark_form(request, study)
    try:
        if action == "check":
            return redirect("label", name, get_or_draw_quick_check(study).pk, Task.VIEW.value)
        if action == "refit":
            return _start_refit(study)
        if action == "queue":
            enqueue_uncertain_items(study)
        elif action == "adopt":
            refits.adopt_refit(study, request.POST.get("refit", ""))
            recode_study.enqueue(study.pk)
        else:
            recoding.adopt_weights(study, None)
            recode_study.enqueue(study.pk)
    except SidewalkError as error:
        return _render_validation(request, study, training_error=str(error))
    return redirect("validation", name)


def _handle_benchmark_form(request: HttpRequest, study: Study) -> HttpResponse:
    form = BenchmarkForm(suggest_draw_size(study), request.POST)
    if form.is_valid():
        try:
            return redirect(draw_benchmark(study, **form.get_arguments()))
        except SidewalkError as error:
            form.add_error(None, str(error))
    return _render_validation(request, study, form=form)


def _start_refit(study: Study) -> HttpResponse:
    # This raises for an empty pool, so that the page says so without waiting for a worker.
    refits.load_pool_labels(study)
    job = start_job(
        tasks.refit_models,
        study,
        title="Refitting the coder and judge",
        return_url=reverse("validation", args=[study.name]),
    )
    return redirect(job)


def _render_validation(
    request: HttpRequest, study: Study, form: BenchmarkForm | None = None, training_error: str = ""
) -> HttpResponse:
    """Render the validation page, with status 400 if `form` or `training_error` has an error."""
    benchmarks = list(selectors.get_benchmarks(study))
    if form is None:
        number = 1 + sum(not benchmark.is_quick_check for benchmark in benchmarks)
        form = BenchmarkForm(suggest_draw_size(study), name=f"Benchmark {number}")
    context: dict[str, Any] = {
        "study": study,
        "form": form,
        "training_error": training_error,
        "has_images": selectors.get_views_with_images(study).exists(),
    }
    if context["has_images"]:
        pool = get_or_create_pool(study)
        pool_progress, *benchmark_progress = selectors.get_labeling_progress([pool, *benchmarks])
        context |= {
            "pool": pool_progress,
            "benchmarks": [
                row for row in benchmark_progress if not row["benchmark"].is_quick_check
            ],
            "quick_checks": [row for row in benchmark_progress if row["benchmark"].is_quick_check],
            "has_open_quick_check": find_open_quick_check(study) is not None,
            "correction_count": study.corrections.filter(is_confirmation=False).count(),
            "trainable_crop_count": len(selectors.get_trainable_items(study, Task.CROP)),
            "trainable_view_count": len(selectors.get_trainable_items(study, Task.VIEW)),
        }
    if refit := study.refits.first():
        context |= refits.describe_refit(refit)
    status = 400 if form.errors or training_error else 200
    return render(request, "annotation/validation.html", context, status=status)


def show_benchmark(request: HttpRequest, name: str, benchmark: int) -> HttpResponse:
    """Render a benchmark's progress, and its results unless the annotator must stay blind."""
    stored_benchmark = access.get_benchmark_or_404(name, benchmark)
    return _render_benchmark(
        request, stored_benchmark, CoderRunForm(), UploadForm(stored_benchmark)
    )


def delete_from_benchmark(request: HttpRequest, name: str, benchmark: int) -> HttpResponse:
    """Confirm and delete the labels of the parameter `annotator`, or else the whole benchmark."""
    stored_benchmark = access.get_benchmark_or_404(name, benchmark)
    annotator = request.GET.get("annotator")
    if annotator is None and stored_benchmark.is_pool:
        raise Http404
    label_counts = [
        row
        for row in selectors.count_labels_by_annotator(stored_benchmark)
        if annotator in (None, row["annotator"])
    ]
    if request.method != "POST":
        context = {
            "study": stored_benchmark.study,
            "benchmark": stored_benchmark,
            "annotator": annotator,
            "label_count": sum(row["label_count"] for row in label_counts),
        }
        return render(request, "annotation/deletion.html", context)
    if annotator is None:
        delete_benchmark(stored_benchmark)
        messages.info(request, f"{stored_benchmark.name} is deleted.")
        return redirect("validation", name)
    if label_counts:
        services.delete_annotator_labels(stored_benchmark, annotator)
        messages.info(request, f"The labels of {annotator} are deleted.")
    return redirect(stored_benchmark)


@require_POST
def add_to_benchmark(request: HttpRequest, name: str, benchmark: int) -> HttpResponse:
    """Start a run of the posted `coder`, or else import a file of answers, labels or boxes."""
    stored_benchmark = access.get_unblinded_benchmark(request, name, benchmark)
    if "coder" in request.POST:
        run_form = CoderRunForm(request.POST)
        if not run_form.is_valid():
            return _render_benchmark(
                request, stored_benchmark, run_form, UploadForm(stored_benchmark)
            )
        run = services.request_coder_run(stored_benchmark, run_form.cleaned_data["coder"])
        tasks.run_coder.enqueue(run.pk)
        return redirect(stored_benchmark)

    upload_form = UploadForm(stored_benchmark, request.POST, request.FILES)
    if upload_form.is_valid():
        try:
            _import_upload(request, stored_benchmark, upload_form)
        except SidewalkError as error:
            upload_form.add_error("file", str(error))
        else:
            return redirect(stored_benchmark)
    return _render_benchmark(request, stored_benchmark, CoderRunForm(), upload_form)


def _import_upload(request: HttpRequest, benchmark: Benchmark, form: UploadForm) -> None:
    kind = form.cleaned_data["kind"]
    upload = form.cleaned_data["file"]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, upload.name)
        path.write_bytes(upload.read())
        source_name = form.cleaned_data["name"] or path.stem
        annotator = access.normalize_annotator(source_name)
        if kind == "boxes":
            messages.info(request, transfer.import_coco(benchmark, path, annotator).describe())
            return
        table = open_codes(path)
    if kind == "answers":
        transfer.import_answers(benchmark, table, source_name)
    else:
        messages.info(request, transfer.import_labels(benchmark, table, annotator).describe())
    if table.unread:
        messages.info(request, table.describe_unread_columns())


def _render_benchmark(
    request: HttpRequest, benchmark: Benchmark, run_form: CoderRunForm, upload_form: UploadForm
) -> HttpResponse:
    """Render the benchmark page, with status 400 if either form has an error."""
    (progress,) = selectors.get_labeling_progress([benchmark])
    is_blind = access.is_blind(request, benchmark)
    annotator = access.get_annotator(request)
    label_counts = list(selectors.count_labels_by_annotator(benchmark))
    context = progress | {
        "study": benchmark.study,
        "annotator": annotator,
        "has_withdrawn": benchmark.has_withdrawn(annotator),
        "label_counts": label_counts,
        "is_blind": is_blind,
    }
    if not is_blind:
        context |= build_results(benchmark) | {
            "min_labeled": MIN_LABELED,
            "unfinished_runs": benchmark.runs.exclude(status=Status.DONE),
            "run_form": run_form,
            "upload_form": upload_form,
        }
        if benchmark.is_quick_check:
            context["trust"] = describe_check(benchmark)
    status = 400 if run_form.errors or upload_form.errors else 200
    return render(request, "annotation/benchmark.html", context, status=status)


def show_run(request: HttpRequest, name: str, benchmark: int, run: int) -> HttpResponse:
    """Render a run's scores, and the crops of the cell `dimension`, `label` and `answer`."""
    stored_benchmark = access.get_unblinded_benchmark(request, name, benchmark)
    stored_run = get_object_or_404(stored_benchmark.runs, pk=run)
    results = RunResults(stored_run)
    context: dict[str, Any] = {
        "study": stored_benchmark.study,
        "benchmark": stored_benchmark,
        "run": stored_run,
        "scorecard": results.build_scorecard(),
    }
    dimension = request.GET.get("dimension", "")
    if dimension in stored_benchmark.dimensions:
        items = results.find_items(dimension, request.GET.get("label"), request.GET.get("answer"))
        context["crops"] = [
            serialize_item(stored_benchmark, item) for item in items[:MAX_GALLERY_CROPS]
        ]
    return render(request, "annotation/run.html", context)


def download_file(request: HttpRequest, name: str, benchmark: int, file: str) -> HttpResponse:
    """Return labels.csv, coders.csv, views.csv or boxes.json as an attachment."""
    stored_benchmark = access.get_unblinded_benchmark(request, name, benchmark)
    if file == "boxes.json":
        content = serialize_json(transfer.export_coco(stored_benchmark))
        content_type = "application/json"
    elif export_table := TABLE_EXPORTERS.get(file.removesuffix(".csv")):
        content = b"".join(encode_csv([export_table(stored_benchmark)]))
        content_type = "text/csv; charset=utf-8"
    else:
        raise Http404
    disposition = content_disposition_header(True, f"{slugify(stored_benchmark.name)}-{file}")
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})
