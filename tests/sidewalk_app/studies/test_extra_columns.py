"""The extra columns of a metadata table are kept, exported and usable as filters."""

import pyogrio
import pytest

from tests.support.marks import write_photo

API_URL = "/api/studies/s/"
METADATA = """file,Weather,"camera, lens",Temp (°C),count,=cmd
a.jpg,rain,"GoPro, ""Max\""",4,007,=1+1
b.jpg,Dry,Insta,"21,5",,
c.jpg,n/a,Insta,30,,
d.jpg,rain,Insta,,,
d.jpg,snow,Insta,,,
"""


@pytest.fixture
def add_metadata(analyze, photos, tmp_path):
    """Analyze four photos with METADATA. Return a function that adds another table."""
    for name in "abcd":
        write_photo(photos / f"{name}.jpg", (64, 48), marks=[(10, 10, 20, 40)])

    def analyze_with_table(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        analyze("--metadata", tmp_path / "t.csv")

    analyze_with_table(METADATA)
    return analyze_with_table


def list_files(client, where):
    response = client.get(API_URL + "photos/", {"where": where})
    assert response.status_code == 200, response.text
    return "".join(row["file"][0] for row in response.json()["results"])


def test_conditions_select_photos(add_metadata, client):
    expected_files = {
        "weather=RAIN": "a",
        "weather=rain,weather=dry": "ab",
        "weather=": "cd",
        "Temp (°C)>=21.5": "bc",
        'Temp (°C)<30,"camera, lens=Insta"': "b",
        '"camera, lens=GoPro, ""Max"""': "a",
    }
    assert {where: list_files(client, where) for where in expected_files} == expected_files
    add_metadata("file,weather\nc.jpg,rain\n")
    assert list_files(client, "weather=rain,Temp (°C)>20") == "c"


@pytest.mark.sqlite_only
def test_invalid_conditions_are_explained(add_metadata, client):
    expected_messages = {
        "rain": "is not a condition",
        "wether=rain": "'wether' is no extra column",
        "weather=rian": "Its values include: Dry, rain.",
        "weather>3": "holds no numbers",
        "count>many": "needs a number",
    }
    for where, expected in expected_messages.items():
        response = client.get(API_URL + "cells/", {"where": where})
        assert response.status_code == 400
        assert expected in response.json()["where"][0]


@pytest.mark.sqlite_only
def test_exports_hold_the_columns_as_text(add_metadata, table, sidewalk, tmp_path):
    for name in ("photos", "sideviews", "persons"):
        row = table(name, "--where", "weather=rain", "--where", "count=007").iloc[0]
        assert row[["Weather", "camera, lens", "_cmd"]].tolist() == [
            "rain",
            'GoPro, "Max"',
            "'=1+1",
        ]
    sidewalk("export", "--study", "s", "--table", "sideviews", "--output", tmp_path / "views.gpkg")
    views = pyogrio.read_arrow(tmp_path / "views.gpkg")[1].to_pydict()
    assert views["count"] == [1, 1, 1, 1]
    assert views["metadata_count"] == ["007", None, None, None]
