"""The command-line options that filter a study's views."""

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

# The help text of each option. The serializers of the API parse their values.
FILTER_OPTIONS = {
    "resolution": "of H3 cells, 6 to 11 (default: 9)",
    "period": "such as weekday_midday, or one of the study's own; several with commas",
    "hour": "local hours, such as 7-9,16:30-18",
    "weekday": "such as mon-wed,sat",
    "month": "such as jun-aug or 6,7,8",
    "date_from": "the first local date, as YYYY-MM-DD",
    "date_to": "the last local date",
    "source": "sources of imagery, with commas",
    "side": "left, right or flat",
    "kind": "panorama, flat or all (default: all for a table, else the kind with more views)",
    "cyclists": "include (default) or exclude",
}


def add_value_options(parser: ArgumentParser, help_texts: Mapping[str, str]) -> None:
    """Add an optional argument that takes a value for each key of `help_texts`."""
    for name, help_text in help_texts.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=help_text)


def add_filter_options(parser: ArgumentParser) -> None:
    """Add an option for each filter."""
    add_value_options(parser, FILTER_OPTIONS)
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        help="a condition on a metadata column, such as weather=rain; may be repeated",
    )


def get_filter_parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the filters among a command's parsed `options`, as query parameters."""
    return {name: options[name] for name in FILTER_OPTIONS} | {"where": ",".join(options["where"])}
