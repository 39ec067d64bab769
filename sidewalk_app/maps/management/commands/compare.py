"""The `compare` command."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

from sidewalk_app.maps.management.comparison_command import ComparisonCommand
from sidewalk_app.maps.management.filter_options import add_value_options

if TYPE_CHECKING:
    from sidewalk_app.analytics.selection import Selection
    from sidewalk_app.maps.comparisons.compare import Comparison

GROUP_OPTIONS = {
    "by": "period (default), dates, side or places",
    "a_period": "default: weekday_midday",
    "b_period": "default: weekend_midday",
    "a_from": "the first date before, as YYYY-MM-DD",
    "a_to": "the last date before",
    "b_from": "the first date after",
    "b_to": "the last date after",
    "a_place": "as --b-place (default: the rest of the study)",
    "b_place": "an H3 cell, area:ID, file:NAME, segment:ID, or a side such as east:ID",
    "sides": "left_right (default), or with streets north_south or east_west",
    "within": "compares only within this place",
    "unit": "areas (default), segments or cells: the places that get rows of their own",
    "area_id": "compares only within this area",
    "places": "shared (default) compares each cell with itself; all does not",
}


class Command(ComparisonCommand):
    help = "Compare two periods, date ranges, sides or places, like with like."
    table_help = "differences (default), balance or plan"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_value_options(parser, GROUP_OPTIONS)
        super().add_arguments(parser)

    def parse_query(self, parameters: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
        from sidewalk_app.maps.comparisons.serializers import ComparisonDownloadSerializer

        return ComparisonDownloadSerializer.parse(
            parameters | {name: options[name] for name in GROUP_OPTIONS}
        )

    def build_result(
        self, selection: Selection, query: dict[str, Any], options: dict[str, Any]
    ) -> Comparison:
        from sidewalk_app.maps.comparisons.serializers import build_comparison

        return build_comparison(selection, query)
