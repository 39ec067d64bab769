"""Adding, replacing and deleting a study's layers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
import pandas as pd
import shapely
from django.utils import timezone

from pipeline.errors import SidewalkError, TableError
from sidewalk_app.analytics.snapshot import get_snapshot
from sidewalk_app.analytics.tables import convert_to_records
from sidewalk_app.maps.models import Area, FeatureLayer
from sidewalk_app.maps.places.storage import AREAS, DRAWN_LAYER, encode_features
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.store import lock_study

if TYPE_CHECKING:
    from pipeline.tables.features import Features

Kind = FeatureLayer.Kind
OPENSTREETMAP_LAYER = "OpenStreetMap"
FEATURE_NOUNS = {
    AREAS: "area",
    Kind.STREETS: "street segment",
    Kind.LINES: "line",
    Kind.POINTS: "point",
}
# What lines can be used as. By default they are streets, unless another file already is.
LINE_KINDS = (Kind.STREETS.value, Kind.LINES.value)
# Two outlines are the same place if their intersection is this share of their union.
MIN_OUTLINE_SIMILARITY = 0.9
# `get_area_names` gives this name to an area without one.
_NUMBERED_NAME = re.compile(r"Area \d+")


@dataclass(frozen=True)
class LayerImport:
    """What a file added: `feature_counts` by kind, its `areas`, and `notes` for the user."""

    file_name: str
    feature_counts: dict[str, int]
    areas: list[Area]
    notes: list[str]

    def __str__(self) -> str:
        counts = [format_feature_count(kind, count) for kind, count in self.feature_counts.items()]
        return " ".join([f"{self.file_name}: {', '.join(counts)}.", *self.notes])


def format_feature_count(kind: str, count: int) -> str:
    """Return a phrase such as "12 street segments"."""
    return f"{count:,} {FEATURE_NOUNS[kind]}{'' if count == 1 else 's'}"


def import_layer_file(
    study: Study,
    content: bytes,
    file_name: str,
    *,
    id_column: str = "",
    name_column: str = "",
    line_kind: str = "",
    needs_polygons: bool = False,
) -> LayerImport:
    """Store a file's features, replacing those of an earlier file with the same `file_name`.

    `line_kind` is one of LINE_KINDS, or empty for the default. With `needs_polygons`, any other
    features are left out, and a file without polygons is an error.
    """
    # Deferred because the readers of GIS files are slow to import.
    from pipeline.tables.features import LINES, POINTS, POLYGONS, read_features

    if file_name == DRAWN_LAYER:
        raise SidewalkError(f"{DRAWN_LAYER} is the name of the drawn areas. Rename the file.")
    file = read_features(content, file_name, id_column, name_column)
    features_by_kind = file.features_by_kind
    if needs_polygons:
        if POLYGONS not in features_by_kind:
            raise TableError(f"{file_name} has no polygons. Points and lines enclose no area.")
        features_by_kind = {POLYGONS: features_by_kind[POLYGONS]}
    notes = list(file.notes)
    feature_counts = {}
    with lock_study(study):
        line_kind = line_kind or _choose_line_kind(study, file_name)
        study.feature_layers.filter(name=file_name).delete()
        areas = _replace_areas(study, file_name, features_by_kind.get(POLYGONS))
        if areas:
            feature_counts[AREAS] = len(areas)
        for geometry_kind, kind in ((LINES, line_kind), (POINTS, Kind.POINTS.value)):
            if features := features_by_kind.get(geometry_kind):
                store_features(study, file_name, kind, features)
                feature_counts[kind] = len(features)
    if Kind.LINES in feature_counts:
        notes.append("Its lines are not used as the study's streets.")
    return LayerImport(file_name, feature_counts, areas, notes)


def import_layer_path(study: Study, path: Path, **options: Any) -> LayerImport:
    """Call `import_layer_file` on a file, which is not read past the size limit."""
    # Deferred because the readers of GIS files are slow to import.
    from pipeline.tables.areas import MAX_BYTES

    with path.open("rb") as file:
        return import_layer_file(study, file.read(MAX_BYTES + 1), path.name, **options)


def import_openstreetmap(study: Study) -> LayerImport:
    """Fetch the streets around the study's views, and make them its streets."""
    # Deferred because these are slow to import.
    from pipeline.spatial import openstreetmap
    from pipeline.tables.features import LINES, read_features

    cells = get_snapshot(study).get_grid(openstreetmap.REGION_RESOLUTION).cells
    content = openstreetmap.fetch_streets(cells)
    file = read_features(content, OPENSTREETMAP_LAYER, openstreetmap.ID_COLUMN)
    features = file.features_by_kind[LINES]
    store_features(study, OPENSTREETMAP_LAYER, Kind.STREETS, features, openstreetmap.CREDIT)
    notes = [f"{openstreetmap.CREDIT}."]
    return LayerImport(OPENSTREETMAP_LAYER, {Kind.STREETS: len(features)}, [], notes)


def store_features(
    study: Study, name: str, kind: str, features: Features, credit: str = ""
) -> None:
    """Store lines or points under `name`. New streets make the earlier ones plain lines."""
    content = encode_features(features)
    with lock_study(study):
        if kind == Kind.STREETS:
            study.feature_layers.filter(name=name, kind__in=LINE_KINDS).delete()
            study.feature_layers.filter(kind=Kind.STREETS).update(kind=Kind.LINES)
        study.feature_layers.create(
            name=name, kind=kind, feature_count=len(features), content=content, credit=credit
        )


def use_as_streets(study: Study, name: str) -> None:
    """Make the lines of the file `name` the study's streets, and the earlier ones plain lines."""
    with lock_study(study):
        lines = study.feature_layers.filter(name=name, kind__in=LINE_KINDS)
        if not lines.exists():
            raise SidewalkError(f"The study has no lines from {name}.")
        study.feature_layers.filter(kind=Kind.STREETS).update(kind=Kind.LINES)
        lines.update(kind=Kind.STREETS)


def add_drawn_area(study: Study, name: str, geometry: Any) -> list[Area]:
    """Store a parsed GeoJSON `geometry` under `name`."""
    # Deferred because the readers of GIS files are slow to import.
    from pipeline.tables.area_formats import check_geometry_depth
    from pipeline.tables.areas import read_areas

    description = "The drawn area"
    check_geometry_depth(geometry, description)
    return Area.objects.bulk_create(
        Area(study=study, layer=DRAWN_LAYER, name=name, boundary=memoryview(shape.wkb))
        for _, shape in read_areas(orjson.dumps(geometry), description)
    )


def delete_area(area: Area) -> None:
    """Delete one area."""
    area.delete()


def delete_layer_file(study: Study, file_name: str) -> bool:
    """Delete all that was imported from `file_name`. Return whether there was anything."""
    with lock_study(study):
        area_count, _ = study.areas.filter(layer=file_name).delete()
        layer_count, _ = study.feature_layers.filter(name=file_name).delete()
    return area_count + layer_count > 0


def _choose_line_kind(study: Study, file_name: str) -> str:
    layers = study.feature_layers.filter(kind__in=LINE_KINDS)
    if earlier_kind := layers.filter(name=file_name).values_list("kind", flat=True).first():
        return earlier_kind
    return Kind.LINES.value if layers.filter(kind=Kind.STREETS).exists() else Kind.STREETS.value


def _replace_areas(study: Study, file_name: str, features: Features | None) -> list[Area]:
    """Store `features` as the areas of a file. Those that it had before keep their ids."""
    stored_areas = study.areas.filter(layer=file_name)
    areas = [] if features is None else _build_areas(study, file_name, features)
    _inherit_ids(areas, list(stored_areas))
    stored_areas.delete()
    return Area.objects.bulk_create(areas)


def _build_areas(study: Study, file_name: str, features: Features) -> list[Area]:
    # A table without columns has no records.
    records = convert_to_records(features.own_columns) or [{}] * len(features)
    updated_at = timezone.now()
    return [
        Area(
            study=study,
            layer=file_name,
            name=name,
            feature_id=feature_id if features.has_own_ids else "",
            boundary=memoryview(shape.wkb),
            own_columns=list(record.items()),
            updated_at=updated_at,
        )
        for feature_id, name, shape, record in zip(
            features.ids, features.names, features.shapes, records, strict=True
        )
    ]


def _inherit_ids(areas: list[Area], stored_areas: list[Area]) -> None:
    """Give each of `areas` the primary key of the stored area that is the same place, if any."""
    if not areas or not stored_areas:
        return
    used_pks = set()
    for index, stored_index in _iter_matches(areas, stored_areas):
        stored_pk = stored_areas[stored_index].pk
        if areas[index].pk is None and stored_pk not in used_pks:
            areas[index].pk = stored_pk
            used_pks.add(stored_pk)


def _iter_matches(areas: list[Area], stored_areas: list[Area]) -> Iterator[tuple[int, int]]:
    """Yield indices into both lists, the most certain match first.

    Ids and numbered names can be row numbers, so they match only between areas that overlap.
    """
    new = _describe_areas(areas)
    stored = _describe_areas(stored_areas)
    first, second = shapely.STRtree(stored["shape"]).query(new["shape"].to_numpy(), "intersects")
    shapes = new["shape"].to_numpy()[first]
    stored_shapes = stored["shape"].to_numpy()[second]
    shared_sizes = shapely.area(shapely.intersection(shapes, stored_shapes))
    sizes = shapely.area([shapes, stored_shapes])
    similarities = shared_sizes / (sizes.sum(axis=0) - shared_sizes)

    def match_column(name: str) -> np.ndarray:
        values = new[name].to_numpy()[first]
        return (values == stored[name].to_numpy()[second]) & (values != "")

    is_same_label = match_column("feature_id") | match_column("name")
    is_overlapping = shared_sizes > sizes.min(axis=0) / 2
    is_match = (similarities >= MIN_OUTLINE_SIMILARITY) | (is_same_label & is_overlapping)
    order = np.lexsort([-similarities, ~is_same_label])
    yield from zip(first[order][is_match[order]], second[order][is_match[order]], strict=True)

    named, stored_named = (
        table[table["name"] != ""].drop_duplicates("name", keep=False).reset_index()
        for table in (new, stored)
    )
    moved = named.merge(stored_named, on="name")
    yield from zip(moved["index_x"], moved["index_y"], strict=True)


def _describe_areas(areas: list[Area]) -> pd.DataFrame:
    rows = [
        (area.shape, area.feature_id, "" if _NUMBERED_NAME.fullmatch(area.name) else area.name)
        for area in areas
    ]
    return pd.DataFrame(rows, columns=["shape", "feature_id", "name"])
