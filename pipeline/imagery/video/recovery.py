"""Rebuilding the index of a GoPro clip that was cut off before the camera wrote it.

The index holds the codec's parameters and the frame rate, so these come from an intact clip of the
same camera. They are used only if the frames decode without error, and if the frame rate agrees
with the metadata packets, which the camera writes between the frames about once a second.
"""

import io
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Stream

from pipeline.imagery.video.boxes import Box, build_box, copy_boxes, find_boxes, iterate_boxes

# A GoPro's `mdat` starts with "GPRO", a length, the firmware's version and a serial number.
_CAMERA_HEADER_BYTES = 39
_MIN_MEDIA_BYTES = 4096
_MAX_UNIT_BYTES = 2**24
_CHECKED_FRAME_COUNT = 5
# The metadata of a second is written after its frames, with a delay that varies by a second.
_MAX_DRIFT_SECONDS = 1.5
_MAX_FRAME_COUNT_ERROR = 0.75
_MIN_METADATA_PACKET_COUNT = 3
_METADATA_KEY = b"DEVC\0"
_EMPTY_VERSION = bytes(4)


class _Codec(NamedTuple):
    """The access unit delimiter that starts each frame, and how to read a NAL unit's type."""

    delimiter: bytes
    type_shift: int
    type_mask: int
    slice_types: range
    keyframe_types: range


_CODECS = {
    "h264": _Codec(b"\0\0\0\x02\x09", 0, 0x9F, range(1, 6), range(5, 6)),
    "hevc": _Codec(b"\0\0\0\x03\x46", 1, 0x7F, range(22), range(16, 22)),
}


@dataclass
class _Samples:
    """The byte range of each sample of one stream. Keyframes are numbered from 1."""

    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    keyframe_numbers: list[int] = field(default_factory=list)


class PrefixedFile(io.RawIOBase):
    """A read-only view of `prefix` followed by `file`, which avoids copying gigabytes."""

    def __init__(self, prefix: bytes, file: io.BufferedReader) -> None:
        self._prefix = prefix
        self._file = file
        self._size = len(prefix) + file.seek(0, io.SEEK_END)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._prefix[self._position : self._position + len(buffer)]
        if not content:
            self._file.seek(self._position - len(self._prefix))
            content = self._file.read(len(buffer))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


def list_top_level_boxes(path: Path) -> dict[bytes, Box]:
    """Return by name the last top-level box of each type in the file `path`."""
    with path.open("rb") as file:
        return {box.name: box for box in iterate_boxes(file, 0, path.stat().st_size)}


def has_index(boxes: dict[bytes, Box]) -> bool:
    """Return whether the top-level `boxes` include a complete index."""
    return b"moov" in boxes and not boxes[b"moov"].is_truncated


def read_gopro_header(path: Path, boxes: dict[bytes, Box]) -> bytes:
    """Return the bytes that identify the GoPro that wrote `path`, or b"" for another camera."""
    if b"mdat" not in boxes:
        return b""
    with path.open("rb") as file:
        file.seek(boxes[b"mdat"].start)
        header = file.read(_CAMERA_HEADER_BYTES)
    # The length is left out, because it depends on the camera's mode.
    return header[8:] if header.startswith(b"GPRO") else b""


def list_metadata_streams(container: InputContainer) -> list[Stream]:
    """Return the streams that may hold GoPro's metadata."""
    return [stream for stream in container.streams.data if stream.name == "bin_data"]


def rebuild_index(path: Path, media: Box, camera_header: bytes) -> bytes:
    """Return the prefix that makes `path` an MP4, or b"" if no clip in its directory fits it.

    `media` is its `mdat` box.
    """
    for reference_path in sorted(path.parent.glob("*.mp4", case_sensitive=False)):
        with suppress(OSError, av.FFmpegError):
            boxes = list_top_level_boxes(reference_path)
            if not has_index(boxes) or read_gopro_header(reference_path, boxes) != camera_header:
                continue
            if index := _rebuild_from_reference(path, media, reference_path, boxes[b"moov"]):
                return index
    return b""


def _rebuild_from_reference(
    path: Path, media: Box, reference_path: Path, reference_index: Box
) -> bytes:
    # The size of `media` is only a placeholder until the camera writes the index.
    length = media.end if media.end - media.start > _MIN_MEDIA_BYTES else 0
    with (
        av.open(str(reference_path.absolute()), format="mp4") as reference,
        reference_path.open("rb") as reference_file,
        path.open("rb") as file,
        mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ) as content,
    ):
        video_streams = [stream for stream in reference.streams.video if stream.name in _CODECS]
        metadata_streams = list_metadata_streams(reference)
        if len(video_streams) != 1 or len(metadata_streams) != 1:
            return b""
        streams = (video_streams[0], metadata_streams[0])
        samples = _scan_samples(content, _CODECS[streams[0].name])
        if not _is_timing_consistent(*samples, *streams):
            return b""
        if not _is_decodable(content, samples[0], streams[0]):
            return b""
        track_boxes = find_boxes(reference_file, reference_index, b"trak")
        movie_header = _clear_times(copy_boxes(reference_file, reference_index, b"mvhd"))

        def build_prefix(shift: int) -> bytes:
            tracks = [
                _build_track(reference_file, track_boxes[stream.index], stream, rows, shift)
                for stream, rows in zip(streams, samples, strict=True)
            ]
            # The last box has a size of 0, so it contains the whole file.
            return build_box(b"moov", movie_header, *tracks) + b"\0\0\0\0mdat"

        # The index holds offsets that depend on its own length, which does not depend on them.
        return build_prefix(len(build_prefix(0)))


def _scan_samples(content: mmap.mmap, codec: _Codec) -> tuple[_Samples, _Samples]:
    """Find the complete frames and metadata packets. The bytes between them are audio."""
    frames = _Samples()
    packets = _Samples()
    pattern = re.compile(re.escape(codec.delimiter) + b"|" + _METADATA_KEY)
    position = 0
    while match := pattern.search(content, position):
        start = match.start()
        position = match.end()
        if match[0] == _METADATA_KEY:
            sample_size = int.from_bytes(content[start + 5 : start + 6])
            end = start + 8 + sample_size * int.from_bytes(content[start + 6 : start + 8])
            if end > len(content):
                break
            if packets.ends and packets.ends[-1] == start:  # Another device in the same packet.
                packets.ends[-1] = end
            elif frames.starts:  # Before the first frame, a Fusion writes its settings.
                packets.starts.append(start)
                packets.ends.append(end)
            position = end
        elif slices := list(_iterate_slices(content, start, codec)):
            unit_type, position = slices[-1]
            if position > len(content):
                break
            frames.starts.append(start)
            frames.ends.append(position)
            if unit_type in codec.keyframe_types:
                frames.keyframe_numbers.append(len(frames.starts))
    return frames, packets


def _iterate_slices(content: mmap.mmap, start: int, codec: _Codec) -> Iterator[tuple[int, int]]:
    """Yield the type and the end offset of each slice of the frame at `start`."""
    has_slice = False
    while start + 5 <= len(content):
        length = int.from_bytes(content[start : start + 4])
        unit_type = content[start + 4] >> codec.type_shift & codec.type_mask
        is_slice = unit_type in codec.slice_types
        if not 0 < length < _MAX_UNIT_BYTES or (has_slice and not is_slice):
            return
        start += 4 + length
        if is_slice:
            has_slice = True
            yield unit_type, start


def _get_sample_ticks(stream: Stream) -> int:
    """Return the typical duration of a sample, in units of the stream's `time_base`."""
    timestamps = [entry.timestamp for entry in stream.index_entries]
    return int(np.median(np.diff(timestamps))) if len(timestamps) > 1 else 0


def _is_timing_consistent(
    frames: _Samples, packets: _Samples, video_stream: Stream, metadata_stream: Stream
) -> bool:
    """Return whether counting frames and counting metadata packets give the same times."""
    frame_seconds, packet_seconds = (
        float(_get_sample_ticks(stream) * (stream.time_base or 0))
        for stream in (video_stream, metadata_stream)
    )
    if len(packets.starts) < _MIN_METADATA_PACKET_COUNT or not frame_seconds * packet_seconds:
        return False
    frame_times = np.searchsorted(frames.starts, packets.starts) * frame_seconds
    packet_times = np.arange(len(packets.starts)) * packet_seconds
    delays = frame_times - packet_times
    frame_count_error = abs(np.median(np.diff(delays))) / frame_seconds
    return bool(np.ptp(delays) <= _MAX_DRIFT_SECONDS and frame_count_error < _MAX_FRAME_COUNT_ERROR)


def _is_decodable(content: mmap.mmap, frames: _Samples, stream: Any) -> bool:
    """Return whether the first frames decode without error with the parameters of `stream`."""
    decoder: Any = av.CodecContext.create(stream.name, "r")
    decoder.extradata = stream.cctx.extradata
    decoder.options = {"err_detect": "explode"}
    decoder.thread_count = 1
    ranges = list(zip(frames.starts, frames.ends, strict=True))[:_CHECKED_FRAME_COUNT]
    packets = [av.Packet(content[start:end]) for start, end in ranges]
    decoded = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    return len(decoded) == _CHECKED_FRAME_COUNT and not any(frame.is_corrupt for frame in decoded)


def _clear_times(movie_header: bytes) -> bytes:
    """Return an `mvhd` box without the reference's times of creation and modification."""
    length = 16 if movie_header[8] else 8  # In version 1, each time has 64 bits.
    return movie_header[:12] + bytes(length) + movie_header[12 + length :]


def _build_track(
    reference_file: io.BufferedReader, track: Box, stream: Stream, samples: _Samples, shift: int
) -> bytes:
    """Return the reference's `track` with `samples`, which are `shift` bytes later in the view."""

    def copy_box(*names: bytes) -> bytes:
        return copy_boxes(reference_file, track, *names)

    def build_table(name: bytes, rows: Any, dtype: str = ">u4", header: bytes = b"") -> bytes:
        entries = np.array(rows, dtype).tobytes()
        return build_box(name, _EMPTY_VERSION, header, len(rows).to_bytes(4), entries)

    sample_table = build_box(
        b"stbl",
        copy_box(b"mdia", b"minf", b"stbl", b"stsd"),
        build_table(b"stts", [(len(samples.starts), _get_sample_ticks(stream))]),
        build_table(b"stss", samples.keyframe_numbers) if samples.keyframe_numbers else b"",
        build_table(b"stsc", [(1, 1, 1)]),
        build_table(b"stsz", np.subtract(samples.ends, samples.starts), header=bytes(4)),
        build_table(b"co64", np.add(samples.starts, shift), ">u8"),
    )
    media_headers = (copy_box(b"mdia", b"mdhd"), copy_box(b"mdia", b"hdlr"))
    media = build_box(b"mdia", *media_headers, build_box(b"minf", sample_table))
    return build_box(b"trak", copy_box(b"tkhd"), media)
