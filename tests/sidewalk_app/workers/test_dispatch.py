"""Messages, the reconciler and the failure policy, on Celery's in-memory broker."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from kombu import Connection

from pipeline.errors import UnavailableError
from sidewalk_app.operations.reconciler import reconcile_work
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.reanalysis import request_reanalysis
from sidewalk_app.studies.tasks import analyze_study
from sidewalk_app.workers import failures
from sidewalk_app.workers.base_task import RowTask
from sidewalk_app.workers.celery_app import app
from sidewalk_app.workers.heartbeat import WorkerHeartbeat
from sidewalk_app.workers.models import QueuedMessage
from tests.support.marks import write_crowd_photos
from tests.support.workers import (
    find_pending_titles,
    install_detector_hook,
    raise_error,
    run_next_task,
)

PAST = "2020-01-01T00:00Z"


@pytest.fixture
def study(analyze, photos):
    """A study with three pending photos."""
    write_crowd_photos(photos, 3, people=1)
    analyze()
    study = Study.objects.get()
    request_reanalysis(study)
    return study


@pytest.fixture
def drain_queue(monkeypatch):
    """Return a function that empties the `cpu` queue and returns its task names and arguments."""
    monkeypatch.setattr(app, "connection_for_write", lambda: Connection("memory://"))

    def drain():
        with Connection("memory://") as broker:
            queue = broker.SimpleQueue("cpu", no_ack=True)
            messages = [queue.get_nowait() for _ in range(queue.qsize())]
            return [(message.headers["task"], message.payload[0]) for message in messages]

    drain()
    return drain


@pytest.fixture
def worker(transactional_db, monkeypatch):
    with WorkerHeartbeat(["cpu"]) as heartbeat:
        monkeypatch.setattr(RowTask, "process_worker", heartbeat, raising=False)
        yield heartbeat


def count_pending_photos(study):
    return study.photos.filter(status="pending").count()


def test_a_task_is_sent_once_by_id_and_only_on_commit(study, drain_queue):
    with transaction.atomic():
        analyze_study.enqueue(study.pk)
        analyze_study.enqueue(study.pk)
        assert drain_queue() == []
    assert drain_queue() == [("sidewalk_app.studies.tasks.analyze_study", [study.pk])]


def test_the_reconciler_replaces_a_lost_message(study, worker, drain_queue):
    analyze_study.enqueue(study.pk)
    lost_messages = drain_queue()
    QueuedMessage.objects.update(sent_at=PAST)
    reconcile_work(worker)
    assert drain_queue() == lost_messages


def test_a_broker_outage_leaves_the_work_to_the_reconciler(study, worker, drain_queue, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(app, "connection_for_write", raise_error(ConnectionRefusedError()))
        analyze_study.enqueue(study.pk)
    reconcile_work(worker)
    assert len(drain_queue()) == 1


def test_a_duplicate_message_changes_nothing(study, worker, drain_queue):
    analyze_study(study.pk)
    revision = Study.objects.get().revision
    analyze_study(study.pk)
    assert count_pending_photos(study) == 0
    assert Study.objects.get().revision == revision
    assert drain_queue() == []


def test_a_task_yields_to_other_work_and_enqueues_itself_last(
    study, worker, drain_queue, monkeypatch
):
    other_study = Study.objects.create(name="other", recoding=True)
    monkeypatch.setattr("sidewalk_app.workers.base_task.TIME_SLICE_SECONDS", 0)
    analyze_study(study.pk)
    # It claimed one photo for each of its two threads before the slice ended.
    assert count_pending_photos(study) == 1
    assert [arguments for _, arguments in drain_queue()] == [[other_study.pk], [study.pk]]


def test_an_outage_is_retried_with_backoff_up_to_a_limit(study, monkeypatch):
    install_detector_hook(monkeypatch, raise_error(UnavailableError("The server is down.")))
    monkeypatch.setattr(failures, "MAX_ATTEMPTS", 7)
    delays = []
    for _ in range(6):
        run_next_task()
        delays.append(
            round((Study.objects.get().retry_at - timezone.now()) / timedelta(seconds=10))
        )
        Study.objects.update(retry_at=PAST)
    run_next_task()
    assert delays == [2, 4, 8, 16, 30, 30]
    assert Study.objects.get().problem == "The server is down. The work stopped after 7 attempts."
    assert find_pending_titles() == []
