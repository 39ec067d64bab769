"""Panoramas to sideviews, in an angular projection.

Yaw is in degrees clockwise from the center of the full panorama. Boxes are in view pixels:
1600 x 800 for a sideview, with the horizon at row 400, and the upright photo's for a flat view.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pipeline.errors import PhotoError
from pipeline.imagery.boxes import Floats
from pipeline.imagery.files import decode_photo, decode_top_rows
from pipeline.imagery.horizon import estimate_tilt
from pipeline.imagery.photo import Sphere
from pipeline.imagery.stitching import reject_dual_fisheye

Pixels = NDArray[np.uint8]

WIDTH = 1600
HEIGHT = 800
# The horizontal field of view of a sideview, in degrees. The vertical one is half of it.
SPAN = 150.0
DEGREES_PER_PIXEL = SPAN / WIDTH
SIDE_YAW = {"left": -90.0, "right": 90.0}
# A JPEG panorama twice this wide is decoded at half its size, still finer than a sideview.
MIN_DECODE_WIDTH = 5400
# A cropped panorama must show this share of the strip where people stand.
MIN_COVERAGE = 0.8
# The limits of that strip, in degrees above the horizon.
_PEOPLE_ELEVATIONS = (-15.0, 3.0)
# The spacing of the grid from which a tilted view's coordinates are interpolated, in pixels.
_GRID_STEP = 4


@dataclass(frozen=True)
class View:
    """A sideview or a flat photo. `side` is "left", "right" or "flat".

    `pixels` are RGB at the source's resolution. `width` and `height` are the size in view pixels,
    which boxes refer to.
    """

    side: str
    pixels: Pixels
    width: int
    height: int
    # The models add counts for this view here, such as their requests to a server.
    request_counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def without_pixels(cls, side: str, width: int, height: int) -> "View":
        """Return a view that has only a geometry, for computations on boxes."""
        return cls(side, np.zeros((1, 1, 3), np.uint8), width, height)

    @property
    def is_flat(self) -> bool:
        """Whether this is a flat photo, and not a sideview."""
        return self.side == "flat"

    @property
    def source_scale(self) -> Floats:
        """The four factors that convert a box from view pixels to those of `pixels`."""
        source_height, source_width = self.pixels.shape[:2]
        return np.tile([source_width / self.width, source_height / self.height], 2)

    def resize_pixels(self, width: int, height: int) -> Pixels:
        """Return `pixels` resized to `width` by `height`."""
        return resize_pixels(self.pixels, width, height)

    @cached_property
    def reduced_pixels(self) -> Pixels:
        """The pixels with a longer side of at most WIDTH, which is a sideview's own scale."""
        scale = min(1.0, WIDTH / max(self.width, self.height))
        width = max(1, round(self.width * scale))
        height = max(1, round(self.height * scale))
        return self.resize_pixels(width, height)


def resize_pixels(pixels: Pixels, width: int, height: int) -> Pixels:
    """Return `pixels` at `width` by `height`: area-averaged if smaller, else bilinear."""
    if 1.3 * width < pixels.shape[1] < 4 * width:
        # OpenCV averages areas three times faster at a ratio of exactly two.
        pixels = np.asarray(cv2.resize(pixels, (2 * width, 2 * height)), np.uint8)
    method = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)


def list_sides(sphere: Sphere | None) -> list[str]:
    """Return the sides of a photo's views. `sphere` is None for a flat photo."""
    return list(SIDE_YAW) if sphere else ["flat"]


def compute_view_heading(side: str, heading: float | None, street_yaw: float) -> float | None:
    """Return the bearing of a view's center, in degrees. `heading` is that of the photo's."""
    if heading is None or side == "flat":
        return heading
    return (heading + street_yaw + SIDE_YAW[side]) % 360


def decode_for_views(path: Path, sphere: Sphere | None) -> tuple[Image.Image, Sphere | None]:
    """Decode the rows that the views need. Return them, and the part of `sphere` that they cover.

    `sphere` is None for a flat photo, which is decoded whole. Raises PhotoError for a file that
    cannot be decoded, and for an unstitched dual fisheye.
    """
    if sphere is None:
        image = decode_photo(path)
        reject_dual_fisheye(image, path)
        return image, None
    # The lowest row of any sideview, as a share of the full sphere's height.
    lowest = 0.5 + (SPAN / 4 + abs(sphere.pitch) + abs(sphere.roll) + 1) / 180
    image, share = decode_top_rows(path, (lowest - sphere.top) / sphere.height, MIN_DECODE_WIDTH)
    reject_dual_fisheye(image, path)
    return image, replace(sphere, height=sphere.height * share)


def decode_and_find_horizon(path: Path, sphere: Sphere | None) -> tuple[Image.Image, Sphere | None]:
    """Decode as `decode_for_views` does. A `sphere` without tilt gets the tilt of the pixels."""
    image, decoded_sphere = decode_for_views(path, sphere)
    if sphere is None or decoded_sphere is None or sphere.pitch or sphere.roll:
        return image, decoded_sphere
    tilt = estimate_tilt(image, decoded_sphere)
    if tilt is None:
        return image, decoded_sphere
    # A tilted view needs more rows.
    return decode_for_views(path, replace(sphere, pitch=tilt[0], roll=tilt[1]))


def cut_view(image: Image.Image, sphere: Sphere | None, side: str, street_yaw: float = 0) -> View:
    """Return one view of a photo from `decode_for_views`.

    `street_yaw` is the yaw of the direction of travel. Raises PhotoError if a cropped panorama
    shows too little of `side`.
    """
    if sphere is None:
        return View("flat", np.asarray(image), image.width, image.height)
    yaw = street_yaw + SIDE_YAW[side]
    _check_coverage(sphere, yaw)
    project = _cut_tilted_view if sphere.pitch or sphere.roll else _cut_level_view
    return View(side, project(image, sphere, yaw), WIDTH, HEIGHT)


def _check_coverage(sphere: Sphere, yaw: float) -> None:
    """Raise PhotoError if the view at `yaw` has under MIN_COVERAGE of the strip with people."""
    # Offsets from the image's top left corner, as shares of the full sphere.
    x = (0.5 + (yaw + np.linspace(-SPAN / 2, SPAN / 2, 151)) / 360 - sphere.left) % 1
    y = 0.5 - np.linspace(*_PEOPLE_ELEVATIONS, 19) / 180 - sphere.top
    coverage = np.mean(x <= sphere.width) * np.mean((y >= 0) & (y <= sphere.height))
    if coverage < MIN_COVERAGE:
        raise PhotoError(f"The panorama is cropped to {coverage:.0%} of this side of the street.")


def _cut_level_view(image: Image.Image, sphere: Sphere, yaw: float) -> Pixels:
    """Crop a sideview from a panorama without pitch or roll, which needs no reprojection."""
    full_width = round(image.width / sphere.width)
    full_height = image.height / sphere.height
    width = round(full_width * SPAN / 360)
    height = round(full_height * SPAN / 360)
    left = round((0.5 + (yaw - SPAN / 2) / 360 - sphere.left) * full_width)
    top = round((0.5 - SPAN / 360 / 2 - sphere.top) * full_height)
    pixels = _crop_across_seam(image, full_width, left, top, left + width, top + height)
    if abs(width - 2 * height) <= 2:
        return pixels
    return resize_pixels(pixels, width, width // 2)


def _cut_tilted_view(image: Image.Image, sphere: Sphere, yaw: float) -> Pixels:
    """Reproject a sideview from a panorama with pitch or roll, so that its horizon is level."""
    full_width = image.width / sphere.width
    full_height = image.height / sphere.height
    grid_x, grid_y = _compute_sampling_grid(sphere, yaw)
    columns = grid_x * full_width - 0.5
    rows = grid_y * full_height - 0.5
    left = int(columns.min()) - 2
    top = int(rows.min()) - 2
    right = int(columns.max()) + 3
    bottom = int(rows.max()) + 3
    source = _crop_across_seam(image, round(full_width), left, top, right, bottom)
    width = round(full_width * SPAN / 360)
    column_map = cv2.resize(columns - left, (width, width // 2))
    row_map = cv2.resize(rows - top, (width, width // 2))
    return np.asarray(cv2.remap(source, column_map, row_map, cv2.INTER_LINEAR), np.uint8)


def _crop_across_seam(
    image: Image.Image, full_width: int, left: int, top: int, right: int, bottom: int
) -> Pixels:
    """Crop a panorama whose columns repeat after `full_width`. Pixels outside it are black."""
    width = right - left
    left %= full_width
    crop = image.crop((left, top, left + width, bottom))
    overflow = left + width - full_width
    if overflow > 0:
        crop.paste(image.crop((0, top, overflow, bottom)), (width - overflow, 0))
    return np.asarray(crop)


@lru_cache(maxsize=4)
def _compute_sampling_grid(sphere: Sphere, yaw: float) -> NDArray[np.float32]:
    """Return the x and y in the image of a grid of view pixels, as shares of the full sphere."""
    view_x = np.arange(_GRID_STEP / 2, WIDTH, _GRID_STEP)
    view_y = np.arange(_GRID_STEP / 2, HEIGHT, _GRID_STEP)
    azimuth, elevation = np.meshgrid(
        np.radians(yaw + (view_x - WIDTH / 2) * DEGREES_PER_PIXEL),
        np.radians((HEIGHT / 2 - view_y) * DEGREES_PER_PIXEL),
    )
    right = np.cos(elevation) * np.sin(azimuth)
    up = np.sin(elevation)
    forward = np.cos(elevation) * np.cos(azimuth)
    up, forward = _rotate_vectors(up, forward, sphere.pitch)
    right, up = _rotate_vectors(right, up, sphere.roll)
    azimuth = np.arctan2(right, forward)
    # Measured from the view's center, the azimuth does not jump at the panorama's seam.
    center = azimuth[azimuth.shape[0] // 2, azimuth.shape[1] // 2]
    azimuth = center + (azimuth - center + np.pi) % (2 * np.pi) - np.pi
    x = 0.5 - sphere.left + azimuth / (2 * np.pi)
    y = 0.5 - sphere.top - np.arcsin(up.clip(-1, 1)) / np.pi
    return np.array([x, y], np.float32)


def _rotate_vectors(x: Floats, y: Floats, degrees: float) -> tuple[Floats, Floats]:
    """Rotate plane vectors by `degrees`, from the x axis toward the y axis."""
    angle = np.radians(degrees)
    return x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
