"""Calibrating the cascade's thresholds on a benchmark."""

import numpy as np
import pytest
from django.core.management import CommandError

from pipeline.models.coding.answers import predict_codes
from pipeline.models.heads import FEATURE_COUNT
from pipeline.models.weights import ModelWeights
from pipeline.taxonomy import get_dimension_names
from sidewalk_app.annotation.models import Item
from sidewalk_app.studies.models import Study
from tests.support.annotators import Annotator
from tests.support.marks import write_crowd_photos

CROP_COUNT = 60


def store_random_evidence(items):
    features = np.random.default_rng(0).normal(0, 0.02, (CROP_COUNT, FEATURE_COUNT))
    evidence = np.column_stack([features, np.tile([90, 0.9, 0, 0, 0, 0, 0], (CROP_COUNT, 1))])
    for item, row in zip(items, evidence.astype(np.float16), strict=True):
        Item.objects.filter(pk=item.pk).update(embedding=row.tobytes())
    return evidence


def group_by_column(item):
    people = [{"box": box, "group": str(box[0] // 280), "pose": "moving"} for box in item["boxes"]]
    return {"people": people}


def calibrate_thresholds(sidewalk, max_loss):
    output = sidewalk("calibrate", "--study", "s", "--loss", max_loss)
    assert f"of {CROP_COUNT} crops" in output
    return Study.objects.get().profile["thresholds"]


def test_a_smaller_loss_gives_lower_thresholds(analyze, photos, client, sidewalk):
    write_crowd_photos(photos, 6)
    analyze()
    with pytest.raises(CommandError, match="need a benchmark"):
        sidewalk("calibrate", "--study", "s")
    benchmark_url = client.post(
        "/studies/s/validation/draw/", {"coders": 1, "crops": CROP_COUNT}
    ).url
    items = list(Item.objects.filter(task="crop"))
    evidence = store_random_evidence(items)
    # The labels agree with the small coder, except on the ten crops with the lowest confidence.
    codes, confidence = predict_codes(ModelWeights.load().heads, evidence, get_dimension_names())
    core_confidence = confidence[["validity", "posture", "locomotion", "conveyance"]].min(axis=1)
    lowest_confidence = core_confidence.nsmallest(10)
    codes.loc[lowest_confidence.index, "posture"] = "lying"
    rows = codes[get_dimension_names()].to_dict("records")
    labels = dict(zip((item.pk for item in items), rows, strict=True))
    annotator = Annotator("ana", benchmark_url)
    annotator.label_all(lambda item: labels[item["id"]])
    annotator.label_all(group_by_column, "view")

    strict_people, strict_pairs = calibrate_thresholds(sidewalk, max_loss=0)
    lenient_people, lenient_pairs = calibrate_thresholds(sidewalk, max_loss=0.5)
    assert strict_people == pytest.approx(1 - lowest_confidence.max(), abs=0.02)
    assert strict_people < lenient_people
    assert strict_pairs < lenient_pairs
