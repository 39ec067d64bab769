"""What the `compare` and `impact` commands share."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.errors import SidewalkError
from sidewalk_app.core.read_only import ReadOnlyCommand
from sidewalk_app.core.temporary_files import write_atomically
from sidewalk_app.maps.management import filter_options
from sidewalk_app.studies import selectors

if TYPE_CHECKING:
    from sidewalk_app.analytics.selection import Selection
    from sidewalk_app.maps.comparisons.compare import Comparison
    from sidewalk_app.maps.comparisons.impact import Impact

PLAN_OPTIONS = {
    "measure": "the subject of the summary and of a plan (default: sdi)",
    "change": "the change in it to detect: says how many more visits that takes",
}


class ComparisonCommand(ReadOnlyCommand):
    """Writes one table of a result to a file, and prints the result's summary."""

    table_help = ""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, help="the study's name")
        parser.add_argument(
            "--output", required=True, type=Path, help=".csv or .json; .gpx for a plan"
        )
        parser.add_argument("--table", help=self.table_help)
        filter_options.add_value_options(parser, PLAN_OPTIONS)
        filter_options.add_filter_options(parser)

    def parse_query(self, parameters: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
        """Validate the shared `parameters` together with the command's own `options`."""
        raise NotImplementedError

    def build_result(
        self, selection: Selection, query: dict[str, Any], options: dict[str, Any]
    ) -> Comparison | Impact:
        """Return the result for the validated `query`."""
        raise NotImplementedError

    def handle(self, **options: Any) -> None:
        # Deferred because these are slow to import, and --help does not need them.
        from rest_framework.exceptions import ValidationError

        from sidewalk_app.core.api import format_validation_errors
        from sidewalk_app.maps.comparisons.downloads import encode_result
        from sidewalk_app.maps.comparisons.plans import PlanRequest
        from sidewalk_app.maps.parameters import build_selection

        study = selectors.get_study_by_name(options["study"])
        output_path = Path(options["output"])
        parameters = filter_options.get_filter_parameters(options)
        parameters |= {name: options[name] for name in PLAN_OPTIONS}
        parameters["format"] = output_path.suffix.lower().lstrip(".") or "no extension"
        parameters["table"] = options["table"] or (
            "plan" if parameters["format"] == "gpx" else None
        )
        try:
            query = self.parse_query(parameters, options)
            selection = build_selection(study, query)
        except ValidationError as error:
            raise SidewalkError(" ".join(format_validation_errors(error))) from error

        result = self.build_result(selection, query, options)
        plan_request = PlanRequest.from_query(query)
        content = encode_result(result, query["table"], query["format"], plan_request)
        try:
            with write_atomically(output_path) as file:
                file.write(content)
        except OSError as error:
            raise SidewalkError(f"{output_path} cannot be written: {error.strerror}.") from error

        for line in (result.summary, *result.cautions):
            self.write_line(line)
        if plan_request:
            self.write_line(result.plan_photos(plan_request).summary)
        self.write_line(
            f"Wrote {output_path}.{' The data is simulated.' if study.simulated else ''}"
        )
