"""Importing people who were coded elsewhere."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import shapely

from pipeline.errors import SidewalkError
from pipeline.measures.people import People
from pipeline.models.coverage import infer_unmeasured_columns
from pipeline.tables.persons import (
    find_missing_inputs,
    find_unmeasured_flags,
    open_persons,
    parse_persons,
)
from sidewalk_app.core.bulk_writes import insert_frame
from sidewalk_app.core.dataframes import read_frame, split_into_batches
from sidewalk_app.studies import derivation, services, store
from sidewalk_app.studies.model_sets import register_origin
from sidewalk_app.studies.models import Photo, Status, Study

# The columns of Photo that do not apply to a photo without a file.
_UNUSED_PHOTO_COLUMNS = (
    *("path", "stored", "file_signature", "metadata_overrides", "skip_reason", "worker"),
    *("crashes", "finished_at", "clock_doubt", "clock_shift", "sphere", "sequence"),
    *("street_yaw", "credit", "license", "attributes"),
)


@dataclass(frozen=True)
class ImportResult:
    """What an import stored. `person_count` includes the detections that are not counted."""

    view_count: int
    person_count: int
    unread_columns_message: str
    missing_inputs: list[str]


def import_persons(study: Study, path: Path) -> ImportResult:
    """Import a `persons` table in one transaction."""
    table = open_persons(path, perceived_sex=study.codes_perceived_sex)
    views, person_rows = parse_persons(
        table, perceived_sex=study.codes_perceived_sex, weekend=tuple(study.weekend)
    )
    people = People(person_rows)
    missing_inputs = find_missing_inputs(table, person_rows)
    missing_inputs += infer_unmeasured_columns(find_unmeasured_flags(table))
    simulated = bool(views["simulated"].any())
    services.check_data_kind(study, simulated=simulated)
    study.simulated = simulated
    with store.lock_study(study):
        services.save_settings(study)
        _delete_replaced_views(study, views["sideview_id"])
        origin = f"imported from {path.name}"
        save_coded_views(study, views.assign(source="import"), people, origin, missing_inputs)
    return ImportResult(len(views), len(people), table.describe_unread_columns(), missing_inputs)


def save_coded_views(
    study: Study,
    views: pd.DataFrame,
    people: People,
    origin: str,
    missing_inputs: Sequence[str] = (),
) -> None:
    """Store views that have people but no pixels. Call it inside a transaction.

    `views` has the columns that `parse_persons` gives, and `source`. `origin` is recorded in
    place of the models' versions, with the `missing_inputs` of a Coverage.
    """
    model_set = register_origin(origin, missing_inputs)
    views = views.assign(key=views["sideview_id"], status=Status.DONE.value, problem="")
    views = views.assign(photo_id=_get_or_create_photos(study, views), model_set_id=model_set.pk)
    derived = derivation.derive_rows(study, views["key"].tolist(), people)
    tallies = pd.Series(derived.tallies, views.index, dtype=object)
    derived.insert_people(store.insert_views(study, views.assign(tally=tallies)).tolist())


def _delete_replaced_views(study: Study, sideview_ids: pd.Series) -> None:
    """A view that is imported again replaces its earlier import, but never an analyzed view."""
    stored = read_frame(study.sideviews.all(), "pk", "key", path="photo__path")
    replaced = stored[stored["key"].isin(sideview_ids)]
    analyzed = replaced[replaced["path"] != ""]
    if len(analyzed):
        raise SidewalkError(
            f"View {analyzed['key'].iloc[0]} of {study.name} comes from a photo, and importing "
            "would replace its analysis. Import into another study."
        )
    if len(replaced):
        store.delete_views(study, replaced["pk"].tolist())
        study.photos.filter(path="", sideviews=None).delete()


def _get_or_create_photos(study: Study, views: pd.DataFrame) -> pd.Series:
    """Return the pk of each view's photo, inserting the photos that the study lacks."""
    digests = _compute_photo_digests(views)
    photo_pks: dict[str, int] = {}
    if study.photos.exists():
        for batch in split_into_batches(digests.unique().tolist()):
            photo_pks |= study.photos.filter(digest__in=batch).values_list("digest", "pk")
    photos = views.assign(digest=digests).drop_duplicates("digest")
    photos = photos[[digest not in photo_pks for digest in photos["digest"].tolist()]]
    points = shapely.set_srid(shapely.points(photos[["lon", "lat"]].to_numpy(float)), 4326)
    locations = pd.Series(shapely.to_wkb(points, include_srid=True), photos.index)
    photos = photos.assign(
        study_id=study.pk,
        location=locations.where(photos["lat"].notna()),
        is_panorama=photos["side"].map({"left": True, "right": True, "flat": False}),
        heading=None,
    )
    new_pks = insert_frame(Photo, photos, defaulted=_UNUSED_PHOTO_COLUMNS)
    photo_pks |= zip(photos["digest"].tolist(), new_pks.tolist(), strict=True)
    return pd.Series([photo_pks[digest] for digest in digests.tolist()], views.index)


def _compute_photo_digests(views: pd.DataFrame) -> pd.Series:
    """Give one digest to views with the same file, position and time.

    They came from one photo, and so are one sampling unit in an interval. A view with neither a
    file nor a position is a photo of its own. Digests are stored, so their input must not change.
    """
    is_anonymous = views["lat"].isna() & (views["file"] == "")
    columns = [views[name].tolist() for name in ("file", "lat", "lon", "captured_at")]
    columns.append(views["key"].where(is_anonymous, "").tolist())
    digests = [
        hashlib.blake2s(repr(identity).encode(), digest_size=16).hexdigest()
        for identity in zip(*columns, strict=True)
    ]
    return pd.Series(digests, views.index)
