"""Roles that may not read the persons table cannot collect it from other URLs."""

import pytest

from sidewalk_app.accounts.models import Role

API_URL = "/api/studies/s/"


@pytest.fixture(autouse=True)
def contrasting_views(study, imported):
    """Four views of four older adults: two where they walk alone, two where they sit together."""
    rows = []
    for view_index in range(4):
        is_seated = view_index % 2
        for person_index in range(4):
            left = 100 * person_index
            rows.append(
                {"sideview_id": f"v{view_index}", "person_id": person_index}
                | {"lat": 48.85, "lon": 2.35, "age_group": "older_adult"}
                | {"captured_at": f"2024-06-1{view_index}T12:30:00+02:00"}
                | {"x1": left, "y1": 300, "x2": left + 40, "y2": 420}
                | {"posture": "sitting" if is_seated else "walking"}
                | {"locomotion": "stationary" if is_seated else "moving"}
                | {"group_id": "all" if is_seated else f"g{person_index}"}
            )
    imported(rows)


@pytest.mark.parametrize("role", [Role.VIEWER, Role.ANNOTATOR, Role.ANALYST])
def test_the_api_gives_persons_only_to_analysts(role, create_member):
    client = create_member("ana", role)
    evidence = client.get(API_URL + "evidence/").json()["results"]
    contrasts = client.get(API_URL + "findings/").json()["contrasts"]
    assert [view["count"] for view in evidence] == [4] * 4
    assert contrasts
    for view in (*evidence, *contrasts[0]):
        assert ("persons" in view) == (role == Role.ANALYST)


@pytest.mark.parametrize("role", [Role.VIEWER, Role.ANALYST])
def test_the_view_panel_shows_a_persons_codes_only_to_analysts(role, create_member):
    panel = create_member("ana", role).get("/studies/s/panels/view/").text
    assert "SDI is the mean product" in panel
    assert ("older" in panel.lower()) == (role == Role.ANALYST)


def test_the_list_of_views_holds_no_persons_codes(create_member):
    panel = create_member("ana", Role.VIEWER).get("/studies/s/panels/zone/").text
    assert panel.count("data-person") == 16
    assert "older" not in panel.lower()
