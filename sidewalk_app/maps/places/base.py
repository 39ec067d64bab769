"""The interface that cells, areas and street sides share."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from pipeline.measures.sample import SpatialUnits
from pipeline.tables.dictionary import is_reserved_place_column
from sidewalk_app.analytics.selection import Selection

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OWN_COLUMN_PREFIX = "own_"


@dataclass(frozen=True)
class Members:
    """The snapshot index of a view and the index of a place for each membership, by view."""

    views: np.ndarray
    places: np.ndarray

    @classmethod
    def from_view_places(cls, view_places: np.ndarray) -> Members:
        """Build members from each view's place, which is -1 if it has none."""
        views = np.flatnonzero(view_places >= 0)
        return cls(views, view_places[views])


class Places(ABC):
    """All the places of one type in a snapshot. Threads share it, so it must not be modified.

    `table` has a row for each place: the columns that identify it, and the `lat` and `lon` of a
    point in it. `key` is equal for the same places of one snapshot.
    """

    # The name of their table in the API and in exports, and what pages call one of them.
    table_name: ClassVar[str]
    noun: ClassVar[str]
    # The query parameter that selects one of them.
    parameter: ClassVar[str]
    # The zoom level at which a link shows one of them on the map.
    map_zoom: ClassVar[float] = 14
    # Whether tables have a row for a place that no matching view shows.
    lists_empty_places: bool = False

    def __init__(self, key: Hashable, table: pd.DataFrame, members: Members) -> None:
        self.key = key
        self.table = table
        self.members = members

    def __len__(self) -> int:
        return len(self.table)

    @property
    @abstractmethod
    def ids(self) -> pd.Index:
        """Each place's value of the query parameter `parameter`, as text."""

    @property
    @abstractmethod
    def neighbors(self) -> csr_array:
        """The matrix that is 1 where two places are adjacent or the same, for the hot spot test."""

    @abstractmethod
    def get_shapes(self, indices: np.ndarray) -> np.ndarray:
        """Return the shapely geometry of the places at `indices`, in WGS 84."""

    @abstractmethod
    def get_labels(self, indices: np.ndarray) -> list[str]:
        """Return what pages call the places at `indices`."""

    def get_anchors(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the latitudes and longitudes at which to look up the places' surroundings."""
        return self.table["lat"].to_numpy()[indices], self.table["lon"].to_numpy()[indices]

    @cached_property
    def own_columns(self) -> pd.DataFrame:
        """The columns of the user's file for each place, under headers that are not ours."""
        return pd.DataFrame(index=self.table.index)

    def find_index(self, place_id: str) -> int | None:
        """Return the index of the place whose id is `place_id`, or None."""
        (index,) = self.ids.get_indexer(pd.Index([place_id]))
        return None if index < 0 else int(index)

    def format_map_query(self, index: int) -> str:
        """Return the map page's query string that opens the place at `index`."""
        query = {
            "unit": self.table_name,
            self.parameter: self.ids[index],
            "at": self._format_position(index),
        }
        return urlencode(query)

    def find_views(self, indices: np.ndarray | list[int]) -> np.ndarray:
        """Return the ascending snapshot indices of the views in any of the places at `indices`."""
        is_included = np.zeros(len(self), bool)
        is_included[indices] = True
        return np.unique(self.members.views[is_included[self.members.places]])

    def match_selection(self, selection: Selection) -> tuple[np.ndarray, np.ndarray]:
        """Return a row of the selection's sample and a place's index for each membership."""
        sample_rows = np.full(len(selection.snapshot), -1)
        sample_rows[selection.indices] = np.arange(len(selection.indices))
        rows = sample_rows[self.members.views]
        is_selected = rows >= 0
        return rows[is_selected], self.members.places[is_selected]

    def group_views(self, selection: Selection) -> SpatialUnits:
        """Assign the selected views to the places. A view counts in each one that holds it."""
        rows, places = self.match_selection(selection)
        sample = selection.sample
        if len(rows) < len(sample) or self._shares_views:
            sample = sample.take(rows)
        return SpatialUnits(sample, places, len(self))

    def count_views(self, mask: np.ndarray) -> np.ndarray:
        """Return the number of views in each place, among those that the snapshot `mask` marks."""
        return np.bincount(self.members.places[mask[self.members.views]], minlength=len(self))

    def _format_position(self, index: int) -> str:
        return f"{self.table['lat'][index]:.5f},{self.table['lon'][index]:.5f},{self.map_zoom}"

    @cached_property
    def _shares_views(self) -> bool:
        return bool((np.diff(self.members.views) == 0).any())


def build_neighbor_matrix(first: np.ndarray, second: np.ndarray, size: int) -> csr_array:
    """Return the symmetric matrix that is 1 at each pair of indices and on the diagonal."""
    # Deferred because SciPy is slow to import.
    from scipy import sparse

    pairs = sparse.csr_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return ((pairs + pairs.T + sparse.eye_array(size)) > 0).astype(float).tocsr()


def rename_own_columns(own_columns: pd.DataFrame) -> pd.DataFrame:
    """Prefix each header that a table of places already has, until it is unique in any case."""
    headers = {header.casefold() for header in own_columns}
    new_headers = {}
    for header in filter(is_reserved_place_column, own_columns):
        new_header = header
        while new_header.casefold() in headers:
            new_header = OWN_COLUMN_PREFIX + new_header
        new_headers[header] = new_header
    return own_columns.rename(columns=new_headers)
