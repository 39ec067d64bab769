"""Intervals, hot spots and corrected entropy against a simulated city's truth."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulated_samples import SURVEYS, draw_sample
from pipeline.measures.entropy import compute_entropy
from pipeline.measures.hexes import DEFAULT_RESOLUTION, locate_cells
from pipeline.measures.hotspots import build_neighbor_matrix, find_hot_spots
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS, estimate_measure
from pipeline.measures.sample import MEAN_MEASURES, SHARE_MEASURES, SpatialUnits
from pipeline.simulation import City, Survey, build_city, build_street_grid
from pipeline.tables.points import read_points

MEASURES = (*MEAN_MEASURES, "entropy_corrected", *SHARE_MEASURES)
RANKED_COUNT = 10
# The inclusive range of visits in a cell, for each column of the coverage table.
VISIT_COUNT_RANGES = {
    "5 to 9 visits": (SMALL_SAMPLE_VISITS, 9),
    "10 to 29": (10, 29),
    "30 or more": (30, np.inf),
    "5 or more": (SMALL_SAMPLE_VISITS, np.inf),
}


def list_cells(city: City) -> np.ndarray:
    """Return the sorted H3 ids of the cells that hold a street point."""
    return np.unique(locate_cells(city.lat, city.lon, DEFAULT_RESOLUTION))


def compute_true_values(
    city: City, survey: Survey, draw_count: int, visit_count: int
) -> pd.DataFrame:
    """Return each cell's measures, pooled over enough draws that sampling error is negligible."""
    cells = list_cells(city)
    # Each view has the same distribution in this survey, whose views are nearly independent.
    survey = replace(survey, photos_per_visit=(1, 1), ride_count=visit_count)
    # The axes are the measure, the numerator and denominator, and the cell.
    term_sums = np.zeros((len(MEASURES), 2, len(cells)))
    bin_counts = np.zeros((1, 1), int)
    for draw_index in range(draw_count):
        units = draw_sample(city, survey, visit_count, 10_000 + draw_index).group_by_cell(cells)
        bin_counts = bin_counts + units.count_bins()
        for measure_sums, measure in zip(term_sums, MEASURES, strict=True):
            if measure != "entropy_corrected":
                ratio_terms = units.sample.get_ratio_terms(measure)
                measure_sums += [units.sum_views(terms) for terms in ratio_terms]
    with np.errstate(invalid="ignore"):
        ratios = term_sums[:, 0] / term_sums[:, 1]
    true_values = pd.DataFrame(ratios.T, columns=list(MEASURES))
    return true_values.assign(entropy_corrected=compute_entropy(bin_counts))


def measure_coverage(samples: list[SpatialUnits], true_values: pd.DataFrame) -> pd.DataFrame:
    """Return the share of 95% intervals that contain the true value, by measure and cell size."""
    columns = {}
    for measure in MEASURES:
        estimates = [estimate_measure(units, measure) for units in samples]
        expected = true_values[measure].to_numpy()
        visit_counts = np.array([estimate.visits for estimate in estimates])
        is_covered = np.array(
            [(item.low <= expected) & (expected <= item.high) for item in estimates]
        )
        columns[measure] = {
            label: pd.Series(is_covered[(visit_counts >= low) & (visit_counts <= high)]).mean()
            for label, (low, high) in VISIT_COUNT_RANGES.items()
        }
    return pd.DataFrame(columns).T


def measure_entropy_bias(
    samples: list[SpatialUnits], true_values: pd.DataFrame
) -> tuple[float, float]:
    """Return the mean errors in bits of plain and corrected entropy, in cells of 5 to 9 visits."""
    true_entropy = true_values["entropy_corrected"].to_numpy()
    errors = []
    for units in samples:
        plain_entropy = compute_entropy(units.count_bins())
        corrected = estimate_measure(units, "entropy_corrected")
        is_small = (corrected.visits >= SMALL_SAMPLE_VISITS) & (corrected.visits <= 9)
        errors.append((np.array([plain_entropy, corrected.value]) - true_entropy)[:, is_small])
    plain_bias, corrected_bias = np.nanmean(np.hstack(errors), axis=1)
    return plain_bias, corrected_bias


def measure_ranking_bias(
    samples: list[SpatialUnits], true_values: pd.DataFrame
) -> tuple[float, float]:
    """Return the mean errors of the plain and the shrunk SDI, in the RANKED_COUNT top cells."""
    true_sdi = true_values["sdi"].to_numpy()
    errors = []
    for units in samples:
        estimate = estimate_measure(units, "sdi")
        scores = pd.Series(estimate.shrunk)[~estimate.is_small_sample]
        top_cells = scores.nlargest(RANKED_COUNT).index
        errors.append((np.array([estimate.value, estimate.shrunk]) - true_sdi)[:, top_cells])
    plain_bias, shrunk_bias = np.nanmean(np.hstack(errors), axis=1)
    return plain_bias, shrunk_bias


def count_cities_with_spots(city: City, survey: Survey, visit_count: int, run_count: int) -> int:
    """Return in how many of `run_count` samples of `city` any hot or cold spot is reported."""
    cells = list_cells(city)
    neighbors = build_neighbor_matrix(cells)
    city_count = 0
    for run_index in range(run_count):
        units = draw_sample(city, survey, visit_count, 500 + run_index).group_by_cell(cells)
        if {"hot", "cold"} & set(find_hot_spots(units, neighbors)):
            city_count += 1
    return city_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=Path, help="a table of street points")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--cities", type=int, default=100)
    parser.add_argument(
        "--surveys", nargs="+", choices=SURVEYS, default=["sequences", "clustered days"]
    )
    options = parser.parse_args()
    lat, lon = read_points(options.points) if options.points else build_street_grid()
    city = build_city(lat, lon, options.seed)
    uniform_city = build_city(lat, lon, uniform=True)
    cells = list_cells(city)
    for name in options.surveys:
        survey = SURVEYS[name]
        true_values = compute_true_values(city, survey, draw_count=3, visit_count=100_000)
        samples = [
            draw_sample(city, survey, visit_count, options.seed * 100 + index).group_by_cell(cells)
            for index, visit_count in enumerate((600, 1200, 2400, 4800) * 6)
        ]
        coverage = measure_coverage(samples, true_values)
        print(f"\n{name}: coverage of 95% intervals in {len(cells)} cells\n{coverage.round(3)}")
        plain_bias, corrected_bias = measure_entropy_bias(samples, true_values)
        print(
            f"Entropy bias at 5 to 9 visits: plain {plain_bias:.2f}, corrected {corrected_bias:.2f}"
        )
        plain_bias, shrunk_bias = measure_ranking_bias(samples, true_values)
        print(f"SDI bias in the top cells: plain {plain_bias:.2f}, shrunk {shrunk_bias:.2f}")
        false_count = count_cities_with_spots(uniform_city, survey, 1000, options.cities)
        print(f"1,000 visits: spots in {false_count} of {options.cities} uniform cities")
        for visit_count in (2000, 8000):
            true_count = count_cities_with_spots(city, survey, visit_count, 10)
            print(f"{visit_count:,} visits: spots in {true_count} of 10 cities that have some")


if __name__ == "__main__":
    main()
