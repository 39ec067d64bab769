"""Correcting and deleting the photos that a study already has. Originals are never changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from django.contrib.gis.geos import Point

from pipeline.errors import PhotoError, SidewalkError
from pipeline.imagery.sequences import count_overlapping_photos
from pipeline.tables.metadata import open_metadata, parse_metadata_overrides
from sidewalk_app.core import media
from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies import clocks, deletion, ingest, photo_metadata, photo_store, store
from sidewalk_app.studies.file_outcomes import SET_ASIDE, UPDATED, FileOutcome, sort_outcomes
from sidewalk_app.studies.models import EXCLUDED, Photo, Study
from sidewalk_app.studies.reframing import get_framing

# Moving a photo or setting its time reads its file again, within the request.
MAX_REREAD_COUNT = 2000
AMBIGUOUS_NAME = "Several photos have this name, so the table changed none of them."


def move_photos(study: Study, photo_ids: Sequence[int], lat: float, lon: float) -> int:
    """Give these photos one position, and return their number. They keep their results."""
    if (lat, lon) == (0, 0):
        raise SidewalkError("lat and lon cannot both be 0, which means no position.")
    return _edit_photos(study, photo_ids, {"lat": lat, "lon": lon})


def set_photo_times(study: Study, photo_ids: Sequence[int], captured_at: datetime) -> int:
    """Give these photos one confirmed time, and return their number. A naive time is local."""
    return _edit_photos(study, photo_ids, {"captured_at": captured_at})


def add_to_photo_times(study: Study, photo_ids: Sequence[int], minutes: int) -> int:
    """Add `minutes` to the current times of these photos. Return how many have a time of day."""
    with store.lock_study(study):
        ids_by_shift = defaultdict(list)
        for batch in split_into_batches(photo_ids):
            for pk, shift in study.photos.filter(pk__in=batch).values_list("pk", "clock_shift"):
                ids_by_shift[shift or 0].append(pk)
        if any(abs(shift + minutes) > clocks.MAX_SHIFT_HOURS * 60 for shift in ids_by_shift):
            raise SidewalkError(f"A clock is shifted by {clocks.MAX_SHIFT_HOURS:,} hours at most.")
        return sum(
            clocks.shift_photo_times(study, ids, shift + minutes)
            for shift, ids in ids_by_shift.items()
        )


def delete_photos(study: Study, photo_ids: Sequence[int]) -> int:
    """Delete these photos with their results, corrections and copies. Return their number."""
    photo_count = 0
    file_names = []
    with store.lock_study(study):
        for batch in split_into_batches(photo_ids):
            photos = list(study.photos.filter(pk__in=batch).only("stored"))
            file_names += photo_store.list_stored_files(photos)
            view_keys = study.sideviews.filter(photo__in=batch).values("key")
            study.corrections.filter(sideview_key__in=view_keys).delete()
            photo_store.delete_photos(study, photos)
            photo_count += len(photos)
    deletion.delete_unreferenced_files(study.pk, file_names)
    return photo_count


def update_overlap_count(study: Study) -> None:
    """Count again the photos that may repeat people, which any edit may change."""
    views = study.sideviews.filter(side__in=("left", "flat")).exclude(status=EXCLUDED)
    views = views.filter(photo__captured_at__contains="T").exclude(photo__path="")
    rows = [
        (lat, lon, ingest.parse_epoch_seconds(captured_at))
        for lat, lon, captured_at in views.values_list("lat", "lon", "photo__captured_at")
    ]
    positions = pd.DataFrame(rows, columns=["lat", "lon", "seconds"], dtype=float)
    Study.objects.filter(pk=study.pk).update(overlapping=count_overlapping_photos(positions))


def list_photo_names(study: Study) -> list[str]:
    """Return the distinct names by which a metadata table can name the study's photos."""
    return list(study.photos.exclude(path="").values_list("file", flat=True).distinct())


def apply_metadata_table(study: Study, path: Path) -> ingest.IngestResult:
    """Apply the table `path` to the study's photos. Raises SidewalkError if it names none.

    A panorama whose direction or projection changes is analyzed again.
    """
    table = open_metadata(path)
    photos = list(study.photos.exclude(path=""))
    name_counts = Counter(photo.file for photo in photos)
    overrides_by_name = parse_metadata_overrides(table, name_counts)
    framing_by_id = {photo.pk: get_framing(photo) for photo in photos}
    edited = [
        photo
        for photo in photos
        if photo.file in overrides_by_name and name_counts[photo.file] == 1
    ]
    for photo in edited:
        _apply_overrides(study, photo, overrides_by_name[photo.file])
    dropped_correction_count = ingest.save_edited_photos(study, photos, edited, framing_by_id)
    outcomes = [
        FileOutcome(name=name, outcome=UPDATED, detail="")
        if name_counts[name] == 1
        else FileOutcome(name=name, outcome=SET_ASIDE, detail=AMBIGUOUS_NAME)
        for name in overrides_by_name
    ]
    return ingest.IngestResult(
        found=0,
        new=0,
        not_in_table=len(name_counts) - len(overrides_by_name),
        thinned=0,
        unread_columns=tuple(table.unread),
        dropped_corrections=dropped_correction_count,
        extra_columns=tuple(table.extra_cells),
        files=tuple(sort_outcomes(outcomes)),
    )


def _edit_photos(study: Study, photo_ids: Sequence[int], overrides: dict[str, Any]) -> int:
    if len(photo_ids) > MAX_REREAD_COUNT:
        raise SidewalkError(
            f"Select at most {MAX_REREAD_COUNT:,} photos, or upload a metadata table for more."
        )
    with store.lock_study(study):
        current_photos = study.photos.in_bulk(photo_ids)
        if any(not photo.path for photo in current_photos.values()):
            raise SidewalkError("Imported views have no file. Correct their table, and import it.")
        edited = [copy(photo) for photo in current_photos.values()]
        for photo in edited:
            if "captured_at" in overrides:
                photo.clock_shift = None
            _apply_overrides(study, photo, overrides)
            if "captured_at" in overrides and photo.clock_doubt:
                clocks.update_time(photo, study.weekend, clock_shift=0)
        photo_store.update_photos(study, current_photos, edited, reframed=[])
    return len(edited)


def _apply_overrides(study: Study, photo: Photo, overrides: dict[str, Any]) -> None:
    """Assign `overrides` and reload the metadata, or without a file only the position and time."""
    photo_metadata.update_overrides(photo, overrides)
    with suppress(PhotoError), media.open_original(photo.path, photo.stored) as path:
        if photo.is_panorama is not None and ingest.reload_metadata(photo, path, study):
            return
    if "lat" in overrides and (overrides["lat"], overrides["lon"]) != (0, 0):
        photo.location = Point(overrides["lon"], overrides["lat"], srid=4326)
    if "captured_at" in overrides:
        photo.clock_doubt = ""
        clocks.set_time(photo, overrides["captured_at"], study.weekend)
    elif "T" in photo.captured_at:
        clocks.update_time(photo, study.weekend)
