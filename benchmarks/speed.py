"""The time per panorama of `analyze` against the plain baseline, and its peak memory."""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    ProcessMetrics,
    run_sidewalk,
    use_temporary_data_directory,
    write_distinct_copies,
)
from pipeline.imagery.exif import read_photo_info
from pipeline.imagery.files import find_photos
from pipeline.models.runtime.cores import get_cpu_concurrency

GPU_WARM_UP_PHOTO_COUNT = 16


@dataclass(frozen=True)
class AnalysisMetrics:
    """Measurements of one `analyze` command. `seconds_per_photo` excludes its start-up."""

    process: ProcessMetrics
    seconds_per_photo: float
    people_per_photo: float


def measure_analysis(panoramas: list[Path], photo_count: int, profile: str) -> AnalysisMetrics:
    """Run `analyze` on `photo_count` copies of `panoramas`, in an empty data directory."""
    with (
        tempfile.TemporaryDirectory() as photo_directory,
        use_temporary_data_directory() as data_directory,
    ):
        write_distinct_copies(panoramas, photo_count, Path(photo_directory))
        process = run_sidewalk("analyze", photo_directory, "--study", "speed", "--profile", profile)
        with closing(sqlite3.connect(Path(data_directory, "sidewalk.sqlite3"))) as database:
            (person_count,) = database.execute("SELECT count(*) FROM studies_person").fetchone()
            rows = database.execute("SELECT finished_at FROM studies_photo ORDER BY 1")
            finish_times = [datetime.fromisoformat(text).timestamp() for (text,) in rows]
    # The first photos run concurrently and include loading the models, so they are not timed.
    warm_up_count = GPU_WARM_UP_PHOTO_COUNT if profile == "gpu" else get_cpu_concurrency()
    timed_seconds = finish_times[-1] - finish_times[warm_up_count - 1]
    return AnalysisMetrics(
        process,
        seconds_per_photo=timed_seconds / (photo_count - warm_up_count),
        people_per_photo=person_count / photo_count,
    )


def group_panoramas(directories: list[Path]) -> dict[str, list[Path]]:
    """Return the panoramas in `directories`, keyed by a label of their directory and width."""
    paths_by_label: dict[str, list[Path]] = {}
    for directory in directories:
        for path in find_photos(directory):
            photo_info = read_photo_info(path)
            if photo_info.panorama:
                label = f"{directory.name}, {photo_info.width:,} px"
                paths_by_label.setdefault(label, []).append(path)
    return paths_by_label


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directories", type=Path, nargs="+", help="each width in each is timed separately"
    )
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--memory", action="store_true", help="also run 10 and 100 photos")
    parser.add_argument("--profile", default="cpu", help="with gpu, the baseline runs on CUDA too")
    options = parser.parse_args()
    paths_by_label = group_panoramas(options.directories)
    is_gpu = options.profile == "gpu"
    photo_count = 400 if is_gpu else 20

    start_time = time.perf_counter()
    # Imported here, because importing torch is part of the baseline's start-up time.
    from benchmarks.plain import PlainBaseline

    baseline = PlainBaseline("cuda" if is_gpu else "cpu")
    print(f"Plain start-up: {time.perf_counter() - start_time:.1f} s")
    warm_up_path = next(iter(paths_by_label.values()))[0]
    baseline.analyze(warm_up_path)

    for label, paths in paths_by_label.items():
        timings = []
        for _ in range(options.rounds):
            start_time = time.perf_counter()
            baseline_people = np.mean([baseline.analyze(path) for path in paths])
            baseline_seconds = (time.perf_counter() - start_time) / len(paths)
            metrics = measure_analysis(paths, photo_count, options.profile)
            start_up_seconds = metrics.process.seconds - photo_count * metrics.seconds_per_photo
            timings.append([baseline_seconds, metrics.seconds_per_photo, start_up_seconds])
        baseline_seconds, sidewalk_seconds, start_up_seconds = np.median(timings, axis=0)
        print(
            f"{label}: plain {baseline_seconds:.2f} s ({baseline_people:.1f} people), "
            f"Sidewalk {sidewalk_seconds:.2f} s ({metrics.people_per_photo:.1f}), "
            f"start-up {start_up_seconds:.1f} s: {baseline_seconds / sidewalk_seconds:.1f} times",
            flush=True,
        )
    if options.memory:
        label, paths = list(paths_by_label.items())[-1]
        for photo_count in (10, 100):
            peak_gb = measure_analysis(paths, photo_count, options.profile).process.peak_gb
            print(f"Peak memory at {photo_count} photos of {label}: {peak_gb:.2f} GB")


if __name__ == "__main__":
    main()
