"""Reading GPS tracks, and locating times on them."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import SidewalkError
from pipeline.imagery.track_files import merge_tracks, read_fixes
from pipeline.imagery.tracks import Track
from pipeline.imagery.video.gpmf import parse_first_fix
from tests.support import videos

START = videos.START_TIME.timestamp()
FIT_EPOCH = 631_065_600


def write_tcx(path, fixes):
    points = "".join(
        f"<Trackpoint><Time>{time.isoformat()}</Time><Position><LatitudeDegrees>{lat}"
        f"</LatitudeDegrees><LongitudeDegrees>{lon}</LongitudeDegrees></Position></Trackpoint>"
        for time, lat, lon in fixes
    )
    path.write_text(
        '   <?xml version="1.0"?><TrainingCenterDatabase xmlns="urn:tcx"><Track><Trackpoint>'
        f"<Time>2024-07-09T10:29:00Z</Time></Trackpoint>{points}</Track></TrainingCenterDatabase>"
    )
    return path


def write_fit(path, fixes):
    """Write a FIT file that ends without its checksum, as after a loss of power."""
    body = struct.pack("<3BHB9B", 0x40, 0, 0, 20, 3, 253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85)
    for time, *degrees in fixes:
        semicircles = [round(value * 2**31 / 180) for value in degrees]
        body += struct.pack("<BIii", 0, int(time.timestamp()) - FIT_EPOCH, *semicircles)
    path.write_bytes(struct.pack("<BBHI4s", 12, 16, 2100, len(body), b".FIT") + body)
    return path


def build_track(fixes):
    return Track.from_fixes([(time.timestamp(), lat, lon, 0) for time, lat, lon in fixes])


@pytest.mark.parametrize("write_track", [videos.write_gpx, write_tcx, write_fit])
def test_each_format_gives_positions_and_headings(tmp_path, write_track):
    track = merge_tracks([read_fixes(write_track(tmp_path / "ride", videos.build_ride(20)))])
    motion = track.compute_motion([START + 2.5, START + 20, START + 21])
    meters = videos.compute_meters_east(motion["lon"])
    assert meters == pytest.approx([12.5, 100, np.nan], abs=0.02, nan_ok=True)
    assert motion["heading"][0] == pytest.approx(90, abs=0.2)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "not a valid GPX"),
        ('<gpx><trk><trkseg><trkpt lat="1" lon="2"/></trkseg></trk></gpx>', "planned route"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><gpx>&b;</gpx>', "not a valid GPX"),
    ],
)
def test_an_invalid_track_is_named(tmp_path, content, expected):
    (tmp_path / "ride.gpx").write_text(content)
    with pytest.raises(SidewalkError, match=rf"ride\.gpx.*{expected}"):
        read_fixes(tmp_path / "ride.gpx")


@given(
    gap_start=st.integers(10, 40), gap_seconds=st.integers(16, 5000), share=st.floats(0.01, 0.99)
)
def test_a_gap_is_not_interpolated(gap_start, gap_seconds, share):
    seconds = [*range(gap_start + 1), *range(gap_start + gap_seconds, gap_start + gap_seconds + 10)]
    track = build_track(videos.build_fixes({second: 3 * second for second in seconds}))
    lat, _ = track.locate(START + gap_start + np.array([-0.5, share * gap_seconds, gap_seconds]))
    assert np.isnan(lat).tolist() == [False, True, False]


def test_a_single_fix_that_jumps_away_is_ignored():
    track = build_track(videos.build_fixes({second: second for second in range(20)} | {9: 60}))
    assert videos.compute_meters_east(track.locate([START + 9])[1]) == pytest.approx([9], abs=0.01)


def test_a_track_crosses_the_antimeridian():
    track = Track.from_fixes([(0, -16.8, 179.9999, 0), (4, -16.8, -179.9997, 0)])
    assert track.locate([2])[1] == pytest.approx([-179.9999])


def pack_entry(key, value):
    return struct.pack(">4sBBH", key, 0, 1, len(value)) + value + bytes(-len(value) % 4)


@pytest.mark.parametrize(("dimensions", "has_lock"), [(3, True), (2, False)])
def test_gopro_packets_give_a_fix_only_with_a_lock(dimensions, has_lock):
    position = (488_566_000, 23_522_000, 0, 0, 0)
    scales = (10**7, 10**7, 1000, 1000, 100)
    gps5_entries = {
        b"GPSF": struct.pack(">L", dimensions),
        b"GPSU": b"240709103000.000",
        b"SCAL": struct.pack(">5l", *scales),
        b"GPS5": struct.pack(">5l", *position),
    }
    gps9_entries = {
        b"SCAL": struct.pack(">9l", *scales, 1, 1000, 100, 1),
        b"GPS9": struct.pack(">7l2H", *position, 8956, 37_800_000, 150, dimensions),
    }
    for entries in (gps5_entries, gps9_entries):
        stream = b"".join(pack_entry(key, value) for key, value in entries.items())
        payload = pack_entry(b"DEVC", pack_entry(b"STRM", stream))
        assert parse_first_fix(payload) == ((START, 48.8566, 2.3522) if has_lock else None)
        assert parse_first_fix(payload[:-9]) is None
