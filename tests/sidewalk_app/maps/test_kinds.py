"""Pages show one kind of photo by default, and tables hold both."""

import pytest

from tests.support.marks import build_view_rows

pytestmark = pytest.mark.sqlite_only
API_URL = "/api/studies/s/"


@pytest.fixture
def import_sides(imported):
    """Return a function that imports views. A flat one has 1 person, and any other has 4."""

    def import_views(*sides):
        rows = []
        for index, side in enumerate(sides):
            groups = [(1 if side == "flat" else 4, "moving")]
            rows += build_view_rows(f"v{index}", groups, side=side, captured_at="2024-06-03T12:00")
        imported(rows)

    return import_views


@pytest.mark.parametrize(
    ("sides", "expected_sentence", "expected_people"),
    [
        (("left", "right", "flat"), "Showing panoramas only.", 8),
        (("left", "flat", "flat"), "Showing flat photos only.", 2),
    ],
)
def test_pages_show_the_kind_with_more_views(
    import_sides, client, sides, expected_sentence, expected_people
):
    import_sides(*sides)
    for path in ("/studies/s/findings/", "/studies/s/times/"):
        assert expected_sentence in client.get(path).text, path
    (cell,) = client.get(API_URL + "cells/?kind=main").json()["cells"]
    panel = client.get("/studies/s/panels/zone/", {"hex_id": cell["hex_id"]})
    assert cell["people"] == panel.context["unit"]["people"] == expected_people


def test_tables_and_the_api_hold_both_kinds(import_sides, client, table):
    import_sides("left", "right", "flat")
    assert len(table("sideviews")) == 3
    assert table("cells")["people"].tolist() == [9]
    assert client.get(API_URL + "cells/").json()["cells"][0]["people"] == 9


def test_the_report_shows_one_kind(imported, client):
    imported(
        [{"sideview_id": side, "side": side, "lat": "", "lon": ""} for side in ("left", "flat")]
    )
    report = client.get(API_URL + "export/?table=report&format=html").getvalue().decode()
    assert "Showing panoramas only." in report


def test_a_chosen_kind_or_side_replaces_the_default(import_sides, client):
    import_sides("left", "right", "flat")
    for query, expected in {"kind=all": "are mixed here", "side=flat": "flat photos only"}.items():
        assert expected in client.get(f"/studies/s/findings/?{query}").text


def test_a_study_with_one_kind_has_no_switch_and_hides_nothing(import_sides, client):
    import_sides("flat", "")
    totals = client.get(API_URL + "cells/?kind=main&layer=sdi").json()["totals"]
    assert (totals["views"], totals["kinds"]) == (2, None)
