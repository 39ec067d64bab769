"""Street sides as places: the layer command, the segments table, the API and OpenStreetMap."""

import re

import geopandas
import pandas as pd
import pytest
import shapely
from django.core.management import CommandError

from tests.support.loopback import LoopbackServer
from tests.support.streets import build_visit_rows, to_position, write_layer, write_streets

API = "/api/studies/s"
EAST_LABEL = "Broadway, 23rd St to 24th St, east side"


@pytest.fixture
def streets(imported, sidewalk, tmp_path):
    """Broadway is driven both ways. People sit on its east side, and walk on its west side."""
    sitters = [(2, "seated")]
    walkers = [(1, "moving")] * 3
    imported(
        build_visit_rows("northbound-e", sitters, (3, 100), 90, 6, "right")
        + build_visit_rows("northbound-w", walkers, (3, 100), 270, 6, "left")
        + build_visit_rows("southbound-e", sitters, (-3, 100), 90, 6, "left", first_day=6)
        + build_visit_rows("southbound-w", walkers, (-3, 100), 270, 6, "right", first_day=6)
        + build_visit_rows("unknown", walkers, (100, 200), None)
        + build_visit_rows("park", walkers, (100, 100), 90)
    )
    path = write_streets(tmp_path / "streets.geojson")
    output = sidewalk("layer", path, "--study", "s", "--id-column", "seg")
    assert output == "streets.geojson: 5 street segments.\n"


def test_the_segments_table_has_each_side_with_the_users_columns(streets, sidewalk, tmp_path):
    for suffix in ("csv", "gpkg"):
        output_path = tmp_path / f"segments.{suffix}"
        sidewalk("export", "--study", "s", "--table", "segments", "--output", output_path)
    table = pd.read_csv(tmp_path / "segments.csv", dtype={"segment_id": "str"})
    rows = table.set_index(["segment_id", "side"])
    assert rows["views"][rows["views"] > 0].to_dict() == {
        ("007", "west"): 12,
        ("007", "east"): 12,
        ("a/2", "both"): 1,
    }
    east = rows.loc["007", "east"]
    assert east[["name", "place_label", "lanes"]].tolist() == ["Broadway", EAST_LABEL, 8]
    assert east[["sdi", "sitting_count", "own_side"]].tolist() == [6, 2, "'=A1"]
    assert rows.loc[("007", "west"), ["sdi", "count"]].tolist() == [1, 3]
    assert len(rows) == 11
    assert rows.loc[("a/3", "north"), ["people", "count", "sdi"]].isna().all()
    layer = geopandas.read_file(tmp_path / "segments.gpkg", layer="segments")
    assert layer["segment_id"].tolist() == table["segment_id"].tolist()
    assert set(layer.geom_type) == {"MultiLineString"}
    assert layer.bounds["maxy"][0] == pytest.approx(to_position(0, 200)[0])


@pytest.mark.sqlite_only
def test_sides_are_mapped_ranked_opened_and_compared(streets, client):
    rows = client.get(f"{API}/segments/?layer=sdi").json()["segments"]
    compact = client.get(f"{API}/segments/?layer=sdi&compact=true").json()
    assert compact["columns"]["value"] == [row["value"] for row in rows] == [1, 6, 1]
    assert compact["unmatched_views"] == 1
    assert client.get(f"{API}/segments/?layer=spots").status_code == 200

    assert EAST_LABEL in client.get("/studies/s/panels/places/?unit=segments").text
    side = client.get(f"{API}/segments/east/007/?date_to=2025-01-07").json()
    assert (side["place_label"], side["views"]) == (EAST_LABEL, 2)
    assert client.get(f"{API}/segments/both/a/2/").json()["name"] == "24th St"
    assert client.get(f"{API}/segments/north/007/").status_code == 404
    assert client.get(f"{API}/segments/up/007/").status_code == 400
    views = client.get(f"{API}/sideviews/?segment=west:007").json()["results"]
    assert {view["heading"] for view in views} == {270}

    query = {"by": "places", "a_place": "west:007", "b_place": "east:007"}
    comparison = client.get(f"{API}/compare/", query).json()
    assert comparison["labels"][1] == EAST_LABEL
    (sdi,) = (row for row in comparison["overall"] if row["measure"] == "sdi")
    assert sdi["difference"] == pytest.approx(5)
    assert EAST_LABEL in client.get("/studies/s/compare/", query).text
    query = {"treated": "east:007", "control": "west:007", "date": "2025-01-12"}
    assert "on the same passes" in client.get(f"{API}/impact/", query).json()["control"][0]
    del query["control"]
    changes = client.get(f"{API}/impact/", query | {"unit": "segments"}).json()["segments"]
    assert [(row["name"], row["difference"]) for row in changes if row["treated"]] == [
        (EAST_LABEL, 0)
    ]

    query = {"by": "side", "sides": "east_west", "unit": "segments"}
    rows = client.get(f"{API}/compare/", query).json()["segments"]
    assert [(row["segment_id"], row["measure"]) for row in rows] == [
        ("007", "count"),
        ("007", "sdi"),
    ]
    assert rows[1]["difference"] == pytest.approx(-5)
    assert "By street segment" in client.get("/studies/s/compare/", query).text
    query = {"by": "dates", "a_to": "2025-01-07", "b_from": "2025-01-08", "within": "east:007"}
    for unit in ("segments", "cells"):
        rows = client.get(f"{API}/compare/", query | {"unit": unit}).json()[unit]
        assert [(row["a"], row["b"]) for row in rows if row["measure"] == "sdi"] == [(6, 6)]
    assert EAST_LABEL in client.get(f"{API}/compare/export/", query | {"unit": "segments"}).text

    matches = client.get(f"{API}/places/", {"search": "broadway 23RD"}).json()["places"]
    assert matches[0]["id"] == "segment:007"
    assert {match["id"] for match in matches[1:]} == {"east:007", "west:007"}
    assert client.get(f"{API}/places/", {"search": "(nowhere"}).json()["places"] == []


@pytest.mark.sqlite_only
def test_a_second_file_of_lines_does_not_replace_the_streets(streets, sidewalk, client, tmp_path):
    path = write_layer(tmp_path / "bike.geojson", (shapely.LineString([(9, 0), (9, 300)]), {}))
    assert "not used as the study's streets" in sidewalk("layer", path, "--study", "s")
    assert client.get(f"{API}/segments/").json()["segments"][0]["segment_id"] == "007"
    client.post("/studies/s/layers/", {"streets": "bike.geojson"})
    assert client.get(f"{API}/segments/").json()["segments"][0]["segment_id"] == "1"
    sidewalk("layer", "--remove", "bike.geojson", "--study", "s")
    assert sidewalk("layer", "--study", "s") == "streets.geojson: 5 lines\n"
    assert "has no streets" in client.get(f"{API}/segments/").json()["detail"]


def test_blocks_take_the_views_that_face_them_and_keep_their_ids(
    streets, sidewalk, client, tmp_path
):
    def add_blocks(*features):
        sidewalk("layer", write_layer(tmp_path / "blocks.geojson", *features), "--study", "s")
        return {row["name"]: row for row in client.get(f"{API}/areas/").json()["areas"]}

    west = (shapely.box(-90, 10, -10, 190), {"name": "West", "use": "office"})
    east = (shapely.box(10, 10, 90, 190), {"name": "East", "use": "retail"})
    first = add_blocks(west, east)
    assert [first["East"][key] for key in ("views", "sdi", "use")] == [12, 6, "retail"]
    assert first["West"]["sdi"] == 1
    assert "<strong>East</strong>" in client.get("/studies/s/panels/places/?unit=areas").text

    new = (shapely.box(500, 0, 600, 100), {"name": "New"})
    second = add_blocks(
        new, (shapely.box(40, 10, 95, 190), east[1]), (west[0], {"name": "Renamed"})
    )
    assert second["East"]["area_id"] == first["East"]["area_id"]
    assert second["Renamed"]["area_id"] == first["West"]["area_id"]
    assert second["New"]["area_id"] > first["East"]["area_id"]
    assert second["East"]["views"] == 0


class OverpassServer(LoopbackServer):
    """Has Broadway, as two ways that meet in mid-block, and one street that crosses it."""

    remark = ""

    def answer(self, request):
        if request.path.endswith("/status"):
            return b"Connected as: 1\nCurrent time: 0\nEndpoint: none\nRate limit: 2\n2 slots"
        positions = {1: (0, 0), 2: (0, 90), 3: (0, 200), 4: (0, 300), 5: (90, 200)}
        elements = []
        for node_id, position in positions.items():
            lat, lon = to_position(*position)
            elements.append({"type": "node", "id": node_id, "lat": lat, "lon": lon})
        ways = [("Broadway", [1, 2]), ("Broadway", [2, 3, 4]), ("24th St", [5, 3])]
        for way_id, (name, nodes) in enumerate(ways, 10):
            tags = {"highway": "residential", "name": name}
            elements.append({"type": "way", "id": way_id, "nodes": nodes, "tags": tags})
        return {"elements": elements} | ({"remark": self.remark} if self.remark else {})


@pytest.mark.sqlite_only
def test_streets_are_fetched_from_openstreetmap(streets, sidewalk, client, monkeypatch):
    with OverpassServer() as server:
        monkeypatch.setenv("SIDEWALK_OVERPASS_URL", server.url)
        output = sidewalk("layer", "--openstreetmap", "--study", "s")
        (query,) = (request.body["data"] for request in server.requests if request.body)
        server.remark = "runtime error: Query timed out"
        with pytest.raises(CommandError, match="Query timed out"):
            sidewalk("layer", "--openstreetmap", "--study", "s")
    assert output.startswith("OpenStreetMap: 3 street segments. © OpenStreetMap contributors")
    assert re.search(r"residential.*poly:.40\.7", query)
    side = client.get(f"{API}/segments/east/1-3/").json()
    assert (side["place_label"], side["sdi"]) == ("Broadway, south of 24th St, east side", 6)
    assert side["osmid"] == "10|11"
