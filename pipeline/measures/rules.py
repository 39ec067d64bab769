"""The method's rules for each person: shared locomotion, weights, activity and flags."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pipeline import taxonomy
from pipeline.taxonomy import LIST_SEPARATOR, UNCLEAR

# In square pixels of the view. Only a larger box can get a vulnerable street user flag.
MIN_FLAG_AREA = 1500
GROUP_KEY = ["sideview_id", "group_id"]


def is_counted(detections: pd.DataFrame) -> pd.Series:
    """Return which rows are people, by `validity`. The rest are dropped before grouping."""
    return detections["validity"].isin(taxonomy.COUNTED_VALIDITY)


def derive_behavior(people: pd.DataFrame) -> pd.DataFrame:
    """Apply the rules of docs/planner/method.md to a result of `assign_groups`.

    The result adds `group_size`, the group's `locomotion`, `grouping_weight`, `dwelling_weight`
    (null if unknown), `activity` and the ten flags.
    """
    group_indices = people.groupby(GROUP_KEY, sort=False).ngroup().to_numpy()

    def count_members(mask: pd.Series) -> np.ndarray:
        """Count, for each person, the members of their group for whom `mask` is true."""
        return np.bincount(group_indices, mask.to_numpy(float))[group_indices]

    # Few distinct object lists occur, so each is split once, not once for each person.
    object_list_indices, object_lists = pd.factorize(people["objects"])

    def has_object(*objects: str) -> np.ndarray:
        matches = [not set(objects).isdisjoint(text.split(LIST_SEPARATOR)) for text in object_lists]
        return np.array(matches, bool)[object_list_indices]

    posture = people["posture"]
    conveyance = people["conveyance"]
    age_group = people["age_group"]
    is_on_foot = conveyance.isin(taxonomy.NO_RIDER)
    is_seated = is_on_foot & posture.isin(taxonomy.SEATED)
    is_non_upright = is_on_foot & posture.isin(taxonomy.NON_UPRIGHT)

    group_sizes = np.bincount(group_indices)[group_indices]
    stationary_counts = count_members(people["coded_locomotion"] == "stationary")
    moving_counts = count_members(people["coded_locomotion"] == "moving")
    is_stationary = (count_members(is_seated) > 0) | (stationary_counts > moving_counts)
    is_moving = ~is_stationary & (moving_counts > 0)
    locomotion_rules = {"stationary": is_stationary, "moving": is_moving}
    dwelling_weights = np.select([is_seated, is_stationary, is_moving], [3, 2, 1], np.nan)

    # Objects outrank postures, so `running` yields to a shopping bag despite its higher priority.
    runs_without_bag = (posture == "running") & ~has_object("shopping_bag")
    is_window_shopping = is_stationary & (people["attention"] == "storefront")
    activity_rules = {
        "vending": has_object("goods_for_sale"),
        "performing": has_object("instrument"),
        "working": has_object("tools"),
        "eating_drinking": has_object("food_or_drink"),
        "dog_walking": has_object("dog"),
        "caregiving": has_object("pushed_stroller", "pushed_wheelchair"),
        "using_phone": has_object("phone"),
        "exercising": has_object("sports_gear") | runs_without_bag,
        "shopping": has_object("shopping_bag") | is_window_shopping,
        "chatting": is_stationary & (group_sizes > 1) & (count_members(is_non_upright) > 0),
        "resting": is_stationary & is_non_upright,
        "passing": is_moving,
    }
    vulnerable_rules = {
        "infant": (age_group == "infant") & ((conveyance == "stroller") | (posture == "carried")),
        "child": age_group == "child",
        "wheelchair_user": (conveyance == "wheelchair") & (posture == "sitting"),
        "walker_user": has_object("walker") & posture.isin(taxonomy.UPRIGHT),
        "older_adult": age_group == "older_adult",
    }
    is_large = (people["x2"] - people["x1"]) * (people["y2"] - people["y1"]) > MIN_FLAG_AREA
    return people.assign(
        group_size=group_sizes,
        locomotion=_select_first_match(locomotion_rules, UNCLEAR),
        grouping_weight=np.minimum(group_sizes, 3),
        dwelling_weight=pd.array(dwelling_weights, dtype="Int64"),
        activity=_select_first_match(activity_rules, "other"),
        **{flag: people["zone"] == flag for flag in taxonomy.CONTEXT_FLAGS},
        **{flag: mask & is_large for flag, mask in vulnerable_rules.items()},
    )


def _select_first_match(rules: Mapping[str, ArrayLike], default: str) -> np.ndarray:
    """Return, for each row, the first key of `rules` whose mask is true, or else `default`."""
    masks = [np.asarray(mask) for mask in rules.values()]
    return np.array([*rules, default], object)[np.select(masks, range(len(rules)), -1)]
