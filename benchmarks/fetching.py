"""How sampling time grows with the number of candidates, and how concurrency speeds up a fetch."""

import os

import numpy as np
import pandas as pd

from benchmarks.harness import measure_seconds, run_sidewalk, use_temporary_data_directory
from pipeline.imagery.sampling import DAYLIGHT, Sampling, assign_periods
from tests.support import providers

PHOTO_COUNT = 400
RESPONSE_DELAY_SECONDS = 0.1


def time_sampling(candidate_count: int, side_degrees: float) -> float:
    """Return the seconds to sample from random candidates in a square of `side_degrees`."""
    rng = np.random.default_rng(0)
    candidates = pd.DataFrame(
        {
            "lat": 40.6 + side_degrees * rng.random(candidate_count),
            "lon": -74.1 + side_degrees * rng.random(candidate_count),
            "seconds": 1.6e9 + 1e8 * rng.random(candidate_count),
            "key": np.arange(candidate_count).astype(str),
            "is_pano": True,
        }
    )
    sampling = Sampling(periods=(DAYLIGHT,))
    return measure_seconds(lambda: sampling.select_photos(assign_periods(candidates)))


def time_fetch(concurrency: str) -> tuple[float, float]:
    """Return the seconds from the first request to the last response, and for the whole command.

    An empty `concurrency` selects the default.
    """
    photos = [
        providers.ProviderPhoto(index, 150 * (index % 20), 150 * (index // 20))
        for index in range(PHOTO_COUNT)
    ]
    with (
        providers.Panoramax(photos, delay=RESPONSE_DELAY_SECONDS) as server,
        use_temporary_data_directory(),
    ):
        os.environ.update(
            SIDEWALK_PANORAMAX_URL=f"{server.url}/api", SIDEWALK_FETCH_CONCURRENCY=concurrency
        )
        metrics = run_sidewalk("fetch", "--study", "s", "--bbox", "2.35,48.85,2.399,48.89")
    assert len(server.downloads) == PHOTO_COUNT
    last_response_time = server.requests[-1].received_at + RESPONSE_DELAY_SECONDS
    request_seconds = last_response_time - server.requests[0].received_at
    return request_seconds, metrics.seconds


def main() -> None:
    # The first call includes the time of lazy imports.
    time_sampling(1000, 0.1)
    for name, side_degrees in (("the same area", 0.1), ("ten times the area", 0.1 * 10**0.5)):
        small_seconds = time_sampling(100_000, 0.1)
        large_seconds = time_sampling(1_000_000, side_degrees)
        print(
            f"Sampling, {name}: {small_seconds:.2f} s and {large_seconds:.2f} s, "
            f"{large_seconds / small_seconds:.1f} times"
        )
    timings = zip(("Requests", "The command"), time_fetch("1"), time_fetch(""), strict=True)
    for name, serial_seconds, default_seconds in timings:
        print(
            f"{name}: {serial_seconds:.1f} s one at a time, {default_seconds:.1f} s by default, "
            f"{serial_seconds / default_seconds:.1f} times"
        )


if __name__ == "__main__":
    main()
