"""GPS fixes in GoPro's metadata format, GPMF: https://github.com/gopro/gpmf-parser."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

# A fix of 2 dimensions can be over 100 m off. GoPro calls a dilution of precision below 5 good.
MIN_FIX_DIMENSIONS = 3
MAX_DILUTION = 10
_GPS9_EPOCH_SECONDS = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
_HEADER = struct.Struct(">4sBBH")
_GPS5 = struct.Struct(">5l")
_GPS9 = struct.Struct(">7l2H")


class GpsFix(NamedTuple):
    """A position in degrees, at the epoch time `seconds` of the satellites."""

    seconds: float
    lat: float
    lon: float


def parse_first_fix(payload: bytes) -> GpsFix | None:
    """Return the first GPS sample of one packet, or None if it has no lock or is malformed."""
    streams = [
        dict(_iterate_entries(stream))
        for device in _find_values(payload, b"DEVC")
        for stream in _find_values(device, b"STRM")
    ]
    # HERO11 writes both streams. GPS9 has a time and a lock for each sample.
    for key, parse in ((b"GPS9", _parse_gps9), (b"GPS5", _parse_gps5)):
        for stream in streams:
            if key in stream:
                with suppress(KeyError, ValueError, ZeroDivisionError, struct.error):
                    return parse(stream)
    return None


def _parse_gps5(stream: dict[bytes, bytes]) -> GpsFix | None:
    lat, lon, *_ = _scale_sample(_GPS5, stream[b"GPS5"], stream[b"SCAL"])
    dimensions = int.from_bytes(stream[b"GPSF"])
    dilution = int.from_bytes(stream.get(b"GPSP", b"")) / 100
    if dimensions < MIN_FIX_DIMENSIONS or dilution > MAX_DILUTION:
        return None
    time = datetime.strptime(stream[b"GPSU"].decode(), "%y%m%d%H%M%S.%f")
    return GpsFix(time.replace(tzinfo=UTC).timestamp(), lat, lon)


def _parse_gps9(stream: dict[bytes, bytes]) -> GpsFix | None:
    sample = _scale_sample(_GPS9, stream[b"GPS9"], stream[b"SCAL"])
    lat, lon, *_, days, seconds, dilution, dimensions = sample
    if dimensions < MIN_FIX_DIMENSIONS or dilution > MAX_DILUTION:
        return None
    return GpsFix(_GPS9_EPOCH_SECONDS + days * 86_400 + seconds, lat, lon)


def _scale_sample(layout: struct.Struct, samples: bytes, scales: bytes) -> list[float]:
    values = layout.unpack_from(samples)
    divisors = struct.unpack(f">{len(values)}l", scales)
    return [value / divisor for value, divisor in zip(values, divisors, strict=True)]


def _find_values(content: bytes, key: bytes) -> list[bytes]:
    return [value for entry_key, value in _iterate_entries(content) if entry_key == key]


def _iterate_entries(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the key and the value of each entry. Values are padded to four bytes."""
    offset = 0
    while offset + _HEADER.size <= len(content):
        key, _, sample_size, sample_count = _HEADER.unpack_from(content, offset)
        start = offset + _HEADER.size
        length = sample_size * sample_count
        yield key, content[start : start + length]
        offset = start + length + -length % 4
