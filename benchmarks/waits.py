"""The longest waits of a large study, beside those of another checkout, such as release 0.3.0."""

import argparse
import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.city_map import time_redraws
from benchmarks.scaling import INSTANT_PHOTO_COUNT, report_instant_models
from benchmarks.setups import use_checkout
from benchmarks.stopwatch import Timing, measure_timing
from tests.support.sites import ROOT, Site

FINDINGS_PARTS = ("findings/scatter.svg", "panels/activities/")


def write_persons_table(directory: Path, view_count: int, points: Path | None) -> Path:
    """Simulate a study, and return the path of its persons table."""
    path = directory / "persons.csv"
    with Site(directory / "simulated") as site:
        arguments = ["--points", points.resolve()] if points else []
        site.run("simulate", "--study", "s", "--views", view_count, "--seed", 11, *arguments)
        site.run("export", "--study", "s", "--table", "persons", "--empty-views", "--output", path)
    shutil.rmtree(site.data)
    return path


def time_waits(site: Site, persons_path: Path) -> Iterator[tuple[str, Timing]]:
    """Import `persons_path` into the empty `site`, and yield the name and time of each wait."""
    output_path = site.data.with_suffix(".csv")
    export_options = ["--table", "persons", "--empty-views", "--output", output_path]
    yield "import", measure_timing(site.run, "import", persons_path, "--study", "s")
    yield "export", measure_timing(site.run, "export", "--study", "s", *export_options)
    output_path.unlink()
    yield "recompute", measure_timing(site.run, "recompute", "--study", "s")
    yield "backup", measure_timing(site.run, "backup", output_path.with_suffix(".zip"))

    def open_first_page() -> None:
        site.serve("--no-worker")
        site.get("/studies/s/")

    yield "serve, until the map page", measure_timing(open_first_page)
    yield "then its cells", measure_timing(site.get, "/api/studies/s/cells/?layer=sdi")
    yield "Findings", measure_timing(site.get, "/studies/s/findings/")

    def load_findings_parts() -> None:
        # An earlier release has them in the page, and answers 404.
        for path in FINDINGS_PARTS:
            site.request("GET", f"/studies/s/{path}")

    yield "then its plot and activities", measure_timing(load_findings_parts)
    frame, pixels = time_redraws(site.url, 11)
    yield "a filter, at resolution 11", frame
    yield "then its pixels, in software", pixels


def report_waits(directory: Path, checkouts: dict[str, Path], persons_path: Path) -> None:
    """Print each wait. The checkouts take turns, so that both meet the same load."""
    sites = {name: Site(directory / name) for name in checkouts}
    with contextlib.ExitStack() as stack:
        for name, site in sites.items():
            use_checkout(stack.enter_context(site), checkouts[name])
        for results in zip(
            *map(partial(time_waits, persons_path=persons_path), sites.values()), strict=True
        ):
            line = f"{results[0][0]:<30}"
            for name, (_, timing) in zip(sites, results, strict=True):
                line += f"  {name}: {timing.wall:7.2f} s, {timing.cpu:7.2f} CPU s"
            print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=1_000_000)
    parser.add_argument("--points", type=Path, help="a table of street points")
    parser.add_argument("--baseline", type=Path, help="a checkout to compare with")
    parser.add_argument("--photos", type=int, default=INSTANT_PHOTO_COUNT, help="0 for no workers")
    options = parser.parse_args()
    checkouts = {"current": ROOT}
    if options.baseline:
        checkouts = {"baseline": options.baseline.resolve(), **checkouts}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        persons_path = write_persons_table(directory, options.views, options.points)
        report_waits(directory, checkouts, persons_path)
        if options.photos:
            report_instant_models(directory, checkouts, options.photos)


if __name__ == "__main__":
    main()
