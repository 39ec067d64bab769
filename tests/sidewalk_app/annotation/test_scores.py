"""Scores, agreement and corrected estimates, through the API and the `score` command."""

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError
from sklearn import metrics

from tests.support.annotators import ADULT_CODES, STANDING_CODES, Annotator
from tests.support.benchmark_files import download_table, upload_file
from tests.support.marks import write_crowd_photos


def test_scores_and_agreement_equal_scikit_learns(draw_benchmark, client, sidewalk, tmp_path):
    url = draw_benchmark(crops=40, coders=2, share=100)
    random = np.random.default_rng(0)
    for name in ("ana", "ben"):
        Annotator(name, url).label_all(
            lambda _: ADULT_CODES | {"zone": random.choice(["sidewalk", "roadway", "unclear"])}
        )
    labels = download_table(client, url)
    answers = labels.assign(zone=random.choice(["sidewalk", "roadway", "crosswalk"], 40)).iloc[3:]
    upload_file(client, url, "answers", answers.to_csv(index=False), "other")
    results = client.get(f"/api{url}").json()
    scorecard = next(row for row in results["leaderboard"] if row["name"] == "other")

    is_known = labels["zone"] != "unclear"
    true_zones = labels["zone"][is_known]
    predicted_zones = answers["zone"].reindex(labels.index, fill_value="unclear")[is_known]
    weights = labels["weight"][is_known]
    assert labels["weight"].nunique() > 1
    expected = {
        "accuracy": metrics.accuracy_score(true_zones, predicted_zones, sample_weight=weights),
        "macro_f1": metrics.f1_score(
            true_zones, predicted_zones, average="macro", sample_weight=weights
        ),
        "kappa": metrics.cohen_kappa_score(true_zones, predicted_zones, sample_weight=weights),
    }
    zone_scores = scorecard["dimensions"][-1]
    assert {name: zone_scores[name] for name in expected} == pytest.approx(expected)
    assert scorecard["low"] < scorecard["accuracy"] < scorecard["high"]
    assert "zone" not in scorecard["tier_1"]

    labels.to_csv(tmp_path / "labels.csv", index=False)
    answers.to_csv(tmp_path / "answers.csv", index=False)
    output_path = tmp_path / "scores.csv"
    sidewalk("score", tmp_path / "labels.csv", tmp_path / "answers.csv", "--output", output_path)
    scores = pd.read_csv(output_path).set_index("dimension")
    assert list(scores) == ["n", "accuracy", "majority_baseline", "macro_f1", "kappa"]
    assert scores.loc["zone", list(expected)].to_dict() == pytest.approx(expected)

    own_labels = download_table(client, url, "coders.csv")
    zones = own_labels.pivot(index=["sideview_id", "person_id"], columns="coder", values="zone")
    zones = zones[(zones != "unclear").all(axis=1)]
    agreement = results["agreement"][-1]
    expected_kappa = metrics.cohen_kappa_score(zones["ana"], zones["ben"])
    assert agreement["kappa"] == pytest.approx(expected_kappa)
    roadway_count = (zones == "roadway").sum().sum()
    sidewalk_count = zones.size - roadway_count
    chance_disagreement = 2 * roadway_count * sidewalk_count / zones.size / (zones.size - 1)
    disagreement = (zones["ana"] != zones["ben"]).mean()
    assert agreement["alpha"] == pytest.approx(1 - disagreement / chance_disagreement)

    cell = {"dimension": "zone", "label": "roadway", "answer": "sidewalk"}
    page = client.get(f"{url}runs/{scorecard['run']}/", cell).text
    expected_crop_count = ((true_zones == "roadway") & (predicted_zones == "sidewalk")).sum()
    assert page.count("crop.jpg") == expected_crop_count


def test_score_follows_the_documented_rules(sidewalk, tmp_path):
    header = "sideview_id,person_id,objects,locomotion,coded_locomotion,zone\n"
    labels_path = tmp_path / "labels.csv"
    labels_path.write_text(
        header + "v,1,dog|phone,moving,stationary,\nv,2,,moving,unclear,\nv,3,dog,,moving,\n"
    )
    predictions_path = tmp_path / "predictions.csv"
    predictions_path.write_text(
        header + "v,1,phone|dog,moving,stationary,sidewalk\nv,2,dog,,moving,\n"
    )
    sidewalk("score", labels_path, predictions_path, "--output", tmp_path / "scores.csv")
    scores = pd.read_csv(tmp_path / "scores.csv").set_index("dimension")[["n", "accuracy"]]
    assert scores.to_dict("index") == {
        "locomotion": {"n": 2, "accuracy": 0.5},
        "objects": {"n": 3, "accuracy": pytest.approx(1 / 3)},
    }
    predictions_path.write_text(header + "other,1,,,,\n")
    with pytest.raises(CommandError, match="no person in common"):
        sidewalk("score", labels_path, predictions_path)


def test_labels_correct_the_estimates_and_validate_the_layers(analyze, photos, client):
    write_crowd_photos(photos, 24, people=2)
    analyze()

    def get_validation(layer):
        return client.get("/api/studies/s/cells/", {"layer": layer}).json()["legend"]["validation"]

    def build_stationary_group(item):
        people = [{"box": box, "group": "g", "pose": "stationary"} for box in item["boxes"]]
        return {"people": people}

    url = client.post("/studies/s/validation/draw/", {"crops": 48, "views": 24, "coders": 1}).url
    assert get_validation("sdi") == "Not validated on this study."
    ana = Annotator("ana", url)
    ana.label_all(lambda item: STANDING_CODES if item["box"][0] < 30 else ADULT_CODES)
    assert "locomotion 50% right" in get_validation("sdi")
    assert get_validation("sdi").endswith("Not validated: groups.")
    ana.label_all(build_stationary_group, "view")
    assert get_validation("count") == "Validated here: 100% of people found."

    rows = client.get(f"/api{url}").json()["estimates"]
    estimates = {(row["measure"], row["value"]): row for row in rows}
    stationary = estimates["locomotion", "stationary"]
    assert stationary["raw"] == 0
    assert stationary["corrected"] == 0.5
    assert 0 < stationary["low"] < 0.5
    assert stationary["high"] > 0.5
    assert estimates["sdi", ""]["raw"] <= 2
    assert estimates["sdi", ""]["corrected"] == pytest.approx(4)
    assert "Corrected estimates" in client.get(url).text
