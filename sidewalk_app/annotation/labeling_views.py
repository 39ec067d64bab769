"""The labeling and adjudication pages, and the images of items."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from pipeline.errors import SidewalkError
from pipeline.taxonomy import COUNTED_VALIDITY
from sidewalk_app.accounts import permissions
from sidewalk_app.annotation import access, images, selectors, services
from sidewalk_app.annotation.forms import build_adjudication_form
from sidewalk_app.annotation.models import Label
from sidewalk_app.annotation.serializers import serialize_dimension, serialize_item
from sidewalk_app.core import media

LABELS_PER_PAGE = 48
IMAGE_MAX_AGE_SECONDS = 86_400


@ensure_csrf_cookie
def show_labeling(request: HttpRequest, name: str, benchmark: int, task: str) -> HttpResponse:
    """Render the labeling page of `task`, which loads its items from the API."""
    stored_benchmark = access.get_benchmark_or_404(name, benchmark)
    setup = {
        "dimensions": [serialize_dimension(key) for key in stored_benchmark.dimensions],
        "counted": COUNTED_VALIDITY,
        "cookie": access.ANNOTATOR_COOKIE,
        "account": access.get_annotator(request) if permissions.get_account(request) else None,
        "queue": reverse("queue", args=[name, benchmark, task]),
        "ownLabels": reverse("own-labels", args=[name, benchmark]),
    }
    context = {
        "study": stored_benchmark.study,
        "benchmark": stored_benchmark,
        "task": task,
        "setup": setup,
        "annotator_names": selectors.get_annotator_names(stored_benchmark.study),
    }
    return render(request, "annotation/labeling.html", context)


def list_own_labels(request: HttpRequest, name: str, benchmark: int) -> HttpResponse:
    """Render a page of the annotator's finished and skipped labels, the latest first."""
    stored_benchmark = access.get_benchmark_or_404(name, benchmark)
    annotator = access.get_annotator(request)
    labels = selectors.get_own_labels(stored_benchmark, annotator).exclude(state=Label.State.OPEN)
    labels = labels.select_related("item").order_by("-updated_at", "-pk")
    page = Paginator(labels, LABELS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "study": stored_benchmark.study,
        "benchmark": stored_benchmark,
        "annotator": annotator,
        "page": page,
        "entries": [(label, serialize_item(stored_benchmark, label.item, label)) for label in page],
    }
    return render(request, "annotation/own_labels.html", context)


@require_POST
def change_participation(
    request: HttpRequest, name: str, benchmark: int, action: str
) -> HttpResponse:
    """Let the annotator `stop` labeling a benchmark and see its results, or `resume`."""
    stored_benchmark = access.get_benchmark_or_404(name, benchmark)
    if annotator := access.get_annotator(request):
        if action == "stop":
            services.withdraw_annotator(stored_benchmark, annotator)
        else:
            services.resume_annotator(stored_benchmark, annotator)
    return redirect(stored_benchmark)


@cache_control(private=True, max_age=IMAGE_MAX_AGE_SECONDS)
def serve_item_image(
    request: HttpRequest, name: str, benchmark: int, item: int, kind: str
) -> HttpResponse:
    """Return the JPEG of an item's `crop` or whole `view`."""
    stored_item = get_object_or_404(access.get_benchmark_or_404(name, benchmark).items, pk=item)
    if kind == "crop" and stored_item.box:
        jpeg = images.get_crop_jpeg(stored_item)
    else:
        jpeg = media.read_file(stored_item.image_name)
    return HttpResponse(jpeg, content_type="image/jpeg")


def adjudicate_dispute(request: HttpRequest, name: str, benchmark: int) -> HttpResponse:
    """Show or adjudicate the dispute that the parameter `item` names, or the first open one."""
    stored_benchmark = access.get_unblinded_benchmark(request, name, benchmark)
    disputes = selectors.get_disputes(stored_benchmark)
    open_disputes = [dispute for dispute in disputes if not dispute.adjudication]
    if item_id := request.POST.get("item") or request.GET.get("item"):
        dispute = next((entry for entry in disputes if str(entry.item.pk) == item_id), None)
    else:
        dispute = next(iter(open_disputes), None)
    context: dict[str, Any] = {
        "study": stored_benchmark.study,
        "benchmark": stored_benchmark,
        "dispute": dispute,
        "open_count": len(open_disputes),
        "adjudicated_disputes": [entry for entry in disputes if entry.adjudication],
    }
    if dispute is None:
        return render(request, "annotation/adjudication.html", context)

    form = build_adjudication_form(dispute, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            services.save_adjudication(dispute, access.get_annotator(request), form.get_answers())
        except SidewalkError as error:
            form.add_error(None, str(error))
        else:
            return redirect("adjudicate", name, benchmark)
    context["form"] = form
    context["item"] = serialize_item(stored_benchmark, dispute.item)
    status = 400 if form.errors else 200
    return render(request, "annotation/adjudication.html", context, status=status)
