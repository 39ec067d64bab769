"""The impact of a change, through its command, its endpoint and its page."""

import json

import h3
import pandas as pd
import pytest
import shapely
from django.core.management import CommandError
from playwright.sync_api import expect

from tests.support.marks import build_view_rows

pytestmark = pytest.mark.sqlite_only

BEFORE = "2023-06-06"
AFTER = "2024-06-04"
DATE = "2024-01-01"
FIRST_CORNER = h3.latlng_to_cell(48.8, 2.35, 9)


@pytest.fixture
def run_impact(sidewalk, tmp_path):
    """A function that runs the command, and returns its output and its table by measure."""

    def run_command(treated_path, *options, date=DATE):
        path = tmp_path / "impact.csv"
        arguments = ["--treated", treated_path, "--date", date, "--output", path, *options]
        return sidewalk("impact", "--study", "s", *arguments), pd.read_csv(
            path, index_col="measure"
        )

    return run_command


def test_a_change_that_the_controls_share_is_no_impact(
    imported, build_visits, write_corner, run_impact, client
):
    rows = []
    for corner, pose in enumerate(["seated", "seated", "moving"]):
        rows += build_visits(corner, BEFORE, "moving") + build_visits(corner, AFTER, pose)
    imported(rows)
    treated = write_corner(0, "Square")
    _, shared = run_impact(treated, "--control", write_corner(1, "Also changed"))
    assert shared["estimate"].dropna().abs().max() < 1e-9
    assert shared.at["sdi", "verdict"] == "within_chance"

    output, alone = run_impact(treated, "--control", write_corner(2, "Unchanged"))
    sdi = alone.loc["sdi"]
    assert sdi["estimate"] == pytest.approx(sdi["treated_after"] - sdi["treated_before"])
    assert 0 < sdi["low"] < sdi["estimate"] < sdi["high"]
    assert output.startswith("Since 1 January 2024, social dwelling (SDI) in “corner-0.geojson” is")

    body = client.get("/api/studies/s/impact/", {"treated": FIRST_CORNER, "date": DATE}).json()
    assert body["overall"][1]["estimate"] == pytest.approx(sdi["estimate"] / 2)
    assert [cell["treated"] for cell in body["cells"]].count(True) == 1
    assert len(body["photo_pairs"]) == 4
    assert all(old["captured_at"] < DATE < new["captured_at"] for old, new in body["photo_pairs"])

    output, empty = run_impact(treated, date="2030-01-01")
    assert "There are no views for: Treated, after." in output
    assert empty["estimate"].isna().all()
    with pytest.raises(CommandError, match=r"lies in “corner-9\.geojson”"):
        run_impact(write_corner(9, "Elsewhere"))


def test_growth_in_proportion_is_no_impact_on_a_busier_place(
    imported, build_visits, write_corner, run_impact
):
    # The mean count is 2.5 without extra people, so both corners triple.
    imported(
        build_visits(0, BEFORE, "moving", extra_people=5)
        + build_visits(0, AFTER, "moving", extra_people=20)
        + build_visits(1, BEFORE, "moving")
        + build_visits(1, AFTER, "moving", extra_people=5)
    )
    assert run_impact(write_corner(0, "Square"))[1].at["count", "estimate"] == pytest.approx(0)


def test_an_earlier_divergence_qualifies_the_summary(imported, build_visits, client):
    rows = []
    for first_day, pose in (("2022-06-07", "moving"), (BEFORE, "seated"), (AFTER, "seated")):
        rows += build_visits(0, first_day, pose) + build_visits(1, first_day, "moving")
    imported(rows)
    page = client.get("/studies/s/impact/", {"treated": FIRST_CORNER, "date": DATE})
    assert "already moving apart, so the change may not be the cause" in page.text


def test_a_planted_redesign_is_found_on_a_phone(page, site, tmp_path):
    path = tmp_path / "west.geojson"
    path.write_text(json.dumps(shapely.box(-74.1, 40.6, -73.99, 40.8).__geo_interface__))
    options = ["--views", 3000, "--photos-per-visit", 1, "--uniform", "--trend", 30]
    site.run("simulate", "--study", "s", *options, "--redesign", path, "--date", "2025-01-01")
    site.serve("--no-worker")
    page.request.post(
        f"{site.url}/api/studies/s/areas/",
        data={"name": "West", "geometry": json.loads(path.read_text())},
    )

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site.url}/studies/s/impact/")
    page.route("**/places/**", lambda route: route.abort(), times=1)
    page.get_by_label("Places that changed").fill("we")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    page.get_by_label("Places that changed").fill("wes")
    page.get_by_role("option", name="West Drawn").click()
    page.keyboard.press("Escape")
    page.get_by_label("Date of the change").fill("2025-01-01")
    page.get_by_role("button", name="Estimate").click()
    expect(page.locator("#summary")).to_contain_text("higher than if it had followed")
    expect(page.locator("#summary")).to_be_in_viewport()
    expect(page.locator("#change-map .outline")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.get_by_label("Change to detect").fill("0.3")
    page.get_by_role("button", name="Plan the visits").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Stops (GPX)").click()
    assert "SIMULATED 1: " in download.value.path().read_text()


@pytest.mark.parametrize("captured_at", ["", BEFORE])
def test_one_view_gives_pages_and_empty_plans(imported, client, captured_at):
    imported(build_view_rows("v", [(2, "seated")], at=(48.8, 2.35), captured_at=captured_at))
    queries = [
        ("impact", {"treated": FIRST_CORNER, "date": DATE}),
        ("compare", {"by": "places", "b_place": FIRST_CORNER}),
        ("compare", {"by": "side"}),
    ]
    for name, query in queries:
        query["change"] = 1
        assert "No plan can be made yet" in client.get(f"/studies/s/{name}/", query).text
        assert client.get(f"/api/studies/s/{name}/", query).json()["plan"]["stops"] == []
        gpx = client.get(
            f"/api/studies/s/{name}/export/", query | {"table": "plan", "format": "gpx"}
        )
        assert b"<gpx" in gpx.content
        assert b"<wpt" not in gpx.content
    assert client.get("/studies/s/impact/").status_code == 200
    assert "Choose at least one place." in client.get("/studies/s/impact/", {"date": DATE}).text
