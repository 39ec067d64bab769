"""The sample of a quick check."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.evaluation.quick_check import (
    BUDGET_SECONDS,
    draw_quick_check_sample,
    estimate_labeling_seconds,
)


def build_views(view_count, mean_count, seed):
    rng = np.random.default_rng(seed)
    views = pd.DataFrame({"count": rng.poisson(mean_count, view_count)})
    for name, share in (("sitting", 0.03), ("standing", 0.15), ("in_group", 0.3)):
        views[name] = rng.binomial(views["count"], share)
    return views.assign(rejected_sitting=rng.poisson(0.05, view_count))


@settings(max_examples=15)
@given(st.integers(1, 2000), st.floats(0, 20), st.integers(0, 100))
def test_the_weights_restore_the_numbers_of_views_and_of_views_with_sitters(
    view_count, mean_count, seed
):
    views = build_views(view_count, mean_count, seed)
    sample = draw_quick_check_sample(views, seed).join(views)
    assert sample["weight"].sum() == pytest.approx(view_count)
    assert sample["weight"][sample["sitting"] > 0].sum() == pytest.approx(sum(views["sitting"] > 0))


def test_the_sample_fills_the_time_budget_and_favors_sitters():
    views = build_views(5000, 4, seed=0)
    sample = draw_quick_check_sample(views, 0).join(views)
    assert estimate_labeling_seconds(sample["count"]).sum() == pytest.approx(
        BUDGET_SECONDS, rel=0.1
    )
    assert (sample["sitting"] > 0).mean() > 1.2 * (views["sitting"] > 0).mean()
