"""Adding a directory of photos and videos to a study."""

import hashlib
from collections import defaultdict
from collections.abc import Container
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from django.conf import settings
from django.template.defaultfilters import pluralize
from tqdm import tqdm

from pipeline.errors import PhotoError, SidewalkError
from pipeline.imagery.files import compute_content_digest, find_photos, is_video
from pipeline.imagery.sampling import Sampling, thin_by_distance
from pipeline.imagery.sequences import compute_street_yaws, count_overlapping_photos
from pipeline.imagery.survey import Survey
from pipeline.tables.metadata import open_metadata, parse_metadata_overrides
from pipeline.tables.table import format_unread_columns
from sidewalk_app.studies import (
    clocks,
    deletion,
    file_outcomes,
    photo_store,
    reframing,
    services,
    store,
)
from sidewalk_app.studies.file_outcomes import FileOutcome
from sidewalk_app.studies.models import Photo, Sideview, Status, Study
from sidewalk_app.studies.photo_metadata import (
    get_stated_time,
    load_metadata,
    store_copy,
    update_overrides,
)
from sidewalk_app.studies.reanalysis import get_file_signature
from sidewalk_app.studies.reframing import get_framing
from sidewalk_app.studies.survey_files import (
    FRAME_PREFIX,
    IngestFile,
    ProgressCallback,
    SurveyFiles,
    collect_files,
)
from sidewalk_app.studies.tilt import keep_estimated_tilt

DEFAULT_SURVEY = Survey()


class IngestInput(NamedTuple):
    """The relative name of each file, and what the metadata table says, by relative name."""

    names_by_path: dict[Path, str]
    overrides_by_name: dict[str, dict[str, Any]]
    has_table: bool
    unread_columns: tuple[str, ...]
    extra_columns: tuple[str, ...] = ()

    def list_files(self) -> list[IngestFile]:
        """Return each file with its row of the metadata table."""
        return [
            IngestFile(path, name, name, self.overrides_by_name.get(name))
            for path, name in self.names_by_path.items()
        ]


@dataclass(frozen=True)
class IngestResult:
    """The counts of an ingest. The field names are the keys of the upload API's result.

    `found` and `not_in_table` count files. `new` and `thinned` count distinct photos, and a
    video's frames are photos. `files` says what happened to each file.
    """

    found: int
    new: int
    not_in_table: int
    thinned: int
    unread_columns: tuple[str, ...]
    dropped_corrections: int
    extra_columns: tuple[str, ...] = ()
    files: tuple[FileOutcome, ...] = ()
    notes: tuple[str, ...] = ()

    def format_summary(self) -> str:
        """Return the number of files and of new photos, and of files with each outcome."""
        counts = file_outcomes.format_outcome_counts(self.files)
        if not self.found:
            return f"Photos in the table: {counts}."
        found_text = f"{self.found:,} file{pluralize(self.found)} found"
        # `new` counts frames, so it could exceed the number of files.
        if any(is_video(Path(file["name"])) for file in self.files):
            return f"{found_text}: {counts}."
        return f"{found_text}, {self.new:,} new. Files: {counts}."

    def format_notes(self, table_name: str) -> list[str]:
        """Return a sentence for each kind of data that was left out, kept as text or removed.

        `table_name` is the file name of the metadata table, if there was one.
        """
        notes = list(self.notes)
        if self.thinned:
            subject = f"{self.thinned:,} photo{pluralize(self.thinned, ' was,s were')}"
            notes.append(f"{subject} left out, as too near another of the same period.")
        if self.not_in_table:
            subject = f"{self.not_in_table:,} file{pluralize(self.not_in_table, ' is,s are')}"
            notes.append(f"{subject} not in {table_name}.")
        if self.extra_columns:
            headers = ", ".join(self.extra_columns)
            notes.append(f"{table_name}: these extra columns were kept as text: {headers}.")
        if self.unread_columns:
            notes.append(format_unread_columns(table_name, self.unread_columns))
        if self.dropped_corrections:
            notes.append(
                f"Removed corrections: {self.dropped_corrections:,}. Their panoramas have a "
                "new crop, tilt or projection, so the boxes no longer fit."
            )
        return notes


def list_photo_files(directory: Path) -> dict[Path, str]:
    """Return each photo's absolute path and its relative name. `directory` may be one file."""
    if not directory.exists():
        raise SidewalkError(f"There is no folder {directory}.")
    root = directory.resolve()
    if not root.is_dir():
        return {root: _replace_surrogates(root.name)}
    return {
        path: _replace_surrogates(path.relative_to(root).as_posix()) for path in find_photos(root)
    }


def read_input(directory: Path, metadata: Path | None, *, uploaded: bool = False) -> IngestInput:
    """List the photos and parse the table `metadata`, without opening any photo.

    Raises SidewalkError if there is no photo, or if the table is invalid or ambiguous.
    """
    names_by_path = list_photo_files(directory)
    if not names_by_path:
        if uploaded:
            raise SidewalkError(
                "There are no photos in the upload. Send tracks and sidecars with their photos."
            )
        raise SidewalkError(f"There are no photos in {directory}.")
    if metadata is None:
        return IngestInput(names_by_path, {}, has_table=False, unread_columns=())
    table = open_metadata(metadata)
    overrides = parse_metadata_overrides(table, names_by_path.values())
    return IngestInput(
        names_by_path,
        overrides,
        has_table=True,
        unread_columns=tuple(table.unread),
        extra_columns=tuple(table.extra_cells),
    )


def ingest_directory(
    study: Study,
    directory: Path,
    metadata: Path | None = None,
    *,
    thin: bool = False,
    uploaded: bool = False,
    survey: Survey = DEFAULT_SURVEY,
    report_progress: ProgressCallback = lambda text, fraction: None,
) -> IngestResult:
    """Add the new photos of `directory` as pending, and update the known ones, in one transaction.

    `metadata` is the path of a metadata table. `thin` applies the study's spacing to new photos.
    `survey` places videos, and photos that have no position.
    The files are copied into the storage if they are `uploaded`, or if workers may run on other
    machines. Settings that were assigned to `study` are saved with the photos.
    """
    services.check_data_kind(study)
    ingest_input = read_input(directory, metadata, uploaded=uploaded)
    survey_files = collect_files(study, ingest_input.list_files(), survey, report_progress)
    stored_photos = list(study.photos.exclude(path="")) if study.pk else []
    framing_by_id = {photo.pk: get_framing(photo) for photo in stored_photos}
    reader = _PhotoReader(study, stored_photos, uploaded=uploaded)
    reader.read_files(survey_files.files, report_progress)
    read_photos = reader.get_read_photos()

    replaced_ids = _find_replaced_ids(study, stored_photos, read_photos)
    replaced_ids |= _find_mended_ids(stored_photos, reader, survey_files.duplicate_names)
    photos = [photo for photo in reader.photos_by_digest.values() if photo.pk not in replaced_ids]
    positions = _build_position_table(photos)
    _assign_street_yaws(photos, positions, read_digests=reader.paths_by_digest.keys())
    is_kept = np.ones(len(photos), bool)
    if thin and not survey.position:
        is_kept = _thin_photos(study, photos, positions)
    changes = _PhotoChanges(
        new=[photo for photo, keep in zip(photos, is_kept, strict=True) if keep and not photo.pk],
        known=[photo for photo in read_photos if photo.pk],
        reframed=[
            photo for photo in photos if photo.pk and get_framing(photo) != framing_by_id[photo.pk]
        ],
        replaced_ids=replaced_ids,
        loaded_ids=set(framing_by_id),
        overlap_count=count_overlapping_photos(positions[is_kept]),
    )

    replaced_names = {photo.file for photo in stored_photos if photo.pk in replaced_ids}
    outcomes = _list_outcomes(reader, survey_files, changes.new, replaced_names)

    study.problem = ""
    if study.pk is None:
        services.save_settings(study)  # The storage names of the copies contain the study's id.
    with deletion.delete_files_if_study_deleted(study.pk):
        copied_photos = [*changes.new, *changes.known]
        if not uploaded and not settings.COPY_PHOTO_DIRECTORIES:
            copied_photos = list(filter(_is_frame, copied_photos))
        for index, photo in enumerate(copied_photos):
            report_progress("Storing the photos.", index / len(copied_photos))
            store_copy(photo, reader.paths_by_digest[photo.digest], study)
        report_progress("Adding the photos to the study.", None)
        dropped_correction_count = _save_changes(study, changes)
    survey_files.delete_frames()

    file_count = len(ingest_input.names_by_path)
    unmatched_count = file_count - len(ingest_input.overrides_by_name)
    return IngestResult(
        found=file_count,
        new=len(changes.new),
        not_in_table=unmatched_count if ingest_input.has_table else 0,
        thinned=int((~is_kept).sum()),
        unread_columns=ingest_input.unread_columns,
        dropped_corrections=dropped_correction_count,
        extra_columns=ingest_input.extra_columns,
        files=tuple(outcomes),
        notes=tuple(survey_files.notes),
    )


def save_edited_photos(
    study: Study, photos: list[Photo], edited: list[Photo], framing_by_id: dict[int, tuple]
) -> int:
    """Save `edited`, a subset of the study's `photos`. Return the number of dropped corrections.

    `framing_by_id` is each photo's `get_framing` before the edits.
    """
    positions = _build_position_table(photos)
    _assign_street_yaws(photos, positions, read_digests=())
    changes = _PhotoChanges(
        new=[],
        known=edited,
        reframed=[photo for photo in photos if get_framing(photo) != framing_by_id[photo.pk]],
        replaced_ids=set(),
        loaded_ids=set(framing_by_id),
        overlap_count=count_overlapping_photos(positions),
    )
    return _save_changes(study, changes)


def reload_metadata(photo: Photo, path: Path, study: Study) -> bool:
    """Load the metadata of `photo`, unless its content was readable before and is not now.

    Returns whether it was loaded.
    """
    reloaded = copy(photo)
    load_metadata(reloaded, path, study)
    keep_estimated_tilt(reloaded, photo)
    if reloaded.is_panorama is None and photo.is_panorama is not None:
        return False
    vars(photo).update(vars(reloaded))
    return True


class _PhotoReader:
    """Reads files into Photo objects in memory: stored ones if the content is known, else new."""

    def __init__(self, study: Study, stored_photos: list[Photo], *, uploaded: bool) -> None:
        self._study = study
        self._is_upload = uploaded
        self._digests_by_signature = {
            (photo.path, photo.file_signature): photo.digest for photo in stored_photos
        }
        # The stored photos, and then the new ones.
        self.photos_by_digest = {photo.digest: photo for photo in stored_photos}
        # The file from which each photo was read.
        self.paths_by_digest: dict[str, Path] = {}
        self.read_files_with_photos: list[tuple[IngestFile, Photo]] = []

    def get_read_photos(self) -> list[Photo]:
        return [self.photos_by_digest[digest] for digest in self.paths_by_digest]

    def read_files(self, files: list[IngestFile], report_progress: ProgressCallback) -> None:
        progress_bar = tqdm(files, "Reading", unit=" photos", delay=1, disable=None)
        for index, file in enumerate(progress_bar):
            report_progress("Reading the photos.", index / len(files))
            photo = self._read_failed_video(file) if file.problem else self._read_file(file)
            self.read_files_with_photos.append((file, photo))

    def _read_file(self, file: IngestFile) -> Photo:
        path = file.path
        signature = get_file_signature(path)
        digest = self._digests_by_signature.get((str(path), signature)) or _compute_digest(path)
        photo = self.photos_by_digest.setdefault(digest, Photo(digest=digest, file=file.name))
        if digest in self.paths_by_digest and file.overrides is None:
            # The duplicate's directory may hold the photo's sidecar.
            reload_metadata(photo, path, self._study)
            return photo
        origin = file.origin or self._get_origin(path, digest)
        is_moved = not (photo.stored or Path(photo.path).exists())
        if not photo.pk or photo.path == origin or is_moved or file.origin:
            photo.file = file.name
            photo.path = origin
            photo.file_signature = signature
        update_overrides(photo, file.overrides or {})
        reload_metadata(photo, path, self._study)
        self.paths_by_digest[digest] = path
        return photo

    def _read_failed_video(self, file: IngestFile) -> Photo:
        """Return a failed photo that lists the video. Hashing its content could take minutes."""
        digest = hashlib.sha256(f"{file.name}\0{file.problem}".encode()).hexdigest()
        photo = Photo(digest=digest, file=file.name, status=Status.FAILED, problem=file.problem)
        photo.path = self._get_origin(file.path, digest)
        self.paths_by_digest[digest] = file.path
        return self.photos_by_digest.setdefault(digest, photo)

    def _get_origin(self, path: Path, digest: str) -> str:
        """An upload replaces no analyzed photo of its name, because cameras reuse file names."""
        return f"upload:{digest}" if self._is_upload else _replace_surrogates(str(path))


@dataclass(frozen=True)
class _PhotoChanges:
    """What an ingest will write, computed before it locks the study."""

    new: list[Photo]
    # Stored photos that were read again.
    known: list[Photo]
    # Stored photos whose views have another crop, tilt or direction now.
    reframed: list[Photo]
    replaced_ids: set[int]
    # The photos that the study had when the ingest began.
    loaded_ids: set[int]
    overlap_count: int


def _save_changes(study: Study, changes: _PhotoChanges) -> int:
    """Commit the settings and `changes`. Return the number of corrections that were dropped."""
    with store.lock_study(study):
        services.save_settings(study)
        current_photos = study.photos.exclude(path="").in_bulk()
        # Another ingest may have replaced some of the photos since they were loaded.
        known = [photo for photo in changes.known if photo.pk in current_photos]
        reframed = [photo for photo in changes.reframed if photo.pk in current_photos]
        # A worker may have estimated a tilt since the photos were loaded.
        for photo in (*known, *reframed):
            keep_estimated_tilt(photo, current_photos[photo.pk])
        replaced = [current_photos[pk] for pk in changes.replaced_ids if pk in current_photos]
        _refresh_times([*changes.new, *known, *reframed], current_photos, study.weekend)
        obsolete_files = photo_store.list_stored_files([*replaced, *reframed])
        photo_store.delete_photos(study, replaced)
        dropped_correction_count = reframing.move_corrections(
            study, [(current_photos[photo.pk], photo) for photo in reframed]
        )
        photo_store.update_photos(study, current_photos, known, reframed)
        photo_store.add_photos(study, changes.new)
        overlap_count = changes.overlap_count
        if current_photos.keys() != changes.loaded_ids:
            positions = _build_position_table(list(study.photos.exclude(path="")))
            overlap_count = count_overlapping_photos(positions)
        Study.objects.filter(pk=study.pk).update(overlapping=overlap_count)
        clocks.propagate_clock_doubt(study)
    deletion.delete_unreferenced_files(study.pk, obsolete_files)
    return dropped_correction_count


def _assign_street_yaws(
    photos: list[Photo], positions: pd.DataFrame, read_digests: Container[str]
) -> None:
    """Assign each panorama's `street_yaw` from its neighbors, unless a provider has stated it."""
    for photo, yaw in zip(photos, compute_street_yaws(positions), strict=True):
        street_yaw = yaw if photo.is_panorama else 0.0
        is_changed = "street_yaw" not in photo.metadata_overrides and street_yaw != photo.street_yaw
        # Views cannot be cut from a missing file, so its photo keeps its views and their results.
        if is_changed and (photo.digest in read_digests or _is_file_available(photo)):
            photo.street_yaw = street_yaw


def _thin_photos(study: Study, photos: list[Photo], positions: pd.DataFrame) -> np.ndarray:
    """Return a mask of the stored photos, and of new ones far enough from those of their period."""
    points = positions[["lat", "lon"]].assign(period=[photo.period for photo in photos])
    # An unreadable file is kept, so that it is listed, and it excludes no other photo.
    points.loc[[photo.is_panorama is None for photo in photos], ["lat", "lon"]] = np.nan
    # Frames have their own spacing.
    is_kept = np.array([bool(photo.pk) or _is_frame(photo) for photo in photos])
    spacing = Sampling(**study.sampling).spacing
    is_kept[~is_kept] = thin_by_distance(points[~is_kept], spacing, points[is_kept])
    return is_kept


def _replace_surrogates(name: str) -> str:
    """Replace the undecodable bytes of a file name, which a database cannot store, with "?"."""
    return name.encode(errors="replace").decode()


def _compute_digest(path: Path) -> str:
    """Return the digest of the file's content, or of its path if it cannot be read."""
    try:
        return compute_content_digest(path)
    except PhotoError:
        return hashlib.sha256(bytes(path)).hexdigest()


def _is_file_available(photo: Photo) -> bool:
    """Return whether a stored photo's file can be read again, unchanged."""
    return bool(photo.stored) or get_file_signature(Path(photo.path)) == photo.file_signature


def _refresh_times(
    photos: list[Photo], current_photos: dict[int, Photo], weekend: list[int]
) -> None:
    """Apply the stored weekend and clock shifts, which may have changed during the reading."""
    for photo in photos:
        if "T" in photo.captured_at:
            current = current_photos.get(photo.pk, photo)
            clock_shift = current.clock_shift
            if get_stated_time(photo) != get_stated_time(current):
                clock_shift = None
            clocks.update_time(photo, weekend, clock_shift=clock_shift)


def _find_replaced_ids(
    study: Study, stored_photos: list[Photo], read_photos: list[Photo]
) -> set[int]:
    """Return the ids of the photos whose file has been repaired or edited.

    A file with the same path and another capture time does not replace an analyzed photo.
    """
    if not stored_photos:
        return set()
    read_digests = {photo.digest for photo in read_photos}
    read_photos_by_path = {photo.path: photo for photo in read_photos}
    done_views = Sideview.objects.filter(study=study.pk, tally__isnull=False)
    analyzed_ids = set(done_views.values_list("photo", flat=True))
    replaced_ids = set()
    for photo in stored_photos:
        successor = read_photos_by_path.get(photo.path)
        if successor is None or photo.digest in read_digests:
            continue
        capture_minute = photo.captured_at[: len("YYYY-MM-DDTHH:MM")]
        if photo.pk not in analyzed_ids or capture_minute in successor.captured_at:
            replaced_ids.add(photo.pk)
    return replaced_ids


def _find_mended_ids(
    stored_photos: list[Photo], reader: _PhotoReader, duplicate_names: list[str]
) -> set[int]:
    """Return the ids of failed photos whose name now belongs to another file.

    Cameras reuse names, so a failed photo that has a time is mended only by one of that time.
    """
    times_by_name: dict[str, set[str]] = {name: set() for name in duplicate_names}
    for file, photo in reader.read_files_with_photos:
        # An uploaded file that is also unreadable may be another file of the same name.
        if photo.is_panorama is not None or file.problem:
            times_by_name.setdefault(file.input_name, set()).add(photo.captured_at)
    return {
        photo.pk
        for photo in stored_photos
        if photo.status == Status.FAILED
        and photo.file in times_by_name
        and photo.digest not in reader.paths_by_digest
        and (photo.is_panorama is None or photo.captured_at in times_by_name[photo.file])
    }


def _list_outcomes(
    reader: _PhotoReader, survey_files: SurveyFiles, new: list[Photo], replaced_names: set[str]
) -> list[FileOutcome]:
    """Return the outcome of each input file. Call it before the `new` photos get their ids."""
    new_digests = {photo.digest for photo in new}
    seen_digests = set()
    outcomes: list[FileOutcome] = []
    frame_outcomes: dict[str, list[FileOutcome]] = defaultdict(list)
    for file, photo in reader.read_files_with_photos:
        detail = ""
        if photo.is_panorama is None:
            outcome, detail = file_outcomes.SET_ASIDE, photo.problem
        elif photo.pk or photo.digest in seen_digests:
            outcome, detail = file_outcomes.DUPLICATE, f"The same photo as {photo.file}."
            if photo.pk:
                detail = f"The study already has it, as {photo.file}."
        elif photo.digest not in new_digests:
            outcome, detail = file_outcomes.THINNED, "Too near another photo of its period."
        elif file.input_name in replaced_names:
            outcome, detail = file_outcomes.REPLACED, "It replaces an earlier file of this name."
        else:
            outcome = file_outcomes.ADDED
        seen_digests.add(photo.digest)
        row = FileOutcome(name=file.input_name, outcome=outcome, detail=detail)
        (frame_outcomes[file.input_name] if file.origin else outcomes).append(row)
    outcomes += [file_outcomes.merge_frame_outcomes(*item) for item in frame_outcomes.items()]
    return file_outcomes.sort_outcomes([*outcomes, *survey_files.list_outcomes()])


def _is_frame(photo: Photo) -> bool:
    return photo.path.startswith(FRAME_PREFIX)


def _build_position_table(photos: list[Photo]) -> pd.DataFrame:
    """Return each photo's `lat`, `lon`, epoch `seconds`, `heading` and `sequence`."""
    rows = [
        (*photo_store.get_lat_lon(photo), parse_epoch_seconds(photo.captured_at), photo.heading)
        for photo in photos
    ]
    positions = pd.DataFrame(rows, columns=["lat", "lon", "seconds", "heading"], dtype=float)
    return positions.assign(sequence=[photo.sequence for photo in photos])


def parse_epoch_seconds(captured_at: str) -> float | None:
    """Return None if there is no time of day. A time without an offset is read as UTC."""
    if "T" not in captured_at:
        return None
    capture_time = datetime.fromisoformat(captured_at)
    return capture_time.replace(tzinfo=capture_time.tzinfo or UTC).timestamp()
