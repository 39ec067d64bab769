"""Any measure, grouped by any column of a layer or of the photos' metadata."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from pipeline.measures.intervals import RANGES, estimate_measure
from pipeline.measures.partition import Partition
from pipeline.measures.sample import SpatialUnits
from pipeline.spatial.proximity import NEAR_METERS
from pipeline.tables.feature_columns import format_cells, parse_number_column
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.maps.legends import LAYERS
from sidewalk_app.maps.models import FeatureLayer
from sidewalk_app.maps.places.features import get_feature_places
from sidewalk_app.maps.places.storage import AREAS, StoredLayer, list_layers

MEASURES = tuple(name for name in LAYERS if name in RANGES or name == "entropy_corrected")
# The prefix of the id of a column of the photos' metadata.
PHOTOS = "photos"
# A column with more distinct numbers is divided at its quartiles.
MAX_DISTINCT_NUMBERS = 12
EMPTY_LABEL = "(empty)"
_NEAR_LABELS = (f"Within {NEAR_METERS} m", f"None within {NEAR_METERS} m")
# By the kind of layer: the labels of the views that one of its features has, and of the others.
_MEMBERSHIP_LABELS = {
    AREAS: ("In one of its areas", "In none of its areas"),
    FeatureLayer.Kind.STREETS: ("On one of its streets", "On none of its streets"),
    FeatureLayer.Kind.LINES: _NEAR_LABELS,
    FeatureLayer.Kind.POINTS: _NEAR_LABELS,
}


@dataclass(frozen=True)
class GroupColumn:
    """A column of `layer`, or of the photos if that is None. An empty `header` means membership."""

    layer: StoredLayer | None
    header: str

    @property
    def source(self) -> str:
        """What pages call the table that has the column."""
        return self.layer.name if self.layer else "The photos' metadata"

    @property
    def title(self) -> str:
        """What pages call the column."""
        if self.header or self.layer is None:
            return self.header
        return f"{_MEMBERSHIP_LABELS[self.layer.kind][0]} or not"


def list_group_columns(selection: Selection) -> dict[str, GroupColumn]:
    """Return the columns by id: a layer's key or PHOTOS, a slash, and the header."""
    columns = {}
    for layer in list_layers(selection.study):
        for header in (*layer.own_columns, ""):
            columns[f"{layer.key}/{header}"] = GroupColumn(layer, header)
    for header in selection.snapshot.attribute_table:
        columns[f"{PHOTOS}/{header}"] = GroupColumn(None, str(header))
    return columns


def find_group_column(selection: Selection, column_id: str) -> GroupColumn:
    """Return the column with this id. Raises ParameterError if the study has none."""
    columns = list_group_columns(selection)
    if column_id not in columns:
        examples = ", ".join(list(columns)[:20]) or "nothing, as it has no layers"
        raise ParameterError("by", f"{column_id!r} is not a column. The study has {examples}.")
    return columns[column_id]


def group_measure(
    selection: Selection, column: GroupColumn, measure: str, *, each_value: bool = False
) -> pd.DataFrame:
    """Return the measure's `value` from `low` to `high` in each `group` that has views.

    With `each_value`, numbers are never divided into classes. A view counts once in a group.
    """
    if column.layer is None:
        snapshot = selection.snapshot
        values = snapshot.attribute_table[column.header].astype("str")
        codes, labels = _classify_values(values, each_value=each_value)
        rows = np.arange(len(selection.indices))
        groups = codes[snapshot.attribute_rows[selection.indices]]
    else:
        rows, groups, labels = _group_by_feature(selection, column.layer, column.header, each_value)
    distinct = Partition.from_keys(rows, groups).first_rows
    units = SpatialUnits(selection.sample.take(rows[distinct]), groups[distinct], len(labels))
    estimate = estimate_measure(units, measure)
    table = pd.DataFrame(
        {
            "group": pd.array(labels, "str"),
            "views": units.sum_views(),
            "visits": estimate.visits,
            "measure": measure,
            "value": estimate.value,
            "low": estimate.low,
            "high": estimate.high,
            "thin": estimate.is_small_sample,
        }
    )
    return table[table["views"] > 0]


def _group_by_feature(
    selection: Selection, layer: StoredLayer, header: str, each_value: bool
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return rows of the sample, the group of each, and the groups' labels."""
    member_label, other_label = _MEMBERSHIP_LABELS[layer.kind]
    codes = np.zeros(len(layer), int)
    labels = [member_label]
    if header:
        codes, labels = _classify_values(layer.own_columns[header], each_value=each_value)
    rows, features = get_feature_places(selection, layer).match_selection(selection)
    is_other = ~np.isnan(selection.get_column("lat"))
    is_other[rows] = False
    other_rows = np.flatnonzero(is_other)
    groups = np.concatenate([codes[features], np.full(len(other_rows), len(labels))])
    return np.concatenate([rows, other_rows]), groups, [*labels, other_label]


def _classify_values(values: pd.Series, *, each_value: bool) -> tuple[np.ndarray, list[str]]:
    """Return each value's index into the labels, which are in order and end with EMPTY_LABEL."""
    texts = format_cells(values)
    numbers = parse_number_column(values)
    has_leading_zeros = texts.str.match(r"0\d").any()
    if numbers is None or has_leading_zeros:
        codes, distinct = pd.factorize(texts.mask(texts == ""), sort=True)
        labels = list(distinct)
    elif each_value or numbers.nunique() <= MAX_DISTINCT_NUMBERS:
        codes, distinct = pd.factorize(numbers, sort=True)
        labels = [f"{number:.15g}" for number in distinct]
    else:
        quartiles = np.nanquantile(numbers, [0.25, 0.5, 0.75], method="nearest")
        breaks = np.unique(quartiles[quartiles < numbers.max()] if np.ptp(quartiles) else quartiles)
        codes = np.where(numbers.isna(), -1, breaks.searchsorted(numbers))
        ranges = [f"Over {low:.8g}, up to {high:.8g}" for low, high in pairwise(breaks)]
        labels = [f"Up to {breaks[0]:.8g}", *ranges, f"Over {breaks[-1]:.8g}"]
    return np.where(codes < 0, len(labels), codes), [*labels, EMPTY_LABEL]
