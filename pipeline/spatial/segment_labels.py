"""Labels that tell the segments of one street apart, by the streets that cross their ends."""

import numpy as np
import pandas as pd

from pipeline.spatial.network import StreetNetwork


def build_segment_labels(network: StreetNetwork, ids: pd.Series, names: pd.Series) -> pd.Series:
    """Return a distinct label for each segment, such as "Broadway, 23rd Street to 24th Street".

    An unknown name is empty. A name that only one segment has is its whole label.
    """
    names = names.reset_index(drop=True)
    first = _find_cross_streets(network, names, 0)
    last = _find_cross_streets(network, names, -1)
    streets = names.mask(names == "", "Unnamed street")
    labels = streets + ", " + first + " to " + last
    directions = pd.Series(np.where(network.runs_north, "north", "east"), dtype="str")
    opposites = directions.map({"north": "south", "east": "west"})
    labels = labels.mask(last == "", streets + ", " + directions + " of " + first)
    labels = labels.mask(first == "", streets + ", " + opposites + " of " + last)
    labels = labels.mask(first == last, streets + ", at " + first)
    is_unique = (names != "") & ~names.duplicated(keep=False)
    labels = labels.mask(is_unique | (first + last == ""), streets)
    is_ambiguous = labels.duplicated(keep=False) | (labels == "Unnamed street")
    return labels.mask(is_ambiguous, labels + " (segment " + ids.reset_index(drop=True) + ")")


def _find_cross_streets(network: StreetNetwork, names: pd.Series, end_index: int) -> pd.Series:
    """Return the alphabetically first other name at one end of each segment, or empty text."""
    segments, others = network.find_segments_at_end(end_index)
    codes, distinct_names = pd.factorize(names, sort=True)
    is_crossing = (codes[segments] != codes[others]) & (names != "").to_numpy()[others]
    first_codes = np.full(len(names), len(distinct_names))
    np.minimum.at(first_codes, segments[is_crossing], codes[others[is_crossing]])
    return pd.Series(np.append(distinct_names.to_numpy(object), "")[first_codes], dtype="str")
