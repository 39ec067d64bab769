"""One Celery worker process, with its reconciler."""

import logging
import os
import sys
import threading
import time
import warnings
from typing import Any, NoReturn

from celery.exceptions import SecurityWarning
from celery.signals import task_failure
from django.db import connection
from django.utils.module_loading import autodiscover_modules

from pipeline.errors import ModelTimeoutError
from sidewalk_app.core.garbage_collection import pause_garbage_collection
from sidewalk_app.operations.reconciler import run_reconciler
from sidewalk_app.studies import claims, orphans
from sidewalk_app.workers.base_task import RowTask
from sidewalk_app.workers.celery_app import app
from sidewalk_app.workers.heartbeat import WorkerHeartbeat
from sidewalk_app.workers.models import Worker

logger = logging.getLogger(__name__)
SWEEP_CHECK_SECONDS = 3600
SHUTDOWN_TIMEOUT_SECONDS = 3


def run_worker(queues: list[str]) -> None:
    """Consume `queues`, one task at a time, until the parent process closes standard input."""
    with pause_garbage_collection():
        autodiscover_modules("tasks")
    task_failure.connect(_exit_after_model_timeout)
    with WorkerHeartbeat(queues) as worker:
        RowTask.process_worker = worker
        threading.Thread(target=_exit_with_parent, args=[worker], daemon=True).start()
        threading.Thread(target=run_reconciler, args=[worker], daemon=True).start()
        threading.Thread(target=_sweep_orphaned_files, daemon=True).start()
        logger.info("Worker %s takes the queues: %s", worker.name[:8], ", ".join(queues))
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        warnings.filterwarnings("ignore", category=SecurityWarning)
        app.start(
            [
                "--quiet",
                "worker",
                "--pool=solo",
                f"--queues={','.join(queues)}",
                "--without-gossip",
                "--without-mingle",
                "--without-heartbeat",
            ]
        )


def _exit_after_model_timeout(exception: BaseException, **_: Any) -> None:
    """Only an exit frees what a hung thread holds. The supervisor then restarts the worker."""
    if isinstance(exception, ModelTimeoutError):
        logger.error("%s", exception)
        os._exit(1)


def _sweep_orphaned_files() -> NoReturn:
    while True:
        orphans.sweep_if_due()
        connection.close()
        time.sleep(SWEEP_CHECK_SECONDS)


def _exit_with_parent(worker: WorkerHeartbeat) -> NoReturn:
    """Release the claimed photos before exiting, so that a shutdown does not count as a crash."""
    os.read(sys.stdin.fileno(), 1)
    threading.Timer(SHUTDOWN_TIMEOUT_SECONDS, os._exit, [0]).start()
    try:
        claims.release_claims(worker.name)
        Worker.objects.filter(name=worker.name).delete()
    finally:
        os._exit(0)
