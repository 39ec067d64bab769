"""When a panorama's tilt is estimated from its pixels, and how the estimate is retained.

The estimate is stored in `Photo.sphere`, so everything that cuts the views again gets the pixels
that the boxes refer to.
"""

from pipeline.imagery.sideviews import SIDE_YAW
from sidewalk_app.studies.models import Photo, Sideview, Status

_TILT_FIELDS = ("pitch", "roll")


def should_estimate_tilt(photo: Photo, sideviews: list[Sideview]) -> bool:
    """Return whether to find the horizon of `photo` before analyzing `sideviews`.

    A photo with stored results keeps its tilt, because labels and corrections refer to its boxes.
    """
    unanalyzed_views = [view for view in sideviews if view.status != Status.DONE]
    return len(unanalyzed_views) == len(SIDE_YAW) and not _has_stated_tilt(photo)


def keep_estimated_tilt(photo: Photo, stored_photo: Photo) -> None:
    """Give `photo`, whose metadata was read again, the tilt of `stored_photo` if it states none."""
    if photo.sphere and stored_photo.sphere and not _has_stated_tilt(photo):
        photo.sphere = photo.sphere | {name: stored_photo.sphere[name] for name in _TILT_FIELDS}


def _has_stated_tilt(photo: Photo) -> bool:
    """Cameras and providers write 0 for an unknown tilt, so only a table's 0 means level."""
    if photo.sphere and any(photo.sphere[name] for name in _TILT_FIELDS):
        return True
    overrides = photo.metadata_overrides
    # Only a provider states `street_yaw`.
    return "street_yaw" not in overrides and any(name in overrides for name in _TILT_FIELDS)
