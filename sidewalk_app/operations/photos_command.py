"""The base class of `analyze` and `serve`, which both take a directory of photos."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.errors import SidewalkError
from sidewalk_app.core.commands import SidewalkCommand
from sidewalk_app.studies import progress, request_statistics, selectors
from sidewalk_app.studies.management import options as study_options
from sidewalk_app.studies.models import Status, Study

if TYPE_CHECKING:
    from sidewalk_app.studies.ingest import IngestResult

MAX_LISTED_PHOTOS = 50
SURVEY_OPTIONS = ("gpx", "clock_shift", "position", "time_step")


class PhotosCommand(SidewalkCommand):
    """A command that adds photos to a study, and reports on their analysis.

    Its methods import the modules that load pandas themselves, so that --help stays quick.
    """

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "photos", nargs="?", type=Path, help="a directory of photos and videos, or one file"
        )
        parser.add_argument("--study", help="the study's name (default: the directory's)")
        parser.add_argument("--metadata", type=Path, help="a table of positions and times")
        parser.add_argument(
            "--gpx", type=Path, action="append", help="a GPX, TCX or FIT track; may be repeated"
        )
        parser.add_argument("--clock-shift", help="seconds to add to the camera's clock")
        parser.add_argument("--position", help="a fixed camera's LAT,LON")
        parser.add_argument("--time-step", help="seconds between a fixed camera's frames")
        study_options.add_profile_arguments(parser)
        parser.add_argument("--thin", action="store_true", help="keep photos --spacing apart")
        study_options.add_sampling_arguments(parser, ("spacing", "weekend"))
        parser.add_argument("--again", action="store_true", help="analyze every photo anew")
        parser.add_argument("--perceived-sex", action="store_true", help="code perceived sex too")

    def prepare_study(self, options: dict[str, Any]) -> Study:
        """Apply `options` to their study, add the directory, and make failed photos pending."""
        from sidewalk_app.studies import orphans, photo_edits, reanalysis, services

        study = _find_study(options)
        study.profile = study_options.resolve_profile(study, options)
        study_options.assign_sampling_options(study, options)
        study.codes_perceived_sex |= options["perceived_sex"]
        study.problem = ""
        study.paused = False
        if options["photos"]:
            self._ingest_photos(study, options)
        elif options["metadata"]:
            self._write_result(
                study, photo_edits.apply_metadata_table(study, options["metadata"]), options
            )
        else:
            services.save_settings(study)
        if options["again"]:
            reanalysis.request_reanalysis(study)
        reanalysis.retry_failed_photos(study, include_crashed=False)
        orphans.sweep_if_due()
        return study

    def write_report(self, study: Study) -> None:
        """Write the study's progress, and each photo that needs the user's attention."""
        study.refresh_from_db()
        self.write_line(f"{study.name}: {progress.get_progress(study)}.")
        lines = [
            *_describe_failed_photos(study),
            *_describe_skipped_photos(study),
            *_describe_unlocated_photos(study),
            *_describe_doubtful_clocks(study),
            *request_statistics.describe_model_usage(study),
        ]
        if study.overlapping:
            lines.append(f"{study.overlapping:,} photos overlap another, and may repeat people.")
        for line in lines:
            self.write_line(f"  {line}")

    def _ingest_photos(self, study: Study, options: dict[str, Any]) -> None:
        from pipeline.imagery.files import find_tracks
        from sidewalk_app.studies import ingest, survey_form

        directory = options["photos"]
        survey = survey_form.build_survey(options, options["gpx"] or [], find_tracks(directory))
        result = ingest.ingest_directory(
            study, directory, options["metadata"], thin=options["thin"], survey=survey
        )
        self._write_result(study, result, options)

    def _write_result(self, study: Study, result: IngestResult, options: dict[str, Any]) -> None:
        self.write_line(f"{study.name}: {result.format_summary()}")
        for note in result.format_notes(options["metadata"].name if options["metadata"] else ""):
            self.write_line(note)


def _find_study(options: dict[str, Any]) -> Study:
    """Return the named study. With a directory of photos, it may be an unsaved draft."""
    directory = options["photos"]
    name = options["study"]
    for option_name in SURVEY_OPTIONS:
        if options[option_name] and not directory:
            flag = option_name.replace("_", "-")
            raise SidewalkError(f"--{flag} needs the photos or the video that it describes.")
    if options["gpx"] and options["position"]:
        raise SidewalkError("Give --gpx for a moving camera, or --position for a fixed one.")
    if directory and not name:
        name = directory.stem if directory.is_file() else directory.resolve().name
    if not name:
        raise SidewalkError("Name a directory of photos, or a study with --study.")
    if directory:
        return selectors.get_study_or_draft(name)
    return selectors.get_study_by_name(name)


def _describe_failed_photos(study: Study) -> list[str]:
    lines = []
    for photo in progress.get_failed_photos(study).iterator():
        label = "Set aside" if photo.status == Status.FAILED else "Incomplete"
        lines.append(f"{label}: {photo.file}: {photo.problem}")
    return lines


def _describe_skipped_photos(study: Study) -> list[str]:
    photos = progress.get_skipped_photos(study)
    lines = [
        f"Skipped, earlier results kept: {photo.file}: {photo.skip_reason}"
        for photo in photos[:MAX_LISTED_PHOTOS]
    ]
    unlisted_count = photos.count() - MAX_LISTED_PHOTOS
    if unlisted_count > 0:
        lines.append(f"{unlisted_count:,} more were skipped. The study's Photos page lists them.")
    return lines


def _describe_unlocated_photos(study: Study) -> list[str]:
    photos = progress.get_unlocated_photos(study)
    lines = [f"No location, so on no map: {photo.file}" for photo in photos[:MAX_LISTED_PHOTOS]]
    unlisted_count = photos.count() - MAX_LISTED_PHOTOS
    if unlisted_count > 0:
        lines.append(f"No location for {unlisted_count:,} more. Give positions with --metadata.")
    return lines


def _describe_doubtful_clocks(study: Study) -> list[str]:
    from sidewalk_app.studies import clocks

    groups = clocks.get_clock_groups(study).filter(clock_shift=None)
    return [
        f"Time in doubt, so in no period: {group['photos']:,} from {group['file']}, at "
        f"{group['first'][:16]}. {group['why']}"
        for group in groups[:MAX_LISTED_PHOTOS]
    ]
