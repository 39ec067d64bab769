"""Compares the CPU time of taking frames from a 5.7K video with that of analyzing them.

    python -m benchmarks.video PANORAMA

The video pans across PANORAMA. One second of it is encoded, and repeated to each length.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import numpy as np
import psutil
from PIL import Image

from pipeline.analysis.steps import analyze_view
from pipeline.imagery.photo import Sphere
from pipeline.imagery.sideviews import cut_view, decode_and_find_horizon, list_sides
from pipeline.imagery.survey import Survey, plan_video
from pipeline.imagery.tracks import Track
from pipeline.imagery.video.frames import extract_frames
from pipeline.imagery.video.probe import probe_video
from pipeline.models.profiles import load_profile
from tests.support import videos

SIZE = (5760, 2880)
FRAME_RATE = 30
BITS_PER_SECOND = 60_000_000
METERS_PER_SECOND = 4
ANALYZED_FRAME_COUNT = 4


def encode_one_second(panorama: Path, path: Path) -> None:
    """Write one group of pictures as H.264, with CABAC and deblocking as a camera has."""
    pixels = np.asarray(Image.open(panorama).convert("RGB").resize(SIZE))
    with av.open(str(path), "w") as container:
        options = {"preset": "superfast", "bf": "0"}
        stream = container.add_stream("libx264", FRAME_RATE, options)
        stream.cctx.width, stream.cctx.height = SIZE
        stream.cctx.pix_fmt = "yuv420p"
        stream.cctx.bit_rate = BITS_PER_SECOND
        for index in range(FRAME_RATE):
            frame = av.VideoFrame.from_ndarray(np.roll(pixels, 5 * index, axis=1))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def repeat_video(source_path: Path, seconds: int, path: Path) -> None:
    """Write the one second of `source_path` again and again, without encoding it."""
    with av.open(str(source_path)) as source, av.open(str(path), "w") as container:
        container.metadata["creation_time"] = videos.START_TIME.isoformat()
        source_stream = source.streams.video[0]
        stream = container.add_stream_from_template(source_stream)
        packets = [packet for packet in source.demux(source_stream) if packet.size]
        for index in range(seconds * FRAME_RATE):
            original = packets[index % FRAME_RATE]
            packet = av.Packet(bytes(original))
            packet.stream = stream
            packet.time_base = original.time_base
            packet.pts = packet.dts = round(index / FRAME_RATE / original.time_base)
            packet.is_keyframe = original.is_keyframe
            container.mux(packet)


def measure_extraction(path: Path, seconds: int) -> tuple[list[Path], float, float]:
    """Return the frames of the video `path`, the CPU seconds, and the most resident megabytes."""
    fixes = videos.build_ride(seconds, METERS_PER_SECOND)
    track = Track.from_fixes([(when.timestamp(), lat, lon, 0) for when, lat, lon in fixes])
    start_time = time.process_time()
    plan = plan_video(probe_video(path), Survey(track), None)
    frame_paths = []
    peak_bytes = 0
    for frame in extract_frames(plan.video, plan.steps, path.with_suffix("")):
        frame_paths.append(frame.path)
        peak_bytes = max(peak_bytes, psutil.Process().memory_info().rss)
    return frame_paths, time.process_time() - start_time, peak_bytes / 1e6


def measure_analysis(frame_paths: list[Path]) -> float:
    """Return the CPU seconds that the default profile takes for a frame, once it is warm."""
    profile = load_profile()

    def analyze_frame(path: Path) -> None:
        image, sphere = decode_and_find_horizon(path, Sphere())
        for side in list_sides(sphere):
            analyze_view(cut_view(image, sphere, side), profile, perceived_sex=False)

    analyze_frame(frame_paths[0])
    start_time = time.process_time()
    for path in frame_paths[1:]:
        analyze_frame(path)
    return (time.process_time() - start_time) / (len(frame_paths) - 1)


def main() -> None:
    """Print the cost of extraction for each length, and that of analysis."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panorama", type=Path)
    parser.add_argument("--seconds", type=int, nargs="+", default=[60, 600])
    arguments = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as directory,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        source_path = Path(directory, "source.mp4")
        encode_one_second(arguments.panorama, source_path)
        analysis_seconds = None
        for seconds in arguments.seconds:
            path = Path(directory, f"{seconds}.mp4")
            repeat_video(source_path, seconds, path)
            frames, cpu_seconds, megabytes = pool.submit(measure_extraction, path, seconds).result()
            frame_seconds = cpu_seconds / len(frames)
            print(
                f"{seconds} s, {path.stat().st_size / 1e9:.2f} GB: {len(frames)} frames, "
                f"{frame_seconds:.2f} CPU s each, {megabytes:.0f} MB",
                flush=True,
            )
            if analysis_seconds is None:
                sample = frames[:ANALYZED_FRAME_COUNT]
                analysis_seconds = pool.submit(measure_analysis, sample).result()
            ratio = frame_seconds / analysis_seconds
            print(f"  Analysis: {analysis_seconds:.2f} CPU s each. Ratio: {ratio:.2f}", flush=True)


if __name__ == "__main__":
    main()
