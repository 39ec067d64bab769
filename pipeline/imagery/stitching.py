"""Pixel checks for images that have a panorama's shape but are not equirectangular."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pipeline.errors import PhotoError
from pipeline.imagery.files import decode_photo, open_photo
from pipeline.imagery.photo import PhotoInfo

DUAL_FISHEYE_MESSAGE = (
    "The image holds two fisheye circles. Stitch it into an equirectangular panorama with the "
    "camera's software, and add that file."
)
CYLINDRICAL_MESSAGE = (
    "The panorama's projection is cylindrical. Export it as equirectangular, and add that file."
)
THUMBNAIL_WIDTH = 256
# Of 255. The sensor outside a lens's image circle is no brighter than this, with flare.
MAX_UNEXPOSED_LEVEL = 60
# Of 255. A smaller difference is noise.
MIN_CONTRAST = 10
# Of 255. The mean difference across the seam of real panoramas is below 15.
MAX_SEAM_DIFFERENCE = 25


def verify_projection(info: PhotoInfo, path: Path) -> PhotoInfo:
    """Return `info`, as a flat photo if its pixels contradict its 2:1 shape.

    Raises PhotoError for a projection that cannot be analyzed. Only ambiguous files are decoded:
    those that are panoramas by shape alone, and come from a camera or have stale GPano tags.
    """
    if info.is_cylindrical and info.is_pano:
        raise PhotoError(CYLINDRICAL_MESSAGE)
    if info.is_pano is not None or not info.panorama or not (info.camera or info.has_stale_gpano):
        return info
    thumbnail = _decode_thumbnail(path)
    if _is_dual_fisheye(thumbnail):
        raise PhotoError(DUAL_FISHEYE_MESSAGE)
    return replace(info, is_pano=False) if _has_broken_seam(thumbnail) else info


def is_panoramic_frame(path: Path) -> bool:
    """Return whether a frame of an untagged video is equirectangular: 2:1, with matching edges.

    Raises PhotoError for a dual fisheye.
    """
    with open_photo(path) as image:
        if image.width != 2 * image.height:
            return False
    thumbnail = _decode_thumbnail(path)
    if _is_dual_fisheye(thumbnail):
        raise PhotoError(DUAL_FISHEYE_MESSAGE)
    return not _has_broken_seam(thumbnail)


def reject_dual_fisheye(image: Image.Image, path: Path) -> None:
    """Raise PhotoError if `path` is a dual fisheye. `image` holds at least its top rows."""
    size = max(1, min(image.size) // 50)
    corners = (image.crop((left, 0, left + size, size)) for left in (0, image.width - size))
    if any(np.median(np.asarray(corner.convert("L"))) > MAX_UNEXPOSED_LEVEL for corner in corners):
        return
    if _is_dual_fisheye(_decode_thumbnail(path)):
        raise PhotoError(DUAL_FISHEYE_MESSAGE)


def _decode_thumbnail(path: Path) -> NDArray[np.float32]:
    """Return gray levels, THUMBNAIL_WIDTH wide, transposed to landscape if necessary."""
    image = decode_photo(path, min_width=THUMBNAIL_WIDTH).convert("L")
    if image.height > image.width:
        image = image.transpose(Image.Transpose.TRANSPOSE)
    height = max(1, round(THUMBNAIL_WIDTH * image.height / image.width))
    return np.asarray(image.resize((THUMBNAIL_WIDTH, height), Image.Resampling.BOX), np.float32)


def _is_dual_fisheye(thumbnail: NDArray[np.float32]) -> bool:
    height, width = thumbnail.shape
    if not 1.3 < width / height < 2.3:
        return False
    # In a frame that is taller than 2:1, the circles are centered or at the top.
    return any(
        all(_has_image_circle(half, center_row) for half in np.hsplit(thumbnail, 2))
        for center_row in (height / 2, width / 4)
    )


def _has_image_circle(pixels: NDArray[np.float32], center_row: float) -> bool:
    """Return whether `pixels` show an exposed circle of their own width on a dark background."""
    radius = pixels.shape[1] / 2
    rows, columns = np.indices(pixels.shape) + 0.5
    x = (columns - radius) / radius
    y = (rows - center_row) / radius
    distance = np.hypot(x, y)
    background_level = np.quantile(pixels[(distance > 1.15) & (abs(y) < 1)], 0.9)
    if background_level > MAX_UNEXPOSED_LEVEL:
        return False
    is_exposed = pixels > background_level + MIN_CONTRAST
    # A night scene is dark in whole rows. A circle is exposed between its dark corners.
    caps = [(distance < 0.88) & (sign * y > 0.6) for sign in (-1, 1)]
    has_exposed_cap = any(is_exposed[cap].mean() > 0.7 for cap in caps)
    return has_exposed_cap and bool(is_exposed[distance < 0.88].mean() > 0.4)


def _has_broken_seam(thumbnail: NDArray[np.float32]) -> bool:
    """Return whether the left and right edges differ more than any adjacent columns do."""
    seam_difference = np.abs(thumbnail[:, 0] - thumbnail[:, -1]).mean()
    adjacent_differences = np.abs(np.diff(thumbnail)).mean(axis=0)
    return bool(seam_difference > max(MAX_SEAM_DIFFERENCE, adjacent_differences.max()))
