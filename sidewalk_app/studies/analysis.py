"""Running the models on a study's pending photos.

Pool threads decode photos and run the models. The calling thread claims photos and saves results
meanwhile, so a worker needs one database connection at any concurrency. If photos finish faster
than they could be saved one by one, it claims and saves them in batches.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from pipeline.models.profiles import load_profile
from pipeline.models.protocols import Profile
from sidewalk_app.core import config
from sidewalk_app.studies import claims, deletion
from sidewalk_app.studies.model_sets import register_profile
from sidewalk_app.studies.models import ModelSet, Photo, Sideview, Status, Study
from sidewalk_app.studies.outcomes import Outcome, save_outcomes
from sidewalk_app.studies.photo_analysis import PhotoTask, analyze_claimed_photo
from sidewalk_app.studies.recoding import load_adopted_weights
from sidewalk_app.workers.heartbeat import WorkerHeartbeat
from sidewalk_app.workers.timeouts import build_timeout_error

logger = logging.getLogger(__name__)
REPLY_CACHE_DIRECTORY = Path(settings.DATA_DIR, "replies")
# A worker claims ahead as many photos as it finished in this time, beyond one for each thread.
PREFETCH_SECONDS = 0.5
MAX_PREFETCH_COUNT = 128


def analyze_all(study: Study, stop_event: threading.Event) -> None:
    """Analyze until nothing is pending, waiting for any photos that another worker holds.

    Raises Study.DoesNotExist if the study is deleted meanwhile.
    """
    with WorkerHeartbeat() as worker:
        worker.activity = f"Analyzing {study.name}"
        while not stop_event.is_set() and study.photos.filter(status=Status.PENDING).exists():
            study.refresh_from_db()
            if study.paused:
                return
            claims.release_stale_claims()
            if not analyze_pending(study, worker.name, stop_event.is_set):
                stop_event.wait(0.5)


def analyze_pending(study: Study, worker_name: str, is_over: Callable[[], bool]) -> int:
    """Analyze until no photo is unclaimed or `is_over()`. Return the number of photos saved."""
    if not claims.get_unclaimed_photos().filter(study=study).exists():
        return 0
    try:
        with deletion.delete_files_if_study_deleted(study.pk):
            weights = load_adopted_weights(study)
            profile = load_profile(
                **study.profile, weights=weights, cache_directory=REPLY_CACHE_DIRECTORY
            )
            pool = ThreadPoolExecutor(profile.concurrency)
            try:
                return _run_photo_tasks(study, profile, pool, worker_name, is_over)
            finally:
                # Joining would block on a thread that has timed out.
                pool.shutdown(wait=False)
    finally:
        claims.release_claims(worker_name)


def _run_photo_tasks(
    study: Study,
    profile: Profile,
    pool: ThreadPoolExecutor,
    worker_name: str,
    is_over: Callable[[], bool],
) -> int:
    model_set = register_profile(profile)
    timeout = config.get_photo_timeout()
    running: dict[Future, PhotoTask] = {}
    finished: dict[Future, PhotoTask] = {}
    failure: BaseException | None = None
    finish_times: list[float] = []
    done_count = 0
    start = time.monotonic()
    try:
        while True:
            finish_times = [t for t in finish_times if t > time.monotonic() - PREFETCH_SECONDS]
            prefetch_count = min(
                max(len(finish_times) - profile.concurrency, 0), MAX_PREFETCH_COUNT
            )
            limit = _get_capacity(running.values(), profile.concurrency + prefetch_count)
            if failure or (limit and (is_over() or not _has_current_settings(study))):
                # The caller releases the claims of the tasks that never started.
                running = {future: task for future, task in running.items() if not future.cancel()}
            elif limit:
                is_idle = not running and not finished
                photos = claims.claim_photos(study, worker_name, limit, include_crashed=is_idle)
                # A photo that was restarted while this worker had it can be claimed twice.
                for task in (*running.values(), *finished.values()):
                    if task.photo in photos:
                        task.abandoned.set()
                for task in _create_tasks(photos):
                    running[pool.submit(_run_task, study, task, profile, timeout)] = task
            if not running and not finished:
                break
            done_count += _save_results(study, finished, model_set)
            # The threads keep the later half of the prefetched photos while the earlier is saved.
            wait(list(running)[: prefetch_count // 2], PREFETCH_SECONDS)
            completed = wait(running, min(1, timeout), FIRST_COMPLETED).done
            finished = {
                future: running.pop(future) for future in list(running) if future in completed
            }
            finish_times += [time.monotonic()] * len(finished)
            for future in finished:
                failure = failure or future.exception()
            for task in _abandon_overdue_tasks(running):
                failure = build_timeout_error(task.photo.file, timeout)
    finally:
        # After an error, the remaining threads must not outlive their claims.
        for task in running.values():
            task.abandoned.set()
        wait([future for future in running if not future.cancel()], timeout)
    if done_count:
        seconds = time.monotonic() - start
        logger.info("%s: analyzed %d photos in %.0f s", study.name, done_count, seconds)
    if failure:
        raise failure
    return done_count


def _get_capacity(tasks: Collection[PhotoTask], max_task_count: int) -> int:
    """A photo that has crashed before runs alone, so that a further crash is attributed to it."""
    if any(task.photo.crashes for task in tasks):
        return 0
    return max(max_task_count - len(tasks), 0)


def _create_tasks(photos: list[Photo]) -> list[PhotoTask]:
    views = Sideview.objects.filter(Q(status=Status.PENDING) | Q(is_stale=True), photo__in=photos)
    views_by_photo = defaultdict(list)
    for view in views.order_by("pk"):
        views_by_photo[view.photo_id].append(view)
    return [PhotoTask(photo, views_by_photo[photo.pk]) for photo in photos]


def _run_task(study: Study, task: PhotoTask, profile: Profile, timeout: float) -> list[Outcome]:
    task.deadline = time.monotonic() + timeout
    outcomes = analyze_claimed_photo(study, task, profile)
    task.photo.finished_at = timezone.now()
    return outcomes


def _save_results(study: Study, finished: dict[Future, PhotoTask], model_set: ModelSet) -> int:
    """Save the results of the `finished` tasks that succeeded, and return their number."""
    outcomes_by_photo = {
        task.photo: future.result()
        for future, task in finished.items()
        if not future.exception() and not task.abandoned.is_set()
    }
    saved_photos = save_outcomes(study, outcomes_by_photo, model_set) if outcomes_by_photo else []
    for task in finished.values():
        if task.photo not in saved_photos:
            _delete_orphaned_images(task)
    return len(saved_photos)


def _abandon_overdue_tasks(running: dict[Future, PhotoTask]) -> list[PhotoTask]:
    """Remove the tasks past their deadline from `running`, release their photos, return them."""
    now = time.monotonic()
    overdue = [
        future for future, task in running.items() if now > task.deadline and not future.done()
    ]
    tasks = [running.pop(future) for future in overdue]
    for task in tasks:
        task.abandoned.set()
        claimed_photo = Photo.objects.filter(pk=task.photo.pk, worker=task.photo.worker)
        claims.record_crash(claimed_photo, claims.TIMED_OUT_MESSAGE)
        _delete_orphaned_images(task)
    return tasks


def _has_current_settings(study: Study) -> bool:
    names = ("paused", "profile", "weights", "codes_perceived_sex")
    stored_values = Study.objects.filter(pk=study.pk).values_list(*names).first()
    return stored_values == tuple(getattr(study, name) for name in names)


def _delete_orphaned_images(task: PhotoTask) -> None:
    """Delete the images of views that were deleted while `task` was writing them."""
    names = [sideview.image_name for sideview in task.sideviews]
    deletion.delete_unreferenced_files(task.photo.study_id, names)
