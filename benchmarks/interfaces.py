"""The CPU time of every command, page and endpoint, on simulated studies of several sizes."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.stopwatch import measure_timing
from tests.support.sites import Site

BARE_DJANGO_SCRIPT = (
    "import django, pandas; from django.conf import settings; settings.configure(); "
    "from django.core.management import execute_from_command_line as run; run(['', 'check'])"
)
START_UP_ROUND_COUNT = 5
PAGES = [
    "",
    "panels/setup/",
    "progress/",
    "settings/",
    "photos/",
    "upload/",
    "layers/",
    "review/",
    "seats/",
    "times/",
    "impact/",
    "brief/",
    "findings/",
    "findings/?grouping=1,2,5",
    "findings/scatter.svg",
    "panels/activities/",
    "compare/",
    "validation/",
    "models/",
    "find/",
    "clocks/",
    "panels/places/",
    "panels/zone/?hex_id={hex_id}",
    "panels/view/?view=1",
]
ENDPOINTS = [
    "",
    "cells/?layer=sdi",
    "cells/?layer=spots",
    "cells/?layer=sdi&cyclists=exclude",
    "cells/{hex_id}/",
    "findings/",
    "compare/",
    "hours/",
    "seats/",
    "review/",
    "photos/index/",
    "cells/?intervals=true",
    "points/",
    "evidence/",
    "photos/",
    "sideviews/",
    "persons/",
    "persons/?posture=sitting",
    "groups/",
    "export/?table=brief&format=pdf",
    "export/?table=report&format=html",
]


def time_calls(calls: dict[str, Callable]) -> dict[str, float]:
    """Run `calls` in order, and return the CPU seconds of each by name."""
    return {name: measure_timing(call).cpu for name, call in calls.items()}


def report_start_up(directory: Path) -> None:
    """Print the median time of short commands, and its ratio to a bare Django command's."""
    with Site(directory / "tiny") as site:
        site.run("simulate", "--study", "s", "--views", 100)
        export_table = partial(
            site.run, "export", "--study", "s", "--output", directory / "table.csv", "--table"
        )
        bare_command = [sys.executable, "-c", BARE_DJANGO_SCRIPT]
        calls: dict[str, Callable] = {
            "A bare Django command with pandas": partial(
                subprocess.run, bare_command, capture_output=True, check=True
            ),
            "--help": partial(site.run, "--help"),
            "analyze --help": partial(site.run, "analyze", "--help"),
            "export persons": partial(export_table, "persons"),
            "export cells": partial(export_table, "cells"),
        }
        seconds = pd.DataFrame([time_calls(calls) for _ in range(START_UP_ROUND_COUNT)]).median()
    table = pd.DataFrame({"seconds": seconds, "ratio": seconds / seconds.iloc[0]})
    print(table.round(2), flush=True)


def time_interfaces(directory: Path, view_count: int) -> dict[str, float]:
    """Return the CPU seconds of each command, and of the first request for each path."""
    persons_path = directory / "persons.csv"
    with (
        Site(directory / f"data-{view_count}") as site,
        Site(directory / f"copy-{view_count}") as import_site,
        Site(directory / f"restored-{view_count}") as restore_site,
    ):
        export_table = partial(site.run, "export", "--study", "s", "--table")
        commands: dict[str, Callable] = {
            "simulate": partial(site.run, "simulate", "--study", "s", "--views", view_count),
            "export persons": partial(
                export_table, "persons", "--empty-views", "--output", persons_path
            ),
            "export cells": partial(export_table, "cells", "--output", directory / "cells.gpkg"),
            "import": partial(import_site.run, "import", persons_path, "--study", "s"),
            "recompute": partial(site.run, "recompute", "--study", "s"),
            "backup": partial(site.run, "backup", directory / "all.zip"),
            "restore": partial(restore_site.run, "restore", directory / "all.zip"),
            "serve": partial(site.serve, "--no-worker"),
            "the first request": partial(site.get_study_json, "s/cells/"),
        }
        seconds_by_name = time_calls(commands)
        hex_id = site.get_study_json("s/cells/")["cells"][0]["hex_id"]
        paths = ["/", "/status/"]
        paths += [f"/studies/s/{page}" for page in PAGES]
        paths += [f"/api/studies/s/{endpoint}" for endpoint in ENDPOINTS]
        for path in paths:
            seconds_by_name[path] = measure_timing(site.get, path.format(hex_id=hex_id)).cpu
        return seconds_by_name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, nargs="*", default=[100, 100_000, 1_000_000])
    view_counts = parser.parse_args().views
    with tempfile.TemporaryDirectory() as directory:
        report_start_up(Path(directory))
        table = pd.DataFrame(
            {view_count: time_interfaces(Path(directory), view_count) for view_count in view_counts}
        )
    if len(view_counts) > 1:
        table["growth"] = table[view_counts[-1]] / table[view_counts[-2]]
        print(table.round(2).to_string())


if __name__ == "__main__":
    main()
