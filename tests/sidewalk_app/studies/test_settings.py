"""A request saves the settings that it names, and only if it is accepted."""

from argparse import ArgumentParser

import pytest
from django.core.management import CommandError

from pipeline.errors import SidewalkError, UnavailableError
from sidewalk_app.core import media
from sidewalk_app.studies import clocks, selectors, simulation
from sidewalk_app.studies.deletion import delete_study
from sidewalk_app.studies.management.options import add_sampling_arguments, assign_sampling_options
from sidewalk_app.studies.models import Photo, Study
from tests.support.ingest import run_during_ingest
from tests.support.marks import write_photo

FRIDAY_NOON = "2024:07:12 12:30:00"


@pytest.fixture
def study(analyze, photos):
    write_photo(photos / "a.jpg", clock=FRIDAY_NOON)
    analyze()
    return Study.objects.get()


def get_periods():
    return set(Photo.objects.values_list("period", "sideviews__period"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "missing"], "There is no folder"),
        (["analyze", "photos", "--metadata", "missing.csv"], "missing.csv"),
        (["fetch", "--source", "streetside", "--bbox", "2.35,48.85,2.351,48.851"], "accept"),
    ],
)
def test_a_rejected_command_changes_nothing(
    arguments, message, study, sidewalk, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows_before = list(Study.objects.values())
    with pytest.raises(CommandError, match=message):
        sidewalk(*arguments, "--study", "s", "--weekend", "fri,sat", "--spacing", "7")
    assert list(Study.objects.values()) == rows_before
    assert get_periods() == {("weekday_midday", "weekday_midday")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--spacing", "near"], "--spacing: Enter a whole number"),
        (["--weekend", "sat,sunday"], "--weekend: 'sunday' is not one of mon, tue"),
        (["--date-from", "01/02/2024"], "--date-from: Enter a date as YYYY-MM-DD"),
        (["--date-to", "2023-12-31"], r"--date-to: .* before the first date \(2024-01-01\)"),
    ],
)
def test_an_invalid_sampling_option_is_named(options, message):
    study = Study(sampling={"date_from": "2024-01-01"})
    parser = ArgumentParser()
    add_sampling_arguments(parser)
    with pytest.raises(SidewalkError, match=message):
        assign_sampling_options(study, vars(parser.parse_args(options)))


def test_sampling_options_change_only_the_settings_that_they_name():
    study = Study(sampling={"spacing": 50, "flat": True, "date_to": "2024-12-31"})
    assign_sampling_options(study, {"spacing": "0", "flat": False, "periods": None})
    assert study.sampling == {"spacing": 0, "flat": False, "date_to": "2024-12-31"}
    assert study.weekend == [5, 6]


def test_a_storage_failure_saves_no_setting(study, analyze, settings, monkeypatch):
    def fail_to_write(*_):
        raise UnavailableError("The storage is full.")

    settings.COPY_PHOTO_DIRECTORIES = True
    monkeypatch.setattr(media, "write_file", fail_to_write)
    with pytest.raises(CommandError, match="storage is full"):
        analyze("--weekend", "fri,sat", "--perceived-sex")
    assert Study.objects.values_list("weekend", "codes_perceived_sex").get() == ([5, 6], False)


def test_an_accepted_weekend_applies_to_stored_and_new_photos(study, analyze, photos):
    write_photo(photos / "b.jpg", clock=FRIDAY_NOON)
    analyze("--weekend", "fri,sat")
    assert get_periods() == {("weekend_midday", "weekend_midday")}


def test_an_ingest_keeps_settings_that_were_saved_meanwhile(study, analyze, photos, monkeypatch):
    changes = {"paused": True, "profile": {"profile": "cpu"}, "sampling": {"flat": True}}
    run_during_ingest(monkeypatch, lambda: Study.objects.update(**changes))
    analyze("--spacing", "7")
    expected = changes | {"sampling": {"flat": True, "spacing": 7}}
    assert Study.objects.values(*changes).get() == expected


def test_an_ingest_uses_a_weekend_that_was_saved_meanwhile(
    study, analyze, photos, client, monkeypatch
):
    form = {"action": "sampling", "periods": "weekday_midday", "weekend": "fri"}
    run_during_ingest(monkeypatch, lambda: client.post("/studies/s/settings/", form))
    write_photo(photos / "b.jpg", clock=FRIDAY_NOON)
    analyze()
    assert get_periods() == {("weekend_midday", "weekend_midday")}


def test_an_ingest_keeps_a_clock_shift_that_was_saved_meanwhile(study, analyze, monkeypatch):
    run_during_ingest(
        monkeypatch, lambda: clocks.shift_photo_times(study, [Photo.objects.get().pk], 300)
    )
    analyze()
    assert Photo.objects.get().captured_at == "2024-07-12T17:30:00+02:00"


def test_two_commands_that_create_one_study_share_it(analyze, photos, monkeypatch):
    write_photo(photos / "a.jpg", clock=FRIDAY_NOON)
    write_photo(photos / "b.jpg", clock=FRIDAY_NOON)
    run_during_ingest(monkeypatch, analyze)
    analyze("--weekend", "fri")
    assert Study.objects.values_list("weekend", "overlapping").get() == ([4], 2)
    assert list(Photo.objects.values_list("status", "period")) == [("done", "weekend_midday")] * 2


def test_photos_do_not_join_a_simulated_study_created_meanwhile(analyze, photos, monkeypatch):
    write_photo(photos / "a.jpg")
    run_during_ingest(monkeypatch, lambda: Study.objects.create(name="s", simulated=True))
    with pytest.raises(CommandError, match="holds simulated data only"):
        analyze()


def test_simulate_rejects_a_name_that_was_taken_meanwhile(db):
    draft = selectors.get_study_or_draft("s")
    Study.objects.create(name="s")
    with pytest.raises(SidewalkError, match="already a study named s"):
        simulation.create_simulated_study(draft, 1, simulation.SimulationOptions())


def test_deleting_the_study_during_an_ingest_is_a_plain_error(study, analyze, monkeypatch):
    run_during_ingest(monkeypatch, lambda: delete_study(study))
    with pytest.raises(CommandError, match="The study s was deleted"):
        analyze()
