"""Identify the annotator of a request, and decide whether they may see other answers."""

from typing import Any
from urllib.parse import unquote

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from sidewalk_app.accounts import permissions
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.models import MAX_ANNOTATOR_LENGTH, Benchmark, Item
from sidewalk_app.studies.models import Sideview, Study

ANNOTATOR_COOKIE = "sidewalk_coder"
# The fields of a view on the map that tell nothing of the models' answers.
_BLIND_VIEW_FIELDS = (
    *("view", "sideview_id", "file", "side", "status", "captured_at", "period", "lat", "lon"),
    *("heading", "image", "width", "height", "source", "credit", "license"),
)


def get_annotator(request: HttpRequest) -> str:
    """Return the account's username, else the name in the browser's cookie, else ""."""
    if account := permissions.get_account(request):
        return account.username
    return normalize_annotator(request.COOKIES.get(ANNOTATOR_COOKIE, ""))


def normalize_annotator(quoted_name: str) -> str:
    """Decode a URL-quoted name, and fold its case and whitespace: Ana and ana are one annotator."""
    return " ".join(unquote(quoted_name).split()).casefold()[:MAX_ANNOTATOR_LENGTH]


def get_benchmark_or_404(study_name: str, benchmark_id: int) -> Benchmark:
    """Return a benchmark with its study loaded."""
    benchmarks = Benchmark.objects.select_related("study")
    return get_object_or_404(benchmarks, study__name=study_name, pk=benchmark_id)


def is_blind(request: HttpRequest, benchmark: Benchmark) -> bool:
    """Return whether other answers are hidden, as they are while an annotator has items left."""
    if not _is_labeling(request, benchmark):
        return False
    return selectors.get_remaining_items(benchmark, get_annotator(request)).exists()


def get_hidden_view_keys(request: HttpRequest, study: Study) -> set[str]:
    """Return the keys of the views whose model answers are hidden: those left to label."""
    if not get_annotator(request) or permissions.get_access_level(request) < permissions.ANNOTATOR:
        return set()
    hidden_keys: set[str] = set()
    for benchmark in selectors.get_benchmarks(study):
        items = _get_hidden_items(request, benchmark)
        hidden_keys.update(key for _, key in items.values_list("pk", "sideview_key"))
    return hidden_keys


def get_hidden_view_pks(request: HttpRequest, study: Study) -> list[int]:
    """Return the primary keys of the views of `get_hidden_view_keys`."""
    hidden_views = study.sideviews.filter(key__in=get_hidden_view_keys(request, study))
    return list(hidden_views.values_list("pk", flat=True))


def find_blinding_benchmarks(request: HttpRequest, study: Study) -> list[Benchmark]:
    """Return the benchmarks with items left to label, in `study` or the one it is a trial of."""
    benchmarks = Benchmark.objects.filter(study__in=(study.pk, study.trial_of_id), is_pool=False)
    return [
        benchmark
        for benchmark in benchmarks.select_related("study")
        if _get_hidden_items(request, benchmark).exists()
    ]


def _get_hidden_items(request: HttpRequest, benchmark: Benchmark) -> QuerySet[Item]:
    annotator = get_annotator(request)
    if _is_labeling(request, benchmark):
        return selectors.get_remaining_items(benchmark, annotator)
    # Someone who has only opened the labeling page still holds its first items.
    own_labels = selectors.get_own_labels(benchmark, annotator)
    held_labels = own_labels.filter(selectors.build_hold_condition())
    return benchmark.items.filter(pk__in=held_labels.values("item"))


def hide_unlabeled_views(
    request: Any, study: Study, views: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Return the map's `views`. Those left to label have `is_hidden`, and no model answers."""
    if not hasattr(request, "hidden_view_keys"):
        request.hidden_view_keys = get_hidden_view_keys(request, study)
    visible_views = []
    for view in views:
        if view["sideview_id"] in request.hidden_view_keys:
            kept_values = {name: view[name] for name in _BLIND_VIEW_FIELDS if name in view}
            visible_views.append(dict.fromkeys(view) | kept_values | {"is_hidden": True})
            if "persons" in view:
                visible_views[-1]["persons"] = []
        else:
            visible_views.append(view)
    return visible_views


def check_view_is_visible(request: HttpRequest, view: Sideview) -> None:
    """Raise PermissionDenied if the model's answers for `view` are hidden from the request."""
    if view.key in get_hidden_view_keys(request, view.study):
        raise PermissionDenied("This view's answers stay hidden until you have labeled it.")


def _is_labeling(request: HttpRequest, benchmark: Benchmark) -> bool:
    annotator = get_annotator(request)
    if not annotator:
        return False
    if not permissions.get_account(request):
        return selectors.get_own_labels(benchmark, annotator).exists()
    access_level = permissions.get_access_level(request)
    if access_level < permissions.ANNOTATOR:
        return False
    # Analysts and admins count from their first answer on. So does anyone in a quick check, which
    # is one person's task.
    if access_level > permissions.ANNOTATOR or benchmark.is_quick_check:
        return selectors.has_answered(benchmark, annotator)
    return True


def get_unblinded_benchmark(request: HttpRequest, study_name: str, benchmark_id: int) -> Benchmark:
    """Return a benchmark whose answers the request may see, or raise PermissionDenied."""
    benchmark = get_benchmark_or_404(study_name, benchmark_id)
    if is_blind(request, benchmark):
        raise PermissionDenied("Answers stay hidden while you have items left to label.")
    return benchmark
