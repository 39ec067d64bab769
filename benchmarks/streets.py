"""Snapping views to a grid of streets, and a new filter on street sides against one on cells.

Times are CPU seconds in this process, with requests sent through Django's test client.
"""

import argparse
import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import geopandas
import numpy as np
import pandas as pd
import shapely
from django.core.management import call_command
from django.test import Client

from benchmarks.city_map import generate_filters
from benchmarks.harness import measure_cpu_seconds
from pipeline.simulation import METERS_PER_DEGREE

BLOCK_METERS = 100
ROUND_COUNT = 8
# The map's request for each unit, and then the API's plain lists.
REQUESTS = {
    "map, cells": "cells/?layer=sdi&compact=true",
    "map, street sides": "segments/?layer=sdi&compact=true",
    "API, cells": "cells/?resolution=9",
    "API, street sides": "segments/?resolution=9",
    "API, cells of 50 m": "cells/?resolution=11",
}
_EXPORT = "/api/studies/s/export/?table="
OUTPUTS = {
    "Street sides as CSV": f"{_EXPORT}segments&format=csv",
    "As a GeoPackage": f"{_EXPORT}segments&format=gpkg",
    "As a workbook": f"{_EXPORT}segments&format=xlsx",
    "The offline map": f"{_EXPORT}map&format=html&unit=segments",
    "Seats": "/studies/s/seats/",
    "Compare": "/studies/s/compare/",
    "The brief": f"{_EXPORT}brief&format=pdf",
}


def build_grid(segment_count: int) -> np.ndarray:
    """Return the lines of a square grid of streets, turned like Manhattan's."""
    size = int(np.ceil(np.sqrt(segment_count / 2)))
    corners = (np.arange(size) + 1j * np.arange(size)[:, None]).ravel()
    ends = np.concatenate([np.column_stack([corners, corners + step]) for step in (1, 1j)])
    degrees = ends[:segment_count] * BLOCK_METERS * np.exp(-0.5j) / METERS_PER_DEGREE
    lon = -74 + degrees.real / np.cos(np.radians(40.7))
    return np.asarray(shapely.linestrings(np.stack([lon, 40.7 + degrees.imag], axis=-1)))


def create_study(directory: Path, view_count: int, segment_count: int) -> None:
    """Simulate the study "s" on the grid, and write the grid to streets.gpkg."""
    lines = build_grid(segment_count)
    names = [f"Street {index // 20}" for index in range(len(lines))]
    streets = geopandas.GeoDataFrame({"name": names}, geometry=lines, crs=4326)
    streets.to_file(directory / "streets.gpkg")
    points = shapely.line_interpolate_point(lines[:, None], [0.4, 0.6], normalized=True)
    points_path = directory / "points.csv"
    table = pd.DataFrame(shapely.get_coordinates(points), columns=["lon", "lat"])
    table.to_csv(points_path, index=False)
    call_command("simulate", "--study", "s", "--views", view_count, "--points", points_path)


def report_timings(directory: Path) -> None:
    """Print the times to add the streets, to snap the views, and to answer new filters."""
    # These need the settings.
    from sidewalk_app.analytics.selection import Selection
    from sidewalk_app.maps.places.selectors import get_segment_places
    from sidewalk_app.studies.models import Study

    add_layer = partial(call_command, "layer", directory / "streets.gpkg", "--study", "s")
    print(f"Adding the streets: {measure_cpu_seconds(add_layer):.1f} s")
    selection = Selection(Study.objects.get(name="s"))
    seconds = measure_cpu_seconds(partial(get_segment_places, selection))
    places = get_segment_places(selection)
    print(
        f"Snapping {len(selection.snapshot):,} views to {len(places.streets):,} segments: "
        f"{seconds:.1f} s. {len(places.members.views):,} views are on {len(places):,} sides."
    )
    client = Client(headers={"host": "127.0.0.1"})

    def request_list(path: str, filters: dict[str, str]) -> None:
        query = "".join(f"&{name}={value}" for name, value in filters.items())
        response = client.get(f"/api/studies/s/{path}{query}")
        assert response.status_code == 200, f"GET {path} returned status {response.status_code}."

    times: dict[str, list[float]] = {title: [] for title in REQUESTS}
    for _, filters in zip(range(ROUND_COUNT + 1), generate_filters(), strict=False):
        for title, path in REQUESTS.items():
            times[title].append(measure_cpu_seconds(partial(request_list, path, filters)))
    for title, values in times.items():
        # The first round fills the caches that do not depend on the filter.
        print(f"A new filter, {title}: {1000 * np.mean(values[1:]):.0f} ms")


def report_output_timings() -> None:
    """Print the time of each of OUTPUTS, and its ratio to that of the first."""
    client = Client(headers={"host": "127.0.0.1"})

    def download(path: str) -> None:
        response = client.get(path)
        assert response.status_code == 200, f"GET {path} returned status {response.status_code}."
        response.getvalue()

    # The first request loads the study.
    download(next(iter(OUTPUTS.values())))
    baseline_seconds = 0.0
    for title, path in OUTPUTS.items():
        seconds = measure_cpu_seconds(partial(download, path))
        baseline_seconds = baseline_seconds or seconds
        print(f"{title}: {seconds:.1f} s ({seconds / baseline_seconds:.1f} times)", flush=True)


def main() -> None:
    """Build the study unless `--directory` has it, and print the timings."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=1_000_000)
    parser.add_argument("--segments", type=int, default=100_000)
    parser.add_argument("--directory", type=Path, help="keeps the study for another run")
    parser.add_argument("--outputs", action="store_true", help="also times pages and exports")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        directory = options.directory or Path(temporary_directory)
        directory.mkdir(exist_ok=True)
        os.environ["SIDEWALK_DATA"] = str(directory / "data")
        os.environ["DJANGO_SETTINGS_MODULE"] = "sidewalk_app.settings"
        django.setup()
        if not (directory / "points.csv").exists():
            create_study(directory, options.views, options.segments)
        report_timings(directory)
        if options.outputs:
            report_output_timings()


if __name__ == "__main__":
    main()
