"""The default detector and plain DETR on IIT Delhi's photos, both flat and in sideviews."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.labeled_sets import TUNING_INTERVAL, build_flat_view, build_sideview, read_iit_delhi
from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.iit_delhi import count_matches
from pipeline.evaluation.detection import MatchCounts
from pipeline.imagery.boxes import Floats
from pipeline.imagery.sideviews import View
from pipeline.models.profiles import load_profile
from pipeline.taxonomy import BOX


def print_scores(name: str, detect_people: Callable[[View], Floats], directory: Path) -> None:
    """Print the scores of `detect_people`, which returns boxes in descending order of score."""
    for layout, build_view in (("as flat", build_flat_view), ("in sideview", build_sideview)):
        labeled_views = (build_view(*photo) for photo in read_iit_delhi(directory))
        rows = np.array([count_matches(detect_people(item.view), item) for item in labeled_views])
        is_held_out = np.arange(len(rows)) % TUNING_INTERVAL > 0
        for subset, subset_rows in (("all", rows), ("not tuned on", rows[is_held_out])):
            counts = MatchCounts(*subset_rows.sum(axis=0))
            print(
                f"{name}, {layout}, {subset}: F1 {counts.f1:.3f}, "
                f"precision {counts.precision:.3f}, recall {counts.recall:.3f} of {counts.expected}"
            )


def main() -> None:
    """Print the scores of the counted people, and on request those of plain DETR."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("iit_delhi", type=Path, help="a local copy of the data set")
    parser.add_argument("--plain", action="store_true", help="score plain DETR too")
    options = parser.parse_args()
    analyzer = Analyzer(load_profile())
    print_scores(
        "Sidewalk", lambda view: analyzer.find_people(view)[BOX].to_numpy(float), options.iit_delhi
    )
    if options.plain:
        from benchmarks.plain import PlainBaseline  # Deferred, because it imports torch.

        baseline = PlainBaseline()
        print_scores(
            "Plain DETR",
            lambda view: baseline.detect(Image.fromarray(view.pixels)),
            options.iit_delhi,
        )


if __name__ == "__main__":
    main()
