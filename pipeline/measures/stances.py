"""The basic counts: who is walking, standing, sitting or cycling, on which seat, and in a group."""

import numpy as np
import pandas as pd

from pipeline.taxonomy import DIMENSIONS, NO_RIDER, SEATED, UNCLEAR

STANCES = ("walking", "standing", "sitting", "cycling")
CYCLIST_CONVEYANCE = "bicycle"
# Being carried, or riding anything but a bicycle.
OTHER_STANCE = "other"
SEATS = tuple(value for value in DIMENSIONS["support_surface"].values if value != "none")
SEAT_COLUMNS = tuple(f"sitting_{seat}" for seat in SEATS)
# `known_stance` counts the people whose stance is not unclear. `only_standing` counts those who
# stand and have the activity `other`.
STANCE_TALLY_COLUMNS = (*STANCES, "in_group", *SEAT_COLUMNS, "known_stance", "only_standing")
_STANCE_NAMES = (*STANCES, OTHER_STANCE, UNCLEAR)


def classify_stances(people: pd.DataFrame) -> pd.Categorical:
    """Return each person's stance: one of STANCES, OTHER_STANCE or `unclear`.

    `people` has `conveyance`, `posture` and the group's `locomotion`. Locomotion tells walking from
    standing, as it does for the dwelling weight. Posture decides only where it is unclear.
    """
    posture = people["posture"]
    rules = [
        ("cycling", people["conveyance"] == CYCLIST_CONVEYANCE),
        (OTHER_STANCE, ~people["conveyance"].isin(NO_RIDER) | (posture == "carried")),
        ("sitting", posture.isin(SEATED)),
        ("walking", people["locomotion"] == "moving"),
        ("standing", people["locomotion"] == "stationary"),
        ("walking", posture.isin(["walking", "running"])),
        ("standing", posture.isin(["standing", "leaning", "crouching"])),
    ]
    codes = np.select(
        [mask.to_numpy(bool) for _, mask in rules],
        [_STANCE_NAMES.index(stance) for stance, _ in rules],
        _STANCE_NAMES.index(UNCLEAR),
    )
    return pd.Categorical.from_codes(codes, list(_STANCE_NAMES))


def is_only_standing(people: pd.DataFrame) -> np.ndarray:
    """Return who stands and has the `activity` that the paper calls `other`."""
    return (classify_stances(people) == "standing") & (people["activity"] == "other").to_numpy(bool)


def compute_stance_masks(people: pd.DataFrame) -> list[np.ndarray]:
    """Return a mask of the rows of a `persons` table for each of STANCE_TALLY_COLUMNS."""
    stances = classify_stances(people)
    seat_indices = pd.Index(SEATS).get_indexer(pd.Index(people["support_surface"]))
    is_sitting = stances == "sitting"
    return [
        *(stances == stance for stance in STANCES),
        people["grouping_weight"].to_numpy(float) > 1,
        *(is_sitting & (seat_indices == index) for index in range(len(SEATS))),
        stances != UNCLEAR,
        is_only_standing(people),
    ]
