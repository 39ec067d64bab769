"""Loading a photo's metadata from its file and its overrides, and storing a copy of the file."""

import re
from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path, PurePath
from typing import Any

from django.contrib.gis.geos import Point

from pipeline.errors import PhotoError
from pipeline.imagery.doubts import find_clock_doubt
from pipeline.imagery.exif import read_photo_info
from pipeline.imagery.photo import PhotoInfo
from pipeline.imagery.sidecars import read_sidecars
from pipeline.imagery.stitching import verify_projection
from pipeline.tables.metadata import ATTRIBUTES_KEY
from sidewalk_app.core import media
from sidewalk_app.studies import clocks
from sidewalk_app.studies.models import Photo, Status, Study

# The key of `metadata_overrides` that holds what a track or a fixed position gave a still photo.
# Every other override takes priority, so adding the photo again undoes no correction.
SURVEY_KEY = "survey"
# A prefix and a counter or a timestamp, as in "IMG_0042" and "cam2_20240709_120000".
_NUMBERED_NAME = re.compile(r"([A-Za-z]{1,20}(?:\d{1,2}(?=[_-]))?)[\d_ -]*\d")
# The fields of Photo that an ingest updates when it reads a file again.
METADATA_FIELDS = (
    "file",
    "path",
    "stored",
    "file_signature",
    "metadata_overrides",
    "attributes",
    "location",
    "captured_at",
    "period",
    "clock_doubt",
    "clock_shift",
    "heading",
    "is_panorama",
    "sphere",
    "sequence",
    "street_yaw",
    "source",
    "credit",
    "license",
)


def load_metadata(photo: Photo, path: Path, study: Study) -> None:
    """Assign the metadata of the file `path` to `photo`, whose `metadata_overrides` take priority.

    An unreadable file marks `photo` as failed, with `is_panorama` None. It runs no query, so that
    it can be called from any thread.
    """
    overrides: dict[str, Any] = dict(photo.metadata_overrides)
    overrides = overrides.pop(SURVEY_KEY, {}) | overrides
    # Sidecars are stored, so that adding the photo again without them loses nothing.
    sidecars = overrides.pop("sidecars", {}) | read_sidecars(path)
    if sidecars:
        photo.metadata_overrides = photo.metadata_overrides | {"sidecars": sidecars}
    # Only a provider sets these two.
    street_yaw = overrides.pop("street_yaw", None)
    provider_doubt = overrides.pop("doubt", "")
    captured_at = overrides.get("captured_at")
    if captured_at:
        overrides["captured_at"] = _parse_capture_time(captured_at)
    is_time_from_table = bool(captured_at) and street_yaw is None

    info = PhotoInfo().apply_overrides(overrides)
    try:
        info = read_photo_info(path, sidecars).apply_overrides(overrides)
        info = verify_projection(info, path)
        photo.is_panorama = info.panorama is not None
        photo.sphere = asdict(info.panorama) if info.panorama else None
        doubt = find_clock_doubt(info, path, study.weekend, trusted=is_time_from_table)
        photo.clock_doubt = doubt or provider_doubt
    except PhotoError as error:
        photo.status = Status.FAILED
        photo.problem = str(error)
        photo.is_panorama = None
    photo.location = None if info.lat is None else Point(info.lon, info.lat, srid=4326)
    clocks.set_time(photo, info.captured_at, study.weekend)
    photo.heading = info.heading
    photo.credit = info.credit
    photo.license = info.license
    photo.sequence = info.sequence or _name_camera(photo, info)
    photo.source = info.source or "folder"
    if street_yaw is not None and photo.is_panorama:
        photo.street_yaw = street_yaw


def _name_camera(photo: Photo, info: PhotoInfo) -> str:
    """Name the camera by its EXIF, or else by the directory and the prefix of numbered files."""
    size = f"{info.width}x{info.height}"
    if info.camera:
        return f"{info.camera} {size}"
    path = PurePath(photo.path if PurePath(photo.path).is_absolute() else photo.file)
    match = _NUMBERED_NAME.fullmatch(path.stem)
    return f"{PurePath(path.parent.name, match[1] if match else '', '*')} {size}"


def get_stated_time(photo: Photo) -> str | None:
    """Return the capture time that a table, a provider or the user gave, as ISO 8601."""
    return photo.metadata_overrides.get("captured_at")


def update_overrides(photo: Photo, overrides: dict[str, Any]) -> None:
    """Merge a table's `overrides` into `photo`. A new time cancels the shift of the old one."""
    fields: dict[str, Any] = {
        name: value.isoformat() if isinstance(value, date) else value
        for name, value in overrides.items()
    }
    _update_attributes(photo, fields.pop(ATTRIBUTES_KEY, {}))
    retained = dict(photo.metadata_overrides)
    if "captured_at" in fields and fields["captured_at"] != get_stated_time(photo):
        photo.clock_shift = None
        retained.pop("doubt", None)
    photo.metadata_overrides = retained | fields


def _update_attributes(photo: Photo, attributes: dict[str, str]) -> None:
    """Assign `attributes` to `photo`. Each replaces an earlier one of its name in any case."""
    new_names = {name.casefold() for name in attributes}
    retained = {
        name: value for name, value in photo.attributes.items() if name.casefold() not in new_names
    }
    photo.attributes = retained | attributes


def _parse_capture_time(text: str) -> datetime | date:
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)


def get_storage_name(study: Study, photo: Photo) -> str:
    """Return the name under which the storage keeps the copy of `photo` for `study`."""
    return f"photos/{study.pk}/{photo.digest[:2]}/{photo.digest}"


def store_copy(photo: Photo, path: Path, study: Study) -> None:
    """Copy the file `path` into the storage, which every worker reads, and assign `photo.stored`.

    An unreadable photo is skipped, and so is one whose copy exists.
    """
    if photo.is_panorama is None or (photo.stored and media.file_exists(photo.stored)):
        return
    name = get_storage_name(study, photo)
    with path.open("rb") as file:
        media.write_file(name, file)
    photo.stored = name
