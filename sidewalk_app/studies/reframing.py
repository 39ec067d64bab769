"""Keeping corrections on their people when a photo's views are cut again under the same keys."""

from pipeline.imagery.sideviews import DEGREES_PER_PIXEL, SIDE_YAW, WIDTH
from sidewalk_app.core.dataframes import split_into_batches
from sidewalk_app.studies.models import Correction, Photo, Study


def get_framing(photo: Photo) -> tuple:
    """Return all that decides which pixels a photo's views hold."""
    return photo.is_panorama, photo.sphere, photo.street_yaw


def move_corrections(study: Study, changes: list[tuple[Photo, Photo]]) -> int:
    """Update the corrections of each (old photo, new photo). Call it inside `store.lock_study`.

    A new `street_yaw` shifts a sideview horizontally, so boxes shift with it. A new crop or tilt
    distorts the view, so its corrections are deleted. Returns how many were deleted.
    """
    changes_by_key = {
        f"{new.digest[:16]}-{side}": (old, new) for old, new in changes for side in SIDE_YAW
    }
    corrections: list[Correction] = []
    for keys in split_into_batches(list(changes_by_key)):
        corrections += study.corrections.filter(sideview_key__in=keys)
    deleted_count = 0
    for correction in corrections:
        old, new = changes_by_key[correction.sideview_key]
        if old.sphere == new.sphere:
            _rotate_correction(correction, new.street_yaw - old.street_yaw)
        else:
            correction.delete()
            deleted_count += 1
    return deleted_count


def _rotate_correction(correction: Correction, yaw_change: float) -> None:
    """A box that lands between the two views keeps its coordinates there, and matches nobody."""
    prefix, _, old_side = correction.sideview_key.rpartition("-")
    center_x = (correction.who[0] + correction.who[2]) / 2
    old_yaw = SIDE_YAW[old_side] + (center_x - WIDTH / 2) * DEGREES_PER_PIXEL
    new_yaw = (old_yaw - yaw_change + 180) % 360 - 180
    new_side = "left" if new_yaw < 0 else "right"
    offset_x = WIDTH / 2 + (new_yaw - SIDE_YAW[new_side]) / DEGREES_PER_PIXEL - center_x
    correction.sideview_key = f"{prefix}-{new_side}"
    correction.who = _shift_box(correction.who, offset_x)
    if correction.box is not None:
        correction.box = _shift_box(correction.box, offset_x)
    if correction.companions is not None:
        correction.companions = [_shift_box(box, offset_x) for box in correction.companions]
    correction.save()


def _shift_box(box: list[float], offset_x: float) -> list[float]:
    x1, y1, x2, y2 = box
    return [x1 + offset_x, y1, x2 + offset_x, y2]
