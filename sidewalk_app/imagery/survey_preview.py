"""Where an upload's frames and photos would be placed, computed without decoding any."""

from typing import Any

from pipeline.errors import PhotoError
from pipeline.imagery.files import is_video
from pipeline.imagery.survey import Survey
from sidewalk_app.studies import survey_files
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.photo_metadata import SURVEY_KEY
from sidewalk_app.studies.survey_files import IngestFile

MAX_POINT_COUNT = 2000


def build_survey_preview(study: Study, files: list[IngestFile], survey: Survey) -> dict[str, Any]:
    """Return the `count` of placed frames and photos, and the `problems` of the others.

    `points` holds a sample of their [lon, lat], and `lines` the runs of each track between gaps.
    """
    photos = survey_files.place_photos([file for file in files if not is_video(file.path)], survey)
    locations = [(file.overrides or {}).get(SURVEY_KEY) for file in photos.files]
    problems = photos.notes
    lines = survey.track.list_lines(MAX_POINT_COUNT) if survey.track else []
    video_files = [file for file in files if is_video(file.path)]
    known_durations = survey_files.get_video_durations(study) if video_files else {}
    for file in video_files:
        try:
            if survey_files.is_duplicate_video(file, known_durations):
                problems.append(f"{file.name}: {survey_files.DUPLICATE_VIDEO}")
                continue
            plan = survey_files.plan_video_file(file, survey)
        except PhotoError as error:
            problems.append(f"{file.name}: {error}")
            continue
        known_durations[plan.video.fingerprint] = plan.video.duration
        problems += survey_files.describe_losses(file, plan, len(plan.steps))
        locations += plan.locate_frames([step.offset for step in plan.steps])
        if plan.survey.track and plan.survey.track is not survey.track:
            lines += plan.survey.track.list_lines(MAX_POINT_COUNT)
    points = [[location["lon"], location["lat"]] for location in locations if location]
    stride = len(points) // MAX_POINT_COUNT + 1
    return {"count": len(points), "points": points[::stride], "lines": lines, "problems": problems}
