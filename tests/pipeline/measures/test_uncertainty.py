"""Intervals, rankings and hot spots against a simulated city's true values.

The statistical tests run the experiments of `benchmarks.uncertainty` at a smaller size.
"""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import uncertainty
from benchmarks.simulated_samples import SURVEYS, draw_sample
from pipeline.measures.correlations import compute_pearson
from pipeline.simulation import build_city, build_street_grid
from tests.support.marks import build_view_rows

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(scope="module")
def city():
    return build_city(*build_street_grid(), seed=3)


@pytest.fixture(scope="module")
def samples(city):
    cells = uncertainty.list_cells(city)
    return [
        draw_sample(city, SURVEYS[name], 1200, seed).group_by_cell(cells)
        for seed, name in enumerate(["sequences", "clustered days"] * 4)
    ]


@pytest.fixture(scope="module")
def true_values(city):
    return uncertainty.compute_true_values(city, SURVEYS["default"], 1, visit_count=60_000)


def test_intervals_cover_the_true_values(samples, true_values):
    coverage = uncertainty.measure_coverage(samples, true_values)["5 or more"]
    assert coverage[["count", "sdi", "wgi", "wdi", "passing", "child"]].between(0.92, 0.985).all()
    assert coverage.min() >= 0.9


def test_corrected_entropy_has_under_a_fifth_of_the_bias(samples, true_values):
    plug_in_bias, corrected_bias = uncertainty.measure_entropy_bias(samples, true_values)
    assert abs(corrected_bias) < abs(plug_in_bias) / 5


def test_shrinking_leaves_the_top_cells_nearly_unbiased(samples, true_values):
    plain_bias, shrunk_bias = uncertainty.measure_ranking_bias(samples, true_values)
    assert abs(shrunk_bias) < plain_bias / 4


def test_a_uniform_city_seldom_has_hot_spots():
    city = build_city(*build_street_grid(), uniform=True)
    assert uncertainty.count_cities_with_spots(city, SURVEYS["clustered days"], 300, 15) <= 1


def test_a_varied_city_has_hot_spots(city):
    varied_city = replace(city, stay_log_odds=2 * city.stay_log_odds + 1.7)
    assert uncertainty.count_cities_with_spots(varied_city, SURVEYS["default"], 2000, 3) == 3


def test_a_correlation_matches_numpy_and_widens_for_shared_visits():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    y = x + noise
    original = compute_pearson(x, y)
    duplicated = compute_pearson(np.repeat(x, 2), np.repeat(y, 2), np.repeat(np.arange(200), 2))
    assert original["r"] == pytest.approx(np.corrcoef(x, y)[0, 1])
    assert duplicated["high"] - duplicated["low"] > 0.8 * (original["high"] - original["low"])


def test_many_people_in_one_photo_give_no_interval(imported, table):
    imported(
        build_view_rows("left", [(3, "seated")] * 20, file="a")
        + build_view_rows("right", [(1, "moving")] * 50, file="a")
    )
    (cell,) = table("cells").itertuples()
    assert cell.photos == 1
    assert cell.thin
    assert np.isnan([cell.sdi_low, cell.count_high]).all()


def test_a_single_seated_trio_never_ranks_first(imported, client, table):
    rows = build_view_rows("trio", [(3, "seated")], at=(48.9, 2.35))
    for cell_index, pose in enumerate(["moving", "moving", "standing"]):
        position = (48.8 + cell_index / 100, 2.35)
        for index in range(12):
            groups = [(1 + index % 2, pose), (1, "moving")]
            date = f"2024-05-{index + 1:02}"
            rows += build_view_rows(f"{cell_index}-{index}", groups, at=position, captured_at=date)
    imported(rows)
    first_cell = client.get("/api/studies/s/findings/").json()["lingering"][0]
    assert first_cell["views"] == 12
    cells = table("cells")
    trio = cells.query("sdi == 9").iloc[0]
    assert trio["thin"]
    assert trio["sdi_shrunk"] < (9 + cells["sdi"].median()) / 2


def test_in_a_city_the_trios_shrunk_value_is_outside_the_top_ten(sidewalk, imported, table):
    sidewalk("simulate", "--study", "s", "--views", 8000)
    imported(build_view_rows("trio", [(3, "seated")], simulated=True))
    cells = table("cells").sort_values("sdi_shrunk", ascending=False)
    assert cells["sdi"].max() == 9
    assert cells["sdi"].head(10).max() < 9
