"""Analyzing videos, tracks and fixed cameras from the command line."""

import shutil
from datetime import timedelta

import av
import pytest
from django.core.management import CommandError

from pipeline.imagery.video import frames
from tests.support import videos
from tests.support.ingest import isolate_storage  # noqa: F401
from tests.support.marks import write_photo

pytestmark = [pytest.mark.sqlite_only, pytest.mark.usefixtures("storage_directory")]
FLAT_FRAMES = [videos.draw_frame(marks=[(60, 20, 76, 70)], noise=20)] * 40


@pytest.fixture
def gpx(tmp_path):
    return videos.write_gpx(tmp_path / "ride.gpx", videos.build_ride(20))


def test_a_panoramic_ride_is_placed_once_and_its_rider_is_not_counted(analyze, table, photos, gpx):
    videos.write_panoramic_ride(photos / "ride.mp4", seconds=7)
    assert "1 file found: 1 added." in analyze("--gpx", gpx)
    views = table("sideviews")
    assert videos.compute_meters_east(views["lon"]) == pytest.approx([0, 0, 20, 20], abs=0.1)
    assert views["heading"].tolist() == pytest.approx([0, 180] * 2, abs=0.1)
    assert views["count"].tolist() == [0, 1] * 2
    assert views["captured_at"].iloc[-1] == "2024-07-09T12:30:04+02:00"
    shutil.copy(photos / "ride.mp4", photos / "copy.MOV")
    assert "2 files found: 2 duplicate." in analyze("--gpx", gpx, "--spacing", 5)


def test_a_clock_that_misses_the_track_is_explained_and_shifted(analyze, table, photos, gpx):
    local_start = videos.START_TIME + timedelta(hours=2)
    videos.write_video(photos / "ride.mp4", FLAT_FRAMES, start_time=local_start)
    assert "has no GPS of its own" in analyze()
    output = analyze("--gpx", gpx)
    assert "2024-07-09 12:30:00 to 2024-07-09 12:30:20 UTC" in output
    assert "2024-07-09 10:30:00 to 2024-07-09 10:30:20 UTC" in output
    analyze("--gpx", gpx, "--clock-shift", -7200, "--spacing", 50)
    rows = table("photos")
    assert rows["status"].tolist() == ["done"] * 2
    assert set(rows["period"]) == {"weekday_midday"}


def test_unusable_videos_are_set_aside_and_a_cut_one_keeps_its_start(analyze, table, photos, gpx):
    whole = videos.write_video(photos / "cut.mp4", FLAT_FRAMES, movflags="faststart").read_bytes()
    with av.open(str(photos / "cut.mp4")) as container:
        keyframe_position = container.streams.video[0].index_entries[20].pos
    (photos / "cut.mp4").write_bytes(whole[: keyframe_position + 5])
    for name in ("a.360", "b.insv", "c.mp4", "d.lrv"):
        (photos / name).write_bytes(b"x" * 100)
    output = analyze("--gpx", gpx)
    for text in ("GoPro Player", "Insta360 Studio", "c.mp4: The file is not", "first 10 seconds"):
        assert text in output
    assert table("photos")["status"].value_counts().to_dict() == {"failed": 3, "done": 3}
    (photos / "cut.mp4").write_bytes(whole)
    analyze("--gpx", gpx)
    assert len(table("sideviews")) == 5


def test_an_interrupted_run_decodes_only_the_remaining_frames(analyze, photos, gpx, monkeypatch):
    videos.write_video(photos / "ride.mp4", FLAT_FRAMES)
    write_jpeg = frames._write_jpeg
    written_paths = []

    def write_until_interrupted(frame, path, comment):
        written_paths.append(path)
        if len(written_paths) == 4:
            raise KeyboardInterrupt
        write_jpeg(frame, path, comment)

    monkeypatch.setattr(frames, "_write_jpeg", write_until_interrupted)
    with pytest.raises((KeyboardInterrupt, SystemExit, CommandError)):
        analyze("--gpx", gpx)
    assert "5 of 5 photos analyzed" in analyze("--gpx", gpx)
    assert len(written_paths) == 6


def test_a_track_in_the_directory_places_stills_except_in_its_gap(analyze, table, photos):
    seconds = [*range(20), *range(100, 120)]
    videos.write_gpx(photos / "ride.gpx", videos.build_fixes({s: 2 * s for s in seconds}))
    write_photo(photos / "a.jpg", at=None, clock="2024:07:09 12:30:10")
    write_photo(photos / "gap.jpg", at=None, clock="2024:07:09 12:31:00")
    write_photo(photos / "own.jpg", at=(48.9, 2.4), clock="2024:07:09 12:30:12")
    assert "does not cover 1 of the photos" in analyze()
    rows = table("photos").set_index("file")
    assert videos.compute_meters_east(rows["lon"]["a.jpg"]) == pytest.approx(20, abs=0.1)
    assert rows["lat"].isna().tolist() == [False, True, False]
    assert rows["lat"]["own.jpg"] == pytest.approx(48.9)


def test_a_fixed_camera_takes_a_time_step_and_opens_on_the_hours(analyze, table, photos, client):
    videos.write_video(photos / "window.mp4", FLAT_FRAMES)
    for second in (0, 4, 8):
        write_photo(photos / f"{second}.jpg", at=None, clock=f"2024:07:09 17:00:0{second}")
    assert "3 added, 1 thinned" in analyze("--position=-33.9,18.4", "--time-step", 8)
    rows = table("photos")
    assert set(zip(rows["lat"], rows["lon"], strict=True)) == {(-33.9, 18.4)}
    times = sorted(rows["captured_at"].str[11:19])
    assert times == ["12:30:00", "12:30:08", "12:30:16", "17:00:00", "17:00:08"]
    assert '<a href="/studies/s/times/">s</a>' in client.get("/").text
    with pytest.raises(CommandError, match="is not LAT,LON"):
        analyze("--position", "95,2")
