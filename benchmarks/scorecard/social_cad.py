"""Pairs after clustering in Social-CAD. It has no images, so every code is `unclear`.

The judge is fitted to the sequences outside the test split, so those are cross-validated.
"""

from itertools import chain
from pathlib import Path

from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.rows import Row
from pipeline.evaluation.detection import count_pair_matches
from pipeline.measures.grouping import cluster_people
from pipeline.training import pair_network
from pipeline.training.labeled_groups import build_unclear_codes, read_social_cad


def build_rows(analyzer: Analyzer, directory: Path, mingle: Path | None = None) -> list[Row]:
    """Return the test sequences' pair F1, and the others' if `mingle` is there to train on."""
    profile = analyzer.profile
    groupings = []
    for view, boxes, expected in chain.from_iterable(read_social_cad(directory, is_test=True)):
        codes = build_unclear_codes(len(boxes))
        positions = profile.distance.locate(view, boxes, codes)
        together = profile.judge.judge(view, boxes, codes, positions)
        groupings.append((cluster_people(together), expected))
    counts = count_pair_matches(groupings)
    sample = f"{counts.expected:,} pairs in {len(groupings):,} frames"
    rows = [Row("Social-CAD: Pair F1, test sequences", counts.f1, sample, 0.80)]
    if mingle:
        folds = pair_network.load_social_cad_folds(directory)
        mingle_examples, _ = pair_network.load_mingle(mingle)
        counts = pair_network.cross_validate(folds, mingle_examples)
        sample = f"{counts.expected:,} pairs in {sum(map(len, folds)):,} frames, cross-validated"
        rows.append(Row("Social-CAD: Pair F1, other sequences", counts.f1, sample, 0.65))
    return rows
