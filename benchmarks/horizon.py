"""The error of the estimated tilt, on nearly level panoramas that are rotated by known angles."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.rotation import rotate_panorama
from pipeline.imagery.exif import read_photo_info
from pipeline.imagery.files import decode_photo
from pipeline.imagery.horizon import estimate_tilt
from pipeline.imagery.photo import Sphere

WIDTH = 2048
TILTS_DEGREES = (0, 8, 15, 25)
DIRECTION_COUNT = 3


def measure_panorama(image: Image.Image, generator: np.random.Generator) -> list[dict[str, float]]:
    """Return a record for each rotation. Its error includes the original's own small tilt."""
    records = []
    for tilt in TILTS_DEGREES:
        for direction in generator.uniform(0, 2 * np.pi, DIRECTION_COUNT if tilt else 1):
            expected = tilt * np.array([np.cos(direction), np.sin(direction)])
            rotated = rotate_panorama(image, *expected)
            start_time = time.process_time()
            estimate = estimate_tilt(rotated, Sphere())
            records.append(
                {
                    "tilt": tilt,
                    "milliseconds": 1000 * (time.process_time() - start_time),
                    "is_leveled": estimate is not None,
                    "error": float(np.linalg.norm(expected - (estimate or 0))),
                }
            )
    return records


def main() -> None:
    """Print the estimate for each tilted original, and a table for the rotations of the others."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="flat photos are skipped")
    generator = np.random.default_rng(0)
    records = []
    for path in parser.parse_args().photos:
        if read_photo_info(path).panorama is None:
            continue
        image = decode_photo(path, WIDTH).resize((WIDTH, WIDTH // 2))
        if tilt := estimate_tilt(image, Sphere()):
            print(f"{path.name} is tilted: pitch {tilt[0]}, roll {tilt[1]}")
        else:
            records += measure_panorama(image, generator)
    summary = (
        pd.DataFrame(records)
        .groupby("tilt")
        .agg(
            count=("error", "size"),
            leveled=("is_leveled", "sum"),
            median_error=("error", "median"),
            max_error=("error", "max"),
            milliseconds=("milliseconds", "median"),
        )
    )
    print(summary.round(1))


if __name__ == "__main__":
    main()
