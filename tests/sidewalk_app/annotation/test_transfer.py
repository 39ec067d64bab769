"""Exporting and importing labels and boxes."""

import json

import pandas as pd
import pytest

from sidewalk_app.annotation.models import Label
from tests.support.annotators import ADULT_CODES, STANDING_CODES, Annotator
from tests.support.benchmark_files import download_table, upload_file


def test_labels_survive_a_round_trip(draw_benchmark, client):
    source_url = draw_benchmark(crops=4)
    target_url = draw_benchmark(crops=4)
    Annotator("ana", source_url).label_all(lambda _: STANDING_CODES | {"objects": "phone|dog"})
    text = client.get(f"{source_url}files/coders.csv").text
    response = upload_file(client, target_url, "labels", text.replace("standing", "hovering"))
    assert response.status_code == 400
    assert "row 2, column posture" in response.text
    assert 'value="someone"' in response.text

    upload_file(client, target_url, "labels", text)
    pd.testing.assert_frame_equal(
        download_table(client, target_url, "coders.csv"),
        download_table(client, source_url, "coders.csv"),
    )


def test_an_empty_view_differs_from_an_unlabeled_one(draw_benchmark, client):
    source_url = draw_benchmark(crops=1, views=3)
    target_url = draw_benchmark(crops=1, views=3)
    ana = Annotator("ana", source_url)
    first, second, _ = ana.fetch_items("view")
    detected_person = {"box": first["boxes"][0], "group": "g", "pose": "stationary"}
    missed_person = {"box": [700, 300, 730, 380], "group": "g", "pose": "seated"}
    ana.save_label(first, {"people": [detected_person, missed_person]})
    ana.save_label(second, {"people": []})
    views = download_table(client, source_url, "views.csv")
    assert views[["status", "count", "sdi"]].to_numpy().tolist() == [
        ["labeled", "2", "5"],
        ["labeled", "0", ""],
        ["unlabeled", "", ""],
    ]
    scores = client.get(f"/api{source_url}").json()["whole_views"]
    assert scores["views"] == 2
    assert scores["recall"] == 0.5
    assert scores["sdi_bias"] == 2 - 5
    assert scores["precision"] == pytest.approx(views["weight"][0] / 10 / views["weight"][:2].sum())

    coco = client.get(f"{source_url}files/boxes.json")
    assert len(coco.json()["images"]) == 2
    assert coco.json()["annotations"][1]["bbox"] == [700, 300, 30, 80]
    upload_file(client, target_url, "boxes", coco.text)
    pd.testing.assert_frame_equal(download_table(client, target_url, "views.csv"), views)

    assert "is not COCO JSON" in upload_file(client, target_url, "boxes", "{}").text
    for invalid_fields in (
        {"bbox": [700, 300, -30, 80]},
        {"attributes": {"pose": "flying"}},
        {"attributes": {"group": "g" * 41}},
    ):
        document = json.loads(coco.text)
        document["annotations"][1] |= invalid_fields
        response = upload_file(client, target_url, "boxes", json.dumps(document))
        assert "is not COCO JSON" in response.text


def test_a_benchmarks_own_exports_add_no_annotator(draw_benchmark, client):
    url = draw_benchmark(crops=3, views=1, coders=2, share=100)
    for name, codes in (("ana", STANDING_CODES), ("ben", ADULT_CODES)):
        annotator = Annotator(name, url)
        annotator.label_all(lambda _, codes=codes: codes)
        annotator.label_all(
            lambda _: {"people": [{"box": [1, 2, 9, 30], "pose": "moving"}]}, "view"
        )
    expected = client.get(f"/api{url}").json()["agreement"]
    labels = download_table(client, url)
    own_labels = client.get(f"{url}files/coders.csv").text
    upload_file(client, url, "labels", labels.to_csv(index=False))
    upload_file(client, url, "labels", labels.drop(columns="status").to_csv(index=False))
    upload_file(client, url, "labels", own_labels.replace("ana", "Ana"))
    upload_file(client, url, "boxes", client.get(f"{url}files/boxes.json").text)
    assert set(Label.objects.values_list("annotator", flat=True)) == {"ana", "ben"}

    # An edited label becomes an adjudication, and does not count as a second annotator's.
    labels.loc[0, "posture"] = "leaning"
    upload_file(client, url, "labels", labels.to_csv(index=False))
    assert download_table(client, url)["posture"].tolist() == ["leaning", "standing", "standing"]
    assert client.get(f"/api{url}").json()["agreement"] == expected
