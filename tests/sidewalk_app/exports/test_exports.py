"""Exports, read back as their users would read them."""

import csv
import io
import json
import re
import zipfile

import geopandas
import h3
import pandas as pd
import pyarrow.parquet
import pyogrio
import pytest
import shapely
from django.core.management import CommandError
from PIL import Image

from pipeline.tables import columns
from tests.support.marks import build_view_rows

EXPORT_URL = "/api/studies/s/export/"
FILTER_OPTIONS = ("--period", "weekday_midday")
LEADING_COLUMNS = {
    "photos": columns.PHOTO_COLUMNS,
    "sideviews": columns.SIDEVIEW_COLUMNS,
    "persons": columns.get_person_columns(),
    "groups": columns.GROUP_COLUMNS,
    "cells": columns.CELL_COLUMNS,
    "areas": [],
}


@pytest.fixture
def city(sidewalk, client, monkeypatch):
    """A simulated study with one area, whose tables span several chunks."""
    monkeypatch.setattr("sidewalk_app.analytics.tables.CHUNK_SIZE", 70)
    sidewalk("simulate", "--study", "s", "--views", 800)
    area = {"geometry": shapely.geometry.mapping(shapely.box(-74, 40.72, -73.98, 40.74))}
    client.post("/api/studies/s/areas/", area, "application/json")


@pytest.fixture
def export_file(sidewalk, tmp_path):
    def run_export(table_name, file_name, *options):
        path = tmp_path / file_name
        sidewalk("export", "--study", "s", "--table", table_name, "--output", path, *options)
        return path

    return run_export


def assert_same_values(actual, expected):
    """Compare the columns of `expected`, whatever dtypes the format gave to `actual`."""
    for column, values in expected.items():
        if values.dtype == "str" or values.isna().all():
            expected_texts = values.astype("str").fillna("").tolist()
            assert actual[column].astype("str").fillna("").tolist() == expected_texts, column
        else:
            expected_numbers = pytest.approx(values.astype(float).tolist(), abs=1e-9, nan_ok=True)
            assert actual[column].astype(float).tolist() == expected_numbers, column


@pytest.mark.parametrize("name", LEADING_COLUMNS)
def test_every_format_reads_back_with_the_same_values(city, table, export_file, tmp_path, name):
    expected = table(name, *FILTER_OPTIONS)
    assert list(expected)[: len(LEADING_COLUMNS[name])] == LEADING_COLUMNS[name]
    assert expected["simulated"].all()
    metadata = json.loads((tmp_path / "exported" / f"{name}.about.json").read_text())
    assert list(metadata["columns"]) == list(expected)
    assert metadata["filters"] == {"period": "weekday_midday"}
    assert metadata["weights"] == {"grouping": [1, 2, 3], "dwelling": [1, 2, 3]}
    assert metadata["models"][0]["coder"].startswith("simulated")

    geojson_path = export_file(name, "t.geojson", *FILTER_OPTIONS)
    gpkg_path = export_file(name, "t.gpkg", *FILTER_OPTIONS)
    parquet_path = export_file(name, "t.parquet", *FILTER_OPTIONS)
    assert json.loads(geojson_path.read_text())["sidewalk"] == metadata
    assert json.loads(pyogrio.read_info(gpkg_path, name)["layer_metadata"]["sidewalk"]) == metadata
    assert json.loads(pyarrow.parquet.read_schema(parquet_path).metadata[b"sidewalk"]) == metadata
    for actual in (
        geopandas.read_file(geojson_path, DATE_AS_STRING="YES"),
        geopandas.read_file(gpkg_path, layer=name),
        geopandas.read_parquet(parquet_path),
    ):
        assert actual.crs.equals(4326, ignore_axis_order=True)
        assert actual.is_valid.all()
        points = shapely.points(actual[["lon", "lat"]].to_numpy())
        assert shapely.distance(actual.geometry.to_numpy(), points).max() < 1e-9
        assert_same_values(actual, expected)


@pytest.mark.parametrize(
    ("lat", "lon"), [(-16.8, 180), (65, -179.9999), (90, 10), (-90, 10), (89.97, 179)]
)
@pytest.mark.parametrize("resolution", [6, 9])
def test_cells_are_valid_anywhere_on_the_globe(imported, export_file, lat, lon, resolution):
    imported(build_view_rows("v", [], at=(lat, lon)))
    path = export_file("cells", "c.geojson", "--resolution", resolution)
    (shape,) = geopandas.read_file(path).geometry
    assert shape.is_valid
    assert shape.distance(shapely.Point(lon, lat)) < 1e-3
    assert shape.bounds[3] - shape.bounds[1] < 0.2


def test_csv_escapes_formulas_and_leaves_ids_joinable(imported, export_file, sidewalk, table):
    hex_id = "89283082c2fffff"
    rows = []
    for sideview_id in ("=1+1", "@SUM(A1)", "-2+3", "-aB3_x"):
        rows += build_view_rows(sideview_id, [(1, "moving")], at=h3.cell_to_latlng(hex_id))
    imported(rows)

    (cell,) = csv.DictReader(export_file("cells", "c.csv").read_text().splitlines())
    expected = {"hex_id": hex_id, "views": "4", "decoupling": "", "thin": "true"}
    assert {column: cell[column] for column in expected} == expected
    path = export_file("persons", "p.csv")
    assert pd.read_csv(path)["sideview_id"].tolist() == ["'=1+1", "'@SUM(A1)", "'-2+3", "-aB3_x"]
    sidewalk("import", path, "--study", "s")
    assert len(table("sideviews")) == 4


def test_a_download_streams_the_same_file_as_the_command(city, client, export_file):
    parameters = {"table": "persons", "period": "weekday_midday"}
    response = client.get(EXPORT_URL, parameters | {"format": "csv"})
    assert response["Content-Disposition"] == 'attachment; filename="s-simulated-persons.csv"'
    chunks = list(response.streaming_content)
    assert len(chunks) > 3
    assert b"".join(chunks) == export_file("persons", "p.csv", *FILTER_OPTIONS).read_bytes()

    zip_content = client.get(EXPORT_URL, parameters | {"format": "zip"}).getvalue()
    with zipfile.ZipFile(io.BytesIO(zip_content)) as archive:
        assert archive.namelist() == ["persons.csv", "about.json"]
        assert archive.read("persons.csv") == b"".join(chunks)


def test_public_life_data_protocol_tables_join_and_add_up(city, export_file, table):
    with zipfile.ZipFile(export_file("pldp", "p.zip")) as archive:
        tables = {
            name.removesuffix(".csv"): pd.read_csv(archive.open(name))
            for name in archive.namelist()
            if name.endswith(".csv")
        }
    people = table("persons")
    context = tables["survey_context"]
    assert "SIMULATED" in tables["study"]["study_notes"][0]
    assert set(context["location_id"]) == set(tables["locations"]["location_id"])
    assert len(context) == 800
    assert context["survey_time_start"].str.fullmatch(r"\d{8}:\d{4}").all()
    assert set(tables["survey_group"]["survey_id"]) <= set(context["survey_id"])
    assert tables["survey_group"]["group_2"].sum() == (people["group_size"] == 2).sum()
    assert len(tables["survey_activity"]) == len(people)
    postures = tables["survey_posture"].filter(like="posture_")
    assert (postures.dropna().sum(axis=1) == 1).all()
    assert len(postures) == (people["locomotion"] == "stationary").sum()


@pytest.mark.parametrize("unit_type", ["cells", "areas", "views"])
def test_the_png_contains_the_legends_colors(city, client, unit_type):
    parameters = {"table": "map", "format": "png", "layer": "count", "unit": unit_type}
    image = Image.open(io.BytesIO(client.get(EXPORT_URL, parameters).getvalue())).convert("RGB")
    colors = {"#{:02x}{:02x}{:02x}".format(*rgb) for _, rgb in image.getcolors(10**6)}
    legend = client.get("/api/studies/s/cells/?layer=count").json()["legend"]
    assert {entry["color"] for entry in legend["classes"]} <= colors


def test_the_report_is_self_contained(city, export_file):
    html = export_file("report", "r.html").read_text()
    assert "Simulated data" in html
    assert html.count('src="data:image/') == 4
    assert not re.search(r'(src|href)="(?!data:)|<script|<link|url\(', html)


def test_an_invalid_export_writes_nothing(city, export_file, tmp_path):
    with pytest.raises(CommandError, match="period: 'noon' is not one of"):
        export_file("cells", "c.csv", "--period", "noon")
    with pytest.raises(CommandError, match="source: 'nowhere' is not one of"):
        export_file("cells", "c.csv", "--source", "nowhere")
    with pytest.raises(CommandError, match="format: 'xls' is not one of"):
        export_file("cells", "c.xls")
    assert not list(tmp_path.glob("c.*"))
