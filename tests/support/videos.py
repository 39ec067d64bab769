"""Generated videos and GPS tracks of a ride that starts in Paris and heads east."""

import math
import os
import struct
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from pipeline.geodesy import EARTH_RADIUS_METERS
from tests.support.marks import PARIS

# A Tuesday, at 12:30 in Paris.
START_TIME = datetime(2024, 7, 9, 10, 30, tzinfo=UTC)
METERS_PER_DEGREE = math.radians(EARTH_RADIUS_METERS)
METERS_PER_DEGREE_EAST = METERS_PER_DEGREE * math.cos(math.radians(PARIS[0]))


def get_gopro_sample(name):
    """Return the path of a clip from gopro/gpmf-parser's samples/, or skip the test."""
    path = Path(os.environ.get("GOPRO_SAMPLES", "samples"), name)
    if not path.is_file():
        pytest.skip("GOPRO_SAMPLES does not name the samples directory of gopro/gpmf-parser.")
    return path


def draw_frame(size=(160, 120), marks=(), noise=0):
    """Return gray RGB pixels with `noise` levels of texture, and a red box for each of `marks`."""
    width, height = size
    pixels = np.full((height, width, 3), 110, np.uint8)
    if noise:
        pixels += np.random.default_rng(0).integers(0, noise, (height, width, 1), np.uint8)
    for x1, y1, x2, y2 in marks:
        pixels[y1:y2, x1:x2] = (255, 0, 0)
    return pixels


def write_video(path, frames, rate=2, start_time=START_TIME, gop=4, rotation=0, movflags="0"):
    """Write the RGB arrays `frames` as H.264 with B-frames, and return `path`."""
    with av.open(str(path), "w", options={"movflags": movflags}) as container:
        if start_time:
            container.metadata["creation_time"] = start_time.strftime("%Y-%m-%dT%H:%M:%S.000000Z")
        options = {"preset": "ultrafast", "x264-params": f"keyint={gop}:bframes=2:scenecut=0"}
        stream = container.add_stream("libx264", rate, options)
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return path


def write_gopro_clip(path, seconds, rate=10, size=(160, 120), codec="libx264", start_second=0):
    """Write a ride at 5 meters per second, with a GoPro's layout and GPS, and return `path`."""
    delimiter = b"\0\0\0\1" + (b"\x09\xf0" if codec == "libx264" else b"\x46\x01\x50")
    options = {"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
    with av.open(str(path), "w", format="mp4") as container:
        header_stream = container.add_data_stream("bin_data")
        stream = container.add_stream(codec, rate, options)
        stream.cctx.width, stream.cctx.height = size
        gps_stream = container.add_data_stream("bin_data")

        def mux_packet(packet_stream, content, second, duration=1, is_keyframe=True):
            packet = av.Packet(content)
            packet.stream = packet_stream
            packet.time_base = Fraction(1, rate)
            packet.pts = packet.dts = round(second * rate)
            packet.duration = round(duration * rate)
            packet.is_keyframe = is_keyframe
            container.mux(packet)

        mux_packet(header_stream, b"GPRO" + bytes(4) + b"HD8.01.01.20.00C3340000000000000", 0)
        for second, fix in enumerate(build_ride(start_second + seconds - 1)[start_second:]):
            mux_packet(gps_stream, _build_gps_packet(*fix), second)
            pixels = draw_frame(size, [(60, 20, 76, 70)], noise=20 + start_second + second)
            for index in range(rate):
                (packet,) = stream.encode(av.VideoFrame.from_ndarray(pixels))
                content = delimiter + bytes(packet)
                mux_packet(stream, content, second + index / rate, 1 / rate, packet.is_keyframe)
    # A camera's header is in no stream.
    path.write_bytes(path.read_bytes().replace(b"gpmd", b"free", 2))
    return path


def _build_gps_packet(time, lat, lon):
    def build_entry(key, value):
        return key + struct.pack(">BBH", 0, 1, len(value)) + value

    entries = {
        b"GPSF": struct.pack(">I", 3),
        b"GPSU": f"{time:%y%m%d%H%M%S}.000".encode(),
        b"SCAL": struct.pack(">5l", 10**7, 10**7, 1, 1, 1),
        b"GPS5": struct.pack(">5l", round(lat * 1e7), round(lon * 1e7), 0, 0, 0),
    }
    stream = b"".join(build_entry(*entry) for entry in entries.items())
    return build_entry(b"DEVC", build_entry(b"STRM", stream))


def write_panoramic_ride(path, seconds):
    """Write a 360 video with one pedestrian on the right, and the rider behind the camera."""
    pedestrian = (1528, 500, 1544, 560)
    rider = [(0, 600, 180, 1024), (1868, 600, 2048, 1024)]
    return write_video(path, [draw_frame((2048, 1024), [pedestrian, *rider])] * seconds, rate=1)


def build_fixes(meters_by_second, start_time=START_TIME):
    """Return (time, lat, lon) for each {second: meters east of PARIS}."""
    return [
        (start_time + timedelta(seconds=second), PARIS[0], PARIS[1] + east / METERS_PER_DEGREE_EAST)
        for second, east in meters_by_second.items()
    ]


def build_ride(seconds, speed=5, start_time=START_TIME):
    """Return a fix for each second of a ride at `speed` meters per second."""
    return build_fixes({second: second * speed for second in range(seconds + 1)}, start_time)


def write_gpx(path, fixes):
    """Write (time, lat, lon) `fixes` as GPX 1.1, and return `path`."""
    points = "".join(
        f'<trkpt lat="{lat:.8f}" lon="{lon:.8f}"><time>{time:%FT%TZ}</time></trkpt>'
        for time, lat, lon in fixes
    )
    path.write_text(
        '<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
        f"<trk><trkseg>{points}</trkseg></trk></gpx>"
    )
    return path


def compute_meters_east(lon):
    """Return the meters from PARIS to each longitude."""
    return (np.asarray(lon) - PARIS[1]) * METERS_PER_DEGREE_EAST
