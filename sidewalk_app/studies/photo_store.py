"""Inserting, updating and deleting photos with their views. Call inside `store.lock_study`."""

from collections.abc import Iterable

import pandas as pd

from pipeline.imagery.sideviews import SIDE_YAW, compute_view_heading
from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies import exclusion, store
from sidewalk_app.studies.models import EXCLUDED, Photo, Sideview, Study
from sidewalk_app.studies.photo_metadata import METADATA_FIELDS
from sidewalk_app.studies.reanalysis import PENDING_FIELDS

INSERT_BATCH_SIZE = 500
# The fields of a view that are updated when its photo's metadata changes.
UPDATED_VIEW_FIELDS = ("heading", "lat", "lon", "day", "period", "source", "hexes", "revision")


def add_photos(study: Study, photos: list[Photo]) -> None:
    """Insert `photos` with their views, except those whose digest the study already has.

    The photos' metadata must be loaded.
    """
    new_photos = {photo.digest: photo for photo in photos}
    for batch in split_into_batches(list(new_photos)):
        for digest in study.photos.filter(digest__in=batch).values_list("digest", flat=True):
            del new_photos[digest]
    for photo in new_photos.values():
        photo.study = study
    inserted_photos = Photo.objects.bulk_create(new_photos.values(), INSERT_BATCH_SIZE)
    store.insert_views(study, _build_view_table(inserted_photos))


def delete_photos(study: Study, photos: list[Photo]) -> None:
    """Delete the rows of `photos`, with their views and results. Their files stay."""
    for batch in split_into_batches([photo.pk for photo in photos]):
        store.delete_views(study, _get_sideview_pks(batch))
        Photo.objects.filter(pk__in=batch).delete()


def list_stored_files(photos: list[Photo]) -> list[str]:
    """Return the storage names of these stored photos' copies and view images."""
    names = [photo.stored for photo in photos if photo.stored]
    for batch in split_into_batches([photo.pk for photo in photos]):
        views = Sideview.objects.filter(photo__in=batch).only("study", "key")
        names += [view.image_name for view in views]
    return names


def update_photos(
    study: Study, current_photos: dict[int, Photo], known: list[Photo], reframed: list[Photo]
) -> None:
    """Save the changed metadata, and replace the views that must be analyzed again."""
    changed = [photo for photo in known if _has_other_metadata(photo, current_photos[photo.pk])]
    for photo in {*changed, *reframed}:
        photo.save(update_fields=METADATA_FIELDS)
    if changed:
        _update_views(study, changed)
    # A file that could not be read last time, and can be now, is analyzed too.
    repaired = [
        photo
        for photo in known
        if current_photos[photo.pk].is_panorama is None and photo.is_panorama is not None
    ]
    recreated = list({*reframed, *repaired})
    excluded_ids = [photo.pk for photo in recreated if current_photos[photo.pk].status == EXCLUDED]
    _recreate_views(study, recreated)
    if excluded_ids:
        exclusion.exclude_photos(study, excluded_ids)


def _has_other_metadata(photo: Photo, other: Photo) -> bool:
    return any(getattr(photo, name) != getattr(other, name) for name in METADATA_FIELDS)


def _update_views(study: Study, photos: list[Photo]) -> None:
    """Copy the position and time of `photos` to their views, which keep their results."""
    views = _build_view_table(photos)
    revision = store.increment_revision(study)
    views = views.assign(revision=revision, **store.compute_day_and_hexes(views))
    for row in views.astype(object).where(views.notna(), None).to_dict("records"):
        values = {name: row[name] for name in UPDATED_VIEW_FIELDS}
        study.sideviews.filter(key=row["key"]).update(**values)


def _recreate_views(study: Study, photos: list[Photo]) -> None:
    """Replace the views of `photos`, and their results, with pending views."""
    for batch in split_into_batches([photo.pk for photo in photos]):
        store.delete_views(study, _get_sideview_pks(batch))
        Photo.objects.filter(pk__in=batch).update(**PENDING_FIELDS)
    for photo in photos:
        vars(photo).update(PENDING_FIELDS)
    store.insert_views(study, _build_view_table(photos))


def _build_view_table(photos: list[Photo]) -> pd.DataFrame:
    """Return a row for each view of `photos`, for `store.insert_views`."""
    copied_fields = ["status", "problem", "captured_at", "period", "source"]
    rows = []
    for photo in photos:
        # An unreadable file has a view only if a table locates it, so that the map shows the gap.
        if photo.is_panorama is None and not photo.location:
            continue
        copied_values = [str(getattr(photo, name)) for name in copied_fields]
        sides = list(SIDE_YAW) if photo.is_panorama else ["flat"]
        for side in sides:
            key = f"{photo.digest[:16]}-{side}"
            heading = compute_view_heading(side, photo.heading, photo.street_yaw)
            rows.append((key, side, heading, *get_lat_lon(photo), *copied_values, photo.pk))
    columns = ["key", "side", "heading", "lat", "lon", *copied_fields, "photo_id"]
    views = pd.DataFrame(rows, columns=columns)
    return views.astype({"lat": float, "lon": float, "captured_at": "str"})


def get_lat_lon(photo: Photo) -> tuple[float | None, float | None]:
    """Return the photo's position in degrees, or two Nones."""
    return (photo.location.y, photo.location.x) if photo.location else (None, None)


def _get_sideview_pks(photo_ids: Iterable[int]) -> list[int]:
    return list(Sideview.objects.filter(photo__in=photo_ids).values_list("pk", flat=True))
