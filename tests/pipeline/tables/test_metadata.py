"""Metadata tables in the notations, encodings and file formats that other tools write."""

from datetime import date, datetime, time

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import PatternFill

from pipeline.errors import TableError
from pipeline.tables.metadata import open_metadata, parse_metadata_overrides
from pipeline.tables.points import read_points


@pytest.fixture
def write_table(tmp_path):
    def write(text, encoding="utf-8", name="t.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write


def read_fields(path):
    return parse_metadata_overrides(open_metadata(path), ["p.jpg"])["p.jpg"]


def write_workbook(path, rows, colored_cell=None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    if colored_cell:
        workbook.active[colored_cell].fill = PatternFill("solid", fgColor="FFFF00")
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("date,time", "2023-05-16,17:45:10", "2023-05-16T17:45:10"),
        ("date,time", "2023:05:16,17:45", "2023-05-16T17:45:00"),
        ("date,time", "2023-05-16 00:00:00,5:45 PM", "2023-05-16T17:45:00"),
        ("date,time", "45062,0.75", "2023-05-16T18:00:00"),
        ("date,time", "20230516,1745", "2023-05-16T17:45:00"),
        ("date,time", "16.05.2023,17.45", "2023-05-16T17:45:00"),
        ("date,time", "2023-05-16,1899-12-30 17:45", "2023-05-16T17:45:00"),
        ("date,time", "2023-05-16,", "2023-05-16"),
        ("date,local_time", "2023-05-16,17:45", "2023-05-16T17:45:00"),
        ("time", "2023-05-16T17:45:00Z", "2023-05-16T17:45:00+00:00"),
        ("Date,Time (UTC)", "2023-05-16,17:45", "2023-05-16T17:45:00+00:00"),
        ("Timestamp (UTC)", "2023-05-16 17:45", "2023-05-16T17:45:00+00:00"),
        ("timestamp_utc,tz", "2023-05-16 17:45,Asia/Tokyo", "2023-05-16T17:45:00+00:00"),
        ("Timestamp (UTC-3)", "2023-05-16 17:45", "2023-05-16T17:45:00-03:00"),
        ("datetime,Time Zone", "2023-05-16 17:45,America/Chicago", "2023-05-16T17:45:00-05:00"),
        ("datetime,utc_offset", "2023-05-16 17:45,5.5", "2023-05-16T17:45:00+05:30"),
        ("datetime,OffsetTimeOriginal", "2023:05:16 17:45:00,-03:30", "2023-05-16T17:45:00-03:30"),
        ("datetime,timezone", "2023-05-16T17:45+02:00,CEST", "2023-05-16T17:45:00+02:00"),
        ("datetime", "202305161745", "2023-05-16T17:45:00"),
        ("datetime", "20230516_174510", "2023-05-16T17:45:10"),
        ("datetime", "2023-05-16 17.45", "2023-05-16T17:45:00"),
        ("Date (dd/mm/yyyy)", "04/05/2023", "2023-05-04"),
    ],
)
def test_capture_time_is_read(write_table, header, cells, expected):
    fields = read_fields(write_table(f"file,{header}\np.jpg,{cells}\n"))
    assert fields["captured_at"].isoformat() == expected


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        (
            "GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef",
            "34.6,S,58.4,W",
            (-34.6, -58.4),
        ),
        ("lat,lat_ref,lon,lon_ref", "34.6,North,-58.4,West", (34.6, -58.4)),
        ("lat,lon,hemisphere", "34.6,58.4,SE", (-34.6, 58.4)),
        ("Latitude (°N),Longitude (°W)", "-34.6,58.4", (-34.6, -58.4)),
        ("lat,lon", "34.6 S,W58.4", (-34.6, -58.4)),
        ("lat,lon", '"34 deg 36\' 0.00"" S","58 deg 24\' 36.00"" E"', (-34.6, 58.41)),
        ("lat,lon", "-0°30',58°24.6'W", (-0.5, -58.41)),
        ("lat,lon", '"34,36.0S","58,24.6E"', (-34.6, 58.41)),
        ("Latitude (deg),Longitude [WGS84]", "34.6,58.4", (34.6, 58.4)),
        ("X,Y", "58.4,34.6", (34.6, 58.4)),
        ("X,Y,lat,lon", "1,2,34.6,58.4", (34.6, 58.4)),
        ("lat,lon", "\N{MINUS SIGN}34.6,58.4", (-34.6, 58.4)),
    ],
)
def test_position_is_read(write_table, header, cells, expected):
    fields = read_fields(write_table(f"file,{header}\np.jpg,{cells}\n"))
    assert (fields["lat"], fields["lon"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("DateTimeOriginal", "0000:00:00 00:00:00"),
        ("GPSLatitude,GPSLongitude,GPSStatus", "34.6,58.4,Measurement Void"),
    ],
)
def test_unset_clock_and_void_fix_are_unknown(write_table, header, cells):
    assert read_fields(write_table(f"file,{header}\np.jpg,{cells}\n")) == {}


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Notes,notes,outline", f"a,b,{'x' * 501}", ("Notes", "notes", "outline")),
        ("X,Y", "842000,6519000", ("X", "Y")),
        ("datetime,timestamp", "2023-05-16 17:45,1684259100", ()),
        ("datetime,date,time", "2023-05-16 17:45,2024-01-01,09:00", ("time", "date")),
        ("time", "17:45", ("time",)),
        (",,", "7,,", ("column 2 (no header)",)),
    ],
)
def test_unread_columns_are_listed(write_table, header, cells, expected):
    assert open_metadata(write_table(f"file,{header}\np.jpg,{cells}\n")).unread == expected


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("lat,lon,lon_ref", "1,-2,E", "column lon: '-2' contradicts its hemisphere"),
        ("lat,lon,lon_ref", "1,2 W,E", "column lon: '2 W' contradicts its hemisphere"),
        ("lat,lon,lat_ref", "1,2,W", "column lat_ref: 'W' is not one of N, S"),
        ("lat,lon", "1 W,2 N", "column lat: '1 W' has a hemisphere other than N or S"),
        ("lat,lon", "1°75',2", "column lat: .* is not a number"),
        ("datetime,tz", "2023-05-16 17:45,CST", "column tz: 'CST' is not a time zone"),
        ("datetime,tz", "2023-05-16 17:45,120", "column tz: '120' is not a time zone"),
        ("datetime", "230516174510", "column datetime: '230516174510' is not a time"),
        ("date,time", "2023-05-16,evening", "column time: 'evening' is not a time of day"),
        ("Date (local),Time (UTC)", "2023-05-16,17:45", "different time zones"),
        ("credit", '"Ana\nq.jpg,Bo', "row 2: a quotation mark is never closed"),
    ],
)
def test_ambiguous_value_is_rejected(write_table, header, cells, message):
    with pytest.raises(TableError, match=message):
        read_fields(write_table(f"file,{header}\np.jpg,{cells}\n"))


@given(st.text(st.characters(min_codepoint=0xA1, categories=["L", "S", "P"]), min_size=1))
def test_valid_utf8_is_decoded_as_utf8(tmp_path_factory, credit):
    path = tmp_path_factory.getbasetemp() / "utf8.csv"
    path.write_bytes(f"file,credit\np.jpg,{credit}\n".encode())
    assert read_fields(path)["credit"] == credit


def test_excel_unicode_text_is_read(write_table):
    path = write_table("file\tcredit\r\np.jpg\tŁukasz\r\n", "utf-16", "t.txt")
    assert read_fields(path) == {"credit": "Łukasz"}


def test_workbook_cells_are_not_decoded(tmp_path):
    rows = [["file", "lat", "lon"], ["p.jpg", "\N{MINUS SIGN}12.5", 130.8]]
    assert read_fields(write_workbook(tmp_path / "t.xlsx", rows))["lat"] == -12.5


@pytest.mark.parametrize("colored_cell", ["K2", "XFD1", "Z40"])
def test_empty_colored_cell_is_ignored(tmp_path, colored_cell):
    rows = [["file", "date", "time"], ["p.jpg", date(2023, 5, 16), time(17, 45)]]
    path = write_workbook(tmp_path / "t.xlsx", rows, colored_cell)
    assert read_fields(path) == {"captured_at": datetime(2023, 5, 16, 17, 45)}


def test_workbook_note_beyond_the_header_is_listed_as_unread(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", [["file"], ["p.jpg", None, None, "check"]])
    assert open_metadata(path).unread == ("column 4 (no header)",)


def test_too_many_columns_are_rejected(write_table):
    header = ",".join(f"c{index}" for index in range(16_000))
    with pytest.raises(TableError, match="16,001 columns: the limit is 2,000"):
        open_metadata(write_table(f"file,{header}\np.jpg\n"))


def test_trailing_empty_columns_do_not_count_toward_the_limit(write_table):
    path = write_table(f"file,heading{',' * 16_000}\np.jpg,90{',' * 16_000}\n")
    assert read_fields(path) == {"heading": 90}


def test_points_are_read_from_x_and_y(write_table):
    lat, lon = read_points(write_table("X,Y\n58.4,34.6\n0,0\n"))
    assert list(zip(lat, lon, strict=True)) == [(34.6, 58.4)]


def test_projected_points_are_rejected(write_table):
    with pytest.raises(TableError, match="column X: '842000' is not in degrees"):
        read_points(write_table("X,Y\n842000,6519000\n"))


def test_no_break_space_in_a_file_name_matches_a_space(write_table):
    table = open_metadata(write_table("file,heading\nmy\N{NO-BREAK SPACE}photo.jpg,90\n"))
    assert parse_metadata_overrides(table, ["my photo.jpg"]) == {"my photo.jpg": {"heading": 90}}
