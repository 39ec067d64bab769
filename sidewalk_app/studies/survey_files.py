"""The files of an ingest: still photos placed by a survey, and frames in place of each video."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pipeline.errors import PhotoError, SidewalkError
from pipeline.imagery.exif import read_photo_info
from pipeline.imagery.files import is_video
from pipeline.imagery.photo import PhotoInfo
from pipeline.imagery.stitching import is_panoramic_frame
from pipeline.imagery.survey import VIDEO_SOURCE, Overrides, Survey, VideoPlan, plan_video
from pipeline.imagery.video.frames import Frame, extract_frames
from pipeline.imagery.video.probe import Video, probe_video
from sidewalk_app.studies import deletion
from sidewalk_app.studies.file_outcomes import DUPLICATE, THINNED, FileOutcome
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.photo_metadata import SURVEY_KEY
from sidewalk_app.studies.reanalysis import get_file_signature

# Takes a description of the current step, and the completed fraction of that step, if known.
ProgressCallback = Callable[[str, float | None], None]
# `Photo.path` of a frame is "video:FINGERPRINT:DURATION:OFFSET", and its file is a stored copy.
FRAME_PREFIX = "video:"
# Timestamps are whole seconds, so an interval timer's photos may seem this much too early.
TIME_STEP_TOLERANCE_SECONDS = 1
MAX_FRAME_COUNT = 100_000
DUPLICATE_VIDEO = (
    "The study already has this video. To take other frames from it, first delete its frames "
    "under All photos."
)
WITHIN_TIME_STEP = "Less than the time step after another photo."


@dataclass(frozen=True)
class IngestFile:
    """One file to read as the photo `name`. `input_name` is that of the file that the user gave.

    `origin` is set for a frame. `problem` is set for a video that gives no frame.
    """

    path: Path
    name: str
    input_name: str
    overrides: Overrides | None = None
    origin: str = ""
    problem: str = ""


@dataclass
class SurveyFiles:
    """The files to read, and by input name those left out. `notes` are sentences for the user."""

    files: list[IngestFile] = field(default_factory=list)
    duplicate_names: list[str] = field(default_factory=list)
    thinned_names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    frame_directories: list[Path] = field(default_factory=list)

    def delete_frames(self) -> None:
        """Delete the extracted frames, once the study has its copies."""
        for directory in self.frame_directories:
            shutil.rmtree(directory, ignore_errors=True)

    def list_outcomes(self) -> list[FileOutcome]:
        """Return the outcomes of the files that were left out."""
        duplicates = [(name, DUPLICATE, DUPLICATE_VIDEO) for name in self.duplicate_names]
        thinned = [(name, THINNED, WITHIN_TIME_STEP) for name in self.thinned_names]
        return [
            FileOutcome(name=name, outcome=outcome, detail=detail)
            for name, outcome, detail in duplicates + thinned
        ]


def place_photos(files: list[IngestFile], survey: Survey) -> SurveyFiles:
    """Give still photos the survey's position, unless a table or, on a track, their GPS has one."""
    result = SurveyFiles(notes=list(survey.track_problems))
    if not survey.track and not survey.position:
        return replace(result, files=files)
    infos = [_read_info(file).apply_overrides(_get_known_fields(file)) for file in files]
    times = np.array([survey.compute_epoch_seconds(info.captured_at) for info in infos], float)
    is_thinned = _thin_by_time(times, survey.time_step if survey.position else None)
    uncovered_times = []
    rows = zip(files, infos, times.tolist(), survey.locate(times), is_thinned, strict=True)
    for file, info, seconds, location, thinned in rows:
        if thinned:
            result.thinned_names.append(file.input_name)
            continue
        if info.lat is not None and not survey.position:
            location = {}
        elif not location and not np.isnan(seconds):
            uncovered_times.append(seconds)
        if info.heading is not None:
            location.pop("heading", None)
        overrides = dict(file.overrides or {})
        if location and survey.clock_shift and not np.isnan(seconds):
            shifted_time = survey.compute_capture_time(seconds)
            location["captured_at"] = shifted_time.isoformat()
            if "captured_at" in overrides:
                overrides["captured_at"] = shifted_time
        if location:
            file = replace(file, overrides=overrides | {SURVEY_KEY: location})
        result.files.append(file)
    if uncovered_times:
        subject = f"{len(uncovered_times):,} of the photos"
        time_range = (min(uncovered_times), max(uncovered_times))
        result.notes.append(survey.describe_mismatch(subject, *time_range))
    return result


def plan_video_file(file: IngestFile, survey: Survey) -> VideoPlan:
    """Plan the frames of the video `file` without decoding it. Raises PhotoError."""
    video = _probe_video(file.path, get_file_signature(file.path))
    plan = plan_video(video, survey, (file.overrides or {}).get("captured_at"))
    if len(plan.steps) > MAX_FRAME_COUNT:
        raise PhotoError(f"The video would give over {MAX_FRAME_COUNT:,} frames. Use longer steps.")
    return plan


def is_duplicate_video(file: IngestFile, known_durations: dict[str, float]) -> bool:
    """Return whether `get_video_durations` covers all of the video `file`. Raises PhotoError."""
    video = _probe_video(file.path, get_file_signature(file.path))
    return round(video.duration, 3) <= round(known_durations.get(video.fingerprint, 0), 3)


def collect_files(
    study: Study, inputs: list[IngestFile], survey: Survey, report_progress: ProgressCallback
) -> SurveyFiles:
    """Place the photos of `inputs`, and take frames from each video that `study` does not have.

    The frames stay on disk until `delete_frames`, so that an interrupted ingest resumes.
    """
    result = place_photos([file for file in inputs if not is_video(file.path)], survey)
    video_files = [file for file in inputs if is_video(file.path)]
    known_durations = get_video_durations(study) if video_files else {}
    for file in video_files:
        try:
            if is_duplicate_video(file, known_durations):
                result.duplicate_names.append(file.input_name)
                result.notes.append(f"{file.name}: {DUPLICATE_VIDEO}")
                continue
            plan = plan_video_file(file, survey)
            directory = _get_frames_directory(study, plan.video)
            result.frame_directories.append(directory)
            frames = _extract_frames(file, plan, directory, report_progress)
            result.files += _build_frame_files(file, plan, frames)
        except PhotoError as error:
            result.files.append(replace(file, problem=str(error), overrides=None))
            continue
        known_durations[plan.video.fingerprint] = plan.video.duration
        result.notes += describe_losses(file, plan, len(frames))
    return result


def _get_frames_directory(study: Study, video: Video) -> Path:
    """Return a directory that expires with the uploads. A draft study has a name, but no id."""
    name_digest = hashlib.sha256(study.name.encode()).hexdigest()[:16]
    return deletion.get_uploads_directory() / f"frames-{name_digest}-{video.fingerprint}"


def get_video_durations(study: Study) -> dict[str, float]:
    """Return by fingerprint the longest readable duration from which `study` has frames."""
    durations: dict[str, float] = {}
    if study.pk:
        frames = study.photos.filter(path__startswith=FRAME_PREFIX)
        for origin in frames.values_list("path", flat=True):
            _, fingerprint, duration, _ = origin.split(":")
            durations[fingerprint] = max(float(duration), durations.get(fingerprint, 0))
    return durations


def _extract_frames(
    file: IngestFile, plan: VideoPlan, directory: Path, report_progress: ProgressCallback
) -> list[Frame]:
    frames: list[Frame] = []
    try:
        extracted = extract_frames(plan.video, plan.steps, directory)
        step_count = len(plan.steps)
        for frame in tqdm(extracted, file.name, step_count, unit=" frames", delay=1, disable=None):
            frames.append(frame)
            report_progress(f"Taking frames from {file.name}.", len(frames) / step_count)
    except OSError as error:
        raise SidewalkError(f"Frames cannot be stored: {error.strerror or error}.") from error
    return frames


def _build_frame_files(file: IngestFile, plan: VideoPlan, frames: list[Frame]) -> list[IngestFile]:
    video = plan.video
    locations = plan.locate_frames([frame.offset for frame in frames]) if frames else []
    if not any(locations):
        raise PhotoError("The video is damaged: none of its frames can be decoded.")
    table_fields = dict(file.overrides or {})
    for name in ("lat", "lon", "captured_at"):
        table_fields.pop(name, None)
    if "is_pano" not in table_fields:
        middle_frame = frames[len(frames) // 2]
        table_fields["is_pano"] = video.is_spherical or is_panoramic_frame(middle_frame.path)
    # The center of a frame faces the direction of travel.
    sequence = f"{file.name} {video.fingerprint[:6]}"
    defaults = {"source": VIDEO_SOURCE, "sequence": sequence, "street_yaw": 0.0}
    return [
        IngestFile(
            frame.path,
            name=f"{file.name}#t={frame.offset:.3f}",
            input_name=file.input_name,
            overrides=defaults | table_fields | location,
            origin=f"{FRAME_PREFIX}{video.fingerprint}:{video.duration:.3f}:{frame.offset:.3f}",
        )
        for frame, location in zip(frames, locations, strict=True)
        if location
    ]


def describe_losses(file: IngestFile, plan: VideoPlan, frame_count: int) -> list[str]:
    """Return a sentence for each part of the video `file` that gives no frames."""
    video = plan.video
    texts = []
    if video.is_cut_off:
        texts.append(f"is cut off: its first {video.duration:,.0f} seconds are readable.")
    if frame_count < len(plan.steps):
        texts.append(f"is damaged at {len(plan.steps) - frame_count:,} of its steps.")
    # The last second is left out, because a GoPro's last fix is at its start.
    locations = plan.locate_frames(np.arange(0, max(video.duration - 2, 1)).tolist())
    if uncovered_seconds := locations.count({}):
        texts.append(f"gives no frames for {uncovered_seconds:,} s that the track does not cover.")
    return [f"{file.name} {text}" for text in texts]


def _thin_by_time(times: np.ndarray, time_step: float | None) -> np.ndarray:
    """Return a mask of the epoch `times` that follow a retained one by less than `time_step`."""
    is_thinned = np.zeros(len(times), bool)
    next_time = -np.inf
    if not time_step:
        return is_thinned
    for index in np.argsort(times, kind="stable"):
        is_thinned[index] = times[index] < next_time
        if not is_thinned[index]:
            next_time = times[index] + time_step - min(TIME_STEP_TOLERANCE_SECONDS, time_step / 10)
    return is_thinned


def _get_known_fields(file: IngestFile) -> Overrides:
    names = ("lat", "lon", "heading", "captured_at")
    return {name: value for name, value in (file.overrides or {}).items() if name in names}


def _read_info(file: IngestFile) -> PhotoInfo:
    return _read_cached_info(file.path, get_file_signature(file.path))


# These two are cached because the Upload page previews the same files for each clock shift.
@lru_cache(maxsize=20_000)
def _read_cached_info(path: Path, signature: str) -> PhotoInfo:
    try:
        return read_photo_info(path)
    except PhotoError:
        return PhotoInfo()


@lru_cache(maxsize=100)
def _probe_video(path: Path, signature: str) -> Video:
    return probe_video(path)
