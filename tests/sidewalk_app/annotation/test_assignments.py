"""Assigning items, saving labels, blinding and adjudication."""

import json
from datetime import timedelta

import pytest

from sidewalk_app.annotation.models import Benchmark, Label
from tests.support.annotators import ADULT_CODES, STANDING_CODES, Annotator
from tests.support.benchmark_files import download_table


def count_labeled_items(url, names):
    """Let each annotator in turn label all that they can, and return their counts."""
    return [len(Annotator(name, url).label_all(lambda _: ADULT_CODES)) for name in names]


def test_each_item_gets_exactly_its_number_of_annotators(draw_benchmark):
    url = draw_benchmark(crops=2, coders=2, share=100)
    assert count_labeled_items(url, ["ana", "ben", "Ana", "cy"]) == [2, 2, 0, 0]
    url = draw_benchmark(crops=20, coders=3, share=25)
    assert count_labeled_items(url, ["a", "b", "c", "d"]) == [20, 5, 5, 0]


def test_only_skipped_and_expired_assignments_are_reassigned(draw_benchmark):
    url = draw_benchmark(crops=3)
    ana = Annotator("ana", url)
    ben = Annotator("ben", url)
    skipped, started, untouched = ana.fetch_items()
    assert ben.fetch_items() == []
    ana.save_label(skipped, {}, "skipped")
    ana.save_label(started, {"validity": "person"}, "open")
    Label.objects.update(updated_at=Label.objects.first().updated_at - timedelta(hours=1))
    assert [item["id"] for item in ben.fetch_items()] == [
        skipped["id"],
        started["id"],
        untouched["id"],
    ]
    assert ana.save_label(started, ADULT_CODES).status_code == 409
    assert ana.fetch_items() == []


def test_an_expired_assignment_keeps_its_answers_if_nobody_took_it(draw_benchmark):
    ana = Annotator("ana", draw_benchmark(crops=1))
    ana.save_label(ana.fetch_items()[0], {"validity": "person"}, "open")
    Label.objects.update(updated_at=Label.objects.first().updated_at - timedelta(hours=1))
    assert ana.fetch_items()[0]["answers"] == {"validity": "person"}


def test_a_late_or_stale_save_never_replaces_a_newer_label(draw_benchmark):
    ana = Annotator("ana", draw_benchmark(crops=1))
    (item,) = ana.fetch_items()

    def save_revision(revision, answers, state):
        body = {"answers": answers, "state": state, "revision": revision}
        return ana.client.put(item["url"], body, "application/json").status_code

    assert save_revision("first:10", ADULT_CODES, "done") == 200
    assert save_revision("first:9", {}, "open") == 200
    assert save_revision("second:1", {"validity": "depiction"}, "done") == 409
    assert Label.objects.get().answers == ADULT_CODES


def test_an_annotator_who_resumes_gets_no_item_whose_answers_they_could_see(draw_benchmark):
    url = draw_benchmark(crops=2, coders=2, share=100)
    ana = Annotator("ana", url)
    ben = Annotator("ben", url)
    labeled, unlabeled = ana.fetch_items()
    ana.save_label(labeled, ADULT_CODES)
    ben.fetch_items()
    ben.client.post(f"{url}stop/")
    assert ben.client.get(f"{url}files/coders.csv").status_code == 200
    assert ben.save_label(unlabeled, ADULT_CODES).status_code == 409
    ben.client.post(f"{url}resume/")
    assert [item["id"] for item in ben.fetch_items()] == [unlabeled["id"]]


def test_annotators_are_blind_and_both_labels_survive_adjudication(draw_benchmark, client):
    url = draw_benchmark(crops=1, coders=2, share=100)
    Annotator("ana", url).label_all(lambda _: ADULT_CODES | {"posture": "crouching"})
    ben = Annotator("ben", url)
    (item,) = ben.fetch_items()
    assert item["answers"] == {}
    assert not {"crouching", "walking"} & set(json.dumps(item).split('"'))
    run = Benchmark.objects.get().runs.get()
    for path in ("adjudicate/", "files/coders.csv", f"runs/{run.pk}/"):
        assert ben.client.get(f"{url}{path}").status_code == 403
    assert ben.client.get(f"/api{url}").status_code == 403
    assert "Leaderboard" not in ben.client.get(url).text

    ben.save_label(item, STANDING_CODES)
    assert client.get(f"/api{url}").json()["disputes"] == 1
    fields = {"item": item["id"], "posture": "leaning", "locomotion": "stationary"}
    response = client.post(f"{url}adjudicate/", fields | {"posture": "flying"})
    assert response.status_code == 400
    assert "is not a value of posture" in response.text
    assert not Label.objects.filter(is_adjudication=True).exists()

    client.post(f"{url}adjudicate/", fields)
    truth = download_table(client, url)[["posture", "locomotion", "zone"]].iloc[0]
    assert truth.tolist() == ["leaning", "stationary", "sidewalk"]
    own_postures = download_table(client, url, "coders.csv")["posture"]
    assert own_postures.tolist() == ["crouching", "standing"]


def test_a_view_is_adjudicated_by_choosing_one_label(draw_benchmark, client):
    url = draw_benchmark(crops=1, views=1, coders=2, share=100)
    person = {"box": [10, 10, 40, 90], "pose": "moving"}
    Annotator("ana", url).label_all(lambda _: {"people": []}, "view")
    Annotator("ben", url).label_all(lambda _: {"people": [person]}, "view")
    response = client.post(f"{url}adjudicate/", {"label": "0"})
    assert response.status_code == 400
    assert "Choose one annotator" in response.text

    client.post(f"{url}adjudicate/", {"label": Label.objects.get(annotator="ben").pk})
    assert download_table(client, url, "views.csv")["count"].tolist() == [1]


@pytest.mark.parametrize(
    ("answers", "expected_status"),
    [
        ({"validity": "depiction"}, 200),
        ({"validity": "person"}, 400),
        (ADULT_CODES | {"zone": "moon"}, 400),
    ],
)
def test_only_a_non_person_needs_no_more_answers(draw_benchmark, answers, expected_status):
    ana = Annotator("ana", draw_benchmark(crops=1))
    assert ana.save_label(ana.fetch_items()[0], answers).status_code == expected_status
