"""How much a quick check narrows the error of a study's SDI and of its ranking of cells.

Simulated models err at the rates of the shipped ones, and repeat an error in every photo of a
visit. The annotator makes no errors. The truth is what the study's own photos show.
"""

import argparse
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.corrected_places import build_sample, draw_located_views
from pipeline.evaluation.error_model import LabeledTerms, fit_error_model
from pipeline.evaluation.prediction_powered import estimate_corrected_ratio
from pipeline.evaluation.quick_check import (
    BUDGET_SECONDS,
    draw_quick_check_sample,
    estimate_labeling_seconds,
)
from pipeline.measures.grouping import assign_groups
from pipeline.measures.intervals import RANGES, SMALL_SAMPLE_VISITS, estimate_measure
from pipeline.measures.people import People
from pipeline.measures.rules import derive_behavior
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.simulation import City, Survey, build_city, build_street_grid

VIEWS_PER_STUDY = 6000
MOVING, STANDING, SEATED = range(3)
# The assumed time to judge one person in the review grid.
SECONDS_PER_REVIEW = 1.0
# The `person_pk` of a box that holds no person.
FALSE_BOX = -1


@dataclass(frozen=True)
class ErrorRates:
    """Rates near the `cpu` profile's in the scorecard. Each is an option of the same name."""

    sitters_detected: float = 0.33
    # The share of all sitters who are detected and given dwelling weight 3.
    sitters_weighted: float = 0.2
    # The share of the people with dwelling weight 3 who really sit.
    sitting_precision: float = 0.74
    pedestrians_detected: float = 0.82
    box_precision: float = 0.97
    moving_accuracy: float = 0.79
    # These two give the scorecard's pair F1, which the output repeats.
    split_from_group: float = 0.23
    merged_with_neighbor: float = 0.17

    def compute_false_sitting_rate(self, sitter_share: float) -> float:
        """Return the share of detected upright people to code as sitting, for its precision."""
        true_share = sitter_share * self.sitters_weighted
        false_share = true_share * (1 / self.sitting_precision - 1)
        return false_share / ((1 - sitter_share) * self.pedestrians_detected)


def set_poses(table: pd.DataFrame, poses: np.ndarray) -> pd.DataFrame:
    """Return `table` with the codes of each of `poses`."""
    return table.assign(
        posture=np.array(["walking", "standing", "sitting"])[poses],
        coded_locomotion=np.where(poses == MOVING, "moving", "stationary"),
        conveyance="none",
    )


def get_poses(table: pd.DataFrame) -> np.ndarray:
    """Return MOVING, STANDING or SEATED for each row."""
    is_seated = (table["posture"] == "sitting") & (table["conveyance"] == "none")
    is_stationary = table["coded_locomotion"] == "stationary"
    return np.select([is_seated, is_stationary], [SEATED, STANDING], MOVING)


def simulate_models(
    views: pd.DataFrame, table: pd.DataFrame, rates: ErrorRates, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the models' people. `person_pk` is their row in `table`, or FALSE_BOX."""
    person_views = views.set_index("sideview_id").loc[table["sideview_id"]]

    def draw_events(rate: float | np.ndarray, column: str = "person_id") -> np.ndarray:
        keys = [person_views["visit"], person_views["side"], table[column]]
        individuals = pd.MultiIndex.from_arrays(keys).factorize()[0]
        return rng.random(individuals.max() + 1)[individuals] < rate

    true_poses = get_poses(table)
    is_seated = true_poses == SEATED
    true_sitting_rate = rates.sitters_weighted / rates.sitters_detected
    false_sitting_rate = rates.compute_false_sitting_rate(is_seated.mean())
    is_coded_seated = draw_events(np.where(is_seated, true_sitting_rate, false_sitting_rate))
    is_coded_standing = draw_events(
        np.where(true_poses == MOVING, 1 - rates.moving_accuracy, rates.moving_accuracy)
    )
    poses = np.select([is_coded_seated, is_coded_standing], [SEATED, STANDING], MOVING)
    groups = table["stated_group"].astype(int)
    groups -= draw_events(rates.merged_with_neighbor, "stated_group") & (groups > 1)
    predicted = set_poses(table, poses).assign(
        stated_group=groups.astype("str").mask(draw_events(rates.split_from_group), ""),
        person_pk=range(len(table)),
    )
    detection_rates = np.where(is_seated, rates.sitters_detected, rates.pedestrians_detected)
    predicted = predicted[draw_events(detection_rates)]

    # False boxes fall in any view, and get the codes of a random detection.
    false_count = round(len(predicted) * (1 / rates.box_precision - 1))
    false_boxes = predicted.sample(false_count, replace=True, random_state=rng).assign(
        sideview_id=rng.choice(views["sideview_id"], false_count),
        person_id=[f"false-{index}" for index in range(false_count)],
        stated_group="",
        person_pk=FALSE_BOX,
    )
    return pd.concat([predicted, false_boxes], ignore_index=True)


class SimulatedStudy:
    """One survey of `city`, with its true people and those that the models report."""

    def __init__(self, city: City, rates: ErrorRates, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.views, true_people = draw_located_views(city, VIEWS_PER_STUDY, self.rng, Survey())
        self.truth = true_people.table.reset_index(drop=True)
        self.predicted = simulate_models(self.views, self.truth, rates, self.rng)
        self.true_sample = self.build_sample(self.truth)
        self.sample = self.build_sample(self.predicted)
        self.true_sdi = np.nanmean(self.true_sample.get_values("sdi"))
        self.view_cells, self.cells = pd.factorize(self.views["cell"])

    def build_sample(self, table: pd.DataFrame) -> Sample:
        return build_sample(self.views, derive_behavior(assign_groups(People(table))))

    def group_by_cell(self, sample: Sample) -> SpatialUnits:
        return SpatialUnits(sample, self.view_cells, len(self.cells))

    def score_cells(self, values: np.ndarray) -> dict[str, float]:
        """Compare each cell's SDI in `values` with the truth, in the cells that are ranked."""
        truth = estimate_measure(self.group_by_cell(self.true_sample), "sdi")
        is_ranked = (truth.visits >= SMALL_SAMPLE_VISITS) & ~np.isnan(values)
        return {
            "cell error": np.abs(values - truth.value)[is_ranked].mean(),
            "rank correlation": spearmanr(values[is_ranked], truth.value[is_ranked]).statistic,
        }

    def score_sample(self, sample: Sample) -> dict[str, float]:
        """Score the uncorrected estimates of `sample`."""
        error = abs(np.nanmean(sample.get_values("sdi")) - self.true_sdi)
        cell_values = self.group_by_cell(sample).compute_mean("sdi")
        return {"study error": error} | self.score_cells(cell_values)

    def draw_quick_check(self, seed: int) -> pd.DataFrame:
        names = ("count", "sitting", "standing", "in_group")
        counts = pd.DataFrame({name: self.sample.get_values(name).astype(int) for name in names})
        return draw_quick_check_sample(counts.assign(rejected_sitting=0), seed)

    def draw_random_views(self) -> pd.DataFrame:
        """Draw a simple random sample that takes as long as a quick check."""
        seconds = estimate_labeling_seconds(pd.Series(self.sample.get_values("count"), dtype=float))
        rows = self.rng.choice(len(seconds), int(BUDGET_SECONDS / seconds.mean()), replace=False)
        return pd.DataFrame({"weight": 1.0}, rows)

    def score_labeled_views(self, labeled: pd.DataFrame) -> dict[str, float]:
        """Score the estimates that the `labeled` views correct, as the product computes them."""
        rows = labeled.index.to_numpy()
        predicted = np.column_stack(self.sample.get_ratio_terms("sdi")).astype(float)
        expected = np.column_stack(self.true_sample.get_ratio_terms("sdi")).astype(float)
        totals = predicted.sum(axis=0)
        weights = labeled["weight"].to_numpy()
        value, low, high = estimate_corrected_ratio(
            totals, len(predicted), predicted[rows], expected[rows], weights, RANGES["sdi"]
        )
        terms = LabeledTerms(
            predicted[rows],
            expected[rows],
            weights,
            self.sample.photo[rows],
            self.sample.visit[rows],
        )
        model = fit_error_model(terms, totals, len(predicted), RANGES["sdi"])
        units = self.group_by_cell(self.sample)
        estimate = estimate_measure(units, "sdi")
        if model:
            estimate = model.correct_estimate(estimate, units)
        scores = {
            "study error": abs(value - self.true_sdi),
            "covered": low <= self.true_sdi <= high,
            "cells corrected": model is not None,
        }
        return scores | self.score_cells(estimate.value) | self.count_keys(rows)

    def count_keys(self, rows: np.ndarray) -> dict[str, float]:
        """Count the editor's input for the views `rows`. A Shift-click counts as a key."""
        sideview_ids = self.views["sideview_id"].iloc[rows]
        people = self.truth[self.truth["sideview_id"].isin(sideview_ids)]
        boxes = self.predicted[self.predicted["sideview_id"].isin(sideview_ids)]
        false_count = (boxes["person_pk"] == FALSE_BOX).sum()
        group_sizes = people.groupby(["sideview_id", "stated_group"]).size()
        # A group takes one key for each member but the last one coded, and G.
        group_keys = group_sizes[group_sizes > 1].sum()
        return {
            "views": len(rows),
            "keys": len(rows) + len(people) + false_count + group_keys,
            "drags": len(people) - (len(boxes) - false_count),
        }

    def score_bulk_review(self) -> dict[str, float]:
        """Review those coded as seated, then those coded as standing, for BUDGET_SECONDS."""
        poses = get_poses(self.predicted)
        order = np.lexsort((self.rng.random(len(poses)), -poses))
        rows = order[: int(BUDGET_SECONDS / SECONDS_PER_REVIEW)]
        true_rows = self.predicted["person_pk"].to_numpy()[rows]
        poses[rows] = get_poses(self.truth)[true_rows]
        reviewed = set_poses(self.predicted, poses).drop(index=rows[true_rows == FALSE_BOX])
        return self.score_sample(self.build_sample(reviewed))

    def score_pairs(self) -> dict[str, float]:
        """Return the judge's pair F1 among the detected people."""
        detected = self.predicted[self.predicted["person_pk"] != FALSE_BOX]
        detected = detected.assign(
            true_group=self.truth["stated_group"].to_numpy()[detected["person_pk"]],
            group=detected["stated_group"].mask(detected["stated_group"] == ""),
        )

        def count_pairs(*columns: str) -> int:
            sizes = detected.groupby(["sideview_id", *columns]).size()
            return int((sizes * (sizes - 1)).sum())

        matched_count = count_pairs("group", "true_group")
        return {"pair F1": 2 * matched_count / (count_pairs("group") + count_pairs("true_group"))}


def measure_quick_check(rates: ErrorRates, study_count: int, check_count: int) -> pd.DataFrame:
    """Return each method's mean scores over the studies, each checked `check_count` times."""
    city = build_city(*build_street_grid(), seed=5)
    rows = []
    for seed in range(study_count):
        study = SimulatedStudy(city, rates, seed)
        scores = study.score_sample(study.sample) | study.score_pairs()
        rows.append({"method": "models alone", "true SDI": study.true_sdi} | scores)
        rows.append({"method": "bulk review"} | study.score_bulk_review())
        for check_seed in range(seed * check_count, (seed + 1) * check_count):
            scores = study.score_labeled_views(study.draw_quick_check(check_seed))
            rows.append({"method": "quick check"} | scores)
            scores = study.score_labeled_views(study.draw_random_views())
            rows.append({"method": "random views"} | scores)
    return pd.DataFrame(rows).set_index("method").astype(float).groupby("method").mean().T


def parse_options(description: str | None) -> tuple[ErrorRates, int, int]:
    """Return the error rates, the number of studies, and the number of checks of each."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--studies", type=int, default=8)
    parser.add_argument("--checks", type=int, default=25)
    for field in fields(ErrorRates):
        parser.add_argument(f"--{field.name.replace('_', '-')}", type=float, default=field.default)
    options = vars(parser.parse_args())
    study_count = options.pop("studies")
    check_count = options.pop("checks")
    return ErrorRates(**options), study_count, check_count


def main() -> None:
    print(measure_quick_check(*parse_options(__doc__)).round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
