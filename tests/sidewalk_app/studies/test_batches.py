"""Photos that finish quickly are claimed and saved in batches."""

import pytest

from sidewalk_app.studies import analysis
from sidewalk_app.studies.models import Photo, Sideview, Study
from tests.support.marks import MarkDetector, write_photo

PHOTO_COUNT = 24
FAILING_WIDTH = 110


@pytest.fixture(autouse=True)
def small_photos(photos, monkeypatch):
    # In this long a window, photos count as quick on any machine.
    monkeypatch.setattr(analysis, "PREFETCH_SECONDS", 600)
    for index in range(PHOTO_COUNT):
        marks = [(10 + 25 * mark, 10, 25 + 25 * mark, 70) for mark in range(index % 4)]
        write_photo(photos / f"{index:02}.jpg", (100 + index, 80), marks)


def test_each_photo_of_a_batch_gets_its_own_results(analyze, table, monkeypatch):
    detect = MarkDetector.detect

    def detect_or_fail(detector, view):
        if view.width == FAILING_WIDTH:
            raise RuntimeError("no result")
        return detect(detector, view)

    monkeypatch.setattr(MarkDetector, "detect", detect_or_fail)
    analyze()
    expected_counts = {f"{index:02}.jpg": index % 4 for index in range(PHOTO_COUNT) if index != 10}
    assert table("sideviews").set_index("file")["count"].dropna().to_dict() == expected_counts
    person_counts = table("persons")["file"].value_counts().to_dict()
    assert person_counts == {name: count for name, count in expected_counts.items() if count}
    assert Photo.objects.get(status="failed").file == "10.jpg"
    assert Sideview.objects.values("revision").distinct().count() < PHOTO_COUNT * 0.75


def test_pausing_releases_the_photos_that_were_claimed_ahead(analyze, monkeypatch):
    save_outcomes = analysis.save_outcomes

    def save_and_pause(*arguments):
        saved_photos = save_outcomes(*arguments)
        if Photo.objects.filter(status="done").count() >= 4:
            Study.objects.update(paused=True)
        return saved_photos

    monkeypatch.setattr(analysis, "save_outcomes", save_and_pause)
    analyze()
    assert set(Photo.objects.values_list("status", "worker", "crashes")) == {
        ("done", "", 0),
        ("pending", "", 0),
    }
