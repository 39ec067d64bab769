"""Correlations between measures, and whether they are findings.

A model's errors correlate by themselves: a companion whom it misses lowers both a view's count and
its SDI. So a correlation over views needs many visits whose counts really differ, and is checked
by one between photos of separate days.
"""

import numpy as np
import pandas as pd
import scipy

from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from pipeline.measures.partition import Partition
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.views import divide_or_nan

# A correlation needs this many visits, or this many places.
MIN_CLUSTERS = 10
# People who come and go give counts whose variance is at least their mean. Detections that flicker
# on one scene give a variance of at most the mean times the share of people who are missed.
MAX_NOISE_DISPERSION = 0.5
SEPARATE_DAYS = "places, on separate days"


def compute_pearson(x: np.ndarray, y: np.ndarray, *clusterings: np.ndarray) -> dict[str, float]:
    """Return `n`, Pearson's `r` and its 95% interval (`low`, `high`) over the pairs without NaN.

    Each of `clusterings` labels the pairs that are not independent, such as those of one visit. The
    first needs MIN_CLUSTERS labels, and the widest interval is taken. Undefined values are NaN.
    """
    is_known = ~np.isnan(x) & ~np.isnan(y)
    x = x[is_known].astype(float)
    y = y[is_known].astype(float)
    result = {"n": len(x), "r": np.nan, "low": np.nan, "high": np.nan}
    if len(x) < 3 or np.ptp(x) < 1e-12 or np.ptp(y) < 1e-12:
        return result
    x = (x - x.mean()) / x.std()
    y = (y - y.mean()) / y.std()
    r = float(np.clip(np.mean(x * y), -1, 1))
    result["r"] = r
    influence = x * y - r * (x**2 + y**2) / 2
    cluster_sums = [
        np.bincount(pd.factorize(labels[is_known])[0], influence) for labels in clusterings
    ]
    cluster_sums = cluster_sums or [influence]
    if len(cluster_sums[0]) < MIN_CLUSTERS or abs(r) > 1 - 1e-9:
        return result

    half_width = 0.0
    for sums in cluster_sums:
        if len(sums) < SMALL_SAMPLE_VISITS:
            continue
        standard_error = (
            np.sqrt(np.sum(sums**2) * len(sums) / (len(sums) - 2)) / len(x) / (1 - r**2)
        )
        # Few clusters understate their own variance, so Fisher's standard error is the minimum.
        standard_error = max(standard_error, 1 / np.sqrt(len(x) - 3))
        half_width = max(half_width, scipy.special.stdtrit(len(sums) - 2, 0.975) * standard_error)
    low, high = np.tanh(np.arctanh(r) + np.array([-half_width, half_width]))
    return result | {"low": low, "high": high}


def correlate_separate_days(units: SpatialUnits) -> dict[str, float]:
    """Correlate each unit's count on half of its days with its SDI on the other half, both ways.

    No photo is in both numbers, so neither a model's noise nor a day's weather can link them. `n`
    counts the units. The rest is as in `compute_pearson`.
    """
    sample = units.sample
    days = Partition.from_keys(sample.day, units.view_units)
    day_table = pd.DataFrame(
        {"unit": units.view_units[days.first_rows], "day": sample.day[days.first_rows]}
    )
    day_halves = day_table.groupby("unit")["day"].rank().to_numpy(int) % 2
    halves = 2 * units.view_units + day_halves[days.labels]

    def compute_means(measure: str) -> np.ndarray:
        sums = [
            np.bincount(halves, terms, 2 * units.unit_count)
            for terms in sample.get_ratio_terms(measure)
        ]
        return divide_or_nan(*sums).reshape(-1, 2)

    counts = compute_means("count")
    other_sdi = compute_means("sdi")[:, ::-1]
    unit_count = int((~np.isnan(counts + other_sdi)).any(axis=1).sum())
    labels = np.repeat(np.arange(units.unit_count), 2)
    return compute_pearson(counts.ravel(), other_sdi.ravel(), labels) | {"n": unit_count}


def could_be_model_noise(sample: Sample) -> bool:
    """Return whether the photos' counts vary no more than a model's counts of one scene do."""
    counts = Partition.from_keys(sample.photo).sum_rows(sample.get_values("count"))
    return len(counts) >= MIN_CLUSTERS and counts.var() < MAX_NOISE_DISPERSION * counts.mean()


def judge_correlations(table: pd.DataFrame, *, is_noise: bool) -> pd.DataFrame:
    """Add a `verdict` to results of `compute_pearson`, and remove the values that are unreliable.

    It is `model_noise` or `too_few` for those, and else `positive`, `negative` or `within_chance`.
    """
    conditions = {
        "model_noise": np.full(len(table), is_noise),
        "too_few": table["low"].isna(),
        "positive": table["low"] > 0,
        "negative": table["high"] < 0,
    }
    table = table.assign(
        verdict=np.select(list(conditions.values()), list(conditions), "within_chance")
    )
    table.loc[table["verdict"].isin(["model_noise", "too_few"]), ["r", "low", "high"]] = np.nan
    return table
