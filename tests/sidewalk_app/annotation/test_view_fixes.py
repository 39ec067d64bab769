"""Adding, moving, striking and regrouping a view's boxes, and reviewing codes in bulk."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from sidewalk_app.annotation.models import Label
from sidewalk_app.studies import store
from sidewalk_app.studies.models import Correction, Person, Sideview
from tests.support.marks import MarkDetector, write_photo

API_URL = "/api/studies/s/"
MARKS = [(100, 100, 130, 200), (300, 100, 330, 200), (500, 100, 530, 200)]
NEW_PERSON = {"box": [200, 300, 240, 380], "group": "", "pose": "seated"}


@pytest.fixture
def scene_url(analyze, photos):
    write_photo(photos / "a.jpg", marks=MARKS)
    analyze()
    return f"{API_URL}corrections/views/{Sideview.objects.get().pk}/"


def edit_scene(client, url, edit):
    """Save the people that `edit` makes of the stored ones, and return the response."""
    scene = client.get(url).json()
    return client.put(url, scene | {"people": edit(scene["people"])}, "application/json")


def get_corrected_fields(client):
    rows = client.get(f"{API_URL}persons/").json()["results"]
    return {row["person_id"]: row["corrected_fields"] for row in rows}


def test_fixes_survive_new_analyses_and_are_undone_in_order(
    scene_url, client, analyze, monkeypatch
):
    original_people = client.get(scene_url).json()["people"]

    def edit(people):
        moved_person = people[0] | {"box": [150, 250, 180, 380], "group": "g9"}
        return [moved_person, people[1], NEW_PERSON | {"group": "g9"}]

    first_batch = edit_scene(client, scene_url, edit).json()["batch"]
    expected_people = client.get(scene_url).json()["people"]
    assert [
        (person["id"], person["pose"], bool(person["group"])) for person in expected_people
    ] == [
        ("1", "moving", True),
        ("a1", "seated", True),
        ("2", "moving", False),
    ]
    assert get_corrected_fields(client) == {
        "1": "box|group",
        "2": None,
        "a1": "added|coded_locomotion|conveyance|group|posture|validity",
    }
    assert client.get(f"{API_URL}cells/").json()["cells"][0]["sdi"] == pytest.approx(
        (4 + 6 + 1) / 3
    )
    assert store.read_people([Sideview.objects.get().pk]).table["x1"].tolist() == [100, 300, 500]
    analyze("--again")
    assert client.get(scene_url).json()["people"] == expected_people

    # A detector that finds nobody loses only the person whom no user has confirmed.
    with monkeypatch.context() as patch:
        detect = MarkDetector.detect
        patch.setattr(MarkDetector, "detect", lambda self, view: detect(self, blank_view(view)))
        analyze("--again")
    boxes = [person["box"] for person in client.get(scene_url).json()["people"]]
    assert boxes == [person["box"] for person in expected_people[:2]]

    analyze("--again")
    second_batch = edit_scene(client, scene_url, lambda people: people[1:]).json()["batch"]
    assert client.delete(f"{API_URL}corrections/{first_batch}/").status_code == 409
    for batch in (second_batch, first_batch):
        assert client.delete(f"{API_URL}corrections/{batch}/").status_code == 200
    assert client.get(scene_url).json()["people"] == original_people
    assert not Label.objects.exists()


def blank_view(view):
    """Return a copy of `view` whose pixels are black."""
    pixels = 0 * view.resize_pixels(view.width, view.height)
    return SimpleNamespace(width=view.width, height=view.height, resize_pixels=lambda *_: pixels)


def test_a_stale_or_invalid_scene_changes_nothing(scene_url, client):
    stale_scene = client.get(scene_url).json()
    for invalid_person in (
        NEW_PERSON | {"box": list(MARKS[0])},
        NEW_PERSON | {"box": [900, 0, 950, 90]},
        NEW_PERSON | {"id": "9"},
        NEW_PERSON | {"id": "1"},
    ):
        body = stale_scene | {"people": [*stale_scene["people"], invalid_person]}
        assert client.put(scene_url, body, "application/json").status_code == 400
    assert not Correction.objects.exists()
    edit_scene(client, scene_url, lambda people: [*people, NEW_PERSON])
    assert client.put(scene_url, stale_scene, "application/json").status_code == 409
    assert len(client.get(scene_url).json()["people"]) == 4


def test_reviews_go_least_certain_first_and_become_training_labels(scene_url, client):
    for key, certainty in (("1", 0.9), ("2", 0.35), ("3", 0.6)):
        Person.objects.filter(key=key).update(confidence={"posture": certainty})
    list_url = f"{API_URL}review/?dimension=posture&value=walking"
    people = client.get(list_url).json()["results"]
    assert [person["person_id"] for person in people] == ["2", "3", "1"]
    assert client.get(f"{list_url}&hex_id=8928308280fffff").json()["count"] == 0

    def post_reviews(reviews):
        body = {"dimension": "posture", "people": reviews}
        return client.post(f"{API_URL}corrections/reviews/", body, "application/json").status_code

    assert post_reviews([people[0], people[1] | {"box": [1, 1, 5, 5]}]) == 409
    assert post_reviews([people[0] | {"code": "flying"}]) == 400
    assert post_reviews([people[0] | {"code": "standing"}, people[1]]) == 200
    assert [person["person_id"] for person in client.get(list_url).json()["results"]] == ["1"]
    expected_fields = {"1": None, "2": "coded_locomotion|posture|support_surface", "3": None}
    assert get_corrected_fields(client) == expected_fields
    labels = Label.objects.values_list("item__benchmark__is_pool", "answers__posture")
    assert sorted(labels) == [(True, "standing"), (True, "walking")]


def test_a_correction_from_an_earlier_release_marks_only_its_person(scene_url, client):
    study = Sideview.objects.get().study
    view_key = Sideview.objects.get().key
    study.corrections.create(sideview_key=view_key, who=[301, 100, 330, 200], companions=[])
    migration = import_module("sidewalk_app.studies.migrations.0013_match_corrections")
    migration.match_corrections(apps, SimpleNamespace(connection=connection))
    assert get_corrected_fields(client) == {"1": None, "2": "group", "3": None}


def test_a_sitter_reviewed_as_a_cyclist_is_moving(scene_url, client):
    list_url = f"{API_URL}review/?dimension=posture&value=walking"
    person = client.get(list_url).json()["results"][0]
    for dimension, code in (("posture", "sitting"), ("conveyance", "bicycle")):
        body = {"dimension": dimension, "people": [person | {"code": code}]}
        client.post(f"{API_URL}corrections/reviews/", body, "application/json")
    rows = client.get(f"{API_URL}persons/").json()["results"]
    assert [row["dwelling_weight"] for row in rows if row["conveyance"] == "bicycle"] == [1]
