"""The stability that the seat shortlist states, against simulated places whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.seat_demand import estimate_demand, rank_by_demand
from pipeline.measures.views import TALLY_COLUMNS

PLACE_COUNT = 300
LIMIT = 10


def draw_shortlist(seed):
    """Return a shortlist by standing alone, with each row's `true_rank`."""
    random = np.random.default_rng(seed)
    true_means = random.lognormal(-1, 0.7, PLACE_COUNT)
    places = np.repeat(np.arange(PLACE_COUNT), random.integers(5, 30, PLACE_COUNT))
    counts = random.poisson(true_means[places] * random.gamma(3, 1 / 3, len(places)))
    tallies = pd.DataFrame(0, range(len(places)), TALLY_COLUMNS)
    tallies = tallies.assign(count=counts, standing=counts, known_stance=counts)
    units = SpatialUnits(Sample.from_tallies(np.arange(len(places)), tallies), places, PLACE_COUNT)
    rows = rank_by_demand(
        estimate_demand(units), np.arange(PLACE_COUNT), None, {"standing": 1}, LIMIT
    )
    return rows.assign(true_rank=pd.Series(true_means).rank(ascending=False))


def test_the_stated_stability_is_about_right():
    rows = pd.concat(map(draw_shortlist, range(20)))
    is_in_range = rows["true_rank"].between(rows["rank_low"], rows["rank_high"])
    is_truly_listed = rows["true_rank"] <= LIMIT
    assert is_in_range.mean() > 0.85
    assert is_truly_listed.mean() > 0.6
    assert rows["listed_share"].mean() == pytest.approx(is_truly_listed.mean(), abs=0.08)
