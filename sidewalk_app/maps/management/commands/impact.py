"""The `impact` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sidewalk_app.maps.management.comparison_command import ComparisonCommand

if TYPE_CHECKING:
    from sidewalk_app.analytics.selection import Selection
    from sidewalk_app.maps.comparisons.impact import Impact


class Command(ComparisonCommand):
    help = "Estimate the effect of a change, against places that did not change."
    table_help = "differences (default), balance, trend, places or plan"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--treated",
            required=True,
            type=Path,
            help="a file of the areas or streets that changed",
        )
        parser.add_argument("--date", required=True, help="the change's first day, as YYYY-MM-DD")
        parser.add_argument("--finished", help="the first day after the works, which are left out")
        parser.add_argument(
            "--control", type=Path, help="a file of areas (default: the rest of the study)"
        )
        parser.add_argument("--unit", help="for --table places: cells (default), areas or segments")
        super().add_arguments(parser)

    def parse_query(self, parameters: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
        from sidewalk_app.maps.comparisons.serializers import ImpactCommandSerializer

        return ImpactCommandSerializer.parse(
            parameters | {name: options[name] for name in ("date", "finished", "unit")}
        )

    def build_result(
        self, selection: Selection, query: dict[str, Any], options: dict[str, Any]
    ) -> Impact:
        from sidewalk_app.maps.comparisons.impact import Impact, ImpactOptions
        from sidewalk_app.maps.comparisons.places import read_place

        treated = read_place(selection, options["treated"])
        control = read_place(selection, options["control"]) if options["control"] else None
        return Impact(selection, treated, control, ImpactOptions.from_query(query))
