"""The files that `analyze` reads, skips and lists as failed."""

import shutil

import pandas as pd
import pytest
from django.core.management import CommandError
from PIL import Image

from tests.support.marks import PARIS, write_panorama, write_photo

MARK = (100, 100, 130, 200)


def test_formats_and_subdirectories_are_read(analyze, photos, table):
    for name in ("a.jpg", "deep/er/b.PNG", "deep/c.webp"):
        write_photo(photos / name, marks=[MARK])
    (photos / "notes.txt").write_text("no photo")
    (photos / "._a.jpg").write_text("no photo")
    analyze()
    assert table("photos")["file"].tolist() == ["a.jpg", "deep/c.webp", "deep/er/b.PNG"]
    assert table("photos")["lat"].tolist() == pytest.approx([PARIS[0]] * 3)
    assert table("sideviews")[["side", "count"]].to_numpy().tolist() == [["flat", 1]] * 3


def test_invalid_files_are_listed_and_excluded_from_averages(analyze, photos, table, client):
    content = write_photo(photos / "good.jpg", marks=[MARK]).read_bytes()
    (photos / "half.jpg").write_bytes(content[: len(content) // 2])
    (photos / "empty.jpg").touch()
    (photos / "also empty.jpg").touch()
    (photos / "text.jpg").write_text("not an image")
    Image.new("1", (20_000, 20_000)).save(photos / "huge.png")
    output = analyze()
    page = client.get("/studies/s/progress/").text
    problems = table("photos").query("status == 'failed'").set_index("file")["problem"]
    causes = {
        "half.jpg": "cut off",
        "empty.jpg": "empty",
        "also empty.jpg": "empty",
        "text.jpg": "not a JPEG",
        "huge.png": "too large",
    }
    assert set(problems.index) == set(causes)
    for file, cause in causes.items():
        assert cause in problems[file]
        assert f"{file}: {problems[file]}" in output
        assert file in page
    assert table("sideviews").query("status == 'failed'")["count"].isna().all()
    assert table("cells")[["views", "count"]].to_numpy().tolist() == [[1, 1]]


def test_repaired_file_replaces_its_failed_photo(analyze, photos, table):
    (photos / "a.jpg").touch()
    analyze()
    write_photo(photos / "a.jpg")
    analyze()
    assert table("photos")["status"].tolist() == ["done"]


def test_adding_a_directory_twice_adds_no_photos(analyze, photos, table):
    original = write_photo(photos / "a.jpg", marks=[MARK]).read_bytes()
    analyze()
    before = table("persons")
    shutil.copy(photos / "a.jpg", photos / "copy.jpg")
    assert "0 new" in analyze()
    pd.testing.assert_frame_equal(table("persons"), before)
    assert (photos / "a.jpg").read_bytes() == original


def test_reanalysis_keeps_the_results_of_a_deleted_file(analyze, photos, table):
    write_photo(photos / "gone.jpg", marks=[MARK])
    write_photo(photos / "here.jpg", marks=[MARK])
    analyze()
    (photos / "gone.jpg").unlink()
    analyze("--again")
    assert table("sideviews")["count"].tolist() == [1, 1]


def test_results_do_not_depend_on_file_order(analyze, photos, table):
    for index in range(4):
        yaws = [90, 93, -70][:index]
        write_panorama(photos / f"{index}.jpg", yaws, at=(48.85 + index / 500, 2.35))
    analyze(study="first")
    for index in range(4):
        (photos / f"{index}.jpg").rename(photos / f"z{9 - index}.jpg")
    analyze(study="second")
    pd.testing.assert_frame_equal(table("cells", study="first"), table("cells", study="second"))


def test_unknown_model_is_rejected(analyze, photos):
    write_photo(photos / "a.jpg")
    with pytest.raises(CommandError, match=r"no coder oracle\. Choose from: dinov2"):
        analyze("--coder", "oracle")
