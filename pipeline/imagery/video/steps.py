"""Choosing when to take a frame: at each step of distance along a track, or of time."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.geodesy import compute_earth_points
from pipeline.imagery.tracks import Track
from pipeline.imagery.video.probe import Video

# The resolution at which a video's offsets are located on the track.
GRID_SECONDS = 0.1
# A frame is near a step if it is within this share of the spacing, and within this many seconds.
WINDOW_SHARE = 0.25
WINDOW_SECONDS = 1.0
# Without this tolerance, rounding would lengthen each step by one grid interval.
STEP_TOLERANCE_METERS = 0.05


class Step(NamedTuple):
    """The ideal offset of one frame, and the range of offsets in which to find it, in seconds."""

    offset: float
    start: float
    end: float


def plan_distance_steps(video: Video, track: Track, spacing: float, shift: float) -> list[Step]:
    """Return a step for each `spacing` meters that the camera moves, and none while it waits.

    `shift` is the seconds to add to the video's clock. A camera that never moves has one step, and
    a video that `track` does not cover has none.
    """
    offsets = _list_offsets(video, GRID_SECONDS)
    motion = track.compute_motion(video.compute_epoch_seconds(offsets) + shift)
    points = compute_earth_points(motion["lat"], motion["lon"])
    is_eligible = motion["is_moving"].to_numpy()
    if not is_eligible.any():
        is_eligible = motion["lat"].notna().to_numpy()
        spacing = math.inf

    def find_window_edge(index: int, direction: int) -> float:
        edge = index
        for _ in range(round(WINDOW_SECONDS / GRID_SECONDS)):
            neighbor = edge + direction
            if not 0 <= neighbor < len(offsets) or not is_eligible[neighbor]:
                break
            if math.dist(points[neighbor], points[index]) > WINDOW_SHARE * spacing:
                break
            edge = neighbor
        return float(offsets[edge])

    steps: list[Step] = []
    last_index = 0
    for index in np.flatnonzero(is_eligible).tolist():
        # The straight distance, because the path of a receiver at rest keeps growing.
        distance = math.dist(points[index], points[last_index])
        if not steps or distance >= spacing - STEP_TOLERANCE_METERS:
            window = (find_window_edge(index, -1), find_window_edge(index, 1))
            steps.append(Step(float(offsets[index]), *window))
            last_index = index
    return steps


def plan_time_steps(video: Video, time_step: float) -> list[Step]:
    """Return a step for each `time_step` seconds of the camera's clock."""
    start, end = 0, video.duration
    if len(video.clock_offsets):
        start, end = video.compute_epoch_seconds([start, end])
    interval = max(time_step * video.duration / max(end - start, 1e-3), video.frame_interval)
    window = min(WINDOW_SECONDS, WINDOW_SHARE * interval)
    offsets = _list_offsets(video, interval).tolist()
    return [Step(offset, offset, offset + window) for offset in offsets]


def _list_offsets(video: Video, interval: float) -> np.ndarray:
    """Return the multiples of `interval` up to the offset of the last frame."""
    return np.arange(0, video.duration - video.frame_interval + 1e-6, interval)
