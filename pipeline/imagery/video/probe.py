"""A video's duration, keyframes, clock and embedded GPS, read without decoding it."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Stream
from av.video.stream import VideoStream
from numpy.typing import ArrayLike

from pipeline.errors import PhotoError
from pipeline.imagery.clock import FIRST_YEAR
from pipeline.imagery.files import MAX_PIXELS
from pipeline.imagery.tracks import Floats, Track
from pipeline.imagery.video import recovery
from pipeline.imagery.video.gpmf import GpsFix, parse_first_fix

MAX_DURATION_SECONDS = 48 * 3600
_RAW_MESSAGE = "The file is a raw 360 recording. Export it from {} as an equirectangular MP4."
RAW_MESSAGES = {
    ".360": _RAW_MESSAGE.format("GoPro Player"),
    ".insv": _RAW_MESSAGE.format("Insta360 Studio, with its GPX track,"),
    ".osv": _RAW_MESSAGE.format("DJI Studio"),
}
UNREADABLE_MESSAGE = "The file is not a readable MP4 or MOV video."
NO_INDEX_MESSAGE = (
    "The video is cut off before its index, which says how to decode its frames and when they were "
    "taken. If a copy or an export was interrupted, repeat it. If the camera lost power, put the "
    "card back in and turn it on: many cameras then repair the file."
)
GOPRO_NO_INDEX_MESSAGE = (
    f"{NO_INDEX_MESSAGE} Or add it again together with an intact clip from the same GoPro in the "
    "same mode, and Sidewalk rebuilds the index."
)
# The fingerprint covers only this much, because a copy that is cut off may not list later frames.
_FINGERPRINT_SECONDS = 10
_SPHERICAL_PROJECTION_BYTES = 4


@dataclass(frozen=True)
class Video:
    """A video file. An offset is in seconds from its first frame.

    `fingerprint` identifies the recording, and is the same for a copy that is cut off. `duration`
    is that of the readable part. `clock_offsets` and `clock_seconds` pair offsets with epoch times,
    and are empty if the video has no time. `is_spherical` is whether its metadata says so.
    `rebuilt_index` is empty unless the file lacks its own index.
    """

    path: Path
    fingerprint: str
    duration: float
    is_cut_off: bool
    rebuilt_index: bytes
    frame_interval: float
    pixel_count: int
    keyframe_offsets: Floats
    is_spherical: bool
    clock_offsets: Floats
    clock_seconds: Floats
    embedded_track: Track | None

    def compute_epoch_seconds(self, offsets: ArrayLike) -> Floats:
        """Convert offsets to epoch times. In a GoPro's time-lapse, they advance at other rates."""
        inner_offsets = np.clip(offsets, self.clock_offsets[0], self.clock_offsets[-1])
        inner_seconds = np.interp(inner_offsets, self.clock_offsets, self.clock_seconds)
        rate = 1.0
        if len(self.clock_offsets) > 1:
            rate = np.median(np.diff(self.clock_seconds) / np.diff(self.clock_offsets))
        return inner_seconds + (np.asarray(offsets) - inner_offsets) * rate


@contextmanager
def open_video(path: Path, rebuilt_index: bytes) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open an MP4 or MOV file, with its largest video stream. Raises PhotoError if it is none."""
    with ExitStack() as stack:
        try:
            source: str | BinaryIO = str(path.absolute())
            if rebuilt_index:
                file = stack.enter_context(path.open("rb"))
                source = io.BufferedReader(recovery.PrefixedFile(rebuilt_index, file))
            # The format is fixed, because others, such as playlists, can refer to files and URLs.
            container = stack.enter_context(av.open(source, "r", format="mp4"))
        except OSError as error:
            raise PhotoError(f"The file cannot be read: {error.strerror}.") from error
        except av.FFmpegError as error:
            raise PhotoError(UNREADABLE_MESSAGE) from error
        streams = [stream for stream in container.streams.video if stream.cctx]
        if not streams:
            raise PhotoError("The file has no video stream that can be decoded.")
        yield container, max(streams, key=lambda stream: stream.cctx.width)


def select_stream(container: InputContainer, selected: Stream) -> None:
    """Make the demuxer skip the bytes of every stream but `selected`."""
    for stream in container.streams:
        stream.discard = Discard.default if stream.index == selected.index else Discard.all


def probe_video(path: Path) -> Video:
    """Read the index and the metadata of the video `path`. Raises PhotoError."""
    if message := RAW_MESSAGES.get(path.suffix.lower()):
        raise PhotoError(message)
    try:
        boxes = recovery.list_top_level_boxes(path)
        camera_header = recovery.read_gopro_header(path, boxes)
    except OSError as error:
        raise PhotoError(f"The file cannot be read: {error.strerror}.") from error
    if b"mdat" not in boxes or recovery.has_index(boxes):
        return _read_video(path, b"", any(box.is_truncated for box in boxes.values()))
    rebuilt_index = b""
    if camera_header:
        rebuilt_index = recovery.rebuild_index(path, boxes[b"mdat"], camera_header)
    try:
        # If only the end of the index is missing, the rest may list every frame.
        return _read_video(path, rebuilt_index, is_truncated=True)
    except PhotoError as error:
        raise PhotoError(GOPRO_NO_INDEX_MESSAGE if camera_header else NO_INDEX_MESSAGE) from error


def _read_video(path: Path, rebuilt_index: bytes, is_truncated: bool) -> Video:
    with open_video(path, rebuilt_index) as (container, stream):
        rows = (
            (entry.timestamp, entry.pos - len(rebuilt_index), entry.size, entry.is_keyframe)
            for entry in stream.index_entries
            if not entry.is_discard
        )
        index_table: np.ndarray = np.fromiter(rows, np.dtype((np.int64, 4)))
        timestamps, positions, sizes, is_keyframe = index_table.T
        readable_count = int((positions + sizes <= path.stat().st_size).sum())
        if not readable_count or not stream.time_base:
            raise PhotoError("The video is cut off before its first frame.")
        offsets = (timestamps - timestamps[0]) * float(stream.time_base)
        frame_interval = float(np.median(np.diff(offsets))) if len(offsets) > 1 else 1.0
        pixel_count = stream.cctx.width * stream.cctx.height
        if frame_interval <= 0 or not 0 < pixel_count <= MAX_PIXELS:
            raise PhotoError(UNREADABLE_MESSAGE)
        if offsets[-1] > MAX_DURATION_SECONDS:
            hours = MAX_DURATION_SECONDS // 3600
            raise PhotoError(f"The video is too long: the limit is {hours} hours.")
        fixes = _read_gopro_fixes(container)
        # A GoPro writes its local time as `creation_time`, so the satellites' time is preferred.
        clock = {offset: fix.seconds for offset, (fix, _) in fixes.items()}
        creation_time = container.metadata.get("creation_time", "")
        clock = clock or _parse_creation_time(creation_time)
        with path.open("rb") as file:
            file.seek(positions[0])
            identity = file.read(sizes[0])
        # A GoPro's first frame is unique, but exports can start with the same title.
        if not recovery.list_metadata_streams(container):
            identity += creation_time.encode()
            identity += sizes[offsets < _FINGERPRINT_SECONDS].tobytes()
        return Video(
            path=path,
            fingerprint=hashlib.sha256(identity).hexdigest()[:24],
            duration=offsets[readable_count - 1] + frame_interval,
            is_cut_off=is_truncated or readable_count < len(offsets),
            rebuilt_index=rebuilt_index,
            frame_interval=frame_interval,
            pixel_count=pixel_count,
            keyframe_offsets=np.union1d(offsets[:1], offsets[is_keyframe > 0]),
            is_spherical=_is_equirectangular(stream),
            clock_offsets=np.array(list(clock)),
            clock_seconds=np.array(list(clock.values())),
            embedded_track=Track.from_fixes([(*fix, segment) for fix, segment in fixes.values()]),
        )


def _is_equirectangular(stream: VideoStream) -> bool:
    """Return whether the stream is tagged so. Raises PhotoError for another 360 projection."""
    side_data = stream.cctx.coded_side_data
    if "spherical" not in side_data:
        return False
    # AVSphericalMapping starts with its projection, in which 0 is equirectangular.
    if any(side_data["spherical"][:_SPHERICAL_PROJECTION_BYTES]):
        raise PhotoError("The video has another 360 projection. Export it as equirectangular.")
    return True


def _parse_creation_time(text: str) -> dict[float, float]:
    """Return the epoch time of offset 0 as a clock, or an empty clock if it is missing or unset."""
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        if time.year >= FIRST_YEAR:
            return {0.0: time.replace(tzinfo=time.tzinfo or UTC).timestamp()}
    return {}


def _read_gopro_fixes(container: InputContainer) -> dict[float, tuple[GpsFix, int]]:
    """Return by offset a fix for each GPMF packet that has a lock, and the index of its segment.

    Packets last a second. One without a lock ends a segment.
    """
    fixes = {}
    segment = 0
    for stream in recovery.list_metadata_streams(container):
        select_stream(container, stream)
        with suppress(av.FFmpegError):  # The rest of the file is cut off.
            for packet in container.demux(stream):
                if packet.pts is not None and (fix := parse_first_fix(bytes(packet))):
                    fixes[float(packet.pts * packet.time_base)] = (fix, segment)
                else:
                    segment += 1
    return fixes
