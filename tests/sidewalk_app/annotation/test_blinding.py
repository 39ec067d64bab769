"""What an annotator with items left to label can read, and what their removal releases."""

import pytest

from sidewalk_app.accounts.models import Membership, Role
from sidewalk_app.annotation.models import Label
from sidewalk_app.studies.models import Study
from tests.support.accounts import create_user_client, enable_accounts

RESULT_PATHS = (
    "/studies/s/",
    "/studies/s/panels/zone/",
    "/studies/s/seats/",
    "/studies/trial/findings/",
    "/api/studies/s/points/",
    "/api/studies/s/cells/?resolution=11",
    "/api/studies/s/evidence/",
    "/api/studies/s/export/?table=cells&format=csv",
)


@pytest.fixture
def benchmark_url(draw_benchmark, settings):
    url = draw_benchmark(crops=1)
    enable_accounts(settings)
    return url


def create_member(role):
    return create_user_client(role.name.lower(), Study.objects.get(name="s"), role)


@pytest.mark.sqlite_only
def test_results_are_refused_until_the_annotator_stops(benchmark_url):
    Study.objects.create(name="trial", trial_of=Study.objects.get())
    annotator = create_member(Role.ANNOTATOR)
    assert {annotator.get(path).status_code for path in RESULT_PATHS} == {302, 403}
    annotator.post(f"{benchmark_url}stop/")
    # A quick check that they have not begun hides nothing.
    analyst = create_member(Role.ANALYST)
    analyst.post("/studies/s/validation/check/")
    assert {annotator.get(path).status_code for path in RESULT_PATHS} == {200}

    analyst.post(f"/api{benchmark_url}queue/crop/")
    layer = analyst.get("/api/studies/s/points/").json()
    assert len(layer["points"]) == layer["totals"]["views"] - 1
    assert "are left out" in layer["legend"]["caution"]


def test_only_losing_the_right_to_label_releases_a_hold(benchmark_url):
    admin = create_member(Role.ADMIN)
    create_member(Role.ANALYST).post(f"/api{benchmark_url}queue/crop/")
    form = {"action": "change", "id": Membership.objects.get(role=Role.ANALYST).pk}
    admin.post("/studies/s/members/", form | {"role": Role.ANNOTATOR})
    assert Label.objects.count() == 1
    admin.post("/studies/s/members/", form | {"role": Role.VIEWER})
    assert len(admin.post(f"/api{benchmark_url}queue/crop/").json()["items"]) == 1
