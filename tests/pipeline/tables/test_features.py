"""Points, lines and polygons from GIS files and tables."""

import re

import geopandas
import pandas as pd
import pytest
import shapely

from pipeline.errors import TableError
from pipeline.tables.feature_columns import parse_grouped_numbers
from pipeline.tables.features import read_features

STREETS = geopandas.GeoDataFrame(
    {"OBJECTID": [1, 2], "physicalid": ["007", "008"], "ST_NAME": ["Rue É", "Rue É"]},
    geometry=shapely.linestrings([[(2, 48), (2, 48.001)], [(2, 48.001), (2, 48.002)]]),
    crs=4326,
)


@pytest.mark.parametrize(
    ("suffix", "crs"), [(".gpkg", 2154), (".geojson", 4326), (".shp.zip", 2154)]
)
def test_lines_keep_their_ids_names_and_columns(tmp_path, suffix, crs):
    path = tmp_path / f"streets{suffix}"
    STREETS.to_crs(crs).to_file(path)
    lines = read_features(path.read_bytes(), path.name).features_by_kind["lines"]
    assert lines.ids.tolist() == ["007", "008"]
    assert lines.names.tolist() == ["Rue É", "Rue É"]
    assert lines.own_columns["OBJECTID"].tolist() == [1, 2]
    assert shapely.bounds(lines.shapes[1]) == pytest.approx([2, 48.001, 2, 48.002])


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.csv", "id,Name,Latitude,Longitude\n01,Bench,48.5,2.25\n02,Lost,,\n"),
        ("a.csv", "Benches\n\nid;Name;lat;lon\r\n01;Bench;48,5;2,25\r\n02;Lost;0;0\r\n"),
        ("a.csv", "the_geom,id,name\nPOINT (2.25 48.5),01,Bench\n,02,Lost\n"),
        (
            "a.kml",
            "<kml><Placemark><name>Bench</name><Data name='id'><value>01</value></Data>"
            "<Point><coordinates>2.25,48.5,0</coordinates></Point></Placemark><Placemark/></kml>",
        ),
    ],
)
def test_points_are_read_and_those_without_a_position_are_counted(file_name, text):
    file = read_features(text.encode(), file_name)
    points = file.features_by_kind["points"]
    assert (points.ids.tolist(), points.names.tolist()) == (["01"], ["Bench"])
    assert shapely.get_coordinates(points.shapes).tolist() == [[2.25, 48.5]]
    (note,) = file.notes
    assert re.fullmatch(r"\w+ left out for lack of a .*: 1\.", note)


def test_lines_with_one_id_are_joined():
    text = 'k,wkt\n1,"LINESTRING (0 1, 0 2)"\n2,"LINESTRING (5 1, 5 2)"\n1,"LINESTRING (0 2, 0 4)"'
    file = read_features(text.encode(), "a.csv", id_column="K")
    assert shapely.length(file.features_by_kind["lines"].shapes).tolist() == [3, 1]
    assert "same id, such as 1" in file.notes[0]


@pytest.mark.parametrize(
    ("text", "id_column", "cause"),
    [
        ("x,y\n987000,210000\n", "", "is not in degrees"),
        ("wkt\nPOINT (987000 210000)\n", "", "not longitude and latitude"),
        ("wkt\nPOINT (1 2)\nPOINT (1\n", "", "row 3, column wkt"),
        ("lat,lon,k\n1,2,a\n", "key", "has no column key. It has: k"),
        ("lat,lon,k\n1,2,a\n1,3,a\n", "k", "has the id a twice"),
        ("lat,lon,k\n1,2,a\n1,3,\n", "k", "feature 2: its k is empty"),
    ],
)
def test_an_invalid_table_is_rejected_with_the_cause(text, id_column, cause):
    with pytest.raises(TableError, match=f"^a.csv.*{cause}"):
        read_features(text.encode(), "a.csv", id_column)


def test_every_round_of_the_citys_counts_is_kept(shared):
    path = shared / "nyc" / "Bi-Annual_Pedestrian_Counts.csv"
    sites = read_features(path.read_bytes(), path.name).features_by_kind["points"]
    assert len(sites) == 114
    assert sites.names[0] == sites.own_columns["Street_Nam"][0]
    assert "May25_MD" in sites.own_columns


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,200", "35", "2.5"], [1200, 35, 2.5]),
        (["1,200.5", "-3,000"], [1200.5, -3000]),
        (["1\N{NO-BREAK SPACE}200,5", "7"], [1200.5, 7]),
        (["1,200", "2,5"], [1.2, 2.5]),
    ],
)
def test_thousands_separators_are_told_from_decimal_commas(cells, expected):
    assert parse_grouped_numbers(pd.Series(cells, dtype="str")).tolist() == expected
