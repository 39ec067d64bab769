"""Which photos make one visit, and what repeating a scene does to an interval."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pipeline.measures.contrasts import tables
from pipeline.measures.contrasts.matching import match_controls, match_sides
from pipeline.measures.contrasts.observations import collect_observations, describe_conditions
from pipeline.measures.contrasts.power import plan_visits
from pipeline.measures.intervals import estimate_measure
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.views import TALLY_COLUMNS
from pipeline.measures.visits import assign_visits, parse_local_times
from pipeline.simulation import METERS_PER_DEGREE

STEPS = np.arange(200.0)


def assign_track(meters, seconds, day=0.0, lon=179.999):
    """Return the visits of photos that lie `meters` east of `lon` on the equator."""
    meters, seconds, day = np.broadcast_arrays(meters, seconds, day)
    longitudes = (lon + meters / METERS_PER_DEGREE + 180) % 360 - 180
    return assign_visits(np.arange(len(meters)), meters * 0, longitudes, day, seconds)


def build_sample(counts, visit=None, day=None):
    tallies = np.zeros((len(counts), len(TALLY_COLUMNS)), int)
    tallies[:, 0] = counts
    return Sample.from_tallies(np.arange(len(counts)), tallies, visit, day)


@pytest.mark.parametrize(
    ("meters", "seconds", "day", "expected_count"),
    [
        pytest.param(STEPS % 3, STEPS, 0, 1, id="a red light"),
        pytest.param(STEPS * 10, STEPS * 2, 0, 25, id="a ride of 2 km"),
        pytest.param(STEPS * 100, STEPS * 10, 0, 200, id="a thinned fetch"),
        pytest.param(STEPS % 2 * 5000, STEPS, 0, 2, id="two cameras at once"),
        pytest.param(STEPS * 0, STEPS // 100 * 600, 0, 2, id="a return after ten minutes"),
        pytest.param(STEPS * 0, STEPS * 60, 0, 7, id="a tripod"),
        pytest.param(STEPS % 50, np.nan, STEPS // 50, 4, id="dates without times"),
        pytest.param(STEPS % 50, np.nan, np.nan, 1, id="no dates"),
        pytest.param(STEPS * np.nan, STEPS, 0, 1, id="no positions"),
        pytest.param(STEPS * np.nan, np.nan, np.nan, 200, id="nothing known"),
    ],
)
def test_visit_count(meters, seconds, day, expected_count):
    assert len(set(assign_track(meters, seconds, day))) == expected_count


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 4000)), min_size=1), st.randoms())
def test_visits_are_compact_and_do_not_depend_on_order(photos, random):
    meters, seconds = np.array(photos, float).T
    order = np.array(random.sample(range(len(photos)), len(photos)))
    visits = assign_track(meters, seconds)[order]
    shuffled_visits = assign_track(meters[order], seconds[order])
    assert np.array_equal(visits[:, None] == visits, shuffled_visits[:, None] == shuffled_visits)
    assert all(np.ptp(meters[order][visits == visit]) <= 150 for visit in visits)


def test_local_times_ignore_the_offset():
    days, seconds = parse_local_times(["1970-01-03T01:00:05-05:00", "1970-01-02", ""])
    np.testing.assert_array_equal(days, [2, 1, np.nan])
    np.testing.assert_array_equal(seconds, [3605, np.nan, np.nan])


@given(st.lists(st.integers(0, 30), min_size=2), st.integers(2, 12))
def test_repeating_each_scene_leaves_the_interval_unchanged(counts, repeat_count):
    visits = np.repeat(np.arange(len(counts)), repeat_count)
    once = estimate_measure(SpatialUnits(build_sample([*counts])), "count")
    repeated = estimate_measure(
        SpatialUnits(build_sample(np.take(counts, visits), visits)), "count"
    )
    assert repeated.visits == len(counts)
    if any(counts):
        np.testing.assert_allclose([repeated.low, repeated.high], [once.low, once.high], atol=1e-6)


def test_an_interval_over_unlike_days_is_that_of_the_days_means():
    random = np.random.default_rng(0)
    days = np.repeat(np.arange(12.0), 30)
    counts = random.poisson(np.repeat(random.uniform(40, 60, 12), 30))
    estimate = estimate_measure(SpatialUnits(build_sample(counts, day=days)), "count")
    expected = stats.ttest_1samp(counts.reshape(12, -1).mean(axis=1), 0).confidence_interval()
    assert estimate.high - estimate.low == pytest.approx(expected.high - expected.low, rel=0.02)


@pytest.mark.parametrize("design_name", ["independent", "paired", "clustered"])
def test_a_difference_agrees_with_scipy(design_name):
    random = np.random.default_rng(1)
    indices = np.arange(400)
    is_second = indices >= 200
    places = indices % 200 if design_name == "paired" else indices * 0
    days = (indices // 20 if design_name == "clustered" else indices).astype(float)
    rates = random.uniform(20, 60, 400)
    counts = random.poisson(rates[places if design_name == "paired" else days.astype(int)])
    conditions = describe_conditions(places, indices * 0, days, days * 0, weekend=())
    observations = collect_observations(
        build_sample(counts, day=days), conditions, [~is_second, is_second]
    )
    (row,) = tables.estimate_differences(
        match_sides(observations, ["place"], ()), ["count"]
    ).itertuples()

    first, second = counts.reshape(2, -1, 20 if design_name == "clustered" else 1).mean(axis=2)
    test = stats.ttest_rel if design_name == "paired" else stats.ttest_ind
    expected = test(second, first).confidence_interval()
    assert row.difference == pytest.approx(second.mean() - first.mean())
    assert row.high - row.low == pytest.approx(expected.high - expected.low, rel=0.03)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(0, 2**32), st.integers(0, 150), st.sampled_from([2, 4]))
def test_conditions_alone_make_no_difference(seed, view_count, group_count):
    random = np.random.default_rng(seed)
    places, kinds, groups = random.integers([3, 2, group_count], size=(view_count, 3)).T
    days = random.integers(400, size=view_count).astype(float)
    conditions = describe_conditions(places, kinds, days, days * 0, weekend=(5, 6))
    counts = 10 * places + 5 * kinds + (conditions["time_slot"] > 0).to_numpy()
    masks = [groups == group for group in range(group_count)]
    observations = collect_observations(build_sample(counts, day=days), conditions, masks)
    match_groups = match_sides if group_count == 2 else match_controls
    design = match_groups(observations, ["place", "time_slot", "kind"])
    row = tables.assign_verdicts(tables.estimate_differences(design, ["count"])).iloc[0]
    assert row["verdict"] not in (tables.HIGHER, tables.LOWER)
    assert not abs(row["difference"]) > 0.5

    plan = plan_visits(design, row, change=3, only_b=True)
    assert (plan.table["side"] == 1).all()
    assert not plan.detectable > row["detectable"] * 1.001
