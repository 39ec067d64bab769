"""Assign items, and save labels, adjudications and requests for coder runs.

The other writes are in `benchmarks`, `quick_checks`, `pool`, `refits`, `coder_runs`, `transfer`
and `corrections`.
"""

import uuid
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from pipeline.errors import SidewalkError
from pipeline.taxonomy import COUNTED_VALIDITY, UNCLEAR
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.answers import is_complete
from sidewalk_app.annotation.errors import ConflictError
from sidewalk_app.annotation.labels import LabeledItem
from sidewalk_app.annotation.models import Benchmark, Item, Label, Run, Task
from sidewalk_app.studies.models import Status

# The item on screen and two more, so that the next one is always loaded.
PREFETCH_COUNT = 3
# The annotator name of an anonymous adjudication.
DEFAULT_ADJUDICATOR = "adjudicator"
WITHDRAWN_MESSAGE = "You have stopped labeling this benchmark."


class Assignment(NamedTuple):
    """An annotator's open labels. `remaining_count` includes them."""

    open_labels: list[Label]
    done_count: int
    remaining_count: int


def assign_items(benchmark: Benchmark, task: str, annotator: str) -> Assignment:
    """Reserve items of `task` for `annotator`, until they have PREFETCH_COUNT open labels.

    An open label of theirs that has timed out is renewed with its answers, unless its item has
    passed to someone else.
    """
    own_labels = selectors.get_own_labels(benchmark, annotator).filter(item__task=task)
    own_open_labels = own_labels.filter(state=Label.State.OPEN)
    with transaction.atomic():
        _lock_benchmark(benchmark)
        remaining_items = selectors.get_remaining_items(benchmark, annotator).filter(task=task)
        remaining_ids = list(remaining_items.values_list("pk", flat=True))
        held_ids = set(own_open_labels.values_list("item", flat=True))
        own_open_labels.filter(item__in=held_ids.difference(remaining_ids)).delete()
        own_open_labels.update(updated_at=timezone.now())
        missing_count = max(PREFETCH_COUNT - own_open_labels.count(), 0)
        new_ids = [pk for pk in remaining_ids if pk not in held_ids][:missing_count]
        Label.objects.bulk_create(Label(item_id=pk, annotator=annotator) for pk in new_ids)
        return Assignment(
            list(own_open_labels.select_related("item")),
            done_count=own_labels.filter(state=Label.State.DONE).count(),
            remaining_count=len(remaining_ids),
        )


def save_label(
    item: Item,
    annotator: str,
    *,
    answers: dict[str, Any],
    state: str,
    note: str = "",
    revision: str = "",
    base_revision: str = "",
) -> None:
    """Create or replace the whole label of `annotator`, so that repeating a request is harmless.

    `revision` is WRITER:SEQUENCE, and `base_revision` is the one that the writer started from.
    Raises ConflictError if another writer has changed the label since, or the item has no slot.
    """
    _check_complete(item, answers, state)
    benchmark = item.benchmark
    with transaction.atomic():
        _lock_benchmark(benchmark)
        if benchmark.has_withdrawn(annotator):
            raise ConflictError(WITHDRAWN_MESSAGE)
        label = item.labels.filter(annotator=annotator, is_adjudication=False).first()
        if label is None:
            label = Label(item=item, annotator=annotator)
        elif revision and not _should_overwrite(label, state, revision, base_revision):
            return
        needs_slot = label.state != Label.State.DONE and state != Label.State.SKIPPED
        claimable_items = selectors.get_claimable_items(benchmark, annotator)
        if needs_slot and not claimable_items.filter(pk=item.pk).exists():
            raise ConflictError("That item has passed to another annotator.")
        label.answers = answers
        label.state = state
        label.note = note
        label.revision = revision or build_external_revision()
        label.save()


def build_external_revision() -> str:
    """Return a new revision for a write that does not come from a labeling page."""
    return f"{uuid.uuid4().hex}:0"


def _should_overwrite(label: Label, state: str, revision: str, base_revision: str) -> bool:
    """Return False for a repeated or overtaken save. Raise ConflictError for a stale writer."""
    writer, _, sequence = revision.partition(":")
    stored_writer, _, stored_sequence = label.revision.partition(":")
    if writer == stored_writer:
        return int(sequence) > int(stored_sequence)
    finishes_open_label = label.state == Label.State.OPEN and state == Label.State.DONE
    if label.revision not in ("", base_revision) and not finishes_open_label:
        raise ConflictError("You had already answered that item in another tab.")
    return True


def _check_complete(item: Item, answers: dict[str, Any], state: str) -> None:
    if state == Label.State.DONE and not is_complete(item, answers):
        raise SidewalkError("A finished label needs every answer.")


def _lock_benchmark(benchmark: Benchmark) -> None:
    """Lock the row until the commit, so that two annotators cannot take an item's last slot."""
    locked_rows = Benchmark.objects.select_for_update(no_key=True)
    benchmark.refresh_from_db(fields=["withdrawals"], from_queryset=locked_rows)


@transaction.atomic
def withdraw_annotator(benchmark: Benchmark, annotator: str) -> None:
    """Stop assigning items to `annotator`, and release their open ones. Finished labels stay."""
    _lock_benchmark(benchmark)
    selectors.get_own_labels(benchmark, annotator).filter(state=Label.State.OPEN).delete()
    benchmark.withdrawals[annotator] = None
    benchmark.save(update_fields=["withdrawals"])


@transaction.atomic
def resume_annotator(benchmark: Benchmark, annotator: str) -> None:
    """Assign items to a withdrawn `annotator` again, except those that others have labeled."""
    _lock_benchmark(benchmark)
    if benchmark.has_withdrawn(annotator):
        benchmark.withdrawals[annotator] = timezone.now().isoformat()
        benchmark.save(update_fields=["withdrawals"])


@transaction.atomic
def delete_annotator_labels(benchmark: Benchmark, annotator: str) -> None:
    """Delete the labels and adjudications of `annotator`, so that their items are reassigned."""
    _lock_benchmark(benchmark)
    labels = Label.objects.filter(item__benchmark=benchmark, annotator=annotator)
    labels.exclude(item__annotator_count=0).delete()


def save_adjudication(dispute: LabeledItem, adjudicator: str, answers: dict[str, Any]) -> None:
    """Store an adjudication as a separate label, which leaves the annotators' labels unchanged.

    For a crop, `answers` needs only the disputed dimensions.
    """
    item = dispute.item
    if item.task == Task.CROP:
        answers = dict.fromkeys(item.benchmark.dimensions, UNCLEAR) | dispute.truth | answers
        if answers["validity"] not in COUNTED_VALIDITY:
            answers = {"validity": answers["validity"]}
    _check_complete(item, answers, Label.State.DONE)
    Label.objects.update_or_create(
        item=item,
        annotator=adjudicator or DEFAULT_ADJUDICATOR,
        is_adjudication=True,
        defaults={"answers": answers, "state": Label.State.DONE},
    )


def request_coder_run(benchmark: Benchmark, coder: str) -> Run:
    """Return a pending run of `coder`. An unfinished run resumes from the answers that it has."""
    unfinished_runs = benchmark.runs.filter(coder=coder).exclude(status=Status.DONE)
    if run := unfinished_runs.first():
        unfinished_runs.update(status=Status.PENDING, problem="", retry_at=None)
        return run
    return benchmark.runs.create(name=coder, coder=coder, status=Status.PENDING)
