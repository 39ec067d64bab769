"""Finding the places that a comparison can name, by the words in their labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipeline.spatial.network import BOTH_SIDES
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.places.selectors import get_places, get_segment_places, label_places
from sidewalk_app.maps.places.storage import AREAS, get_streets

# Of each type of place.
MAX_MATCHES = 12
# A cell has no name of its own, so only the most photographed ones are labeled and searched.
MAX_SEARCHED_CELLS = 200
# A place's id, its label, what type of place it is, and its number of selected views.
type Match = tuple[str, str, str, int]


def search_places(selection: Selection, text: str, resolution: int) -> pd.DataFrame:
    """Return the `id`, `label`, `type` and `views` of places whose labels have each word of `text`.

    Streets come first, then files, areas and cells. Of each type, those with most views are kept.
    """
    is_selected = np.zeros(len(selection.snapshot), bool)
    is_selected[selection.indices] = True
    words = text.replace(",", " ").split()
    matches = [
        *_search_streets(selection, is_selected, words),
        *_search_areas(selection, is_selected, words),
        *_search_cells(selection, is_selected, words, resolution),
    ]
    return pd.DataFrame(matches, columns=["id", "label", "type", "views"])


def _find_matches(labels: pd.Series, view_counts: np.ndarray, words: list[str]) -> np.ndarray:
    """Return the indices of the best matches: labels that start with the first word, by views."""
    labels = labels.astype("str").str.lower()
    is_match = np.ones(len(labels), bool)
    for word in words:
        is_match &= labels.str.contains(word.lower(), regex=False).to_numpy(bool)
    is_prefix = labels.str.startswith(words[0].lower() if words else "").to_numpy(bool)
    order = np.lexsort([-view_counts, ~is_prefix])
    return order[is_match[order]][:MAX_MATCHES]


def _search_streets(
    selection: Selection, is_selected: np.ndarray, words: list[str]
) -> Iterator[Match]:
    """Yield each matching segment, and then those of its compass sides that have views."""
    streets = get_streets(selection.study)
    if streets is None:
        return
    sides = get_segment_places(selection)
    side_counts = sides.count_views(is_selected)
    segment_counts = np.bincount(sides.segments, side_counts, len(streets)).astype(int)
    is_compass_side = (sides.table["side"] != BOTH_SIDES).to_numpy()
    # A label that was copied from a page ends with its side.
    if words and words[-1].lower() == "side":
        words = words[:-2]
    for segment in _find_matches(streets.labels, segment_counts, words):
        segment_id = f"segment:{streets.ids[segment]}"
        yield segment_id, streets.labels[segment], "Street", segment_counts[segment]
        indices = np.flatnonzero((sides.segments == segment) & is_compass_side)
        for index, label in zip(indices, sides.get_labels(indices), strict=True):
            yield sides.ids[index], label, "Street side", side_counts[index]


def _search_areas(
    selection: Selection, is_selected: np.ndarray, words: list[str]
) -> Iterator[Match]:
    areas = get_places(selection, AREAS)
    table = areas.table
    files = table["layer"].value_counts(sort=False)
    file_names = pd.Series(files.index[files > 1])
    for name in file_names[_find_matches(file_names, np.zeros(len(file_names)), words)]:
        view_indices = areas.find_views(np.flatnonzero(table["layer"] == name))
        yield f"file:{name}", name, f"All {files[name]:,} areas", is_selected[view_indices].sum()
    view_counts = areas.count_views(is_selected)
    for index in _find_matches(table["name"] + " " + table["layer"], view_counts, words):
        place_id = f"area:{areas.ids[index]}"
        yield place_id, table["name"][index], table["layer"][index], view_counts[index]


def _search_cells(
    selection: Selection, is_selected: np.ndarray, words: list[str], resolution: int
) -> Iterator[Match]:
    cells = get_places(selection, resolution)
    view_counts = cells.count_views(is_selected)
    indices = np.argsort(-view_counts, kind="stable")[:MAX_SEARCHED_CELLS]
    labels = pd.Series(label_places(selection.study, cells, indices), dtype="str")
    for row in _find_matches(labels, view_counts[indices], words):
        yield cells.ids[indices[row]], labels[row], "Cell", int(view_counts[indices[row]])
