"""What adding a directory reports, and what it leaves as it was."""

from datetime import date, datetime

import openpyxl
import pandas as pd

from pipeline.errors import PhotoError
from sidewalk_app.studies.models import Person
from tests.support.marks import PARIS, write_photo

METERS_PER_DEGREE_NORTH = 111_195


def test_analyze_names_every_metadata_column_that_it_kept_as_text(analyze, photos, tmp_path):
    write_photo(photos / "a.jpg")
    (tmp_path / "t.csv").write_text("file,weather,lat,lon,lens\na.jpg,dry,48.85,2.35,wide\n")
    output = analyze("--metadata", tmp_path / "t.csv")
    assert "t.csv: these extra columns were kept as text: weather, lens." in output


def test_a_photo_that_is_temporarily_unreadable_keeps_its_results(analyze, photos, monkeypatch):
    def fail_to_read(*_, **__):
        raise PhotoError("The file cannot be read: permission denied.")

    write_photo(photos / "a.jpg", marks=[(10, 10, 40, 90)])
    analyze()
    person_id = Person.objects.get().pk
    monkeypatch.setattr("sidewalk_app.studies.photo_metadata.read_photo_info", fail_to_read)
    analyze()
    assert Person.objects.get().pk == person_id


def test_an_excel_table_is_read_like_a_csv_file(analyze, photos, table, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Some notes"])
    sheet = workbook.create_sheet()
    rows = [
        ["My photos"],
        [],
        ["ID", "Lat", "Lon", "Date", "is_pano"],
        [166631752418531, *PARIS, datetime(2024, 7, 9, 12, 30), False],
        ["b", *PARIS, date(2024, 7, 9)],
    ]
    for row in rows:
        sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    for name in ("166631752418531", "b"):
        write_photo(photos / f"{name}.jpg", at=None)
    analyze("--metadata", tmp_path / "t.xlsx")
    assert table("photos")["captured_at"].tolist() == ["2024-07-09T12:30:00+02:00", "2024-07-09"]


def test_global_streetscapes_gives_both_providers_times(analyze, photos, table, shared):
    path = shared / "metadata/global-streetscapes/points.csv"
    for name in pd.read_csv(path).groupby("source")["uuid"].first():
        write_photo(photos / f"{name}.jpeg", at=None)
    analyze("--metadata", path)
    assert table("photos")["captured_at"].str.contains("T").tolist() == [True, True]


def test_a_directory_is_thinned_within_each_period_on_request(analyze, photos, table):
    for name, north_meters, hour in (("a", 0, 12), ("b", 60, 12), ("c", 120, 12), ("d", 60, 17)):
        position = (PARIS[0] + north_meters / METERS_PER_DEGREE_NORTH, PARIS[1])
        write_photo(photos / f"{name}.jpg", at=position, clock=f"2024:07:09 {hour}:00:00")
    for _ in range(2):
        assert "1 photo was left out" in analyze("--thin")
        assert table("photos")["file"].tolist() == ["a.jpg", "c.jpg", "d.jpg"]
    assert "3 of 3" not in analyze("--thin", "--spacing", 50)
