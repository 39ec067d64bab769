"""False differences, coverage, bias and power of Compare and Impact, in simulated cities."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import scipy

from benchmarks.simulated_samples import SURVEYS, SimulatedSample, draw_sample
from pipeline.imagery.clock import EPOCH, WEEKEND
from pipeline.measures.contrasts import tables
from pipeline.measures.contrasts.matching import match_controls, match_sides
from pipeline.measures.contrasts.observations import (
    Observations,
    collect_observations,
    describe_conditions,
)
from pipeline.measures.sample import SHARE_MEASURES
from pipeline.simulation import City, Redesign, Survey, build_city, build_street_grid

CHANGE_DATE = date(2024, 12, 30)
CHANGE_DAY = (CHANGE_DATE - EPOCH).days
ALL_MEASURES = (*tables.INDEX_MEASURES, *SHARE_MEASURES)
IMPACT_MEASURES = ("count", "sdi", "wgi", "wdi")
MATCHED = ("place", "time_slot", "kind")
# The share of visits in the undersampled periods that an unbalanced survey keeps.
UNBALANCED_RETENTION = 0.25
TREATED_RADIUS_METERS = 1000
# The yearly factor on the whole city's traffic and odds of staying.
TREND = 1.3
type Experiment = Callable[[SimulatedSample, int], pd.DataFrame]


def collect_groups(drawn: SimulatedSample, masks: Sequence[np.ndarray]) -> Observations:
    """Return the observations of the groups that `masks` mark."""
    views = drawn.views
    conditions = describe_conditions(
        pd.factorize(views["cell"])[0],
        np.zeros(len(views)),
        views["day"].to_numpy(),
        views["second"].to_numpy(),
        WEEKEND,
    )
    return collect_observations(drawn.sample, conditions, masks)


def thin_visits(drawn: SimulatedSample, is_avoided: np.ndarray, seed: int) -> np.ndarray:
    """Return a mask of the views that remain if most visits that `is_avoided` marks are dropped."""
    visits = drawn.views["visit"].to_numpy()
    draws = np.random.default_rng([seed, 1]).random(visits.max() + 1)
    return ~is_avoided | (draws[visits] < UNBALANCED_RETENTION)


def compare_dates(drawn: SimulatedSample, seed: int) -> pd.DataFrame:
    """Compare mostly weekdays before with mostly weekends after."""
    is_after = drawn.views["day"].to_numpy() >= CHANGE_DAY
    is_weekend = drawn.views["period"].str.startswith("weekend").to_numpy()
    is_kept = thin_visits(drawn, is_weekend != is_after, seed)
    design = match_sides(collect_groups(drawn, [is_kept & ~is_after, is_kept & is_after]), MATCHED)
    return tables.assign_verdicts(tables.estimate_differences(design, ALL_MEASURES))


def compare_sides(drawn: SimulatedSample, _seed: int) -> pd.DataFrame:
    """Compare the left side of the street with the right."""
    is_left = (drawn.views["side"] == "left").to_numpy()
    design = match_sides(collect_groups(drawn, [is_left, ~is_left]), MATCHED)
    return tables.assign_verdicts(tables.estimate_differences(design, ALL_MEASURES))


def compare_places(drawn: SimulatedSample, _seed: int) -> pd.DataFrame:
    """Compare the southern third of the city with the northern."""
    lat = drawn.views["lat"].to_numpy()
    observations = collect_groups(drawn, [lat < 40.728, lat > 40.742])
    design = match_sides(observations, MATCHED[1:], ("quarter", "season"))
    return tables.assign_verdicts(tables.estimate_differences(design, ALL_MEASURES))


def estimate_impact(
    drawn: SimulatedSample, is_treated_point: np.ndarray, seed: int
) -> pd.DataFrame:
    """Estimate an impact. Treated places are mostly seen on weekdays before and weekends after."""
    is_after = drawn.views["day"].to_numpy() >= CHANGE_DAY
    is_weekend = drawn.views["period"].str.startswith("weekend").to_numpy()
    is_treated = is_treated_point[drawn.views["point"]]
    is_kept = thin_visits(drawn, is_treated & (is_weekend != is_after), seed)
    masks = [
        is_kept & arm & side for arm in (is_treated, ~is_treated) for side in (~is_after, is_after)
    ]
    design = match_controls(collect_groups(drawn, masks), MATCHED)
    return tables.assign_verdicts(tables.estimate_differences(design, ALL_MEASURES))


def plant_redesign(city: City) -> City:
    """Return `city` with a redesign of the streets around its center."""
    is_treated = np.abs(city.positions - city.positions.mean()) < TREATED_RADIUS_METERS
    return replace(city, redesign=Redesign(is_treated, CHANGE_DATE))


def compute_true_effects(city: City, visit_count: int) -> pd.Series:
    """Return what the redesign adds to each measure, at its places and after its date."""
    assert city.redesign
    points = np.flatnonzero(city.redesign.is_treated)
    streets = City(
        city.lat[points],
        city.lon[points],
        city.traffic[points],
        city.stay_log_odds[points],
        trend=city.trend,
    )
    redesign = replace(city.redesign, is_treated=np.ones(len(points), bool))
    survey = Survey(photos_per_visit=(1, 1), ride_count=visit_count)
    means = []
    for variant in (streets, replace(streets, redesign=redesign)):
        drawn = draw_sample(variant, survey, visit_count, seed=0)
        sample = drawn.sample.take(np.flatnonzero(drawn.views["day"] >= CHANGE_DAY))
        means.append(
            pd.Series({name: np.nanmean(sample.get_values(name)) for name in IMPACT_MEASURES})
        )
    return means[1] - means[0]


def summarize_null(results: Sequence[pd.DataFrame]) -> dict[str, float]:
    """Summarize comparisons whose true differences are all 0."""
    rows = pd.concat(results).dropna(subset="low")
    coverage = ((rows["low"] <= 0) & (rows["high"] >= 0)).groupby(rows["measure"]).mean()
    # The verdict that each headline row would get if its detectable change were added.
    headline = rows[rows["measure"].isin(tables.HEADLINE_MEASURES)]
    critical_values = scipy.special.stdtrit(headline["degrees"], 1 - headline["alpha"] / 2)
    shifted = headline["difference"] + headline["detectable"]
    return {
        "any false verdict": np.mean(
            [result["verdict"].isin([tables.HIGHER, tables.LOWER]).any() for result in results]
        ),
        **{f"{name} covered": coverage.get(name, np.nan) for name in tables.INDEX_MEASURES},
        # Entropy needs more visits than the other measures, so fewer runs give it an interval.
        "entropy intervals": (rows["measure"] == tables.ENTROPY).sum(),
        "shares covered": coverage.reindex(SHARE_MEASURES).mean(),
        "detectable SDI": rows.query("measure == 'sdi'")["detectable"].median(),
        "power at detectable": np.mean(shifted > critical_values * headline["standard_error"]),
    }


def summarize_effect(results: Sequence[pd.DataFrame], true_effects: pd.Series) -> pd.DataFrame:
    """Return the bias, its standard error, the coverage and the power for each measure."""
    rows = pd.concat(results).dropna(subset="low")
    rows = rows[rows["measure"].isin(true_effects.index)]
    expected = rows["measure"].map(true_effects)
    summary = pd.DataFrame(
        {
            "true": expected,
            "bias": rows["difference"] - expected,
            "coverage": (rows["low"] <= expected) & (expected <= rows["high"]),
            "power": rows["verdict"] == tables.HIGHER,
        }
    ).groupby(rows["measure"])
    return summary.mean().assign(bias_error=summary["bias"].sem(), runs=summary.size())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--visits", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument(
        "--surveys", nargs="+", choices=SURVEYS, default=["sequences", "clustered days"]
    )
    parser.add_argument("--only-redesign", action="store_true")
    options = parser.parse_args()
    streets = build_street_grid()
    city = build_city(*streets, options.seed)
    uniform_city = replace(build_city(*streets, uniform=True), trend=TREND)
    redesigned_city = plant_redesign(replace(city, trend=TREND))
    assert redesigned_city.redesign
    is_treated = redesigned_city.redesign.is_treated
    true_effects = compute_true_effects(redesigned_city, 200_000)

    def run_impact(drawn: SimulatedSample, seed: int) -> pd.DataFrame:
        return estimate_impact(drawn, is_treated, seed)

    experiments: list[tuple[City, dict[str, Experiment]]] = [
        (city, {"dates": compare_dates, "sides": compare_sides}),
        (uniform_city, {"places": compare_places, "impact": run_impact}),
        (redesigned_city, {"redesign": run_impact}),
    ]
    if options.only_redesign:
        experiments = experiments[-1:]
    for survey_name in options.surveys:
        results: dict[str, list[pd.DataFrame]] = {}
        for experiment_city, runs in experiments:
            for seed in range(1000 * options.seed, 1000 * options.seed + options.runs):
                drawn = draw_sample(experiment_city, SURVEYS[survey_name], options.visits, seed)
                for name, run in runs.items():
                    results.setdefault(name, []).append(run(drawn, seed))
        effect = summarize_effect(results.pop("redesign"), true_effects)
        null = pd.DataFrame({name: summarize_null(items) for name, items in results.items()})
        if results:
            print(f"\n{survey_name}, with no true difference\n{null.round(3)}")
        print(f"\n{survey_name}, with a redesign\n{effect.round(3)}", flush=True)


if __name__ == "__main__":
    main()
