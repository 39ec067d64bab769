"""The people of a scene, who arrive in groups that either move or stay."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from pipeline.measures.views import Floats
from pipeline.taxonomy import BOX

# The relative frequency of each value among people who move, and among people who stay.
Frequencies = Mapping[str, tuple[float, float]]
CONVEYANCES = {"none": (94.6, 1), "bicycle": (5, 0), "wheelchair": (0.4, 0)}
POSTURES_ON_FOOT = {"walking": (98, 0), "running": (2, 0), "standing": (0, 88), "leaning": (0, 12)}
AGE_GROUPS = {"adult": (85, 76), "child": (7, 8), "older_adult": (8, 16)}
ATTENTION = {"ahead": (9, 4), "companion": (1, 4), "storefront": (0, 1)}
OBJECTS = {
    "": (70, 52),
    "phone": (11, 14),
    "shopping_bag": (9, 6),
    "food_or_drink": (2.5, 17),
    "dog": (2.5, 1.5),
    "pushed_stroller": (2, 1.5),
    "sports_gear": (1, 0.5),
    "luggage": (1.4, 0.5),
    "walker": (0.3, 0.2),
    "tools": (0.3, 2.5),
    "goods_for_sale": (0, 3.5),
    "instrument": (0, 0.8),
}
ZONES = {
    "sidewalk": (76, 48),
    "crosswalk": (13, 3),
    "roadway": (5, 1),
    "building_entrance": (2, 12),
    "transit_stop": (1, 9),
    "outdoor_dining": (0, 14),
    "plaza_or_park": (3, 13),
}


def draw_people(
    group_scenes: np.ndarray, stay_log_odds: Floats, random: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw the members of groups, given each group's scene index (ascending) and log odds.

    Returns a table of ids, boxes and dimensions, and each person's group index (ascending).
    """
    group_count = len(group_scenes)
    group_stays = random.random(group_count) < expit(stay_log_odds)
    group_sits = group_stays & (random.random(group_count) < expit(stay_log_odds + 0.4))
    group_sizes = np.minimum(random.geometric(np.where(group_stays, 0.55, 0.76)), 6)

    # From here on, arrays have one element for each person.
    groups = np.repeat(np.arange(group_count), group_sizes)
    scenes = group_scenes[groups]
    index_in_scene = np.arange(len(groups)) - np.searchsorted(scenes, scenes)
    group_in_scene = groups - np.searchsorted(group_scenes, group_scenes)[groups]
    stays = group_stays[groups]
    sits = group_sits[groups]

    conveyances = _draw_values(CONVEYANCES, stays, random)
    postures_on_foot = _draw_values(POSTURES_ON_FOOT, stays, random)
    heights = random.uniform(45, 170, group_count)[groups]
    lefts = random.uniform(0, 1200, group_count)[groups] + (index_in_scene % 6) * heights * 0.38
    edges = [lefts, 400 + heights * 0.2, lefts + heights * 0.36, 400 + heights * 1.2]
    table = pd.DataFrame(
        {
            "person_id": pd.Series(index_in_scene + 1).astype("str"),
            "stated_group": pd.Series(group_in_scene + 1).astype("str"),
            **{name: edge.round() for name, edge in zip(BOX, edges, strict=True)},
            "validity": "person",
            "posture": np.where(sits | (conveyances != "none"), "sitting", postures_on_foot),
            "locomotion": np.array(["moving", "stationary"], object)[stays.astype(int)],
            "conveyance": conveyances,
            "support_surface": np.array(["none", "bench"], object)[sits.astype(int)],
            "age_group": _draw_values(AGE_GROUPS, stays, random),
            "objects": _draw_values(OBJECTS, stays, random),
            "attention": _draw_values(ATTENTION, stays, random),
            "zone": _draw_values(ZONES, group_stays, random)[groups],
        }
    )
    return table, groups


def _draw_values(
    frequencies: Frequencies, stays: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Draw one key of `frequencies` for each element of the boolean array `stays`."""
    cumulative = np.cumsum(list(frequencies.values()), axis=0)
    draws = random.random(len(stays)) * cumulative[-1][stays.astype(int)]
    if_moving = np.searchsorted(cumulative[:, 0], draws, side="right")
    if_staying = np.searchsorted(cumulative[:, 1], draws, side="right")
    return np.array(list(frequencies), object)[np.where(stays, if_staying, if_moving)]
