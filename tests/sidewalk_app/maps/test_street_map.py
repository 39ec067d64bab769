"""Streets, overlapping areas and the seat shortlist in Chromium."""

import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from tests.support.streets import build_visit_rows, to_position, write_layer, write_streets

pytestmark = pytest.mark.sqlite_only
expect.set_options(timeout=30_000)


def test_a_planner_goes_from_a_file_of_streets_to_a_place_to_visit(page, site, tmp_path):
    rows = build_visit_rows("east", [(3, "standing")], (0, 100), 90, visit_count=6)
    rows += build_visit_rows("west", [(1, "moving")], (0, 100), 270, visit_count=6)
    pd.DataFrame(rows).to_csv(tmp_path / "people.csv", index=False)
    site.run("import", tmp_path / "people.csv", "--study", "s")
    site.serve()
    study_url = f"{site.url}/studies/s/"

    def add_layer(path):
        page.set_input_files("[name=file]", path)
        page.get_by_role("button", name="Add layer").click()

    def open_place_at(east, north, query=""):
        lat, lon = to_position(east, north)
        page.goto(f"{study_url}?basemap=off&at={lat},{lon},17{query}")
        expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
        page.locator(".maplibregl-canvas").press("Enter")

    page.goto(f"{study_url}layers/")
    (tmp_path / "benches.csv").write_text("name\nOak\n")
    add_layer(tmp_path / "benches.csv")
    expect(page.get_by_role("alert")).to_contain_text("benches.csv has no column")
    add_layer(write_streets(tmp_path / "streets.geojson"))
    add_layer(
        write_layer(tmp_path / "a.geojson", (shapely.box(10, 10, 90, 190), {"name": "Block"}))
    )
    add_layer(write_layer(tmp_path / "b.geojson", (shapely.box(-99, 0, 99, 400), {"name": "Ward"})))
    expect(page.locator(".layer-card")).to_have_count(3)

    heading = page.locator("#panel h2").first
    open_place_at(-8, 100)
    expect(heading).to_have_text("Broadway, 23rd St to 24th St, west side")
    open_place_at(50, 100, "&unit=areas")
    expect(heading).to_have_text("Block")
    page.select_option("[name=by]", "areas:b.geojson")
    expect(page.locator(".places")).to_contain_text(["Ward"])
    expect(page.locator("#panel")).not_to_contain_text("Block")

    page.get_by_role("link", name="Seats").click()
    page.locator("#shortlist h2 a").first.click()
    expect(heading).to_have_text("Broadway, 23rd St to 24th St, east side")
    expect(page.locator("#surroundings")).to_contain_text("Block")
