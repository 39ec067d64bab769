"""What the paper reports for New York, which reports print beside a study's own values.

Its imagery and labels are not public, so these are quoted and never computed.
"""

from collections.abc import Mapping
from typing import Any

PAPER_TITLE = "A Vision-Language Framework for Measuring Social Life on Sidewalks"
PAPER_VIEW_COUNT = 102_514
# Pearson's r to the paper's decimals, by two measures and what they are correlated over.
PAPER_CORRELATIONS = {
    ("count", "sdi", "views"): "0.168",
    ("count", "wgi", "views"): "0.264",
    ("count", "wdi", "views"): "\N{MINUS SIGN}0.007",
    ("wgi", "wdi", "views"): "\N{MINUS SIGN}0.017",
    ("count", "entropy", "cells"): "0.24",
}
# Spearman's rho with the baseline SDI and Pearson's r with count, for three other weightings.
PAPER_SENSITIVITY = ((0.998, 0.163), (0.992, 0.165), (0.949, 0.212))
# The SDI of its three example views, which each show nine people.
PAPER_EXAMPLE_SDI = (1.11, 4.22, 4.89)
PAPER_CODER_ACCURACY = 0.885
PAPER_LABELED_CROP_COUNT = 999
PAPER_PAIR_F1 = 0.8064


def get_paper_correlation(row: Mapping[str, Any]) -> str:
    """Return the paper's r for a row of `compute_correlations`, or a dash if it has none."""
    return PAPER_CORRELATIONS.get((row["x"], row["y"], row["over"]), "\N{EN DASH}")


def describe_paper_examples() -> str:
    """Return a sentence on the paper's views that have one count and different SDIs."""
    first, second, third = PAPER_EXAMPLE_SDI
    return (
        f"The paper's three examples each show nine people, with SDI {first}, {second} and {third}."
    )


def describe_paper_sensitivity() -> str:
    """Return the paper's results for other weights, and why they have no rows in our table."""
    rho_values, r_values = (
        ", ".join(map(str, values)) for values in zip(*PAPER_SENSITIVITY, strict=True)
    )
    return (
        f"For three other weightings, the paper's rank agreement is {rho_values}, and its "
        f"correlation with the count is {r_values}. Its weightings are not known here, so the "
        "rows cannot be matched one to one."
    )
