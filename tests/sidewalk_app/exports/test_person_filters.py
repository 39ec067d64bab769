"""Filtering the persons table by its codes, and creating a study through the API."""

import pytest

from sidewalk_app.analytics.person_filters import PERSON_FILTER_VALUES
from tests.support.marks import build_view_rows

PERSONS_URL = "/api/studies/s/persons/"


def match_rows(people, name, value):
    if name == "flag":
        return people[value].astype(bool)
    if name == "objects":
        return people[name].fillna("none").str.split("|").map(lambda values: value in values)
    return people[name].astype("str").str.removesuffix(".0") == value


def test_each_filter_counts_the_rows_of_the_whole_table(sidewalk, client, table):
    sidewalk("simulate", "--study", "s", "--views", 150)
    people = table("persons")
    for name in PERSON_FILTER_VALUES.keys() - {"perceived_sex"}:
        value = max(
            PERSON_FILTER_VALUES[name], key=lambda value: match_rows(people, name, value).sum()
        )
        body = client.get(PERSONS_URL, {name: value, "limit": 1}).json()
        assert body["count"] == match_rows(people, name, value).sum() > 0, name

    expected = people[people["posture"].isin(["sitting", "standing"]) & (people["group_size"] == 2)]
    parameters = {"posture": "sitting,standing", "grouping_weight": 2, "offset": 3, "limit": 5}
    results = client.get(PERSONS_URL, parameters).json()["results"]
    expected_ids = expected[["sideview_id", "person_id"]].to_numpy().tolist()
    assert [[row["sideview_id"], row["person_id"]] for row in results] == expected_ids[3:8]
    options = ["--person", "posture=sitting,standing", "--person", "grouping_weight=2"]
    assert table("persons", *options)["person_id"].tolist() == expected["person_id"].tolist()


def test_objects_match_whole_values_and_validity_finds_dropped_detections(imported, client):
    codes = [
        {"objects": "dog|phone|cane"},
        {"objects": "phone"},
        {"objects": "pushed_stroller"},
        {"validity": "depiction"},
    ]
    imported(
        [build_view_rows(index, [(1, "moving")])[0] | code for index, code in enumerate(codes)]
    )
    for query, expected_ids in {"objects=phone": "01", "validity=depiction": "3"}.items():
        results = client.get(f"{PERSONS_URL}?{query}").json()["results"]
        assert "".join(row["sideview_id"] for row in results) == expected_ids

    for url in (
        f"{PERSONS_URL}?posture=dancing",
        f"{PERSONS_URL}?perceived_sex=female",
        "/api/studies/s/sideviews/?posture=sitting",
        "/api/studies/s/export/?table=cells&format=csv&posture=sitting",
    ):
        assert client.get(url).status_code == 400, url


@pytest.mark.sqlite_only
def test_a_study_is_created_once_through_the_api(client, db):
    response = client.post("/api/studies/", {"name": "Main Street"}, "application/json")
    assert response.status_code == 201
    assert client.get(response["Location"]).json() == response.json()
    for body in ({"name": "Main Street"}, {"name": "a/b"}, {"name": "x" * 101}, {}):
        response = client.post("/api/studies/", body, "application/json")
        assert (response.status_code, list(response.json())) == (400, ["name"])
    assert client.get("/api/studies/").json()["count"] == 1
