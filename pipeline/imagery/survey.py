"""Positions and times for a user's own survey: from a track, or from a fixed camera's position."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline.errors import PhotoError
from pipeline.imagery.clock import localize_capture_time
from pipeline.imagery.tracks import Track, format_time_range
from pipeline.imagery.video.probe import Video
from pipeline.imagery.video.steps import Step, plan_distance_steps, plan_time_steps

DEFAULT_SPACING_METERS = 20
DEFAULT_TIME_STEP_SECONDS = 60
# The values of a photo's `source`.
VIDEO_SOURCE = "video"
FIXED_CAMERA_SOURCE = "fixed camera"

type Overrides = dict[str, Any]


@dataclass(frozen=True)
class Survey:
    """How to place videos and photos. `position`, a fixed camera's (lat, lon), excludes a track.

    `spacing` is the meters between the frames of a moving camera, and `time_step` the seconds
    between those of a fixed one. `clock_shift` is the seconds to add to the camera's clock.
    """

    track: Track | None = None
    position: tuple[float, float] | None = None
    spacing: float = DEFAULT_SPACING_METERS
    time_step: float | None = None
    clock_shift: float = 0
    # A message for each track file that was found beside the photos, and could not be read.
    track_problems: tuple[str, ...] = ()

    def compute_epoch_seconds(self, captured_at: datetime | date | None) -> float | None:
        """Return the unshifted epoch time, or None. A naive time is local to the survey."""
        if not isinstance(captured_at, datetime):
            return None
        lat, lon = self.position or (None, None)
        if self.track:
            naive_seconds = captured_at.replace(tzinfo=UTC).timestamp()
            index = np.abs(self.track.seconds - naive_seconds).argmin()
            lat, lon = self.track.lat[index], self.track.lon[index]
        local_time = datetime.fromisoformat(localize_capture_time(captured_at, lat, lon)[0])
        return local_time.replace(tzinfo=local_time.tzinfo or UTC).timestamp()

    def locate(self, seconds: ArrayLike) -> list[Overrides]:
        """Return the position, and any heading, at each unshifted epoch time. Unknown is {}."""
        times = np.asarray(seconds, float) + self.clock_shift
        if self.position:
            lat, lon = self.position
            return [{"lat": lat, "lon": lon, "source": FIXED_CAMERA_SOURCE} for _ in times]
        assert self.track
        motion = self.track.compute_motion(times)[["lat", "lon", "heading"]]
        # A heading of exactly 0 means unknown to `compute_street_yaws`.
        motion["heading"] = motion["heading"].round(2).clip(0.01, 359.99)
        return [
            {name: value for name, value in row.items() if not np.isnan(value)}
            for row in motion.to_dict("records")
        ]

    def compute_capture_time(self, seconds: float) -> datetime:
        """Return the shifted time of the unshifted epoch time `seconds`, to the second."""
        return datetime.fromtimestamp(round(seconds + self.clock_shift), UTC)

    def describe_mismatch(self, subject: str, start: float, end: float) -> str:
        """Say that the track does not cover `subject`, taken between these unshifted times."""
        assert self.track
        own_range = format_time_range(start + self.clock_shift, end + self.clock_shift)
        track_range = format_time_range(self.track.seconds[0], self.track.seconds[-1])
        return (
            f"The track does not cover {subject} ({own_range}). The track runs from "
            f"{track_range}. If the camera's clock is wrong or in local time, shift it."
        )


@dataclass(frozen=True)
class VideoPlan:
    """The steps at which to take frames from `video`, and the survey that places them."""

    video: Video
    survey: Survey
    steps: list[Step]

    def locate_frames(self, offsets: list[float]) -> list[Overrides]:
        """Return the metadata of the frame at each offset, or {} if it has no position."""
        if not len(self.video.clock_offsets):
            return self.survey.locate(offsets)
        times = self.video.compute_epoch_seconds(offsets).tolist()
        return [
            location and location | {"captured_at": self.survey.compute_capture_time(seconds)}
            for location, seconds in zip(self.survey.locate(times), times, strict=True)
        ]


def plan_video(video: Video, survey: Survey, start_time: datetime | date | None) -> VideoPlan:
    """Plan with the survey's position or track, or else with the video's own GPS.

    `start_time`, from a metadata table, replaces the video's clock. Raises PhotoError if no frame
    can be placed.
    """
    embedded_survey = replace(survey, track=video.embedded_track, clock_shift=0)
    original_video = video
    if (start_seconds := survey.compute_epoch_seconds(start_time)) is not None:
        video = replace(video, clock_offsets=np.zeros(1), clock_seconds=np.array([start_seconds]))
    if survey.position:
        time_step = survey.time_step or DEFAULT_TIME_STEP_SECONDS
        return VideoPlan(video, survey, plan_time_steps(video, time_step))
    for candidate, candidate_video in ((survey, video), (embedded_survey, original_video)):
        if candidate.track and len(candidate_video.clock_offsets):
            shift = candidate.clock_shift
            steps = plan_distance_steps(candidate_video, candidate.track, survey.spacing, shift)
            if steps:
                return VideoPlan(candidate_video, candidate, steps)
    if not survey.track:
        raise PhotoError(
            "The video has no GPS of its own. Add it with its GPX, TCX or FIT track, or with the "
            "position of its fixed camera."
        )
    if not len(video.clock_offsets):
        raise PhotoError(
            "The video has no creation time, so the track cannot place it. Give its start as "
            "captured_at in a metadata table."
        )
    start, end = video.compute_epoch_seconds([0, video.duration])
    raise PhotoError(survey.describe_mismatch("the video", start, end))
