"""Choosing and decoding the frames of a video."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pipeline.errors import PhotoError
from pipeline.imagery.survey import Survey, plan_video
from pipeline.imagery.track_files import merge_tracks, read_fixes
from pipeline.imagery.video.frames import extract_frames
from pipeline.imagery.video.probe import probe_video
from pipeline.imagery.video.steps import Step
from tests.support import videos

SPHERICAL_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
SPHERICAL_XML = (
    b"<GSpherical:Spherical>true</GSpherical:Spherical><GSpherical:Stitched>true"
    b"</GSpherical:Stitched><GSpherical:StitchingSoftware>x</GSpherical:StitchingSoftware>"
    b"<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType>"
)


def plan_ride(tmp_path, frames, fixes, **options):
    track = merge_tracks([read_fixes(videos.write_gpx(tmp_path / "ride.gpx", fixes))])
    video = probe_video(videos.write_video(tmp_path / "ride.mp4", frames, **options))
    return plan_video(video, Survey(track), None)


@pytest.mark.parametrize(
    ("gop", "movflags"), [(5, "0"), (250, "0"), (9, "frag_keyframe+empty_moov")]
)
def test_the_sharpest_frame_near_each_step_is_taken(tmp_path, gop, movflags):
    sharp_indices = [3, 38, 86, 115]
    frames = [videos.draw_frame(noise=90 if index in sharp_indices else 8) for index in range(140)]
    plan = plan_ride(tmp_path, frames, videos.build_ride(14), rate=10, gop=gop, movflags=movflags)
    assert [step.offset for step in plan.steps] == pytest.approx([0, 4, 8, 12])
    extracted = list(extract_frames(plan.video, plan.steps, tmp_path / "frames"))
    assert [round(frame.offset * 10) for frame in extracted] == sharp_indices


def test_a_large_video_is_decoded_only_from_the_keyframes_near_a_step(tmp_path):
    frames = [videos.draw_frame(noise=90 if index in (46, 50) else 8) for index in range(100)]
    video = probe_video(videos.write_video(tmp_path / "ride.mp4", frames, rate=10, gop=10))
    video = replace(video, pixel_count=5760 * 2880)
    extracted = list(extract_frames(video, [Step(4.6, 3.7, 5.5)], tmp_path / "frames"))
    assert [frame.offset for frame in extracted] == [5]


@pytest.mark.parametrize("seed", range(3))
def test_no_frame_is_taken_while_the_rider_waits(tmp_path, seed):
    meters = 5.0 * np.concatenate([np.arange(20), np.full(60, 20), np.arange(20, 41)])
    meters += np.random.default_rng(seed).normal(0, 1.2, len(meters))
    fixes = videos.build_fixes(dict(enumerate(meters)))
    plan = plan_ride(tmp_path, [videos.draw_frame()] * 100, fixes, rate=1)
    assert len(plan.steps) in (9, 10)
    assert not [step for step in plan.steps if step.end > 22 and step.start < 78]


def test_a_rotated_video_gives_upright_frames(tmp_path):
    frames = [videos.draw_frame(marks=[(0, 0, 40, 40)])] * 4
    plan = plan_ride(tmp_path, frames, videos.build_ride(2), rotation=-90)
    (frame,) = extract_frames(plan.video, plan.steps, tmp_path / "frames")
    with Image.open(frame.path) as image:
        assert image.size == (120, 160)
        assert image.getpixel((110, 10))[0] > 200


def test_spherical_metadata_marks_a_video_of_any_shape(tmp_path):
    path = videos.write_video(tmp_path / "ride.mp4", [videos.draw_frame()] * 4)
    assert not probe_video(path).is_spherical
    content = bytearray(path.read_bytes())
    box = struct.pack(">I4s", 24 + len(SPHERICAL_XML), b"uuid") + SPHERICAL_UUID + SPHERICAL_XML
    for name in (b"moov", b"trak"):
        start = content.rindex(name) - 4
        end = start + int.from_bytes(content[start : start + 4])
        content[start : start + 4] = (end - start + len(box)).to_bytes(4)
    content[end:end] = box
    path.write_bytes(content)
    assert probe_video(path).is_spherical


def test_a_gopro_clip_has_the_time_and_position_of_its_own_gps():
    plan = plan_video(probe_video(videos.get_gopro_sample("hero5.mp4")), Survey(), None)
    (location,) = plan.locate_frames([0])
    assert (location["lat"], location["lon"]) == pytest.approx((33.1265, -117.3273), abs=3e-4)
    # Its container says 10:31, which is the local time.
    assert f"{location['captured_at']:%F %H:%M}" == "2017-04-17 17:31"


def test_a_gopro_clip_gives_no_frame_while_its_gps_has_no_lock():
    plan = plan_video(probe_video(videos.get_gopro_sample("hero6.mp4")), Survey(), None)
    assert len(plan.steps) in (1, 2)
    assert min(step.start for step in plan.steps) > 15


def write_start(source, path, share):
    content = source.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path


def assert_same_start(cut_path, whole_path, min_seconds):
    cut = probe_video(cut_path)
    whole = probe_video(whole_path)
    assert (cut.is_cut_off, whole.is_cut_off) == (True, False)
    assert cut.fingerprint == whole.fingerprint
    assert min_seconds < cut.duration < whole.duration
    offsets = [0, min_seconds]
    expected_times = whole.compute_epoch_seconds(offsets)
    assert cut.compute_epoch_seconds(offsets) == pytest.approx(expected_times, abs=0.1)
    steps = [Step(offset, offset, offset) for offset in offsets]
    cut_frames, whole_frames = (
        [frame.path.read_bytes() for frame in extract_frames(video, steps, directory)]
        for video, directory in ((cut, cut_path.parent / "a"), (whole, cut_path.parent / "b"))
    )
    assert len(cut_frames) == 2
    assert cut_frames == whole_frames


@pytest.mark.parametrize("movflags", ["faststart", "frag_keyframe+empty_moov"])
def test_a_cut_off_export_with_an_index_keeps_its_start(tmp_path, movflags):
    frames = [videos.draw_frame(noise=20 + index) for index in range(60)]
    whole = videos.write_video(tmp_path / "whole.mp4", frames, movflags=movflags)
    assert_same_start(write_start(whole, tmp_path / "cut.mp4", 0.6), whole, 12)


def test_a_cut_off_export_without_an_index_is_explained(tmp_path):
    whole = videos.write_video(tmp_path / "whole.mp4", [videos.draw_frame(noise=90)] * 20)
    with pytest.raises(PhotoError, match=r"cut off before its index.*repair the file\.$"):
        probe_video(write_start(whole, tmp_path / "cut.mp4", 0.6))


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_cut_off_gopro_clip_needs_an_intact_clip_in_the_same_mode(tmp_path, codec):
    whole = videos.write_gopro_clip(tmp_path / "whole.bin", 8, codec=codec, start_second=9)
    cut = write_start(whole, tmp_path / "cut.mp4", 0.7)
    videos.write_gopro_clip(tmp_path / "faster.mp4", 3, rate=12, codec=codec)
    videos.write_gopro_clip(tmp_path / "larger.mp4", 3, size=(320, 240), codec=codec)
    with pytest.raises(PhotoError, match="intact clip from the same GoPro"):
        probe_video(cut)
    videos.write_gopro_clip(tmp_path / "same.MP4", 3, codec=codec)
    assert_same_start(cut, whole, 4)


@pytest.mark.parametrize("name", ["Fusion.mp4", "hero5.mp4", "hero6a.mp4", "max-360mode.mp4"])
def test_a_real_cut_off_gopro_clip_keeps_its_start(tmp_path, name):
    whole = videos.get_gopro_sample(name)
    (tmp_path / "intact.mp4").symlink_to(whole.absolute())
    cut = write_start(whole, tmp_path / "cut.mp4", 0.7)
    assert_same_start(cut, whole, 6)
