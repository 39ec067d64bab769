"""Moving against stationary in Penn-Fudan, by the detector and the coder together."""

from pathlib import Path

import pandas as pd

from benchmarks.labeled_sets import read_penn_fudan
from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.rows import Row
from pipeline.evaluation.detection import match_boxes
from pipeline.imagery.boxes import Floats
from pipeline.imagery.files import decode_photo
from pipeline.imagery.sideviews import cut_view
from pipeline.taxonomy import BOX

LOCOMOTION_BY_POSTURE = {"walking": "moving", "standing": "stationary"}


def build_rows(analyzer: Analyzer, directory: Path) -> list[Row]:
    """Return balanced accuracies. `unclear` is wrong in all of them."""

    def match_people(photo: tuple[Path, Floats, list[str]]) -> pd.DataFrame:
        path, expected_boxes, postures = photo
        people = analyzer.find_people(cut_view(decode_photo(path), None, "flat"))
        matches = match_boxes(people[BOX].to_numpy(float), expected_boxes)
        expected = [LOCOMOTION_BY_POSTURE[posture] for posture in postures]
        return people.reindex(matches).assign(expected=expected)

    tables = analyzer.map_items(match_people, read_penn_fudan(directory))
    people = pd.concat(tables, ignore_index=True)
    detected = people.dropna(subset="score")
    return [
        _build_row("Moving or not, balanced, of those detected", detected, "coded_locomotion", 0.8),
        _build_row("The same, with undetected people as wrong", people, "coded_locomotion", None),
        _build_row("The same, after groups share their locomotion", people, "locomotion", None),
    ]


def _build_row(name: str, people: pd.DataFrame, column: str, target: float | None) -> Row:
    is_correct = people[column] == people["expected"]
    counts = people["expected"].value_counts()
    return Row(
        f"Penn-Fudan: {name}",
        float(is_correct.groupby(people["expected"]).mean().mean()),
        ", ".join(f"{count} {value}" for value, count in counts.items()),
        target,
    )
