"""The map's endpoints, through Django's test client."""

import subprocess
import sys

import h3
import numpy as np
import pandas as pd
import pytest
from django.test import Client
from drf_spectacular.generators import EndpointEnumerator
from scipy import stats

from pipeline.tables.columns import CELL_COLUMNS
from sidewalk_app.maps.legends import LAYERS, NO_DATA, NO_VALUE
from tests.support.marks import build_view_rows, write_photo

API_URL = "/api/studies/s/"


def get_layer(client, **parameters):
    """Return each cell's value and shade by `hex_id`, and the legend."""
    body = client.get(API_URL + "cells/", parameters).json()
    cells = {cell["hex_id"]: (cell["value"], cell["shade"]) for cell in body["cells"]}
    return cells, body["legend"]


def test_cells_match_pandas_on_the_exported_views(city, client, table):
    filters = {"period": "weekday_midday,weekend_midday", "side": "left", "date_from": "2024-06-01"}
    body = client.get(API_URL + "cells/", filters | {"resolution": 8}).json()
    cells = pd.DataFrame(body["cells"])
    assert list(cells)[:11] == CELL_COLUMNS[:11]

    views = table("sideviews").query("side == 'left' and captured_at >= '2024-06-01'")
    views = views[views["period"].str.endswith("midday")]
    with_sdi = views.dropna(subset="sdi")
    views["decoupling"] = pd.Series(
        stats.zscore(with_sdi["sdi"]) - stats.zscore(with_sdi["count"]), with_sdi.index
    )
    hex_ids = [h3.latlng_to_cell(lat, lon, 8) for lat, lon in views[["lat", "lon"]].to_numpy()]
    expected = views.groupby(hex_ids)[["count", "wgi", "wdi", "sdi", "decoupling"]].mean()
    actual = cells.set_index("hex_id")[list(expected)]
    pd.testing.assert_frame_equal(actual, expected, check_names=False)


@pytest.mark.parametrize(
    ("path", "parameter"),
    [
        ("cells/?period=brunch", "period"),
        ("cells/?resolution=12", "resolution"),
        ("cells/?resolution=fine", "resolution"),
        ("cells/?perod=weekday_midday", "perod"),
        ("cells/?date_from=2024-13-01", "date_from"),
        ("cells/?date_from=2024-02-01&date_to=2024-01-01", "date_from"),
        ("cells/?side=up", "side"),
        ("cells/?source=nowhere", "source"),
        ("cells/?layer=happiness", "layer"),
        ("cells/zzz/", "hex_id"),
        ("points/?bbox=1,2,3", "bbox"),
        ("points/?bbox=nan,2,3,4", "bbox"),
        ("findings/?grouping=1,2,nan", "grouping"),
        ("compare/?by=dates", "a_from"),
        ("persons/?limit=0", "limit"),
        ("export/?table=cells&format=png", "format"),
    ],
)
def test_an_invalid_parameter_gets_a_400_that_names_it(imported, client, path, parameter):
    imported(build_view_rows("v", []))
    response = client.get(API_URL + path)
    assert response.status_code == 400
    assert list(response.json()) == [parameter]


def test_every_layer_classifies_every_unit(city, client):
    for layer in LAYERS:
        is_cells_only = layer in ("spots", "entropy_corrected")
        endpoints = ["cells"] if is_cells_only else ["cells", "points"]
        for endpoint in endpoints:
            body = client.get(f"{API_URL}{endpoint}/", {"layer": layer, "resolution": 8}).json()
            shades = {row["shade"] for row in body[endpoint]}
            assert shades <= {NO_VALUE, *range(len(body["legend"]["classes"]))}
            assert max(shades) >= 0


@pytest.mark.parametrize("table_name", ["photos", "sideviews", "persons", "groups"])
def test_the_pages_of_a_list_add_up_to_the_export(city, client, table, table_name):
    rows = []
    url = f"{API_URL}{table_name}/?limit=333&period=weekend_evening"
    while url:
        body = client.get(url).json()
        rows += body["results"]
        url = body["next"]
    exported = table(table_name, "--period", "weekend_evening")
    assert body["count"] == len(exported)
    assert [row["lat"] for row in rows] == pytest.approx(exported["lat"].tolist())


def test_a_filter_does_not_change_the_color_of_a_value(city, client):
    midday_cells, midday_legend = get_layer(client, layer="sdi", period="weekday_midday")
    evening_cells, evening_legend = get_layer(client, layer="sdi", period="weekday_evening")
    assert midday_legend == evening_legend
    shade_by_value = dict(midday_cells.values())
    shared = [(value, shade) for value, shade in evening_cells.values() if value in shade_by_value]
    assert len(shared) > 10
    assert shared == [(value, shade_by_value[value]) for value, _ in shared]


def test_an_outlier_does_not_put_the_other_cells_in_one_class(imported, client):
    rows = []
    for count in (1, 2, 3, 4, 500):
        rows += build_view_rows(count, [(1, "moving")] * count, at=(count / 100, 9))
    imported(rows)
    cells, legend = get_layer(client, layer="count")
    shade_by_count = dict(cells.values())
    assert len({shade_by_count[count] for count in (1, 2, 3, 4)}) > 2
    assert legend["classes"][shade_by_count[500]]["label"] == f"{legend['breaks'][-1]} or more"


def test_an_empty_view_is_zero_and_a_failed_view_is_no_data(analyze, photos, client, table):
    for index in range(20):
        write_photo(photos / f"{index}.jpg")
    truncated_path = write_photo(photos / "broken.jpg", at=(48.9, 2.3))
    truncated_path.write_bytes(truncated_path.read_bytes()[:-2000])
    analyze()

    count_cells, legend = get_layer(client, layer="count")
    assert set(count_cells.values()) == {(0, 0), (None, NO_DATA)}
    labels = [entry["label"] for entry in legend["classes"]]
    assert labels[0] == "0"
    assert len(set(labels)) == len(labels)
    sdi_cells, _ = get_layer(client, layer="sdi")
    assert {shade for _, shade in sdi_cells.values()} == {NO_VALUE, NO_DATA}
    exported = table("cells").sort_values("views")
    assert exported[["count", "people"]].fillna(-1).to_numpy().tolist() == [[-1, -1], [0, 0]]


def test_cells_include_new_results(analyze, photos, client):
    for photo_count in (1, 2):
        write_photo(photos / f"{photo_count}.jpg", marks=[(9, 9, 40, 99)])
        analyze()
        cells = client.get(API_URL + "cells/").json()["cells"]
        assert [cell["people"] for cell in cells] == [photo_count]


def test_a_cell_matches_its_details_and_evidence(city, client):
    cell = max(client.get(API_URL + "cells/").json()["cells"], key=lambda cell: cell["views"])
    details = client.get(f"{API_URL}cells/{cell['hex_id']}/").json()
    assert details["sdi"] == pytest.approx(cell["sdi"])
    assert details["sdi_low"] < details["sdi"]
    assert details["shares"]["passing"]["value"] == details["passing"] / cell["people"]
    visit_counts = [period["count"]["visits"] for period in details["periods"].values()]
    assert sum(visit_counts) == details["visits"]

    evidence = client.get(API_URL + "evidence/", {"hex_id": cell["hex_id"]}).json()
    assert evidence["count"] == cell["views"]
    for view in evidence["results"]:
        products = [person["product"] for person in view["persons"]]
        assert view["sdi"] == pytest.approx(np.mean(products))


def test_findings_match_scipy(city, client, table):
    findings = client.get(API_URL + "findings/", {"grouping": "1,3,9", "side": "right"}).json()
    views = table("sideviews", "--side", "right").dropna(subset="sdi").set_index("sideview_id")
    for row in findings["correlations"][:4]:
        assert row["r"] == pytest.approx(stats.pearsonr(views[row["x"]], views[row["y"]])[0])
        assert row["low"] < row["r"]

    people = table("persons", "--side", "right")
    products = 3 ** (people["grouping_weight"] - 1) * people["dwelling_weight"]
    reweighted_sdi = products.groupby(people["sideview_id"]).mean()[views.index]
    sensitivity = findings["sensitivity"][-1]
    assert sensitivity["rho"] == pytest.approx(stats.spearmanr(views["sdi"], reweighted_sdi)[0])
    assert sensitivity["r"] == pytest.approx(stats.pearsonr(views["count"], reweighted_sdi)[0])

    for dimension in ("age_group", "zone"):
        counts = pd.DataFrame(findings[f"activities_by_{dimension}"]).set_index("value")
        counts = counts.drop(columns="only_standing").stack()
        expected = people.value_counts([dimension, "activity"])
        assert counts[counts > 0].to_dict() == expected.to_dict()
    for low_view, high_view in findings["contrasts"]:
        assert low_view["count"] == high_view["count"]
        assert low_view["sdi"] < high_view["sdi"]


def test_a_comparison_of_dates_uses_the_shared_cells(imported, client):
    rows = []
    for index in range(10):
        day = f"06-{index + 1:02}"
        rows += build_view_rows(f"a{index}", [(1, "moving")], captured_at=f"2023-{day}")
        rows += build_view_rows(f"b{index}", [(2 + index % 2, "seated")], captured_at=f"2024-{day}")
    rows += build_view_rows("elsewhere", [(1, "moving")], at=(40, 3), captured_at="2024-06-01")
    imported(rows)

    parameters = {"by": "dates", "a_to": "2023-12-31", "b_from": "2024-01-01"}
    comparison = client.get(API_URL + "compare/", parameters).json()
    assert comparison["views"] == [10, 10]
    assert comparison["left_out"] == 1
    sdi = next(row for row in comparison["overall"] if row["measure"] == "sdi")
    assert sdi["difference"] == pytest.approx(6.5)
    assert 0 < sdi["low"] < 6.5
    assert sdi["high"] > 6.5
    unrestricted = client.get(API_URL + "compare/", parameters | {"places": "all"}).json()
    assert unrestricted["views"] == [10, 11]


def test_other_origins_can_neither_read_nor_write(imported):
    imported(build_view_rows("v", []))
    browser = Client(enforce_csrf_checks=True, headers={"Origin": "https://other.example"})
    for path in (API_URL + "cells/", "/studies/s/progress/"):
        assert browser.get(path, headers={"Host": "other.example"}).status_code == 400
        assert "Access-Control-Allow-Origin" not in browser.get(path).headers
    assert browser.post("/simulate/").status_code == 403
    assert browser.post(API_URL + "areas/").status_code == 403
    assert browser.delete(API_URL + "areas/?file=x").status_code == 403


def test_the_schema_is_valid_and_lists_every_endpoint(sidewalk, client):
    sidewalk("spectacular", "--validate", "--fail-on-warn")
    schema = client.get("/api/schema/", headers={"Accept": "application/json"}).json()
    routed_paths = {path for path, *_ in EndpointEnumerator().get_api_endpoints()}
    prefixes = ("/api/studies/", "/api/benchmarks/")
    assert set(schema["paths"]) == {path for path in routed_paths if path.startswith(prefixes)}


def test_the_web_process_starts_without_networks_or_slow_libraries():
    slow_modules = {"torch", "openvino", "transformers", "matplotlib", "sklearn", "geopandas"}
    slow_modules |= {"pyogrio", "bs4", "xlsxwriter", "scipy.spatial", "scipy.stats"}
    script = (
        "import django, sys; django.setup(); import sidewalk_app.urls\n"
        "import sidewalk_app.operations.worker_process\n"
        f"print({slow_modules} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
