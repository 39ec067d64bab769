"""The cells API against a pandas notebook, and the map in Chromium, on a simulated city."""

import argparse
import http.client
import itertools
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import h3
import numpy as np
import orjson
import pandas as pd
import pydeck

from benchmarks.harness import (
    measure_seconds,
    open_chromium_page,
    run_server,
    run_sidewalk,
    use_temporary_data_directory,
)
from benchmarks.stopwatch import Timing, compute_median, measure_timing
from pipeline.taxonomy import CONTEXT_FLAGS, PERIODS

ROUND_COUNT = 8
LOAD_TIMEOUT_MS = 300_000
CELLS_PATH = "/api/studies/s/cells/"
# Selects a period, and resolves once the map has rendered it. Release 0.3.0 has a menu of periods.
TIME_REDRAW_SCRIPT = """(period) => new Promise((resolve) => {
    const stage = document.getElementById("stage");
    const observer = new MutationObserver(() => {
        if (stage.ariaBusy === "false") resolve();
    });
    observer.observe(stage, { attributes: true });
    const controls = [...document.querySelectorAll("[name=period]")];
    for (const control of controls) {
        if (control.options) control.value = period;
        else control.checked = control.value === period;
    }
    controls[0].dispatchEvent(new Event("change", { bubbles: true }));
})"""
# Reading a pixel waits until the graphics driver has finished the frames that it was given.
FINISH_DRAWING_SCRIPT = """() => {
    for (const canvas of document.querySelectorAll("canvas")) {
        const gl = canvas.getContext("webgl2");
        gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
    }
}"""


class SiteClient:
    """One persistent HTTP connection to the site, so that timings exclude connecting."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def get(self, path: str, **parameters: object) -> bytes:
        """Return the body of a GET request, which must succeed."""
        self._connection.request("GET", f"{path}?{urlencode(parameters)}")
        response = self._connection.getresponse()
        assert response.status == 200, f"GET {path} returned status {response.status}."
        return response.read()


def compute_notebook_cells(
    people: pd.DataFrame, period: str, date_from: str, resolution: int
) -> pd.DataFrame:
    """Compute and serialize the API's cells with pandas, h3 and pydeck, as a notebook would.

    `people` has a row for each person, and one for each empty view.
    """
    rows = people[people["period"].isin(period.split(",")) & (people["captured_at"] >= date_from)]
    rows = rows.assign(sdi=rows["grouping_weight"] * rows["dwelling_weight"])
    views = rows.groupby("sideview_id").agg(
        lat=("lat", "first"),
        lon=("lon", "first"),
        count=("person_id", "count"),
        wgi=("grouping_weight", "mean"),
        wdi=("dwelling_weight", "mean"),
        sdi=("sdi", "mean"),
    )
    views_with_sdi = views.dropna(subset="sdi")[["sdi", "count"]]
    z_scores = (views_with_sdi - views_with_sdi.mean()) / views_with_sdi.std(ddof=0)
    views["decoupling"] = z_scores["sdi"] - z_scores["count"]
    positions = zip(views["lat"], views["lon"], strict=True)
    views["hex_id"] = [h3.latlng_to_cell(lat, lon, resolution) for lat, lon in positions]
    cells = views.groupby("hex_id")[["count", "wgi", "wdi", "sdi", "decoupling"]].mean()

    rows = rows.assign(hex_id=rows["sideview_id"].map(views["hex_id"]))
    bin_counts = rows.groupby(["hex_id", "activity"]).size().unstack(fill_value=0)
    bin_counts = bin_counts.join(rows.groupby("hex_id")[list(CONTEXT_FLAGS)].sum())
    shares = bin_counts.div(bin_counts.sum(axis=1), axis=0)
    cells["entropy"] = -(shares * np.log2(shares.where(shares > 0, 1))).sum(axis=1)

    layer = pydeck.Layer("H3HexagonLayer", cells.reset_index(), get_hexagon="hex_id")
    pydeck.Deck([layer]).to_json()
    return cells


def export_people(output_directory: Path) -> pd.DataFrame:
    """Export the study, print what that cost, and return the input of `compute_notebook_cells`."""
    for table, flags in (("persons", ["--empty-views"]), ("sideviews", [])):
        path = output_directory / f"{table}.parquet"
        metrics = run_sidewalk("export", "--study", "s", "--table", table, "--output", path, *flags)
        print(f"Export of {table}: {metrics.seconds:.1f} s, {metrics.peak_gb:.2f} GB")
    columns = ["sideview_id", "lat", "lon", "captured_at", "person_id", "activity", *CONTEXT_FLAGS]
    columns += ["grouping_weight", "dwelling_weight"]
    people = pd.read_parquet(output_directory / "persons.parquet", columns=columns)
    people = people.astype({"grouping_weight": float, "dwelling_weight": float})
    people[list(CONTEXT_FLAGS)] = people[list(CONTEXT_FLAGS)].fillna(False).astype(bool)
    views_path = output_directory / "sideviews.parquet"
    return people.merge(pd.read_parquet(views_path, columns=["sideview_id", "period"]))


def generate_filters() -> Iterator[dict[str, str]]:
    """Yield filters that never repeat, so that no response is cached.

    They keep a quarter, a half, three quarters or nearly all of the views.
    """
    for day in itertools.count(1):
        date_from = str(np.datetime64("2024-01-01") + np.timedelta64(day, "D"))
        yield {"period": ",".join(PERIODS[: day % 4 + 1]), "date_from": date_from}


def time_redraws(site_url: str, resolution: int) -> tuple[Timing, Timing]:
    """Return the median times from a new period to its frame, and then to that frame's pixels.

    The CPU time is that of Chromium, and of the server if this process started it.
    """
    with open_chromium_page() as page:
        page.goto(f"{site_url}/studies/s/?basemap=off&resolution={resolution}")
        frames = []
        pixels = []
        for period in PERIODS[:4]:
            page.wait_for_selector(".places", timeout=LOAD_TIMEOUT_MS)
            page.wait_for_timeout(2000)
            page.evaluate(FINISH_DRAWING_SCRIPT)
            frames.append(measure_timing(page.evaluate, TIME_REDRAW_SCRIPT, period))
            pixels.append(measure_timing(page.evaluate, FINISH_DRAWING_SCRIPT))
        return compute_median(frames), compute_median(pixels)


def report_cell_timings(
    client: SiteClient, people: pd.DataFrame, resolution: int, filter_sets: list[dict[str, str]]
) -> None:
    """Print the mean times of the notebook and the API over `filter_sets`, and the redraw time."""
    client.get(CELLS_PATH, resolution=resolution, layer="sdi")
    seconds = [
        (
            measure_seconds(compute_notebook_cells, people, resolution=resolution, **filters),
            measure_seconds(client.get, CELLS_PATH, resolution=resolution, **filters),
            measure_seconds(client.get, CELLS_PATH, resolution=resolution, layer="sdi", **filters),
        )
        for filters in filter_sets
    ]
    notebook_ms, api_ms, layer_ms = np.mean(seconds, axis=0) * 1000
    frame, pixels = time_redraws(f"http://127.0.0.1:{client.port}", resolution)
    print(
        f"Resolution {resolution}: notebook {notebook_ms:.0f} ms, "
        f"API {api_ms:.1f} ms ({notebook_ms / api_ms:.1f} times), "
        f"with a layer and its intervals {layer_ms:.1f} ms ({notebook_ms / layer_ms:.1f} times), "
        f"redraw in Chromium {frame.wall * 1000:.0f} ms, "
        f"and {pixels.wall * 1000:.0f} ms more to fill its pixels in software"
    )


def report_page_timings(client: SiteClient, hex_ids: list[str]) -> None:
    """Print the times of the first and the second request for each page, with different queries."""
    pages: tuple[tuple[str, str, dict, dict], ...] = (
        ("A cell", "/studies/s/panels/zone/", {"hex_id": hex_ids[0]}, {"hex_id": hex_ids[1]}),
        ("Findings", "/studies/s/findings/", {}, {"dwelling": "1,4,9"}),
        ("Compare", "/studies/s/compare/", {}, {"by": "side"}),
        ("Hot spots", CELLS_PATH, {"layer": "spots"}, {"layer": "spots", "side": "left"}),
    )
    for name, path, first_query, second_query in pages:
        first_seconds = measure_seconds(client.get, path, **first_query)
        second_seconds = measure_seconds(client.get, path, **second_query)
        print(f"{name}: {first_seconds:.2f} s at first, then {second_seconds:.2f} s")


def report_timings(client: SiteClient, people: pd.DataFrame) -> None:
    """Check that the API and the notebook compute equal cells, and print all timings."""
    load_seconds = measure_seconds(client.get, CELLS_PATH, layer="sdi")
    print(f"First request, which loads the study: {load_seconds:.2f} s")

    filter_sets = generate_filters()
    filters = next(filter_sets)
    response = orjson.loads(client.get(CELLS_PATH, **filters))
    api_cells = pd.DataFrame(response["cells"]).set_index("hex_id")
    notebook_cells = compute_notebook_cells(people, **filters, resolution=9)
    pd.testing.assert_frame_equal(api_cells[list(notebook_cells)], notebook_cells)

    for resolution in (9, 11):
        round_filters = list(itertools.islice(filter_sets, ROUND_COUNT))
        report_cell_timings(client, people, resolution, round_filters)
    report_page_timings(client, list(api_cells.index))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=102_514)
    parser.add_argument("--points", type=Path, help="a table of street points")
    options = parser.parse_args()
    arguments = ["--study", "s", "--views", options.views, "--seed", 11]
    if options.points:
        arguments += ["--points", options.points]
    with use_temporary_data_directory() as data_directory:
        metrics = run_sidewalk("simulate", *arguments)
        print(
            f"Simulating {options.views:,} views: {metrics.seconds:.0f} s, {metrics.peak_gb:.2f} GB"
        )
        people = export_people(Path(data_directory))
        with run_server() as server:
            report_timings(SiteClient(server.port), people)
        print(f"Peak memory of the web process: {server.peak_gb:.2f} GB")


if __name__ == "__main__":
    main()
