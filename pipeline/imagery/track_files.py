"""Reading GPX, TCX and FIT files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import fitdecode
from defusedxml.ElementTree import fromstring

from pipeline.errors import SidewalkError
from pipeline.imagery.tracks import Track

MAX_TRACK_BYTES = 100_000_000
DEGREES_PER_SEMICIRCLE = 180 / 2**31

# Epoch seconds, latitude, longitude and the index of the segment within its file.
type Fix = tuple[float, float, float, int]


def merge_tracks(files: Sequence[list[Fix]]) -> Track | None:
    """Merge results of `read_fixes`, or return None. Where files overlap, the first is used."""
    merged: list[Fix] = []
    covered_ranges: list[tuple[float, float]] = []
    first_segment = 0
    for fixes in files:
        merged += [
            (seconds, lat, lon, first_segment + segment)
            for seconds, lat, lon, segment in fixes
            if not any(start <= seconds <= end for start, end in covered_ranges)
        ]
        covered_ranges.append((min(fixes)[0], max(fixes)[0]))
        first_segment += fixes[-1][3] + 1
    return Track.from_fixes(merged)


def read_fixes(path: Path) -> list[Fix]:
    """Return the fixes of a track. Raises SidewalkError, naming the file, if it has none."""
    try:
        if path.stat().st_size > MAX_TRACK_BYTES:
            limit = MAX_TRACK_BYTES // 10**6
            raise SidewalkError(f"{path.name} is too large: the limit is {limit} MB.")
        content = path.read_bytes()
        parse = _parse_fit if content[8:12] == b".FIT" else _parse_xml
        fixes = list(parse(content))
    except OSError as error:
        raise SidewalkError(f"{path.name} cannot be read: {error.strerror}.") from error
    except (ParseError, ValueError, LookupError) as error:
        raise SidewalkError(f"{path.name} is not a valid GPX, TCX or FIT file: {error}.") from error
    if Track.from_fixes(fixes) is None:
        raise SidewalkError(
            f"{path.name} has no point with both a position and a time. "
            "Export the recorded activity, not a planned route."
        )
    return fixes


def _parse_fit(content: bytes) -> Iterator[Fix]:
    """Yield the records that precede any damage, as a device that loses power leaves some."""
    options = {
        "check_crc": fitdecode.CrcCheck.DISABLED,
        "error_handling": fitdecode.ErrorHandling.IGNORE,
    }
    with suppress(fitdecode.FitError), fitdecode.FitReader(content, **options) as reader:
        for message in reader:
            if not isinstance(message, fitdecode.FitDataMessage) or message.name != "record":
                continue
            time, lat, lon = (
                message.get_value(name, fallback=None)
                for name in ("timestamp", "position_lat", "position_long")
            )
            if isinstance(time, datetime) and lat is not None and lon is not None:
                scale = DEGREES_PER_SEMICIRCLE
                yield time.timestamp(), lat * scale, lon * scale, 0


def _parse_xml(content: bytes) -> Iterator[Fix]:
    # Garmin Connect and Strava write spaces before the XML declaration of a TCX file.
    root: Element = fromstring(content.lstrip())
    for index, segment in enumerate(root.iterfind(".//{*}trkseg")):
        for point in segment.iterfind("{*}trkpt"):
            yield from _parse_fix(
                point.findtext("{*}time"), point.get("lat"), point.get("lon"), index
            )
    for point in root.iterfind(".//{*}Trackpoint"):
        lat = point.findtext("{*}Position/{*}LatitudeDegrees")
        lon = point.findtext("{*}Position/{*}LongitudeDegrees")
        yield from _parse_fix(point.findtext("{*}Time"), lat, lon, 0)


def _parse_fix(time: str | None, lat: str | None, lon: str | None, segment: int) -> Iterator[Fix]:
    """Yield the fix if it is complete. Both formats define a time without an offset as UTC."""
    if time and lat and lon:
        timestamp = datetime.fromisoformat(time.strip())
        seconds = timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp()
        yield seconds, float(lat), float(lon), segment
