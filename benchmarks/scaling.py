"""Throughput against the number of workers, on PostGIS and Redis."""

import argparse
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psycopg

from benchmarks.harness import write_distinct_copies
from benchmarks.setups import start_site, use_checkout, write_marked_photos
from benchmarks.stopwatch import get_cpu_seconds
from tests.support.sites import ROOT, Site, wait_until

ANALYSIS_TIMEOUT_SECONDS = 1800
PANORAMAS_PER_WORKER = 25
STUB_WORKER_COUNT = 32
STUB_PHOTO_COUNT = 640
INSTANT_PHOTO_COUNT = 2000
WORKERS_SQL = "SELECT 1 FROM work_worker"
# The sleep limits polling to one query a second.
PENDING_PHOTO_SQL = "SELECT pg_sleep(1) FROM studies_photo WHERE status = 'pending' LIMIT 1"
FINISH_TIMES_SQL = "SELECT finished_at FROM studies_photo"
DATA_DIRECTORY_SQL = "SHOW data_directory"


@dataclass(frozen=True)
class Throughput:
    """The steady rate, and the CPU milliseconds for each photo of PostgreSQL and of all else."""

    photos_per_second: float
    worker_ms: float
    database_ms: float


def start_workers(site: Site, worker_count: int, *, pin_to_cores: bool) -> None:
    """Start CPU workers. With `pin_to_cores`, each is restricted to one core, in rotation."""
    base_command = site.command
    cores = sorted(os.sched_getaffinity(0))
    for index in range(worker_count):
        if pin_to_cores:
            site.command = ["taskset", "-c", str(cores[index % len(cores)]), *base_command]
        site.start("worker", "--queues", "cpu")


def measure_throughput(
    photo_directory: Path,
    worker_count: int,
    *,
    pin_to_cores: bool,
    checkout: Path | None = None,
    **environment: str,
) -> Throughput:
    """Analyze the photos, and return the throughput while all workers were running."""
    with (
        tempfile.TemporaryDirectory() as directory,
        start_site("team", Path(directory)) as (site, _),
    ):
        site.env |= environment
        if checkout:
            use_checkout(site, checkout)
        site.serve(photo_directory, "--study", "s", "--no-worker")
        site.request("POST", "/studies/s/progress/pause/")
        start_workers(site, worker_count, pin_to_cores=pin_to_cores)
        with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:

            def fetch_column(sql: str) -> list:
                return [value for (value,) in database.execute(sql)]

            wait_until(lambda: len(fetch_column(WORKERS_SQL)) == worker_count, interval=0.1)
            # pg_ctl detaches the database server, so it is no descendant of this process.
            pid_path = Path(fetch_column(DATA_DIRECTORY_SQL)[0], "postmaster.pid")
            pids = (os.getpid(), int(pid_path.read_text().split()[0]))
            start_seconds = np.array([get_cpu_seconds(pid) for pid in pids])
            site.request("POST", "/studies/s/progress/resume/")
            wait_until(lambda: not fetch_column(PENDING_PHOTO_SQL), ANALYSIS_TIMEOUT_SECONDS, 0.1)
            cpu_seconds = np.array([get_cpu_seconds(pid) for pid in pids]) - start_seconds
            finish_times = sorted(value.timestamp() for value in fetch_column(FINISH_TIMES_SQL))
    # The first fifth includes loading the models, and the last photos leave workers idle.
    first_index = len(finish_times) // 5
    last_index = len(finish_times) - worker_count
    rate = (last_index - first_index) / (finish_times[last_index] - finish_times[first_index])
    return Throughput(rate, *(1000 * cpu_seconds / len(finish_times)))


def report_real_models(panorama_directory: Path, scratch_directory: Path) -> None:
    """Print the throughput of the real models on one core and on two."""
    paths = sorted(panorama_directory.glob("*.jpg"))
    rates = []
    for worker_count in (1, 2):
        photo_directory = write_distinct_copies(
            paths, worker_count * PANORAMAS_PER_WORKER, scratch_directory / str(worker_count)
        )
        throughput = measure_throughput(
            photo_directory, worker_count, pin_to_cores=True, SIDEWALK_PLUGIN=""
        )
        rates.append(throughput.photos_per_second)
    print(
        f"Panoramas a second: {rates[0]:.2f} on one core, {rates[1]:.2f} on two: "
        f"{rates[1] / rates[0]:.2f} times"
    )


def report_stub_models(delay_seconds: float, scratch_directory: Path) -> None:
    """Print the throughput of many workers whose detector only sleeps for `delay_seconds`."""
    rate = measure_throughput(
        write_marked_photos(scratch_directory / "marks", STUB_PHOTO_COUNT),
        STUB_WORKER_COUNT,
        pin_to_cores=False,
        MARK_DELAY=str(delay_seconds),
        MARK_CONCURRENCY="1",
    ).photos_per_second
    efficiency = rate * delay_seconds / STUB_WORKER_COUNT
    print(f"{STUB_WORKER_COUNT} workers: {rate:.2f} photos a second, {efficiency:.1%} of ideal")


def report_instant_models(
    scratch_directory: Path, checkouts: dict[str, Path], photo_count: int = INSTANT_PHOTO_COUNT
) -> None:
    """Print the throughput of a worker on each core, with models that take no time."""
    photo_directory = write_marked_photos(scratch_directory / "instant", photo_count)
    worker_count = len(os.sched_getaffinity(0))
    for name, checkout in checkouts.items():
        throughput = measure_throughput(
            photo_directory,
            worker_count,
            pin_to_cores=False,
            checkout=checkout,
            SIDEWALK_PLUGIN="instant_models",
        )
        print(
            f"{name}, {worker_count} workers: {throughput.photos_per_second:.0f} photos a second. "
            f"CPU for each photo: {throughput.worker_ms:.1f} ms in the workers, "
            f"{throughput.database_ms:.1f} ms in PostgreSQL",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panoramas", type=Path, help="time the real models on one and two cores")
    parser.add_argument("--delay", type=float, help="time 32 workers whose model takes this long")
    parser.add_argument("--instant", action="store_true", help="time models that take no time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        if options.panoramas:
            report_real_models(options.panoramas, Path(directory))
        if options.delay:
            report_stub_models(options.delay, Path(directory))
        if options.instant:
            report_instant_models(Path(directory), {"current": ROOT})


if __name__ == "__main__":
    main()
