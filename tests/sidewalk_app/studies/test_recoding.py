"""Recoding stored people from their embeddings, without a network."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.models.coding.answers import EVIDENCE_LENGTH
from pipeline.models.runtime.hub import DINOV2
from pipeline.models.weights import format_coder_version
from sidewalk_app.studies.models import Correction, Sideview, Study
from sidewalk_app.studies.recoding import adopt_weights, recode_views
from tests.support.marks import MARK_PROFILE, MarkCoder, write_photo

BOXES = [(20, 100, 44, 220), (300, 100, 324, 220)]


class OutdatedCoder(MarkCoder):
    """A small coder with other weights. Its evidence has a height of 0, too small to code."""

    kind = "dinov2"
    network_version = f"{DINOV2} int8 4"
    version = format_coder_version(network_version, "0000000")

    def code(self, view, detections, dimensions):
        shape = (len(detections.boxes), EVIDENCE_LENGTH)
        codes = super().code(view, detections, dimensions)
        return replace(codes, embeddings=np.zeros(shape, np.float16))


@pytest.fixture
def study(analyze, photos, monkeypatch):
    profile = replace(MARK_PROFILE, coder=OutdatedCoder())
    monkeypatch.setattr("sidewalk_app.studies.analysis.load_profile", lambda **_: profile)
    write_photo(photos / "people.jpg", marks=BOXES)
    write_photo(photos / "empty.jpg")
    analyze()
    return Study.objects.get()


def test_recoding_replaces_the_codes_and_applies_corrections(study, table):
    Correction.objects.create(
        study=study,
        sideview_key=Sideview.objects.get(photo__file="people.jpg").key,
        who=BOXES[1],
        codes={"posture": "sitting"},
    )
    adopt_weights(study, None)
    recode_views(study.pk)
    assert table("persons", "--dropped")["posture"].tolist() == ["unclear", "sitting"]
    assert not Sideview.objects.filter(model_set__coder=OutdatedCoder.version).exists()
