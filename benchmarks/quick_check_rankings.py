"""Ways to improve the ranking of cells with labels, in the studies of `benchmarks.quick_check`.

Each ranking is compared with what the study's own photos show, and with the city's long-run values.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.corrected_places import measure_true_values
from benchmarks.quick_check import SimulatedStudy, parse_options
from pipeline.evaluation.quick_check import MAX_VIEW_COUNT
from pipeline.measures.intervals import estimate_measure
from pipeline.measures.views import Floats
from pipeline.simulation import build_city, build_street_grid

TOP_CELL_COUNT = 20
REFERENCE_BATCHES = 4


class RankingExperiment:
    """Each view's SDI by the models and by the labels, for one study."""

    def __init__(self, study: SimulatedStudy) -> None:
        self.study = study
        self.predicted = study.sample.get_values("sdi")
        self.expected = study.true_sample.get_values("sdi")

    def substitute_labels(self, values: Floats, rows: np.ndarray) -> Floats:
        """Return `values` with the true SDI at the indices `rows`."""
        values = values.copy()
        values[rows] = self.expected[rows]
        return values

    def predict_by_regression(self, weights: pd.Series) -> Floats:
        """Predict each view's true SDI from the models' tallies. `weights` is by labeled view."""
        counts = self.study.sample.get_values("count").astype(float)
        shares = [
            self.study.sample.get_values(name) / np.maximum(counts, 1)
            for name in ("sitting", "standing", "in_group")
        ]
        sdi = np.nan_to_num(self.predicted, nan=1)
        features = np.column_stack([sdi, *shares, np.log1p(counts), sdi * np.log1p(counts)])
        weights = weights[~np.isnan(self.predicted + self.expected)[weights.index]]
        model = make_pipeline(StandardScaler(), RidgeCV([1, 10, 30, 100]))
        rows = weights.index.to_numpy()
        model.fit(
            features[rows], self.expected[rows], ridgecv__sample_weight=weights / weights.mean()
        )
        return np.where(np.isnan(self.predicted), np.nan, model.predict(features))

    def draw_top_cell_views(self) -> np.ndarray:
        """Draw as many views as a quick check has, from the cells that the models rank highest."""
        estimate = estimate_measure(self.study.group_by_cell(self.study.sample), "sdi")
        scores = pd.Series(estimate.shrunk)[~estimate.is_small_sample]
        is_candidate = np.isin(self.study.view_cells, scores.nlargest(TOP_CELL_COUNT).index)
        candidates = np.flatnonzero(is_candidate & ~np.isnan(self.predicted))
        return self.study.rng.permutation(candidates)[:MAX_VIEW_COUNT]

    def generate_view_values(self, seeds: range) -> Iterator[tuple[str, Floats]]:
        """Yield each method's name and its SDI for every view. Random ones come once a seed."""
        all_rows = np.arange(len(self.predicted))
        yield "models alone", self.predicted
        for seed in seeds:
            weights = self.study.draw_quick_check(seed)["weight"]
            rows = weights.index.to_numpy()
            yield "checked views replaced", self.substitute_labels(self.predicted, rows)
            regressed = self.predict_by_regression(weights)
            yield "regression, checked views replaced", self.substitute_labels(regressed, rows)
            rows = self.draw_top_cell_views()
            yield "check of the top cells only", self.substitute_labels(self.predicted, rows)
            rows = self.study.rng.permutation(all_rows)[: len(all_rows) // 4]
            yield "a quarter of all views labeled", self.substitute_labels(self.predicted, rows)
        yield "regression fitted to all views", self.predict_by_regression(pd.Series(1.0, all_rows))
        yield "all views labeled", self.expected


def main() -> None:
    rates, study_count, check_count = parse_options(__doc__)
    city = build_city(*build_street_grid(), seed=5)
    long_run_sdi = measure_true_values(city, REFERENCE_BATCHES)["cell"]["sdi"]
    rows = []
    for seed in range(study_count):
        study = SimulatedStudy(city, rates, seed)
        truth = estimate_measure(study.group_by_cell(study.true_sample), "sdi")
        references = {"the photos": truth.value, "the long run": long_run_sdi[study.cells]}
        seeds = range(seed * check_count, (seed + 1) * check_count)
        for method, values in RankingExperiment(study).generate_view_values(seeds):
            cell_values = pd.Series(values).groupby(study.view_cells).mean().to_numpy()
            cell_values = np.where(truth.is_small_sample, np.nan, cell_values)
            correlations = {
                name: spearmanr(cell_values, reference, nan_policy="omit").statistic
                for name, reference in references.items()
            }
            rows.append({"method": method} | correlations)
    print(pd.DataFrame(rows).groupby("method", sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
