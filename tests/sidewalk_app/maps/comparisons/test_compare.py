"""Compare, through its endpoint, its page and its command."""

import io
from xml.etree import ElementTree

import h3
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from tests.support.marks import build_view_rows, write_photo

pytestmark = pytest.mark.sqlite_only

API_URL = "/api/studies/s/compare/"
PAGE_URL = "/studies/s/compare/"
YEARS = {"by": "dates", "a_to": "2023-12-31", "b_from": "2024-01-01"}
# Tuesdays and Saturdays in June.
WEEKDAY = {2023: "2023-06-06", 2024: "2024-06-04"}
WEEKEND = {2023: "2023-06-03", 2024: "2024-06-01"}


def get_rows(body):
    return {row["measure"]: row for row in body["overall"]}


def get_text(response, selector="main"):
    return " ".join(BeautifulSoup(response.text, "html.parser").select_one(selector).text.split())


@pytest.mark.parametrize(
    ("after", "condition"),
    [
        ({"first_day": WEEKEND[2024]}, "period"),
        ({"hour": 20}, "period"),
        ({"side": "flat"}, "kind of photo"),
        ({"corner": 1}, "place"),
    ],
)
def test_groups_with_nothing_in_common_get_no_verdict(
    imported, client, build_visits, after, condition
):
    defaults = {"corner": 0, "first_day": WEEKDAY[2024], "pose": "seated", "hour": 9}
    imported(build_visits(0, WEEKDAY[2023], "moving", hour=9) + build_visits(**defaults | after))
    body = client.get(API_URL, YEARS).json()
    assert {(row["verdict"], row["difference"]) for row in body["overall"]} == {("no_match", None)}
    assert f"no {condition} in common" in get_text(client.get(PAGE_URL, YEARS), "#summary")


def test_an_unchanged_corner_is_unchanged_under_unbalanced_periods(imported, client, build_visits):
    imported(
        build_visits(0, WEEKDAY[2023], "moving", weeks=24)
        + build_visits(0, WEEKEND[2023], "seated", weeks=6)
        + build_visits(0, WEEKDAY[2024], "moving", weeks=6)
        + build_visits(0, WEEKEND[2024], "seated", weeks=24)
    )
    body = client.get(API_URL, YEARS).json()
    sdi = get_rows(body)["sdi"]
    assert sdi["b_unmatched"] - sdi["a_unmatched"] > 1
    assert abs(sdi["difference"]) < 0.1
    assert sdi["verdict"] == "within_chance"
    assert sdi["detectable"] > sdi["high"] - sdi["difference"]
    weekday = body["balance"][0]
    assert (weekday["a_share"], weekday["b_share"]) == (0.8, 0.2)
    assert weekday["a_matched_share"] == pytest.approx(weekday["b_matched_share"])

    filters = {"date_from": "2024-06-20", "period": "weekend_midday"}
    page = client.get(PAGE_URL, YEARS | filters)
    assert "Filters: Weekend midday" in get_text(page, "#result")
    assert "2024-06-20" not in get_text(page, "#result")
    assert "Could show" in get_text(page, "#differences [data-measure=sdi]")
    assert client.get(API_URL, YEARS | filters).json()["ignored_filters"] == {
        "date_from": "2024-06-20"
    }
    for overlap in ({"b_from": "2023-12-31"}, {"a_to": "", "a_from": "2023-01-01"}):
        assert "must not overlap" in client.get(API_URL, YEARS | overlap).json()["b_from"][0]


def test_a_small_sample_has_no_interval_and_a_plan_completes_it(imported, client, build_visits):
    imported(
        build_visits(0, WEEKDAY[2023], "moving", weeks=24)
        + build_visits(0, WEEKDAY[2024], "moving", weeks=2)
    )
    query = YEARS | {"measure": "count", "change": 1.5}
    body = client.get(API_URL, query).json()
    count = get_rows(body)["count"]
    assert (count["verdict"], count["low"], count["high"]) == ("too_few", None, None)
    assert count["detectable"] > 1.5
    plan = body["plan"]
    assert {stop["period"] for stop in plan["stops"]} == {"Weekday, 12:00 to 14:00"}
    assert "out of reach" in client.get(API_URL, query | {"change": 0.1}).json()["plan"]["summary"]
    assert client.get(API_URL, query | {"change": "nan"}).status_code == 400

    gpx = client.get(API_URL + "export/", query | {"table": "plan", "format": "gpx"}).content
    waypoint = ElementTree.fromstring(gpx).find("{http://www.topografix.com/GPX/1/1}wpt")
    assert waypoint.attrib == {"lat": "48.8", "lon": "2.35"}
    imported(build_visits(0, WEEKDAY[2024], "moving", weeks=2 + plan["visits"]))
    completed = get_rows(client.get(API_URL, query).json())["count"]
    assert completed["detectable"] == pytest.approx(1.5, rel=0.15)


def test_two_places_are_compared_and_exported(
    imported, client, sidewalk, build_visits, write_corner, tmp_path
):
    imported(build_visits(0, WEEKDAY[2024], "moving") + build_visits(1, WEEKDAY[2024], "seated"))
    with write_corner(1, "=Square").open() as file:
        (area,) = client.post("/api/studies/s/areas/", {"file": file}).json()["areas"]
    cell = h3.latlng_to_cell(48.8, 2.35, 9)
    query = {"by": "places", "a_place": cell, "b_place": f"area:{area['area_id']}"}
    assert "higher for “=Square”" in get_text(client.get(PAGE_URL, query), "#summary")

    path = tmp_path / "places.csv"
    options = ["--by", "places", "--b-place", query["b_place"], "--output", path]
    sidewalk("compare", "--study", "s", *options, "--a-place", cell)
    assert client.get(API_URL + "export/", query).content == path.read_bytes()
    sdi = pd.read_csv(io.BytesIO(path.read_bytes())).set_index("measure").loc["sdi"]
    assert (sdi["verdict"], sdi["b_label"]) == ("higher", "'=Square")
    assert client.get(API_URL, query | {"b_place": "area:99"}).json() == {
        "b_place": ["The study has no area '99'."]
    }


def test_a_sequence_in_a_directory_is_one_visit(analyze, photos, table):
    for second in range(6):
        write_photo(
            photos / f"{second}.jpg", marks=[(9, 9, 40, 99)], clock=f"2024:07:09 12:00:0{second}"
        )
    analyze()
    (cell,) = table("cells").itertuples()
    assert (cell.photos, cell.visits, cell.thin) == (6, 1, True)


@pytest.mark.parametrize("day_step", [0, 1], ids=["one visit", "twelve visits"])
def test_a_models_noise_on_one_scene_is_no_finding(imported, client, day_step):
    rows = []
    for index in range(12):
        groups = [(1 + index % 3, "moving"), *[(1, "moving")] * (5 + index % 2)]
        captured_at = f"2024-06-{1 + index * day_step:02}T12:00:{index:02}"
        rows += build_view_rows(f"copy-{index}", groups, captured_at=captured_at)
    imported(rows)
    findings = client.get("/api/studies/s/findings/").json()
    assert {(row["verdict"], row["r"]) for row in findings["correlations"]} == {
        ("model_noise", None)
    }
    assert {row["r"] for row in findings["sensitivity"]} == {None}
    assert "r =" not in get_text(client.get("/studies/s/findings/"))
