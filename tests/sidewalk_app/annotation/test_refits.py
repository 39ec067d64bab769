"""Refitting a study's coder, reading the refit's report, and adopting it."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pipeline.models.coding.answers import predict_codes
from pipeline.models.protocols import Codes
from pipeline.models.runtime.hub import DINOV2
from pipeline.models.weights import ModelWeights, format_coder_version
from sidewalk_app.annotation.models import Refit
from sidewalk_app.studies.models import Sideview, Study
from tests.support.evidence import STANDING, build_evidence_rows, install_heads
from tests.support.marks import MARK_PROFILE, MarkCoder, write_crowd_photos
from tests.support.workers import run_pending_tasks

pytestmark = pytest.mark.sqlite_only
VALIDATION_URL = "/studies/s/validation/"
# The length of the evidence that release 0.3.0 stored.
RETIRED_EVIDENCE_LENGTH = 1542


class SmallCoder:
    """The current small coder, with synthetic evidence in place of a network's."""

    kind = "dinov2"
    network_version = f"{DINOV2} synthetic"

    def __init__(self):
        self._weights = ModelWeights.load()
        self.version = format_coder_version(self.network_version, self._weights.digest)

    def code(self, view, detections, dimensions):
        seed = zlib.crc32(detections.boxes.tobytes())
        evidence = build_evidence_rows(len(detections.boxes), seed).astype(np.float16)
        codes = predict_codes(self._weights.heads, evidence.astype(float), dimensions)
        return Codes(*codes, evidence)


class RetiredCoder(MarkCoder):
    kind = "siglip"

    def code(self, view, detections, dimensions):
        evidence = np.zeros((len(detections.boxes), RETIRED_EVIDENCE_LENGTH), np.float16)
        return replace(super().code(view, detections, dimensions), embeddings=evidence)


@pytest.fixture
def analyze_with(analyze, photos, monkeypatch, tmp_path):
    """A function that analyzes three photos of ten people with a class of coder."""
    install_heads(monkeypatch, tmp_path)
    write_crowd_photos(photos, 3)

    def analyze_again(coder_class):
        profile = replace(MARK_PROFILE, coder=coder_class())
        monkeypatch.setattr("sidewalk_app.studies.analysis.load_profile", lambda **_: profile)
        analyze("--again")

    return analyze_again


def correct_as_standing(client, sideview_id, person_id):
    view = Sideview.objects.get(key=sideview_id)
    body = {"view": view.pk, "person_id": person_id, "codes": STANDING}
    response = client.post("/api/studies/s/corrections/", body, "application/json")
    assert response.status_code == 200


def create_refit(client):
    assert client.post(VALIDATION_URL + "refit/").status_code == 302
    run_pending_tasks()
    return Refit.objects.first()


def test_a_refit_is_reported_adopted_and_undone(analyze_with, client, table):
    analyze_with(SmallCoder)
    walkers = table("persons").query("posture == 'walking'").drop_duplicates("sideview_id")
    correct_as_standing(client, *walkers[["sideview_id", "person_id"]].iloc[0])
    first_refit = create_refit(client)
    assert "cannot be cross-validated" in client.get(VALIDATION_URL).text
    assert first_refit.report["effect"]["person_count"] == 30
    assert first_refit.report["effect"]["changed_count"] <= 2

    correct_as_standing(client, *walkers[["sideview_id", "person_id"]].iloc[1])
    corrected_people = table("persons")
    refit = create_refit(client)
    page = client.get(VALIDATION_URL).text
    assert "Cross-validated accuracy" in page
    assert "These labels do not show that it is better" in page

    # A page that still shows the first refit must not adopt one whose scores nobody has read.
    assert client.post(VALIDATION_URL + "adopt/", {"refit": first_refit.pk}).status_code == 400
    assert "refit-in-use" not in client.get("/studies/s/panels/setup/").text
    assert client.post(VALIDATION_URL + "adopt/", {"refit": refit.pk}).status_code == 302
    run_pending_tasks()
    assert "refit-in-use" in client.get("/studies/s/panels/setup/").text
    assert (table("persons")["posture"] != corrected_people["posture"]).sum() <= 2

    client.post(VALIDATION_URL + "revert/")
    run_pending_tasks()
    pd.testing.assert_frame_equal(table("persons"), corrected_people)


def test_labels_of_a_retired_coder_train_once_analyzed_again(analyze_with, client, table):
    analyze_with(RetiredCoder)
    correct_as_standing(client, table("persons")["sideview_id"][0], "1")
    old_refit = Refit.objects.create(
        study=Study.objects.get(), weights=b"other heads", crops=1, scenes=0, photos=[]
    )
    assert "so it is no longer used" in client.get(VALIDATION_URL).text
    response = client.post(VALIDATION_URL + "adopt/", {"refit": old_refit.pk})
    assert (response.status_code, Study.objects.get().weights) == (400, None)
    response = client.post(VALIDATION_URL + "refit/")
    assert response.status_code == 400
    assert "Analyze the study again" in response.text

    analyze_with(SmallCoder)
    refit = create_refit(client)
    assert (refit.crops, refit.report["skipped_count"]) == (1, 0)
