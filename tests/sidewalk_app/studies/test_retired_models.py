"""A study that an earlier release's coder analyzed, from its notice to its new analysis."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.models.protocols import Detections
from sidewalk_app.studies.model_sets import get_or_create_model_set
from sidewalk_app.studies.models import Sideview, Study
from tests.support.marks import MARK_PROFILE, MarkCoder, MarkDetector, write_photo
from tests.support.workers import run_pending_tasks

pytestmark = pytest.mark.sqlite_only
RETIRED_CODER = "google/siglip2-base-patch16-224@75de2d5 int8 4, heads de1cf76"
REANALYZE_REQUEST = ("/studies/s/models/", {"action": "replace-retired"})


class ShiftedDetector(MarkDetector):
    """A later detector, whose boxes are not where the earlier one's were."""

    version = "marks 2"

    def detect(self, view):
        detections = super().detect(view)
        return Detections(detections.boxes + np.array([4, -8, 4, 0]), detections.scores)


class RejectingCoder(MarkCoder):
    """A later coder, which takes nobody for a person."""

    version = "marks 2"

    def code(self, view, detections, dimensions):
        codes = super().code(view, detections, dimensions)
        return replace(codes, values=codes.values.assign(validity="not_person"))


def test_one_action_analyzes_the_retired_views_again(analyze, photos, client, table, monkeypatch):
    for name in ("old", "missing", "new"):
        write_photo(photos / f"{name}.jpg", marks=[(100, 100, 130, 200)])
    analyze()
    assert "earlier release" not in client.get("/studies/s/panels/setup/").text

    retired_set = get_or_create_model_set(
        detector="detr", distance="ground", coder=RETIRED_CODER, judge="1", coder_kind="siglip"
    )
    Sideview.objects.exclude(photo__file="new.jpg").update(model_set=retired_set, revision=100)
    Study.objects.update(revision=100, profile={"judge": "geometry"})
    view = Sideview.objects.get(photo__file="old.jpg")
    body = {"view": view.pk, "person_id": "1", "codes": {"posture": "sitting"}}
    client.post("/api/studies/s/corrections/", body, "application/json")
    for url in ("/studies/s/panels/setup/", "/studies/s/findings/", "/studies/s/models/"):
        page = client.get(url).text
        assert "An earlier release analyzed 2 views" in page
        assert RETIRED_CODER in page

    (photos / "missing.jpg").unlink()
    page = client.post(*REANALYZE_REQUEST, follow=True).text
    assert "1 photo will be analyzed" in page
    assert "1 is skipped because the file is missing" in page
    assert "The new analysis has not finished" in client.get("/studies/s/panels/setup/").text
    assert "0 photos will be analyzed" in client.post(*REANALYZE_REQUEST, follow=True).text

    profile = replace(MARK_PROFILE, detector=ShiftedDetector(), coder=RejectingCoder())
    monkeypatch.setattr("sidewalk_app.studies.analysis.load_profile", lambda **_: profile)
    run_pending_tasks()
    persons = table("persons").set_index("file")[["x1", "posture"]]
    assert persons.to_dict("index") == {
        "old.jpg": {"x1": 104, "posture": "sitting"},
        "missing.jpg": {"x1": 100, "posture": "walking"},
        "new.jpg": {"x1": 100, "posture": "walking"},
    }
    assert "An earlier release analyzed 1 view." in client.get("/studies/s/panels/setup/").text
    assert Study.objects.get().profile == {"judge": "geometry"}
