"""Walking, standing, sitting, cycling and seats, in tables, layers and panels."""

import pandas as pd
import pytest

from tests.support.marks import PARIS

API_URL = "/api/studies/s/"
WALKER = {"posture": "walking", "locomotion": "moving", "conveyance": "none"}
STANDER = {"posture": "standing", "locomotion": "stationary", "conveyance": "none"}
SITTER = STANDER | {"posture": "sitting"}
CYCLIST = {
    "posture": "sitting",
    "locomotion": "moving",
    "conveyance": "bicycle",
    "zone": "crosswalk",
}
PEOPLE = [
    WALKER | {"group_id": "mixed"},
    CYCLIST | {"group_id": "mixed"},
    CYCLIST,
    STANDER,
    STANDER | {"objects": "phone"},
    SITTER | {"support_surface": "bench"},
    SITTER | {"support_surface": "steps"},
    SITTER,
    SITTER | {"conveyance": "wheelchair"},
    {"posture": "walking"},
    WALKER | {"validity": "depiction"},
]


@pytest.fixture
def import_people(imported):
    """Return a function that imports one view of `people`, and one empty view beside it."""

    def import_views(people):
        rows = [
            person | {"sideview_id": "full", "person_id": f"p{index}"}
            for index, person in enumerate(people)
        ]
        imported(
            [row | {"lat": PARIS[0], "lon": PARIS[1]} for row in [*rows, {"sideview_id": "empty"}]]
        )

    return import_views


@pytest.mark.sqlite_only
def test_counts_are_per_view_and_shares_are_of_all_people(import_people, table, client):
    import_people(PEOPLE)
    expected_people = {"walking": 2, "standing": 2, "sitting": 3, "cycling": 2, "in_group": 2}
    views = table("sideviews").set_index("sideview_id")
    cell = table("cells").iloc[0]
    for name, people in expected_people.items():
        assert views[f"{name}_count"].to_dict() == {"full": people, "empty": 0}
        assert (cell[f"{name}_count"], cell[f"{name}_share"]) == (people / 2, people / 10)
    assert pd.isna(views["sitting_share"]["empty"])
    seat_columns = ["sitting_bench_count", "sitting_bench_share", "sitting_chair_share"]
    assert cell[seat_columns].tolist() == [0.5, 0.5, 0]
    assert client.get(API_URL + "cells/?layer=sitting_count").json()["cells"][0]["value"] == 1.5


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("person", "unknown_column"),
    [({"age_group": "adult"}, "sitting_count"), (SITTER, "sitting_bench_count")],
)
def test_a_count_that_no_code_decides_is_unknown(
    import_people, table, client, person, unknown_column
):
    import_people([person])
    assert table("cells")[unknown_column].isna().all()
    assert table("sideviews")[unknown_column].isna().all()
    assert (
        client.get(API_URL + "cells/", {"layer": unknown_column}).json()["cells"][0]["value"]
        is None
    )


@pytest.mark.sqlite_only
def test_pages_show_standing_apart_while_the_bins_stay(import_people, table, client):
    import_people([STANDER, STANDER, WALKER])
    cell = table("cells").iloc[0]
    assert (cell["other"], cell["only_standing"]) == (2, 2)
    for path in (f"zone/?hex_id={cell['hex_id']}", "view/?sideview_id=full"):
        panel = client.get(f"/studies/s/panels/{path}").text
        assert "Just standing" in panel
        assert "Other or unclear" not in panel


def test_leaving_out_cyclists_removes_them_from_every_table(import_people, table, client):
    import_people(PEOPLE)
    options = ("--cyclists", "exclude")
    cell = table("cells", *options).iloc[0]
    assert cell[["people", "passing", "crosswalk", "cycling_count"]].tolist() == [8, 1, 0, 0]
    persons = table("persons", *options)
    assert len(persons) == 8
    assert cell["sdi"] == pytest.approx(
        (persons["grouping_weight"] * persons["dwelling_weight"]).mean()
    )
    assert len(table("groups", *options)) == len(table("groups")) - 1
    assert client.get(API_URL + "persons/?cyclists=exclude").json()["count"] == 8
    findings = client.get(API_URL + "findings/?cyclists=exclude").json()
    assert [row["passing"] for row in findings["activities_by_age_group"]] == [1]
    assert table("cells")["people"].tolist() == [10]
