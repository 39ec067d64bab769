"""The `export` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pipeline.errors import SidewalkError
from sidewalk_app.core.read_only import ReadOnlyCommand
from sidewalk_app.maps.management import filter_options
from sidewalk_app.studies import selectors

# The help text of each option that takes a value, and of each flag.
VALUE_OPTIONS = {
    "estimates": "raw (default), or corrected to map and rank by what labels correct",
    "layer": "for a map (default: sdi)",
    "unit": "for a map or a brief: cells, areas or segments; for a PNG, also views",
    "bbox": "for a PNG: the part to show, as --bbox=WEST,SOUTH,EAST,NORTH",
    "area_file": "for a map of areas: only those of this file",
    "title": "of a brief",
    "notes": "for a brief's second page",
    "paper": "of a brief: a4 (default) or letter",
    "comparison": "for a brief: the address of a Compare or an Impact page, or its part after ?",
    "shortlist": "for a brief: the same of a Seats page, whose weights it takes",
}
FLAG_OPTIONS = {
    "dropped": "in persons, keep detections that are no people",
    "empty_views": "in persons, add a row for each empty view, as import expects",
}


class Command(ReadOnlyCommand):
    help = "Write a table, a map, a report or a brief of a study to a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, help="the study's name")
        parser.add_argument(
            "--table",
            required=True,
            help="photos, sideviews, persons, groups, cells, areas, segments, hours, pldp, "
            "map, report or brief",
        )
        parser.add_argument(
            "--output",
            required=True,
            type=Path,
            help=".csv, .zip, .xlsx, .geojson, .gpkg or .parquet for a table; .png or .html for "
            "a map; .html for a report; .pdf for a brief",
        )
        filter_options.add_filter_options(parser)
        filter_options.add_value_options(parser, VALUE_OPTIONS)
        parser.add_argument(
            "--person",
            action="append",
            default=[],
            help="in persons, a condition such as posture=sitting,lying; may be repeated",
        )
        for name, help_text in FLAG_OPTIONS.items():
            parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=help_text)

    def handle(self, **options: Any) -> None:
        # Deferred because it is slow to import, and --help does not need it.
        from sidewalk_app.exports.scripting import write_export

        study = selectors.get_study_by_name(options["study"])
        output_path = Path(options["output"])
        parameters = {name: options[name] for name in ("table", *VALUE_OPTIONS, *FLAG_OPTIONS)}
        parameters |= filter_options.get_filter_parameters(options)
        write_export(study.name, output_path, _parse_person_filters(options["person"]) | parameters)
        message = f"Wrote {output_path}."
        if study.simulated:
            message += " The data is simulated."
        self.write_line(message)


def _parse_person_filters(conditions: list[str]) -> dict[str, list[str]]:
    """Convert conditions such as posture=sitting to the values of each column."""
    # Deferred because it imports pandas.
    from sidewalk_app.analytics.person_filters import PERSON_FILTER_VALUES

    filters: dict[str, list[str]] = {}
    for condition in conditions:
        name, _, values = condition.partition("=")
        if name not in PERSON_FILTER_VALUES or not values:
            names = ", ".join(PERSON_FILTER_VALUES)
            raise SidewalkError(f"--person ({condition}) must be NAME=VALUES. Names: {names}.")
        filters.setdefault(name, []).append(values)
    return filters
