"""The map's pages and their forms, through Django's test client."""

import pytest
from bs4 import BeautifulSoup

from tests.support.marks import build_view_rows

API_URL = "/api/studies/s/"
STUDY_URL = "/studies/s/"
FULL_PAGES = ("", "progress/", "findings/", "compare/", "validation/")


@pytest.fixture
def two_views(imported):
    imported(
        build_view_rows("a", [(1, "moving")], captured_at="2023-06-01")
        + build_view_rows("b", [(2, "seated")], captured_at="2024-06-01")
    )


def get_field(response, name):
    """Return the value of the control `name`, and the text of the errors beside it."""
    control = BeautifulSoup(response.text, "html.parser").find(id=f"id_{name}")
    errors = [item.text for item in control.find_parent(class_="field").select(".errorlist li")]
    if control.name == "select":
        control = control.find(selected=True) or {}
    return control.get("value"), errors


def test_the_parts_that_load_after_findings_keep_its_filters(two_views, client):
    def get_page(url):
        return BeautifulSoup(client.get(url).text, "html.parser")

    placeholder = get_page(STUDY_URL + "findings/?date_from=2024-01-01").select_one("[data-source]")
    tables = get_page(placeholder["data-source"]).select(".crosstab")
    assert [table.select_one("td.n").text for table in tables] == ["2", "2"]
    plot = client.get(STUDY_URL + "findings/scatter.svg?date_from=2024-01-01")
    assert plot["Content-Type"] == "image/svg+xml"
    assert b"<svg" in plot.content


def test_a_page_names_its_invalid_filter(imported, client):
    imported(build_view_rows("v", []))
    response = client.get(STUDY_URL + "findings/?period=<b>")
    assert response.status_code == 400
    assert "period: &#x27;&lt;b&gt;&#x27; is not one of" in response.text


@pytest.mark.parametrize(
    "rows",
    [
        build_view_rows("v", [(2, "seated")]),
        build_view_rows("v", []) + build_view_rows("w", []),
        build_view_rows("v", [(1, "moving")], at=("", "")),
    ],
    ids=["one view", "no people", "no location"],
)
@pytest.mark.parametrize("filters", ["", "period=weekday_midday"], ids=["all", "filtered to none"])
def test_a_tiny_study_renders_no_nan_or_none(imported, client, rows, filters):
    imported(rows)
    pages = (*FULL_PAGES, "compare/?by=side", "panels/places/")
    urls = [STUDY_URL + page for page in pages]
    for layer in ("sdi", "spots", "count_sdi", "entropy_corrected"):
        urls.append(f"{API_URL}cells/?layer={layer}")
    for endpoint in ("points", "areas", "findings", "persons", "groups"):
        urls.append(f"{API_URL}{endpoint}/")
    formats = {"report": "html", "pldp": "zip", "persons": "gpkg", "cells": "parquet"}
    for table_name, file_format in formats.items():
        urls.append(f"{API_URL}export/?table={table_name}&format={file_format}")
    for cell in client.get(API_URL + "cells/").json()["cells"]:
        urls.append(f"{STUDY_URL}panels/zone/?hex_id={cell['hex_id']}")

    for url in urls:
        separator = "&" if "?" in url else "?"
        response = client.get(url + separator + filters)
        assert response.status_code == 200, url
        content = b"".join(response.getvalue().split())
        assert b">nan" not in content, url
        # The map's basemap menu has an option that is labeled None.
        assert b">None<" not in content.replace(b'"off">None<', b""), url


def test_simulated_data_is_marked_on_every_page(city, client):
    for url in ("/", *(STUDY_URL + page for page in FULL_PAGES)):
        assert "Simulated data" in client.get(url).text, url
    for path in ("", "cells/", "findings/"):
        assert client.get(API_URL + path).json()["simulated"], path


def test_the_empty_study_list_shows_how_to_begin(client, db):
    assert "./run analyze PHOTOS" in client.get("/").text


def test_an_invalid_value_returns_its_form_with_the_input_and_a_message(two_views, client):
    reversed_range = "The first date (2024-02-01) is after the last date (2024-01-01)."
    cases = [
        (
            "compare/?by=dates&a_from=2024-02-01&a_to=2024-01-01&b_from=2024-03-01",
            ("a_from", "2024-02-01", reversed_range),
        ),
        (
            "compare/?by=dates&a_to=2024-01-01&b_from=&b_to=",
            ("b_from", None, "Give each range a first or a last date."),
        ),
        ("compare/?by=dates", ("a_from", None, "Give each range a first or a last date.")),
        ("compare/?b_to=01/02/2024", ("b_to", "01/02/2024", "Enter a date as YYYY-MM-DD.")),
        (
            "compare/?a_period=weekend_midday",
            ("b_period", "weekend_midday", "Choose two different periods."),
        ),
        ("compare/?area_id=9", ("within", None, "That place no longer exists. Choose another.")),
        ("findings/?grouping=1,2", ("grouping", "1,2", "Enter 3 numbers, separated by commas.")),
        (
            "findings/?dwelling=1,2,nan",
            ("dwelling", "1,2,nan", "A weight is a number from 0 to 1,000."),
        ),
    ]
    for path, (name, expected_value, expected_message) in cases:
        response = client.get(STUDY_URL + path)
        assert response.status_code == 400, path
        assert get_field(response, name) == (expected_value, [expected_message]), path


def test_an_invalid_comparison_keeps_the_filters_and_shows_no_result(two_views, client):
    response = client.get(STUDY_URL + "compare/?by=dates&kind=flat")
    page = BeautifulSoup(response.text, "html.parser")
    assert page.select_one("input[type=hidden][name=kind]")["value"] == "flat"
    assert not page.select("main h2")


def test_the_comparison_form_suggests_dates_that_split_the_study(two_views, client):
    response = client.get(STUDY_URL + "compare/")
    dates = [get_field(response, name)[0] for name in ("a_from", "a_to", "b_from", "b_to")]
    assert dates == ["2023-06-01", "2023-12-01", "2023-12-02", "2024-06-01"]


def test_the_compare_page_accepts_open_ended_ranges(two_views, client):
    parameters = {"by": "dates", "a_from": "", "a_to": "2023-12-31", "b_from": "2024-01-01"}
    comparison = client.get(STUDY_URL + "compare/", parameters).context["comparison"]
    assert comparison.groups.labels == ["Until 2023-12-31", "From 2024-01-01"]
    assert [mask.sum() for mask in comparison.groups.masks] == [1, 1]


def test_a_page_with_a_form_rejects_an_unknown_parameter(two_views, client):
    for page in ("compare/", "findings/"):
        response = client.get(STUDY_URL + page, {"perod": "weekday_midday"})
        assert response.status_code == 400
        assert "perod: There is no such parameter." in response.text


def test_invalid_weights_are_reported_when_there_is_no_sdi(imported, client):
    imported(build_view_rows("v", []))
    response = client.get(STUDY_URL + "findings/?grouping=1")
    assert "Grouping weights: Enter 3 numbers" in response.text
