"""The list pages run a fixed number of queries, however many rows they show."""

import pytest
from django.db import connection

from sidewalk_app.imagery.models import PhotoDownload
from sidewalk_app.studies.models import Photo, Sideview, Study

pytestmark = pytest.mark.parametrize("row_count", [1, 5])


def create_study(name, row_count):
    """Store `row_count` rows for each list of the Photos page and the Clocks page."""
    study = Study.objects.create(name=name)
    for index in range(row_count):
        photo = Photo.objects.create(
            study=study,
            digest=str(index),
            status="done",
            problem="One side is not covered.",
            skip_reason="The file is missing.",
            sequence=f"camera {index}",
            captured_at="2024-07-09T12:30:00+02:00",
            clock_doubt="The clock may be wrong.",
        )
        Sideview.objects.create(study=study, photo=photo, key=str(index), status="failed")
        PhotoDownload.objects.create(
            study=study, key=str(index), metadata_overrides={}, state="gone", problem="Deleted."
        )
    return study


@pytest.mark.parametrize(("path", "expected_count"), [("/", 6), ("/api/studies/", 6)])
def test_the_study_list(path, expected_count, row_count, client, db, django_assert_num_queries):
    for index in range(row_count):
        create_study(f"study {index}", 1)
    with django_assert_num_queries(expected_count):
        response = client.get(path)
    assert response.text.count("skipped with earlier results kept") == row_count


@pytest.mark.parametrize(
    ("page", "row_text", "expected_count"),
    [("progress", "The file is missing.", 15), ("clocks", "The clock may be wrong.", 5)],
)
def test_a_page_of_a_study(
    page, row_text, expected_count, row_count, client, db, django_assert_num_queries
):
    create_study("s", row_count)
    client.get(f"/studies/s/{page}/")  # The first request loads the study's snapshot.
    with django_assert_num_queries(expected_count):
        response = client.get(f"/studies/s/{page}/")
    assert response.text.count(row_text) == row_count


def test_shifting_clocks(row_count, client, db, django_assert_num_queries):
    photo_ids = list(create_study("s", row_count).photos.values_list("pk", flat=True))
    lock_query_count = 2 if connection.vendor == "postgresql" else 0
    with django_assert_num_queries(14 + lock_query_count):
        client.post("/studies/s/clocks/", {"photo": photo_ids, "hours": 1})
    assert Photo.objects.filter(clock_shift=60).count() == row_count
