"""End-to-end tests of a planner's pages in Chromium, with only loopback reachable."""

import itertools
import json
import re

import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from tests.support.marks import build_view_rows
from tests.support.sites import Site

pytestmark = pytest.mark.sqlite_only
expect.set_options(timeout=30_000)

# A name that would change the page's title if it were not escaped.
HTML_NAME = "<img src=x onerror=document.title='ran'>"


@pytest.fixture(scope="module")
def city_site(tmp_path_factory, database_template):
    """A running site with the simulated study "city", and a one-view study named HTML_NAME."""
    directory = tmp_path_factory.mktemp("planner")
    with Site(directory / "data", database_template) as site:
        site.run("simulate", "--study", "city", "--views", 6000)
        groups = [(3, "seated"), (2, "seated"), *[(1, "moving")] * 3, (1, "standing")]
        rows = build_view_rows(HTML_NAME, groups, file=HTML_NAME)
        pd.DataFrame(rows).to_csv(directory / "one.csv", index=False)
        site.run("import", directory / "one.csv", "--study", HTML_NAME)
        site.serve()
        yield site


def wait_for_map(page):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")


def open_map(page, city_site, query=""):
    page.goto(f"{city_site.url}/studies/city/{query}")
    wait_for_map(page)


def read_map_texts(page):
    return [page.inner_text(selector) for selector in ("#legend", "#totals", "#panel")]


def upload_areas(page, path, content):
    path.write_text(content)
    page.set_input_files("[name=file]", path)
    page.get_by_role("button", name="Upload").click()


def test_one_click_on_the_empty_site_opens_a_simulated_city(page, site):
    site.serve()
    page.goto(site.url)
    page.get_by_role("button", name="Explore a simulated city").click()
    expect(page.locator(".bar .simulated")).to_have_text("Simulated data")
    expect(page.locator("#totals")).to_contain_text("20,000 views")


def test_a_cell_leads_to_the_weights_of_a_view_offline(page, city_site):
    open_map(page, city_site)
    expect(page.locator("#legend")).to_contain_text("More gathering")
    page.mouse.move(600, 420)
    expect(page.locator("#tooltip")).to_contain_text("95% interval")
    page.mouse.click(600, 420)
    expect(page.locator("#panel")).to_contain_text("By period")
    views = page.locator("#panel .view")
    page.locator("[data-more]").click()
    expect(views.nth(6)).to_be_attached()
    page.locator("[data-view]").first.click()
    expect(page.locator(".sum")).to_contain_text(re.compile(r"\d+ ÷ \d+ = \d\.\d\d"))
    assert {url.split("/")[2] for url in page.outside} == {"tiles.openfreemap.org"}


def test_the_url_restores_the_whole_state(page, city_site):
    open_map(page, city_site)
    unfiltered_totals = page.inner_text("#totals")
    selections = {"layer": "decoupling", "by": "8", "basemap": "off"}
    for name, value in selections.items():
        page.select_option(f"[name={name}]", value)
    page.click("#time-summary")
    page.check("[name=period][value=weekend_midday]")
    page.check("[name=period][value=weekend_evening]")
    page.locator("[name=date_from]").press_sequentially("03012")
    expect(page).to_have_url(re.compile("period=weekend_midday,weekend_evening$"))
    page.keyboard.type("024")
    wait_for_map(page)
    expect(page.locator("#totals")).not_to_have_text(unfiltered_totals)
    page.goto(page.url)
    page.locator(".places button").first.click()
    expect(page).to_have_url(re.compile("hex_id=88.*at="))
    expect(page.locator(".periods")).to_be_visible()
    expected_texts = read_map_texts(page)
    page.outside.clear()
    page.reload()
    expect(page.locator(".periods")).to_be_visible()
    assert read_map_texts(page) == expected_texts
    expect(page.locator("[name=date_from]")).to_have_value("2024-03-01")
    assert not page.outside
    page.go_back()
    expect(page.locator("#panel")).to_contain_text("Where people stop and gather")


def test_an_invalid_filter_in_the_url_is_reported_until_cleared(page, city_site):
    open_map(page, city_site, "?period=brunch")
    expect(page.locator("#problem")).to_contain_text("period: 'brunch' is not one of")
    page.click("#clear")
    expect(page.locator("#totals")).to_contain_text("6,000 views")
    expect(page.locator("#problem")).to_be_hidden()


def test_the_map_recovers_from_failed_requests_and_follows_a_fetch(page, city_site):
    open_map(page, city_site)
    page.mouse.click(600, 420)
    expect(page.locator(".periods")).to_be_visible()
    page.route("**/panels/zone/**", lambda route: route.abort(), times=1)
    page.mouse.click(660, 300)
    expect(page.locator("#panel")).to_contain_text("This place could not be loaded.")
    expect(page.locator("#problem")).to_be_visible()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".periods")).to_be_visible()
    expect(page.locator("#problem")).to_be_hidden()

    page.locator("[data-open=areas-dialog]").click()
    page.click("#draw")
    for vertex in ((520, 300), (720, 300), (620, 560)):
        page.mouse.click(*vertex)
    page.get_by_label("Name of the area").fill("Kept")
    page.route("**/areas/", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Save area").click()
    expect(page.locator("#problem")).to_be_visible()
    page.get_by_role("button", name="Save area").click()
    expect(page.locator("#panel h2").first).to_have_text("Kept")
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("[data-delete-area]").click()
    expect(page).not_to_have_url(re.compile("area_id"))

    # During a fetch, the map keeps polling even while no photo is pending.
    study = city_site.get_study_json("city/") | {"fetching": True, "pending": 0}
    revisions = itertools.count(study["revision"] + 1)
    page.route(
        "**/api/studies/city/",
        lambda route: route.fulfill(json=study | {"revision": next(revisions)}),
    )
    expect(page.locator("#progress")).to_contain_text("Fetching photos")
    page.wait_for_event("request", lambda request: "layer=sdi" in request.url)


def test_the_map_is_usable_by_keyboard_alone(page, city_site):
    open_map(page, city_site)
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.tagName") == "CANVAS":
            break
    expect(page.locator("#crosshair")).to_be_visible()
    page.keyboard.press("ArrowLeft")
    expect(page).to_have_url(re.compile("at="))
    page.keyboard.press("Enter")
    expect(page.locator(".periods")).to_be_visible()
    page.locator("[data-view]").first.press("Enter")
    expect(page.locator("#view-dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("view="))
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_contain_text("Where people stop and gather")


def test_pages_fit_a_phone_screen(page, city_site):
    page.set_viewport_size({"width": 390, "height": 780})
    for path in ("findings/", "compare/", "progress/", ""):
        page.goto(f"{city_site.url}/studies/city/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
    wait_for_map(page)
    expect(page.locator("#legend p")).to_be_in_viewport()
    map_box = page.locator("#map").bounding_box()
    assert min(map_box["height"], 780 - map_box["y"]) > 300
    page.mouse.click(195, map_box["y"] + map_box["height"] / 2)
    expect(page.locator(".back")).to_be_in_viewport()


def test_cells_stay_clickable_over_a_loaded_basemap(page, city_site):
    source = {
        "type": "geojson",
        "data": shapely.geometry.mapping(shapely.Point(0, 0)),
        "attribution": "Test tiles",
    }
    style = {
        "version": 8,
        "sources": {"s": source},
        "layers": [{"id": "l", "type": "circle", "source": "s"}],
    }
    page.route("**/styles/positron", lambda route: route.fulfill(json=style))
    open_map(page, city_site)
    expect(page.get_by_text("Test tiles")).to_be_visible()
    page.mouse.click(600, 420)
    expect(page.locator(".periods")).to_be_visible()


def test_the_bivariate_legend_has_the_highest_sdi_in_its_top_row(page, city_site):
    classes = city_site.get_study_json("city/cells/?layer=count_sdi")["legend"]["classes"]
    open_map(page, city_site, "?layer=count_sdi")
    labels = [swatch.get_attribute("title") for swatch in page.locator(".square i").all()]
    assert labels == [classes[index]["label"] for index in (6, 7, 8, 3, 4, 5, 0, 1, 2)]
    expect(page.locator(".square span").first).to_contain_text("or more")


def test_a_single_view_opens_from_the_map(page, city_site):
    view = city_site.get_study_json("city/points/")["points"][0]
    open_map(page, city_site, f"?unit=views&at={view['lat']},{view['lon'] - 0.00007},17")
    page.locator(".maplibregl-canvas").press("Enter")
    expect(page.locator("#view-dialog")).to_contain_text("Simulated: there is no photo")


def test_areas_are_uploaded_drawn_and_compared(page, city_site, tmp_path):
    shape = shapely.geometry.mapping(shapely.box(-74.1, 40.6, -73.9, 40.8))
    feature = {"type": "Feature", "geometry": shape, "properties": {"name": HTML_NAME}}
    open_map(page, city_site)
    page.get_by_role("button", name="Add areas").click()
    upload_areas(page, tmp_path / "a.geojson", "")
    expect(page.locator("#upload")).to_contain_text("a.geojson is empty")
    upload_areas(page, tmp_path / "a.geojson", json.dumps(feature))
    expect(page.locator("#panel")).to_contain_text(HTML_NAME)
    wait_for_map(page)
    page.mouse.move(600, 400)
    expect(page.locator("#tooltip")).to_contain_text(HTML_NAME)

    page.get_by_role("button", name="Add areas").click()
    page.click("#draw")
    for vertex in ((520, 300), (720, 300), (620, 560)):
        page.mouse.click(*vertex)
    page.get_by_label("Name of the area").fill("The square")
    page.get_by_role("button", name="Save area").click()
    expect(page.locator("#panel h2")).to_have_text("The square")
    page.get_by_role("link", name="Compare within it").click()
    page.get_by_label("Before and after").check()
    page.get_by_role("button", name="Compare").click()
    visit_count = int(re.search(r"(\d+) visits", page.inner_text("#groups"))[1])
    assert 0 < visit_count < 400
    expect(page.locator("#differences")).to_contain_text("Social dwelling (SDI)")
    assert page.title() != "ran"


def test_exports_and_findings_keep_the_filters(page, city_site, tmp_path):
    open_map(page, city_site, "?period=weekend_midday")
    page.get_by_role("button", name="Export").click()
    page.select_option("[name=table]", "sideviews")
    page.select_option("[name=format]", "csv")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download table").click()
    views = pd.read_csv(download.value.path())
    assert set(views["period"]) == {"weekend_midday"}
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Findings").click()
    page.get_by_label("Dwelling weights").fill("1, 5, 20")
    page.get_by_role("button", name="Try these weights").click()
    expect(page.locator("#sensitivity")).to_contain_text("1, 5, 20")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as a report").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".figures")).to_contain_text(f"{len(views):,}")
    expect(page.locator("#sensitivity")).to_contain_text("1, 5, 20")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_a_one_view_study_renders_with_html_in_names_escaped(page, city_site):
    page.goto(city_site.url)
    page.get_by_role("link", name=HTML_NAME).click()
    expect(page.locator("#panel")).to_contain_text("Too few visits to rank places")
    expect(page.locator("#legend")).to_contain_text("Thin")
    page.locator(".places button").click()
    page.locator("[data-view]").click()
    expect(page.locator(".sum")).to_contain_text("44 ÷ 9 = 4.89")
    expect(page.locator("#view-dialog")).to_contain_text(HTML_NAME)
    assert page.locator("img[src=x]").count() == 0


def test_the_api_docs_are_served_locally(page, city_site):
    page.goto(f"{city_site.url}/api/docs/")
    expect(page.get_by_text("/api/studies/{name}/cells/", exact=True)).to_be_visible()
    assert not page.outside


def test_cells_in_several_cities_are_clickable_when_zoomed_out(page, city_site, tmp_path):
    rows = []
    for lon in (-40, 0.5, 41):
        rows += build_view_rows(lon, [(1, "moving")], at=(45, lon))
    pd.DataFrame(rows).to_csv(tmp_path / "far.csv", index=False)
    city_site.run("import", tmp_path / "far.csv", "--study", "far")
    page.goto(f"{city_site.url}/studies/far/?at=45,0.5,3")
    wait_for_map(page)
    map_box = page.locator("#map").bounding_box()
    page.mouse.click(map_box["width"] / 2 + 3, map_box["y"] + map_box["height"] / 2)
    expect(page.locator("#panel")).to_contain_text("1 person in 1 view")
