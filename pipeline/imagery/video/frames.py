"""Decoding the sharpest frame near each step, and as few other frames as possible."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from pipeline.imagery.video.probe import Video, open_video, select_stream
from pipeline.imagery.video.steps import Step

# The pixels that are compared for one step: 3 frames of 5.7K, 6 of 4K, or 24 of 1080p.
PIXEL_BUDGET = 50_000_000
SHARPNESS_WIDTH = 1440
JPEG_QUALITY = 92
_COMMENT_MARKER = b"\xff\xfe"
_TOLERANCE_SECONDS = 1e-3


class Frame(NamedTuple):
    """A JPEG file of the frame at `offset` seconds."""

    offset: float
    path: Path


def extract_frames(video: Video, steps: list[Step], directory: Path) -> Iterator[Frame]:
    """Write the sharpest frame of each of `steps` into `directory`, unless it is already there.

    A step whose frames cannot be decoded is skipped. Only the best frame so far is in memory.
    """
    directory.mkdir(parents=True, exist_ok=True)
    existing_paths = {path.stem.partition("@")[0]: path for path in directory.glob("*.jpg")}
    with open_video(video.path, video.rebuilt_index) as (container, stream):
        decoder = _Decoder(video, container, stream)
        for step in steps:
            step_key = "-".join(f"{offset * 1000:.0f}" for offset in step)
            path = existing_paths.get(step_key)
            if path is None:
                best = max(decoder.decode_candidates(step), key=_rank_candidate, default=None)
                if best is None:
                    continue
                path = directory / f"{step_key}@{best.offset * 1000:.0f}.jpg"
                _write_jpeg(best.frame, path, comment=f"{video.fingerprint} {best.offset:.3f}")
            yield Frame(int(path.stem.partition("@")[2]) / 1000, path)


class _Candidate(NamedTuple):
    frame: VideoFrame
    offset: float
    seconds_from_step: float


def _rank_candidate(candidate: _Candidate) -> tuple[float, float]:
    """Rank by the variance of the Laplacian between sky and road, and then by nearness."""
    frame = candidate.frame
    width = min(frame.width, SHARPNESS_WIDTH)
    height = frame.height * width // frame.width
    gray = frame.to_ndarray(format="gray", width=width, height=height, interpolation="AREA")
    laplacian = cv2.Laplacian(gray[height // 4 : height - height // 4], cv2.CV_32F)
    return float(laplacian.var()), -candidate.seconds_from_step


def _write_jpeg(frame: VideoFrame, path: Path, comment: str) -> None:
    """Write `frame` upright and atomically. `comment` gives equal frames different digests."""
    # OpenCV takes half of Pillow's time, because it needs no copy of the pixels.
    pixels = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    # The comment follows the start marker and the JFIF segment.
    header_length = 4 + int.from_bytes(jpeg[4:6])
    segment = _COMMENT_MARKER + (len(comment) + 2).to_bytes(2) + comment.encode()
    partial_path = path.with_suffix(".partial")
    partial_path.write_bytes(jpeg[:header_length] + segment + jpeg[header_length:])
    partial_path.replace(path)


class _Decoder:
    """Decodes ascending ranges of one stream, and seeks whenever that skips frames."""

    def __init__(self, video: Video, container: InputContainer, stream: VideoStream) -> None:
        self._video = video
        self._container = container
        self._stream = stream
        self._time_base = float(stream.time_base or 1)
        self._first_timestamp = stream.start_time or 0
        self._frames: Iterator[VideoFrame] = iter(())
        self._last_offset = -np.inf
        select_stream(container, stream)

    def decode_candidates(self, step: Step) -> Iterator[_Candidate]:
        for start, end in self._plan_ranges(step):
            for offset, frame in self._decode_range(start, end):
                yield _Candidate(frame, offset, abs(offset - step.offset))

    def _plan_ranges(self, step: Step) -> list[tuple[float, float]]:
        """Return the whole window if PIXEL_BUDGET allows, or else short runs from its keyframes."""
        interval = self._video.frame_interval
        frame_count = max(2, PIXEL_BUDGET // self._video.pixel_count)
        if step.end - step.start < frame_count * interval:
            return [(step.start, step.end)]
        keyframes = self._video.keyframe_offsets
        keyframes = keyframes[(keyframes >= step.start) & (keyframes <= step.end)]
        # A keyframe takes about three times as long to decode as the frames after it.
        keyframe_count = max(2, frame_count // 3)
        nearest = keyframes[np.argsort(np.abs(keyframes - step.offset))[:keyframe_count]]
        # Without a keyframe, the window's start is the cheapest part to reach.
        starts = sorted(nearest.tolist()) or [step.start]
        run_seconds = (frame_count // len(starts) - 1) * interval
        return [(start, min(start + run_seconds, step.end)) for start in starts]

    def _decode_range(self, start: float, end: float) -> Iterator[tuple[float, VideoFrame]]:
        """Yield the frames from `start` to `end`, or else the first one after `start`."""
        keyframes = self._video.keyframe_offsets
        keyframe_index = max(0, int(keyframes.searchsorted(start + _TOLERANCE_SECONDS)) - 1)
        if self._last_offset < keyframes[keyframe_index] - 1.5 * self._video.frame_interval:
            self._frames = self._decode_from(start)
        for frame in self._frames:
            offset = ((frame.pts or 0) - self._first_timestamp) * self._time_base
            self._last_offset = offset
            if offset < start - _TOLERANCE_SECONDS:
                continue
            # Damage can delay the next frame until the next keyframe.
            if offset <= end + self._video.frame_interval:
                yield offset, frame
            if offset + self._video.frame_interval > end + _TOLERANCE_SECONDS:
                return

    def _decode_from(self, offset: float) -> Iterator[VideoFrame]:
        """Yield frames from the keyframe at or before `offset`, skipping damaged packets."""
        timestamp = self._first_timestamp + int((offset + _TOLERANCE_SECONDS) / self._time_base)
        with suppress(av.FFmpegError):
            self._container.seek(timestamp, stream=self._stream)
            for packet in self._container.demux(self._stream):
                if not packet.is_corrupt:
                    with suppress(av.InvalidDataError):
                        yield from packet.decode()
