"""Creating, configuring, pausing and deleting a study from its pages."""

import pytest

from sidewalk_app.studies import progress
from sidewalk_app.studies.models import Job, Photo, Study
from tests.support.marks import build_view_rows, write_crowd_photos
from tests.support.workers import find_pending_titles, run_pending_tasks

SETTINGS_PATH = "/studies/s/settings/"
SAMPLING_FORM = {"action": "sampling", "weekend": "sun", "periods": "weekday_midday"}


@pytest.fixture
def study(db):
    return Study.objects.create(name="s")


@pytest.mark.parametrize(
    ("name", "message"),
    [("s", "already a study named s"), ("a/b", "cannot hold a slash"), (" ", "Give the study a")],
)
def test_an_invalid_name_returns_the_study_list_with_a_message(name, message, study, client):
    response = client.post("/new/", {"name": name})
    assert response.status_code == 400
    assert message in response.text
    assert f'name="name" value="{name}"' in response.text
    assert Study.objects.count() == 1


def test_the_settings_show_a_rare_period_that_is_selected(study, client):
    assert 'value="unknown"' not in client.get(SETTINGS_PATH).text
    client.post(SETTINGS_PATH, SAMPLING_FORM | {"periods": "unknown"})
    response = client.get(SETTINGS_PATH)
    options = response.context["sampling_form"]["periods"]
    assert [option.data["value"] for option in options if option.data["selected"]] == ["unknown"]
    assert 'value="unknown"' in response.text


def test_saving_the_sampling_resets_the_omitted_settings(study, client):
    Study.objects.update(sampling={"flat": True, "date_to": "2024-12-31"})
    client.post(SETTINGS_PATH, SAMPLING_FORM | {"spacing": 50, "date_to": ""})
    assert Study.objects.get().sampling == {"spacing": 50, "periods": ["weekday_midday"]}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"date_to": "2023-12-31"}, "The last date (2023-12-31) is before the first date"),
        ({"spacing": "10001"}, "less than or equal to 10000"),
        ({"periods": []}, "Choose at least one period."),
        ({"weekend": []}, "Choose at least one day for the weekend."),
    ],
)
def test_invalid_sampling_returns_the_form_with_its_input(fields, message, study, client):
    response = client.post(SETTINGS_PATH, SAMPLING_FORM | {"date_from": "2024-01-01"} | fields)
    assert response.status_code == 400
    assert list(response.context["sampling_form"].errors) == list(fields)
    assert message in response.text
    assert 'name="date_from" value="2024-01-01"' in response.text
    assert Study.objects.values_list("sampling", "weekend").get() == ({}, [5, 6])


@pytest.mark.parametrize(("name", "expected_status"), [("taken", 400), ("a/b", 400), ("t", 302)])
def test_renaming_needs_a_valid_and_unused_name(name, expected_status, study, client):
    Study.objects.create(name="taken")
    response = client.post(SETTINGS_PATH, {"action": "rename", "name": name})
    assert response.status_code == expected_status
    study.refresh_from_db()
    assert study.name == (name if expected_status == 302 else "s")


def test_changing_the_weekend_pausing_retrying_and_deleting(
    analyze, photos, table, client, settings
):
    write_crowd_photos(photos, 2)
    analyze()
    client.post("/studies/s/validation/draw/", {"crops": 3})
    client.post(SETTINGS_PATH, {"action": "sampling", "weekend": "tue", "periods": "daylight"})
    assert table("sideviews")["period"].tolist() == ["weekend_midday", "weekend_evening"]

    client.post("/studies/s/progress/pause/")
    client.post("/studies/s/models/", {"action": "again"})
    assert not find_pending_titles()
    (photos / "0.jpg").rename(photos / "moved")
    client.post("/studies/s/progress/resume/")
    run_pending_tasks()
    assert table("photos")["status"].tolist() == ["done", "done"]
    (photos / "moved").rename(photos / "0.jpg")
    client.post("/studies/s/progress/retry/")
    run_pending_tasks()
    assert table("sideviews")["count"].tolist() == [10, 10]

    view_directory = settings.MEDIA_ROOT / "views" / str(Study.objects.get().pk)
    assert client.post(SETTINGS_PATH, {"action": "delete", "name": "x"}).status_code == 400
    client.post(SETTINGS_PATH, {"action": "delete", "name": "s"})
    assert not Photo.objects.exists()
    assert not view_directory.exists()
    assert len(list(photos.iterdir())) == 2


def test_a_job_fills_the_simulated_study_once(client, transactional_db, monkeypatch):
    monkeypatch.setattr("sidewalk_app.dashboard.views.EXAMPLE_VIEW_COUNT", 10)
    job_path = client.post("/simulate/").url
    study = Study.objects.get(name="Simulated city", simulated=True)
    assert not study.sideviews.exists()
    run_pending_tasks()
    assert client.get(job_path).url == study.get_absolute_url()

    # A worker that dies after its commit leaves the job pending.
    Job.objects.update(status="pending")
    run_pending_tasks()
    assert Job.objects.get().status == "done"
    assert study.sideviews.count() == 10


def test_each_simulated_study_has_another_name_and_seed(client, db):
    client.post("/simulate/")
    client.post("/simulate/")
    jobs = Job.objects.order_by("pk").values_list("study__name", "arguments__seed")
    assert list(jobs) == [("Simulated city", 0), ("Simulated city 2", 1)]


@pytest.mark.sqlite_only
def test_the_totals_are_not_older_than_the_progress(imported, client, monkeypatch):
    imported(build_view_rows("first", [(1, "moving")]))
    get_progress = progress.get_progress

    def add_view_and_get_progress(study):
        imported(build_view_rows("last", [(1, "moving")]))
        return get_progress(study)

    monkeypatch.setattr(progress, "get_progress", add_view_and_get_progress)
    assert client.get("/studies/s/progress/").context["totals"]["views"] == 2
