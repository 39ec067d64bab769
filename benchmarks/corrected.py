"""Coverage of raw and corrected intervals under a simulated coder with a bias of 10 points."""

import argparse

import numpy as np
import pandas as pd

from pipeline.evaluation.prediction_powered import estimate_corrected_ratio
from pipeline.evaluation.sampling import assign_crop_strata, draw_stratified_sample
from pipeline.measures.grouping import assign_groups
from pipeline.measures.intervals import estimate_measure
from pipeline.measures.people import People
from pipeline.measures.rules import derive_behavior
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.views import tally
from pipeline.simulation import City, build_city, build_street_grid, draw_views

VIEWS_PER_STUDY = 4000
# The simulated coder overstates the share of stationary people by this much.
SHARE_BIAS = 0.10
FALSE_NEGATIVE_RATE = 0.2
Z_95 = 1.96


def simulate_coder(is_stationary: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return predictions of `is_stationary`, with enough false positives to give SHARE_BIAS."""
    true_share = is_stationary.mean()
    false_positive_rate = (SHARE_BIAS + FALSE_NEGATIVE_RATE * true_share) / (1 - true_share)
    is_detected = rng.random(len(is_stationary)) > FALSE_NEGATIVE_RATE
    is_false_positive = rng.random(len(is_stationary)) < false_positive_rate
    return np.where(is_stationary, is_detected, is_false_positive)


def check_study_intervals(
    city: City, seed: int, crop_count: int, view_count: int
) -> dict[str, bool]:
    """Simulate one study, and return whether each 95% interval contains its true value.

    The corrections use a benchmark of `crop_count` labeled crops and `view_count` labeled views.
    """
    rng = np.random.default_rng(seed)
    views, true_people = draw_views(city, VIEWS_PER_STUDY, rng)
    is_stationary = (true_people.table["coded_locomotion"] == "stationary").to_numpy()
    is_predicted_stationary = simulate_coder(is_stationary, rng)
    predicted_table = true_people.table.assign(
        coded_locomotion=np.where(is_predicted_stationary, "stationary", "moving")
    )

    periods = predicted_table["sideview_id"].map(views.set_index("sideview_id")["period"])
    crop_strata = assign_crop_strata(predicted_table.assign(period=periods))
    labeled_crops = draw_stratified_sample(*crop_strata, crop_count, seed)
    denominators = np.ones(len(is_stationary))
    share_low, share_high = _compute_corrected_interval(
        np.column_stack([is_predicted_stationary, denominators]),
        np.column_stack([is_stationary, denominators]),
        labeled_crops,
        limits=(0, 1),
    )
    true_share = is_stationary.mean()
    raw_half_width = Z_95 * np.sqrt(is_predicted_stationary.var() / len(is_stationary))

    predicted_sample = _build_sample(views, People(predicted_table))
    true_sample = _build_sample(views, true_people)
    has_people = pd.Series(predicted_sample.get_values("count") > 0)
    # A view with people is three times as likely to be labeled as an empty one.
    view_priorities = has_people * 2.0 + 1
    labeled_views = draw_stratified_sample(
        has_people.astype("str"), view_priorities, view_count, seed
    )
    sdi_low, sdi_high = _compute_corrected_interval(
        np.column_stack(predicted_sample.get_ratio_terms("sdi")),
        np.column_stack(true_sample.get_ratio_terms("sdi")),
        labeled_views,
        limits=(1, 9),
    )
    raw_sdi = estimate_measure(SpatialUnits(predicted_sample), "sdi")
    true_sdi = np.nanmean(true_sample.get_values("sdi"))
    return {
        "share, raw": abs(is_predicted_stationary.mean() - true_share) <= raw_half_width,
        "share, corrected": share_low <= true_share <= share_high,
        "SDI, raw": raw_sdi.low[0] <= true_sdi <= raw_sdi.high[0],
        "SDI, corrected": sdi_low <= true_sdi <= sdi_high,
    }


def _build_sample(views: pd.DataFrame, people: People) -> Sample:
    tallies = tally(derive_behavior(assign_groups(people)), views["sideview_id"])
    return Sample.from_tallies(views["photo"].to_numpy(), tallies)


def _compute_corrected_interval(
    predicted_terms: np.ndarray, true_terms: np.ndarray, labeled: pd.DataFrame, limits: tuple
) -> tuple[float, float]:
    """Return a ratio's interval. Each row of terms is one unit's numerator and denominator."""
    row_indices = labeled.index.to_numpy()
    _, low, high = estimate_corrected_ratio(
        predicted_terms.sum(axis=0),
        len(predicted_terms),
        predicted_terms[row_indices],
        true_terms[row_indices],
        labeled["weight"].to_numpy(),
        limits,
    )
    return low, high


def measure_coverage(study_count: int, crop_count: int = 999, view_count: int = 100) -> pd.Series:
    """Return, for each kind of interval, the share of studies in which it contains the truth."""
    city = build_city(*build_street_grid(), seed=5)
    results = [
        check_study_intervals(city, seed, crop_count, view_count) for seed in range(study_count)
    ]
    return pd.DataFrame(results).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    print(measure_coverage(parser.parse_args().studies).round(3).to_string())


if __name__ == "__main__":
    main()
