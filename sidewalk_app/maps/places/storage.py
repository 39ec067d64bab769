"""Reading a study's areas and feature layers, which are cached until they change."""

import io
import threading
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import orjson
import pandas as pd
import shapely
from cachetools import LRUCache, cached
from django.db.models import Count, Max, QuerySet, TextField
from django.db.models.functions import Cast

from pipeline.spatial.network import StreetNetwork
from pipeline.spatial.proximity import ProximityIndex
from pipeline.spatial.segment_labels import build_segment_labels
from pipeline.tables.feature_columns import convert_own_columns
from sidewalk_app.core.dataframes import read_frame
from sidewalk_app.maps.models import FeatureLayer
from sidewalk_app.studies.models import Study

if TYPE_CHECKING:
    from pipeline.tables.features import Features

# The kind of a layer of polygons. The other kinds are those of FeatureLayer.
AREAS = "areas"
# The value of `Area.layer` for an area that came from no file.
DRAWN_LAYER = "Drawn"
_OWN_PREFIX = "own:"


@dataclass(frozen=True, eq=False)
class StoredLayer:
    """The features of one kind from one file, as parallel columns that must not be modified.

    `shapes` are in WGS 84. The `ids` of areas are their primary keys.
    """

    name: str
    kind: str
    version: str
    ids: pd.Series
    names: pd.Series
    shapes: np.ndarray
    own_columns: pd.DataFrame
    credit: str = ""

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def key(self) -> str:
        """Identifies the layer in URLs, and stays the same when its file is replaced."""
        return format_layer_key(self.kind, self.name)

    @cached_property
    def proximity(self) -> ProximityIndex:
        """The spatial index of the features."""
        return ProximityIndex(self.shapes)

    @cached_property
    def network(self) -> StreetNetwork:
        """The lines as streets."""
        return StreetNetwork(self.shapes)

    @cached_property
    def labels(self) -> pd.Series:
        """What pages call each feature. Those of streets name the cross streets."""
        if self.kind == FeatureLayer.Kind.STREETS:
            return build_segment_labels(self.network, self.ids, self.names)
        return self.names.mask(self.names == "", "No. " + self.ids)


@dataclass(frozen=True, eq=False)
class StudyAreas:
    """`table` has the `area_id`, `name`, `layer`, `feature_id` and `shape` of each area, by id."""

    version: Hashable
    table: pd.DataFrame
    layers: list[StoredLayer]


def format_layer_key(kind: str, name: str) -> str:
    """Return the `key` of the StoredLayer with this kind and name."""
    return f"{kind}:{name}"


def encode_features(features: Features) -> bytes:
    """Return the value of `FeatureLayer.content`, a Parquet file."""
    table = features.own_columns.add_prefix(_OWN_PREFIX)
    table = table.assign(
        id=features.ids, name=features.names, shape=shapely.to_wkb(features.shapes)
    )
    return table.to_parquet(index=False)


def get_areas(study: Study) -> StudyAreas:
    """Return the study's areas."""
    state = study.areas.aggregate(Count("pk"), Max("pk"), Max("updated_at"))
    return _load_areas(study, (study.pk, study.created_at, *state.values()))


def get_streets(study: Study) -> StoredLayer | None:
    """Return the study's street centerlines, or None if it has none."""
    layers = _get_feature_layers(study.feature_layers.filter(kind=FeatureLayer.Kind.STREETS))
    return layers[0] if layers else None


def list_layers(study: Study) -> list[StoredLayer]:
    """Return the study's streets, other lines and points, and then its files of areas."""
    layers = _get_feature_layers(study.feature_layers.all())
    layers.sort(key=lambda layer: layer.kind != FeatureLayer.Kind.STREETS)
    return [*layers, *get_areas(study).layers]


def _get_feature_layers(rows: QuerySet[FeatureLayer]) -> list[StoredLayer]:
    layers = (_load_feature_layer(*row) for row in rows.values_list("pk", "version", "kind"))
    return [layer for layer in layers if layer is not None]


@cached(LRUCache(maxsize=32), lock=threading.Lock())
def _load_feature_layer(pk: int, _version: Hashable, _kind: str) -> StoredLayer | None:
    """Return None if the layer was just deleted. The other parameters are the cache's key."""
    row = FeatureLayer.objects.filter(pk=pk).first()
    if row is None:
        return None
    table = pd.read_parquet(io.BytesIO(row.content))
    ids = table.pop("id")
    names = table.pop("name")
    shapes = shapely.from_wkb(table.pop("shape").to_numpy(object))
    own_columns = table.rename(columns=lambda header: header.removeprefix(_OWN_PREFIX))
    version = row.version.hex
    return StoredLayer(row.name, row.kind, version, ids, names, shapes, own_columns, row.credit)


@cached(LRUCache(maxsize=8), key=lambda _study, version: version, lock=threading.Lock())
def _load_areas(study: Study, version: Hashable) -> StudyAreas:
    rows = study.areas.annotate(own_json=Cast("own_columns", TextField()))
    table = read_frame(rows, "name", "layer", "feature_id", "boundary", "own_json", area_id="pk")
    table["shape"] = shapely.from_wkb(table.pop("boundary").to_numpy(object))
    table = table.astype({"area_id": np.int64, "name": "str", "layer": "str", "feature_id": "str"})
    layers = []
    for name, areas in table.groupby("layer", sort=False):
        records = [dict(orjson.loads(text)) for text in areas["own_json"]]
        fields = pd.DataFrame(records, range(len(areas)), dtype=object)
        layers.append(
            StoredLayer(
                name=str(name),
                kind=AREAS,
                version=str(version),
                ids=areas["area_id"].astype("str").reset_index(drop=True),
                names=areas["name"].reset_index(drop=True),
                shapes=areas["shape"].to_numpy(object),
                own_columns=convert_own_columns(fields, str(name)),
            )
        )
    return StudyAreas(version, table[["area_id", "name", "layer", "feature_id", "shape"]], layers)
