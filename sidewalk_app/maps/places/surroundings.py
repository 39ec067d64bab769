"""What the user's layers have near a place."""

from dataclasses import dataclass

import numpy as np

from pipeline.spatial.proximity import NEAR_METERS, build_points
from pipeline.tables.feature_columns import format_cells
from sidewalk_app.maps.models import FeatureLayer
from sidewalk_app.maps.places.base import Places
from sidewalk_app.maps.places.storage import AREAS, DRAWN_LAYER, StoredLayer, list_layers
from sidewalk_app.studies.models import Study

# A point in the road belongs to the nearest area within this distance, as to a lot behind the curb.
MAX_AREA_METERS = 25


@dataclass(frozen=True)
class Surroundings:
    """One layer's feature that is nearest to a place: its `label`, distance and own `columns`.

    `near_count` counts the features within NEAR_METERS of the place, and is None for areas.
    """

    layer: str
    kind: str
    near_count: int | None
    label: str
    meters: float
    columns: dict[str, str]


def describe_surroundings(study: Study, places: Places, index: int) -> list[Surroundings]:
    """Describe each layer but the streets. A layer of areas is left out if the place is in none."""
    indices = np.array([index])
    shapes = places.get_shapes(indices)
    anchors = build_points(*places.get_anchors(indices))
    own_layer = places.table["layer"][index] if "layer" in places.table else None
    descriptions = []
    for layer in list_layers(study):
        if layer.kind == FeatureLayer.Kind.STREETS:
            continue
        near_count = None
        if layer.kind != AREAS:
            near_count = len(layer.proximity.find_within(shapes, NEAR_METERS)[0])
            (feature,), (meters,) = layer.proximity.find_nearest(shapes)
        elif layer.name in (own_layer, DRAWN_LAYER):
            continue
        else:
            (feature,), (meters,) = layer.proximity.find_nearest(anchors, MAX_AREA_METERS)
        if feature >= 0:
            label = layer.labels[feature]
            columns = get_feature_columns(layer, feature)
            descriptions.append(
                Surroundings(layer.name, layer.kind, near_count, label, float(meters), columns)
            )
    return descriptions


def get_feature_columns(layer: StoredLayer, index: int) -> dict[str, str]:
    """Return the known own values of one feature as text, except those that repeat its name."""
    row = layer.own_columns.iloc[[index]]
    cells = {str(header): format_cells(values).iloc[0] for header, values in row.items()}
    return {header: text for header, text in cells.items() if text not in ("", layer.names[index])}
