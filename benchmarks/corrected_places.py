"""Coverage of raw and corrected intervals for cells and for differences, under simulated models.

The cities are photographed in sequences, and their days differ. The models miss people, split
groups, and confuse staying with moving. They repeat an error in every photo of a visit.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pipeline.evaluation.corrected_differences import correct_differences
from pipeline.evaluation.error_model import ErrorModel, LabeledTerms, fit_error_model
from pipeline.evaluation.sampling import assign_crop_strata, draw_stratified_sample
from pipeline.imagery.clock import WEEKEND
from pipeline.measures import hexes
from pipeline.measures.contrasts.matching import match_sides
from pipeline.measures.contrasts.observations import collect_observations, describe_conditions
from pipeline.measures.contrasts.tables import assign_verdicts, estimate_differences
from pipeline.measures.grouping import assign_groups
from pipeline.measures.intervals import RANGES, SMALL_SAMPLE_VISITS, estimate_measure
from pipeline.measures.people import People
from pipeline.measures.rules import derive_behavior
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.views import tally
from pipeline.measures.visits import parse_local_times
from pipeline.simulation import City, Survey, build_city, build_street_grid, draw_views

VIEWS_PER_STUDY = 16_000
# True values are measured on this many batches of independent views.
REFERENCE_BATCHES = 8
REFERENCE_BATCH_SIZE = 100_000
RESOLUTION = 9
VIEW_MEASURES = ("count", "sdi", "sitting_count")
CROP_MEASURES = ("standing_share",)
COMPARED_PERIODS = ("weekday_evening", "weekend_midday")
RANKED_COUNT = 10


@dataclass(frozen=True)
class Scenario:
    """How the error rates vary, in log odds: between cells, and from midday to evening."""

    cell_deviation: float = 0
    evening_shift: float = 0


SCENARIOS = {
    "the same everywhere": Scenario(),
    "differs by cell": Scenario(cell_deviation=0.5),
    "worse in the evening": Scenario(evening_shift=0.7),
}
ERROR_RATES = {"missed": 0.25, "split": 0.25, "stays": 0.12, "moves": 0.2, "stands": 0.3}


def simulate_models(
    views: pd.DataFrame, people: People, scenario: Scenario, rng: np.random.Generator
) -> People:
    """Return the people whom the models find, with their codes. `person_pk` is their true row."""
    table = people.table
    person_views = views.set_index("sideview_id").loc[table["sideview_id"]]
    individuals = pd.MultiIndex.from_arrays(
        [person_views["visit"], person_views["side"], table["person_id"]]
    ).factorize()[0]
    cells = pd.factorize(person_views["cell"])[0]
    is_evening = person_views["period"].str.endswith("evening").to_numpy()
    shift = rng.normal(0, scenario.cell_deviation, cells.max() + 1)[cells]
    shift += scenario.evening_shift * (is_evening - 0.5)
    errors = {
        name: rng.random(individuals.max() + 1)[individuals] < expit(logit(rate) + shift)
        for name, rate in ERROR_RATES.items()
    }
    is_stationary = table["coded_locomotion"] == "stationary"
    is_coded_stationary = np.where(is_stationary, ~errors["moves"], errors["stays"])
    predicted = table.assign(
        coded_locomotion=np.where(is_coded_stationary, "stationary", "moving"),
        posture=table["posture"].mask(errors["stands"] & is_stationary, "standing"),
        stated_group=table["stated_group"].mask(errors["split"], ""),
    )
    return People(predicted.assign(person_pk=range(len(table)))[~errors["missed"]])


def draw_located_views(
    city: City, view_count: int, rng: np.random.Generator, survey: Survey
) -> tuple[pd.DataFrame, People]:
    """Draw views, each with its H3 `cell`."""
    views, people = draw_views(city, view_count, rng, survey=survey)
    return views.assign(cell=hexes.locate_cells(views["lat"], views["lon"], RESOLUTION)), people


def build_sample(views: pd.DataFrame, persons: pd.DataFrame) -> Sample:
    """Tally `persons`, a result of `derive_behavior`."""
    day, _ = parse_local_times(views["captured_at"].tolist())
    tallies = tally(persons, views["sideview_id"])
    return Sample.from_tallies(views["photo"].to_numpy(), tallies, views["visit"].to_numpy(), day)


def measure_true_values(city: City, batch_count: int) -> dict[str, pd.DataFrame]:
    """Return the true measures by `cell` and by `period`, from many independent views."""
    rng = np.random.default_rng(1_000_000)
    survey = Survey(photos_per_visit=(1, 1))
    batches = []
    for _ in range(batch_count):
        views, people = draw_located_views(city, REFERENCE_BATCH_SIZE, rng, survey)
        sample = build_sample(views, derive_behavior(assign_groups(people)))
        terms = {
            (part, measure): values
            for measure in (*VIEW_MEASURES, *CROP_MEASURES)
            for part, values in enumerate(sample.get_ratio_terms(measure))
        }
        index = pd.MultiIndex.from_frame(views[["cell", "period"]])
        batches.append(pd.DataFrame(terms, index, dtype=float).groupby(["cell", "period"]).sum())
    sums = {key: pd.concat(batches).groupby(key).sum() for key in ("cell", "period")}
    return {key: totals[0] / totals[1] for key, totals in sums.items()}


class SimulatedStudy:
    """One survey of `city`, as the models of `scenario` see it."""

    def __init__(self, city: City, scenario: Scenario, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.seed = seed
        self.views, true_people = draw_located_views(city, VIEWS_PER_STUDY, rng, Survey())
        predicted_people = simulate_models(self.views, true_people, scenario, rng)
        self.true_persons = derive_behavior(assign_groups(true_people))
        self.persons = derive_behavior(assign_groups(predicted_people))
        self.true_sample = build_sample(self.views, self.true_persons)
        self.sample = build_sample(self.views, self.persons)

    def fit_models(self, view_count: int, crop_count: int) -> dict[str, ErrorModel]:
        """Label a benchmark of `view_count` views and `crop_count` crops, and fit each measure."""
        has_people = pd.Series(self.sample.get_values("count") > 0)
        views = draw_stratified_sample(
            has_people.astype("str"), has_people * 2.0 + 1, view_count, self.seed
        )
        models = {}
        for measure in VIEW_MEASURES:
            predicted = np.column_stack(self.sample.get_ratio_terms(measure)).astype(float)
            expected = np.column_stack(self.true_sample.get_ratio_terms(measure)).astype(float)
            models[measure] = self._fit(
                measure, predicted, expected, views, np.arange(len(predicted))
            )

        person_views = pd.Index(self.views["sideview_id"]).get_indexer(self.persons["sideview_id"])
        persons = self.persons.assign(period=self.views["period"].to_numpy()[person_views])
        crops = draw_stratified_sample(*assign_crop_strata(persons), crop_count, self.seed)
        true_persons = self.true_persons.iloc[persons["person_pk"]]
        for measure in CROP_MEASURES:
            predicted, expected = (
                _compute_person_terms(table, measure) for table in (persons, true_persons)
            )
            models[measure] = self._fit(measure, predicted, expected, crops, person_views)
        return {measure: model for measure, model in models.items() if model}

    def _fit(
        self,
        measure: str,
        predicted: np.ndarray,
        expected: np.ndarray,
        labeled: pd.DataFrame,
        item_views: np.ndarray,
    ) -> ErrorModel | None:
        rows = labeled.index.to_numpy()
        terms = LabeledTerms(
            predicted=predicted[rows],
            expected=expected[rows],
            weights=labeled["weight"].to_numpy(),
            photos=self.sample.photo[item_views[rows]],
            visits=self.sample.visit[item_views[rows]],
        )
        return fit_error_model(terms, predicted.sum(axis=0), len(predicted), RANGES[measure])


def _compute_person_terms(persons: pd.DataFrame, measure: str) -> np.ndarray:
    indices = np.arange(len(persons))
    sample = Sample.from_tallies(indices, tally(persons.assign(sideview_id=indices), indices))
    return np.column_stack(sample.get_ratio_terms(measure)).astype(float)


def score_cells(
    study: SimulatedStudy, measure: str, model: ErrorModel, true_values: pd.Series
) -> Iterator[dict]:
    """Score the cells with enough visits, and for SDI the highest ranked of them too."""
    view_cells, cells = pd.factorize(study.views["cell"])
    units = SpatialUnits(study.sample, view_cells, len(cells))
    raw = estimate_measure(units, measure)
    expected = true_values.reindex(cells).to_numpy()
    rows = np.flatnonzero((raw.visits >= SMALL_SAMPLE_VISITS) & ~np.isnan(expected))
    corrected = model.correct_estimate(raw, units)
    cases = [("cells", "raw", raw, rows), ("cells", "corrected", corrected, rows)]
    if measure == "sdi":
        ranked = model.correct_estimate(raw, units, shrink=True)
        for name, estimate, scores in (
            ("raw", raw, raw.shrunk),
            ("corrected", ranked, ranked.value),
        ):
            cases.append(
                ("top cells", name, estimate, rows[np.argsort(-scores[rows])[:RANKED_COUNT]])
            )
    for target, name, estimate, subset in cases:
        interval = (estimate.value[subset], estimate.low[subset], estimate.high[subset])
        keys = {"measure": measure, "target": target, "estimate": name}
        yield keys | _score_interval(*interval, expected[subset])


def score_differences(
    study: SimulatedStudy, models: dict[str, ErrorModel], true_values: pd.DataFrame
) -> Iterator[dict]:
    """Score the differences between COMPARED_PERIODS, over all places."""
    masks = [(study.views["period"] == period).to_numpy() for period in COMPARED_PERIODS]
    zeros = np.zeros(len(study.views), int)
    conditions = describe_conditions(
        zeros, zeros, *parse_local_times(study.views["captured_at"].tolist()), WEEKEND
    )
    design = match_sides(collect_observations(study.sample, conditions, masks), ["kind"], [])
    table = assign_verdicts(estimate_differences(design, list(models)))
    for row in correct_differences(design, table, models).to_dict("records"):
        first, second = true_values[row["measure"]][list(COMPARED_PERIODS)]
        intervals = {
            "raw": (row["difference"], row["low"], row["high"]),
            "corrected": (row["corrected"], row["corrected_low"], row["corrected_high"]),
        }
        for name, interval in intervals.items():
            keys = {"measure": row["measure"], "target": "difference", "estimate": name}
            yield keys | _score_interval(*interval, second - first)


def _score_interval(value: object, low: object, high: object, expected: object) -> dict:
    value, low, high, expected = np.array([value, low, high, expected], float)
    return {
        "coverage": np.mean((low <= expected) & (expected <= high)),
        "bias": np.mean(value - expected),
        "mean_error": np.mean(np.abs(value - expected)),
        "width": np.median(high - low),
    }


def measure_coverage(
    study_count: int,
    scenarios: dict[str, Scenario],
    view_counts: tuple[int, ...] = (100,),
    reference_batches: int = REFERENCE_BATCHES,
    first_seed: int = 0,
) -> pd.DataFrame:
    """Return the mean scores over studies, and the number of `studies` that could be corrected."""
    city = build_city(*build_street_grid(), seed=5 + first_seed)
    true_values = measure_true_values(city, reference_batches)
    rows = []
    for scenario_name, scenario in scenarios.items():
        for seed in range(first_seed, first_seed + study_count):
            study = SimulatedStudy(city, scenario, seed)
            for view_count in view_counts:
                models = study.fit_models(view_count, 10 * view_count)
                scores = list(score_differences(study, models, true_values["period"]))
                for measure, model in models.items():
                    scores += score_cells(study, measure, model, true_values["cell"][measure])
                rows += [
                    {"scenario": scenario_name, "labels": view_count} | score for score in scores
                ]
    groups = pd.DataFrame(rows).groupby(["labels", "target", "measure", "scenario", "estimate"])
    return groups.mean().assign(studies=groups.size()).unstack()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0, help="of the city and the first study")
    parser.add_argument("--labels", type=int, nargs="+", default=[100, 400], help="labeled views")
    options = parser.parse_args()
    scores = measure_coverage(
        options.studies, SCENARIOS, tuple(options.labels), first_seed=options.seed
    )
    print(scores.round(3).to_string())


if __name__ == "__main__":
    main()
