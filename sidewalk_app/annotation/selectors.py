"""Queries about benchmarks, assignments and labels."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from sidewalk_app.annotation.labels import LabeledItem
from sidewalk_app.annotation.models import Benchmark, Item, Label, Task
from sidewalk_app.studies.models import Sideview, Status, Study

# An open label holds its item for this long after its last change.
ASSIGNMENT_TIMEOUT = timedelta(minutes=30)
_TASK_TITLES = {Task.CROP.value: "crops", Task.VIEW.value: "whole views"}


def get_views_with_images(study: Study) -> QuerySet[Sideview]:
    """Return the analyzed views that were cut from photos, not imported or simulated."""
    return study.sideviews.filter(status=Status.DONE, width__isnull=False)


def get_benchmarks(study: Study) -> QuerySet[Benchmark]:
    """Return the study's benchmarks, newest first, without its training pool."""
    return study.benchmarks.filter(is_pool=False)


def get_held_out_digests(study: Study) -> QuerySet:
    """Return the digests of the photos in the study's benchmarks. Nothing is fitted to them."""
    items = Item.objects.filter(
        benchmark__study=study, benchmark__is_pool=False, benchmark__holds_out_photos=True
    )
    return items.values_list("photo_digest", flat=True)


def get_annotator_names(study: Study) -> QuerySet:
    """Return the sorted names of the study's annotators."""
    labels = Label.objects.filter(item__benchmark__study=study, is_adjudication=False)
    return labels.order_by("annotator").values_list("annotator", flat=True).distinct()


def get_own_labels(benchmark: Benchmark, annotator: str) -> QuerySet[Label]:
    """Return the labels of `annotator` in every state, without their adjudications."""
    return Label.objects.filter(
        item__benchmark=benchmark, annotator=annotator, is_adjudication=False
    )


def build_hold_condition(prefix: str = "") -> Q:
    """Return the condition that the label at the lookup `prefix` takes one of its item's slots."""
    is_recent = Q(**{f"{prefix}updated_at__gte": timezone.now() - ASSIGNMENT_TIMEOUT})
    is_open = Q(**{f"{prefix}state": Label.State.OPEN})
    is_done = Q(**{f"{prefix}state": Label.State.DONE})
    return Q(**{f"{prefix}is_adjudication": False}) & (is_done | (is_open & is_recent))


def get_claimable_items(benchmark: Benchmark, annotator: str) -> QuerySet[Item]:
    """Return the items that have a slot for `annotator`, which their own label may already take.

    An annotator who stopped and resumed gets none whose answers they could see in between.
    """
    if benchmark.has_withdrawn(annotator):
        return benchmark.items.none()
    items = benchmark.items.all()
    if resumed_at := benchmark.withdrawals.get(annotator):
        visible_labels = Label.objects.filter(
            item__benchmark=benchmark,
            state=Label.State.DONE,
            updated_at__lt=datetime.fromisoformat(resumed_at),
        )
        items = items.exclude(pk__in=visible_labels.exclude(annotator=annotator).values("item"))
    is_other = ~Q(labels__annotator=annotator)
    hold_count = Count("labels", filter=build_hold_condition("labels__") & is_other)
    return items.annotate(hold_count=hold_count).filter(hold_count__lt=F("annotator_count"))


def get_remaining_items(benchmark: Benchmark, annotator: str) -> QuerySet[Item]:
    """Return the items that `annotator` holds or could be assigned, in the order of their ids."""
    closed_labels = get_own_labels(benchmark, annotator).exclude(state=Label.State.OPEN)
    items = get_claimable_items(benchmark, annotator)
    return items.exclude(pk__in=closed_labels.values("item")).order_by("pk")


def has_answered(benchmark: Benchmark, annotator: str) -> bool:
    """Return whether `annotator` has given any answer, which holding an item is not."""
    return get_own_labels(benchmark, annotator).exclude(state=Label.State.OPEN, answers={}).exists()


def count_labels_by_annotator(benchmark: Benchmark) -> QuerySet:
    """Return each `annotator` with a finished label or adjudication, and their `label_count`."""
    labels = Label.objects.filter(item__benchmark=benchmark, state=Label.State.DONE)
    labels = labels.exclude(item__annotator_count=0)
    return labels.values("annotator").annotate(label_count=Count("pk")).order_by("annotator")


def get_labeled_items(benchmark: Benchmark, task: str) -> list[LabeledItem]:
    """Return the items of `task` that have a finished label, in the order of their ids."""
    finished_labels = Label.objects.filter(
        item__benchmark=benchmark, item__task=task, state=Label.State.DONE
    )
    labels_by_item = defaultdict(list)
    for label in finished_labels.select_related("item").order_by("item", "pk"):
        labels_by_item[label.item_id].append(label)
    return [LabeledItem.from_labels(labels) for labels in labels_by_item.values()]


def get_disputes(benchmark: Benchmark) -> list[LabeledItem]:
    """Return the items on which annotators differ, adjudicated or not, with crops first."""
    disputes = []
    for task in Task:
        disputes += [entry for entry in get_labeled_items(benchmark, task) if entry.disputed_fields]
    return disputes


def get_trainable_items(study: Study, task: str) -> list[LabeledItem]:
    """Return the training pool's labeled items, except those from a benchmark's photos."""
    pool = study.benchmarks.filter(is_pool=True).first()
    if pool is None:
        return []
    held_out_digests = set(get_held_out_digests(study))
    return [
        entry
        for entry in get_labeled_items(pool, task)
        if entry.item.photo_digest not in held_out_digests
    ]


def get_labeling_progress(benchmarks: list[Benchmark]) -> list[dict[str, Any]]:
    """Return each `benchmark` with its `tasks`: their counts of items and labels.

    It takes two queries for any number of benchmarks.
    """
    item_totals = (
        Item.objects.filter(benchmark__in=benchmarks, annotator_count__gt=0)
        .values("benchmark", "task")
        .annotate(item_count=Count("pk"), required_count=Sum("annotator_count"))
        .order_by("task")
    )
    label_totals = (
        Label.objects.filter(
            item__benchmark__in=benchmarks, state=Label.State.DONE, is_adjudication=False
        )
        .values_list("item__benchmark", "item__task")
        .annotate(label_count=Count("pk"))
        .order_by()
    )
    done_counts = {(benchmark_id, task): count for benchmark_id, task, count in label_totals}

    tasks_by_benchmark = defaultdict(list)
    for totals in item_totals:
        task = totals["task"]
        tasks_by_benchmark[totals["benchmark"]].append(
            {
                "task": task,
                "title": _TASK_TITLES[task],
                "item_count": totals["item_count"],
                "required_count": totals["required_count"],
                "done_count": done_counts.get((totals["benchmark"], task), 0),
            }
        )
    return [
        {"benchmark": benchmark, "tasks": tasks_by_benchmark[benchmark.pk]}
        for benchmark in benchmarks
    ]
