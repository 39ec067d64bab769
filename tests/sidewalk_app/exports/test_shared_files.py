"""Files for people without Sidewalk: workbooks, styled GeoPackages and the offline map."""

import sqlite3
from contextlib import closing

import openpyxl
import pytest
from defusedxml import ElementTree
from django.core.management import CommandError
from playwright.sync_api import expect

from tests.support.marks import build_view_rows

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def export_file(sidewalk, tmp_path):
    def run_export(table_name, file_name, *options, study="s"):
        path = tmp_path / file_name
        sidewalk("export", "--study", study, "--table", table_name, "--output", path, *options)
        return path

    return run_export


def test_a_workbook_keeps_text_as_text_and_unknown_as_empty(imported, export_file, monkeypatch):
    ids = ["=1+1", "007", "http://127.0.0.1/", "1e5", "{=A1}"]
    rows = [row for name in ids[:-1] for row in build_view_rows(name, [(2, "seated")])]
    imported(rows + build_view_rows(ids[-1], []))
    workbook = openpyxl.load_workbook(export_file("sideviews", "views.xlsx"))
    assert workbook.sheetnames == ["sideviews", "Columns", "About"]
    columns = {header.value: cells for header, *cells in workbook["sideviews"].iter_cols()}
    assert [(cell.value, cell.data_type) for cell in columns["sideview_id"]] == [
        (name, "s") for name in ids
    ]
    assert [cell.value for cell in columns["count"]] == [2, 2, 2, 2, 0]
    assert [cell.value for cell in columns["sdi"]] == [6, 6, 6, 6, None]
    assert [name for name, _ in workbook["Columns"].values][1:] == list(columns)
    assert dict(workbook["About"].values)["study"] == "s"

    monkeypatch.setattr("sidewalk_app.exports.workbook.MAX_ROW_COUNT", 8)
    export_file("persons", "people.xlsx")
    with pytest.raises(CommandError, match="has 9 rows"):
        export_file("persons", "people.xlsx", "--empty-views")


def test_each_qgis_style_colors_every_cell_as_the_map_does(sidewalk, client, export_file):
    sidewalk("simulate", "--study", "s", "--views", 1500)
    with closing(sqlite3.connect(export_file("cells", "cells.gpkg"))) as database:
        styles = database.execute(
            "SELECT styleQML, useAsDefault FROM layer_styles JOIN gpkg_geometry_columns "
            "ON f_table_name = table_name AND f_geometry_column = column_name ORDER BY fid"
        ).fetchall()
        assert [is_default for _, is_default in styles] == [1, 0, 0, 0, 0]
        for layer, (qml, _) in zip(("sdi", "count", "decoupling"), styles, strict=False):
            body = client.get("/api/studies/s/cells/", {"layer": layer}).json()
            colors = [entry["color"] for entry in body["legend"]["classes"]] + ["#ffffff"]
            expected = [(cell["hex_id"], colors[cell["shade"]]) for cell in body["cells"]]
            style = ElementTree.fromstring(qml)
            actual = []
            for rule in style.iter("rule"):
                option = style.find(f".//symbol[@name='{rule.get('symbol')}']//*[@name='color']")
                # These expressions are valid SQL too.
                rows = database.execute(f"SELECT hex_id FROM cells WHERE {rule.get('filter')}")
                actual += [(hex_id, option.get("value")) for (hex_id,) in rows]
            assert sorted(actual) == sorted(expected)


def test_the_html_map_works_from_a_file_without_any_request(imported, export_file, page):
    name = "<script>document.title='ran'<"
    imported(build_view_rows("v", [(3, "seated"), (1, "moving")]), study=name)
    path = export_file("map", "map.html", "--layer", "sitting_share", study=name)
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(path.as_uri())
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false", timeout=30_000)
    expect(page.locator(".bar")).to_contain_text(name)
    expect(page.locator("#legend")).to_contain_text("share of the people seen who are sitting")
    page.select_option("[name=layer]", "sdi")
    page.mouse.click(610, 424)
    expect(page.locator("#panel")).to_contain_text("4 people in 1 view")
    expect(page.get_by_role("row", name="Social dwelling (SDI)")).to_contain_text("7.00")
    assert [url for url in requested_urls if not url.startswith(("data:", "blob:"))] == [
        path.as_uri()
    ]
