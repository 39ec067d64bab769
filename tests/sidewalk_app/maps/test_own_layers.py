"""A user's layers: what is near a place, lists, groups, outside counts and the seat shortlist."""

import pytest
import shapely
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.streets import build_visit_rows, to_position, write_layer, write_streets

pytestmark = pytest.mark.sqlite_only

API = "/api/studies/s"
# By side: the camera's position in meters, its heading, and the people who stand and who walk.
SIDES = {
    "east:007": ((0, 100), 90, 4, 2),
    "east:008": ((0, 300), 90, 4, 3),
    "north:a/1": ((120, 0), 0, 1, 8),
    "north:a/2": ((120, 200), 0, 0, 1),
    "north:a/3": ((120, 400), 0, 0, 2),
}


def upload_points(client, file_name, header, rows):
    lines = [f"lat,lon,{header}"]
    lines += ["{},{},{}".format(*to_position(*at), cells) for at, cells in rows]
    file = SimpleUploadedFile(file_name, "\n".join(lines).encode())
    assert client.post(f"{API}/layers/", {"file": file}).status_code == 201


@pytest.fixture(autouse=True)
def study(imported, sidewalk, client, tmp_path):
    rows = []
    for index, (at, heading, standing_count, walking_count) in enumerate(SIDES.values()):
        groups = [(1, "standing")] * standing_count + [(1, "moving")] * walking_count
        rows += build_visit_rows(f"v{index}", groups, at, heading, visit_count=6)
    imported(rows)
    lots = write_layer(
        tmp_path / "lots.geojson",
        (shapely.box(10, 20, 90, 180), {"name": "Lot 1", "use": "retail"}),
        (shapely.box(10, 220, 90, 380), {"name": "Lot 2", "use": "retail"}),
        (shapely.box(100, 10, 190, 90), {"name": "Lot 3", "use": "<b>office"}),
    )
    sidewalk("layer", lots, "--study", "s")
    sidewalk("layer", write_streets(tmp_path / "a.geojson"), "--study", "s", "--id-column", "seg")
    benches = [((8, 300), "Oak,10"), ((-40, 340), "Elm,9"), ((-300, 0), "Far,")]
    upload_points(client, "benches.csv", "name,length", benches)


def test_a_place_shows_what_is_near_it(client):
    benches, lots = client.get(f"{API}/segments/east/008/").json()["nearby"]
    assert (benches["near_count"], benches["label"]) == (2, "Oak")
    assert benches["meters"] == pytest.approx(8, abs=0.1)
    assert (lots["label"], lots["columns"]) == ("Lot 2", {"use": "retail"})
    assert "2 within 50 m" in client.get("/studies/s/panels/zone/?segment=east:008").text


def test_features_are_sorted_by_any_column_with_unknown_last(client):
    def list_names(sort):
        query = {"layer": "points:benches.csv", "sort": sort}
        assert client.get("/studies/s/layers/features/", query).status_code == 200
        features = client.get(f"{API}/layers/features/", query).json()["features"]
        return [feature["place_label"] for feature in features]

    assert list_names("length") == ["Elm", "Oak", "Far"]
    assert list_names("-length") == ["Oak", "Elm", "Far"]
    assert list_names("-count")[0] == "Oak"
    response = client.get(f"{API}/layers/features/?layer=points:gone.csv")
    assert response.status_code == 400


def test_a_measure_is_grouped_by_any_column(client):
    def group_standing(column):
        query = {"by": column, "measure": "standing_count"}
        page = client.get("/studies/s/layers/groups/", query)
        assert page.status_code == 200
        assert "<b>office" not in page.text
        rows = client.get(f"{API}/layers/groups/", query).json()["groups"]
        assert all(row["low"] <= row["value"] < row["high"] for row in rows)
        return {row["group"]: (row["views"], round(row["value"], 2)) for row in rows}

    assert group_standing("areas:lots.geojson/use") == {
        "<b>office": (6, 1),
        "retail": (12, 4),
        "In none of its areas": (12, 0),
    }
    assert group_standing("streets:a.geojson/lanes") == {"7": (18, 0.33), "8": (12, 4)}
    assert group_standing("points:benches.csv/") == {
        "Within 50 m": (6, 4),
        "None within 50 m": (24, 1.25),
    }


def test_outside_counts_are_set_against_people_per_view(client):
    counts = ['"1,200"', "900", '"2,500"', "10", "30"]
    sites = [(at, count) for (at, *_), count in zip(SIDES.values(), counts, strict=True)]
    upload_points(client, "dot.csv", "May", [*sites, ((0, 900), "7"), ((0, 990), "0")])
    query = {"layer": "points:dot.csv", "column": "May"}
    check = client.get(f"{API}/layers/counts/", query).json()
    assert [(site["outside_count"], site["value"]) for site in check["sites"]] == [
        (2500, 9),
        (1200, 6),
        (900, 7),
        (30, 2),
        (10, 1),
    ]
    assert check["correlation"]["r"] == pytest.approx(0.9)
    assert check["left_out"] == {"no_count": 0, "zero": 1, "no_views": 1}
    assert client.get("/studies/s/layers/counts/", query).text.count('class="dot"') == 5


def test_the_shortlist_puts_demand_without_a_seat_first(client):
    def list_places(**query):
        return [row["place_id"] for row in client.get(f"{API}/seats/", query).json()["shortlist"]]

    body = client.get(f"{API}/seats/?limit=1").json()
    (first,) = body["shortlist"]
    assert (first["place_id"], body["seats"]) == ("east:007", "benches.csv")
    assert first["reason"] == (
        "Ten views here show about 40 people standing and 20 walking; "
        "the nearest listed seat is about 100 m away."
    )
    assert first["rank_low"] == 1
    assert first["listed_share"] > 0.5
    assert body["weights"] == pytest.approx(
        {"standing": 30 / 95, "footfall": 15 / 95, "distance": 50 / 95}
    )
    assert "Older people are not measured or were not seen" in body["notes"][1]

    # The quietest side is far from every bench, which alone is no demand.
    assert list_places(distance=1000)[-1] == "north:a/2"
    assert list_places(distance=0)[0] == "east:008"
    assert list_places(standing=0, distance=0)[0] == "north:a/1"
    assert list_places(standing=0, footfall=0, distance=0) == []
    assert list_places(date_to="2025-01-08") == []
    rows = client.get(f"{API}/seats/?distance=0").json()["shortlist"]
    assert {row["stability"] for row in rows if row["rank_low"] < row["rank_high"]} == {"Uncertain"}
    page = client.get("/studies/s/seats/").text
    assert "evidence for a site visit" in page
    assert page.count('class="drawing"') == 2 * len(SIDES)
    assert page.count('class="marker"') == len(SIDES)
    unranked_page = client.get("/studies/s/seats/?date_to=2025-01-08").text
    assert "the most people standing" in unranked_page
    assert 'class="drawing"' in unranked_page
    assert "evidence for a site visit" in client.get(f"{API}/seats/?csv=true").text
    for query in ("seats=gone.csv", "standing=nan", "standing=-1"):
        assert client.get(f"{API}/seats/?{query}").status_code == 400


def test_a_page_of_a_removed_layer_leads_to_the_other_layers(client):
    for page_name in ("features", "counts"):
        url = f"/studies/s/layers/{page_name}/?layer=points:gone.csv"
        assert "no longer has the layer gone.csv" in client.get(url, follow=True).text
