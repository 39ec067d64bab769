"""The CPU time of a new filter through the cells API, against a pandas notebook's.

Both run in this process, in turn, so the ratio holds on a machine that is busy with other work.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import django
import numpy as np
import pandas as pd
from django.test import Client

from benchmarks.city_map import CELLS_PATH, compute_notebook_cells, export_people
from benchmarks.harness import measure_cpu_seconds, run_sidewalk, use_temporary_data_directory
from pipeline.taxonomy import PERIODS

ROUND_COUNT = 3
# Each filter as a query, and as the notebook's condition. They keep 25% to 90% of the views.
FILTERS = [
    ({"period": "weekday_midday,weekend_midday"}, "hour == 12 or hour == 13"),
    ({"period": "lunch"}, "weekday < 5 and (hour == 12 or hour == 13)"),
    ({"hour": "12-18"}, "12 <= hour < 18"),
    ({"weekday": "tue-sun"}, "weekday > 0"),
    ({"month": "mar-nov", "weekday": "mon-sat"}, "3 <= month <= 11 and weekday < 6"),
]
REQUESTS: dict[str, dict[str, str | int]] = {
    "cells": {},
    "the map's layer": {"layer": "sdi", "compact": "true", "kind": "main"},
    "cells with a layer": {"layer": "sdi"},
}


def run_notebook(
    people: pd.DataFrame, condition: str, date_from: str, resolution: int
) -> pd.DataFrame:
    """Return the notebook's cells for the rows of `people` that meet `condition`."""
    return compute_notebook_cells(people.query(condition), ",".join(PERIODS), date_from, resolution)


def time_filters(people: pd.DataFrame, resolution: int) -> pd.Series:
    """Return the mean milliseconds of the notebook and of each of REQUESTS. Checks their cells."""
    client = Client(headers={"host": "127.0.0.1"})
    client.get(CELLS_PATH, {"resolution": str(resolution), "layer": "sdi"})
    rows = []
    for index, (filters, condition) in enumerate(FILTERS * ROUND_COUNT):
        # A date that never repeats keeps every response from being cached.
        date_from = str(np.datetime64("2024-01-01") + index)
        query: dict[str, str | int] = {**filters, "date_from": date_from, "resolution": resolution}
        notebook = partial(run_notebook, people, condition, date_from, resolution)
        row = {"notebook": measure_cpu_seconds(notebook)}
        for name, parameters in REQUESTS.items():
            row[name] = measure_cpu_seconds(partial(client.get, CELLS_PATH, query | parameters))
        rows.append(row)
        if index < len(FILTERS):
            expected = notebook()
            cells = pd.DataFrame(client.get(CELLS_PATH, query).json()["cells"]).set_index("hex_id")
            pd.testing.assert_frame_equal(cells[list(expected)], expected)
    return 1000 * pd.DataFrame(rows).mean()


def report_timings(people: pd.DataFrame) -> None:
    """Print the timings for the study `s` of the data directory, whose persons are `people`."""
    run_sidewalk("period", "Lunch", "--study", "s", "--weekday", "mon-fri", "--hour", "12-14")
    os.environ["DJANGO_SETTINGS_MODULE"] = "sidewalk_app.settings"
    django.setup()
    times = pd.to_datetime(people["captured_at"].str[: len("YYYY-MM-DDTHH:MM:SS")]).dt
    people = people.assign(hour=times.hour, weekday=times.day_of_week, month=times.month)
    for resolution in (9, 11):
        milliseconds = time_filters(people, resolution)
        for name, value in milliseconds.items():
            ratio = milliseconds["notebook"] / value
            print(f"Resolution {resolution}, {name}: {value:.1f} ms ({ratio:.1f} times)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=102_514)
    with use_temporary_data_directory() as data_directory:
        run_sidewalk("simulate", "--study", "s", "--views", parser.parse_args().views, "--seed", 11)
        report_timings(export_people(Path(data_directory)))


if __name__ == "__main__":
    main()
