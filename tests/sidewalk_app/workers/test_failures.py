"""Jobs that fail, hang, or lose their study."""

import errno
import threading

import pytest
import shapely
from django.core.management import CommandError

from pipeline.errors import ModelTimeoutError, UnavailableError
from sidewalk_app.annotation.models import Benchmark, Run
from sidewalk_app.core import media
from sidewalk_app.imagery.models import Fetch
from sidewalk_app.studies import claims, deletion, recoding, store
from sidewalk_app.studies.models import Photo, Study
from sidewalk_app.workers.heartbeat import WorkerHeartbeat
from tests.support.marks import write_crowd_photos, write_photo
from tests.support.workers import (
    find_pending_titles,
    install_detector_hook,
    raise_error,
    run_next_task,
)

PAST = "2020-01-01T00:00Z"


@pytest.fixture
def study(analyze, photos):
    write_crowd_photos(photos, 2, people=2)
    analyze()
    return Study.objects.get()


@pytest.fixture
def coder_run(study, client):
    client.post("/studies/s/validation/draw/", {"crops": 4})
    return Run.objects.create(benchmark=Benchmark.objects.get(), coder="dinov2", status="pending")


@pytest.fixture
def hang():
    """Return a detector hook that blocks until the test ends."""
    released = threading.Event()
    yield lambda _: released.wait(20)
    released.set()


@pytest.mark.parametrize("error", [KeyError("head"), FileNotFoundError(errno.ENOENT, "head")])
def test_an_unexpected_load_error_is_shown_and_waits_for_retry(error, study, client, monkeypatch):
    monkeypatch.setattr("sidewalk_app.studies.analysis.load_profile", raise_error(error))
    client.post("/studies/s/models/", {"action": "again"})
    run_next_task()
    assert not find_pending_titles()
    assert type(error).__name__ in client.get("/studies/s/progress/").text
    client.post("/studies/s/progress/retry/")
    assert find_pending_titles() == ["Analyzing s"]


def test_a_full_disk_while_loading_is_shown_and_retried(study, client, monkeypatch):
    error = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr("sidewalk_app.studies.analysis.load_profile", raise_error(error))
    client.post("/studies/s/models/", {"action": "again"})
    run_next_task()
    study.refresh_from_db()
    assert "No space left on device" in study.problem
    assert study.retry_at


def test_a_plugin_that_cannot_be_imported_is_shown(study, client, monkeypatch):
    client.post("/studies/s/models/", {"action": "again"})
    monkeypatch.undo()
    monkeypatch.setenv("SIDEWALK_PLUGIN", "misspelled_plugin")
    run_next_task()
    assert "SIDEWALK_PLUGIN (misspelled_plugin)" in client.get("/studies/s/progress/").text


def test_an_unexpected_recoding_error_is_shown(study, client):
    recoding.adopt_weights(study, b"damaged")
    run_next_task()
    assert not find_pending_titles()
    assert "unexpected error" in client.get("/studies/s/progress/").text


def test_an_unexpected_fetch_error_is_shown(study, client, monkeypatch):
    area = shapely.MultiPolygon([shapely.box(0, 0, 0.01, 0.01)])
    Fetch.objects.create(study=study, source="panoramax", boundary=memoryview(area.wkb))
    monkeypatch.setattr("sidewalk_app.imagery.runner.run_fetch", raise_error(KeyError("tile")))
    run_next_task()
    assert not find_pending_titles()
    assert "KeyError" in client.get("/status/").text


def test_an_unexpected_error_fails_a_coder_run(coder_run, client, monkeypatch):
    monkeypatch.setattr(
        "sidewalk_app.annotation.coder_runs.load_profile", raise_error(KeyError("x"))
    )
    run_next_task()
    assert not find_pending_titles()
    assert "KeyError" in client.get("/status/").text


def test_a_coder_run_waits_out_an_outage_and_keeps_its_answers(coder_run, monkeypatch):
    views = []

    def fail_second_view(view):
        views.append(view)
        if len(views) == 2:
            raise UnavailableError("The model server does not answer.")

    install_detector_hook(monkeypatch, fail_second_view)
    run_next_task()
    coder_run.refresh_from_db()
    assert (coder_run.status, len(coder_run.answers)) == ("pending", 2)
    assert not find_pending_titles()

    Run.objects.update(retry_at=PAST)
    run_next_task()
    coder_run.refresh_from_db()
    assert (coder_run.status, coder_run.problem, len(coder_run.answers)) == ("done", "", 4)


def test_recoding_ends_while_another_worker_holds_a_photo(study):
    with WorkerHeartbeat() as other_worker:
        Photo.objects.filter(file="0.jpg").update(status="pending", worker=other_worker.name)
        recoding.adopt_weights(study, None)
        run_next_task()
        assert not find_pending_titles()


def test_a_photo_that_was_analyzed_with_outdated_weights_is_recoded(study, client, monkeypatch):
    def adopt_and_finish_recoding(_):
        Study.objects.update(weights=b"newer", recoding=False)

    install_detector_hook(monkeypatch, adopt_and_finish_recoding)
    client.post("/studies/s/models/", {"action": "again"})
    run_next_task()
    assert Study.objects.get().recoding


def test_a_hung_model_releases_its_photo(analyze, photos, hang, monkeypatch):
    write_photo(photos / "a.jpg")
    monkeypatch.setenv("SIDEWALK_PHOTO_TIMEOUT", "0.05")
    install_detector_hook(monkeypatch, hang)
    with pytest.raises(CommandError, match=r"no result for a\.jpg within 0\.05 seconds"):
        analyze()
    assert Photo.objects.values_list("status", "worker").get() == ("pending", "")


def test_a_photo_that_always_times_out_is_set_aside(analyze, photos, hang, table, monkeypatch):
    write_photo(photos / "a.jpg")
    monkeypatch.setenv("SIDEWALK_PHOTO_TIMEOUT", "0.05")
    install_detector_hook(monkeypatch, hang)
    for _ in range(claims.MAX_CRASHES):
        with pytest.raises(CommandError):
            analyze()
    assert "Set aside: a.jpg: The models did not finish" in analyze()


def test_a_hung_coder_run_times_out(coder_run, hang, monkeypatch):
    monkeypatch.setenv("SIDEWALK_PHOTO_TIMEOUT", "0.05")
    install_detector_hook(monkeypatch, hang)
    with pytest.raises(ModelTimeoutError):
        run_next_task()
    coder_run.refresh_from_db()
    assert "no result" in coder_run.problem


def test_deleting_the_study_during_analyze_leaves_no_image(analyze, photos, monkeypatch):
    study_ids = []

    def delete_study(_):
        study = Study.objects.get()
        study_ids.append(study.pk)
        deletion.delete_study(study)

    write_crowd_photos(photos, 2, people=1)
    install_detector_hook(monkeypatch, delete_study)
    with pytest.raises(CommandError, match="The study was deleted"):
        analyze()
    assert not list(media.list_files(f"views/{study_ids[0]}"))


def test_deleting_a_photo_during_its_analysis_leaves_no_image(analyze, photos, monkeypatch):
    def delete_photo(_):
        study = Study.objects.get()
        media.delete_directory(f"views/{study.pk}")
        with store.lock_study(study):
            study.photos.all().delete()

    write_photo(photos / "a.jpg")
    install_detector_hook(monkeypatch, delete_photo)
    analyze()
    assert not list(media.list_files(f"views/{Study.objects.get().pk}"))
