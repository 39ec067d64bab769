"""The tilt of a panorama, from the vanishing point of its vertical edges.

Each edge lies on a great circle. The circles of walls, poles and trunks meet at the zenith, so
their normals are perpendicular to it. Vectors are (right, up, forward) in the camera's frame.
"""

import cv2
import numpy as np
from PIL import Image

from pipeline.imagery.boxes import Floats
from pipeline.imagery.photo import Sphere

# The width of the full sphere in the thumbnail, in pixels.
THUMBNAIL_WIDTH = 1024
# Lower rows show the vehicle and the road, and higher ones are too distorted. In degrees.
ELEVATION_RANGE = (-25.0, 50.0)
# Edges are sampled on a grid of this step, in thumbnail pixels.
EDGE_STEP = 3
# The root mean square of the gradient, in gray levels per pixel.
MIN_GRADIENT = 2.0
# From 0 for an isotropic texture to 1 for a straight edge.
MIN_COHERENCE = 0.85
MAX_EDGE_COUNT = 1500
# A smaller tilt leaves people within the detector's rows, and is not corrected.
MIN_TILT_DEGREES = 4.0
MAX_TILT_DEGREES = 30.0
SEARCH_STEP_DEGREES = 3.0
# An edge supports a zenith if its great circle passes within about this angle of it.
TOLERANCE_DEGREES = 2.0
REFINEMENT_COUNT = 10
# A zenith needs this many supporting edges along its worst determined axis,
MIN_SUPPORT = 15.0
# and this many times as many supporting edges as the camera's own zenith has.
MIN_SUPPORT_RATIO = 1.3


def estimate_tilt(image: Image.Image, sphere: Sphere) -> tuple[float, float] | None:
    """Return the pitch and roll in degrees, or None if `image` is nearly level or shows no zenith.

    `sphere` is the part of the full frame that `image` covers. Its own tilt is ignored.
    """
    normals = _find_edge_normals(image, sphere)
    if len(normals) < MIN_SUPPORT:
        return None
    zenith = _find_zenith(normals)
    tilt = np.degrees(np.arccos(min(zenith[1], 1)))
    if not MIN_TILT_DEGREES <= tilt <= MAX_TILT_DEGREES:
        return None
    weights = _compute_support(normals @ zenith)
    level_weights = _compute_support(normals[:, 1])
    worst_axis_support = np.linalg.eigvalsh((normals.T * weights) @ normals)[1]
    if worst_axis_support < MIN_SUPPORT or weights.sum() < MIN_SUPPORT_RATIO * level_weights.sum():
        return None
    right, up, forward = zenith
    pitch, roll = np.degrees([np.arcsin(forward), np.arctan2(-right, up)]).round(1).tolist()
    return pitch, roll


def _find_edge_normals(image: Image.Image, sphere: Sphere) -> Floats:
    """Return N x 3 unit normals of the great circles of straight edges that can be vertical."""
    width = round(THUMBNAIL_WIDTH * sphere.width)
    height = max(EDGE_STEP, round(THUMBNAIL_WIDTH / 2 * sphere.height))
    # Averaging 2 x 2 samples takes a fraction of the time of averaging every source pixel.
    samples = image.resize((2 * width, 2 * height), Image.Resampling.NEAREST)
    gray = cv2.GaussianBlur(np.asarray(samples.convert("L").reduce(2), np.float32), (5, 5), 0.8)
    gradient_x = cv2.Scharr(gray, -1, 1, 0, scale=1 / 32)
    gradient_y = cv2.Scharr(gray, -1, 0, 1, scale=1 / 32)
    # The structure tensor.
    xx, xy, yy = (
        cv2.blur(product, (5, 7))[::EDGE_STEP, ::EDGE_STEP]
        for product in (gradient_x**2, gradient_x * gradient_y, gradient_y**2)
    )
    rows, columns = np.indices(xx.shape) * EDGE_STEP + 0.5
    elevations = 90 - 180 * (sphere.top + sphere.height * rows / height)
    azimuths = 360 * (sphere.left + sphere.width * columns / width) - 180
    is_edge = (
        (xx + yy > MIN_GRADIENT**2)
        & (np.hypot(xx - yy, 2 * xy) > MIN_COHERENCE * (xx + yy))
        & (elevations > ELEVATION_RANGE[0])
        & (elevations < ELEVATION_RANGE[1])
    )
    angles = np.arctan2(2 * xy[is_edge], (xx - yy)[is_edge]) / 2
    normals = _compute_normals(
        np.radians(azimuths[is_edge]), np.radians(elevations[is_edge]), angles
    )
    normals = normals[np.abs(normals[:, 1]) < np.sin(np.radians(MAX_TILT_DEGREES))]
    indices = np.linspace(0, len(normals) - 1, min(len(normals), MAX_EDGE_COUNT)).astype(int)
    return normals[indices]


def _compute_normals(azimuths: Floats, elevations: Floats, gradient_angles: Floats) -> Floats:
    """Return the gradients' directions on the sphere. All arguments are in radians."""
    eastward = np.cos(gradient_angles) / np.cos(elevations)
    upward = -np.sin(gradient_angles)
    inward = upward * np.sin(elevations)
    components = [
        eastward * np.cos(azimuths) - inward * np.sin(azimuths),
        upward * np.cos(elevations),
        -eastward * np.sin(azimuths) - inward * np.cos(azimuths),
    ]
    return np.column_stack(components) / np.hypot(eastward, upward)[:, None]


def _find_zenith(normals: Floats) -> Floats:
    """Return the unit vector with most support, by a grid search and reweighted least squares."""
    angles = np.arange(-MAX_TILT_DEGREES, MAX_TILT_DEGREES + 1, SEARCH_STEP_DEGREES)
    right, forward = np.reshape(np.meshgrid(*[np.sin(np.radians(angles))] * 2), (2, -1))
    candidates = np.array([right, np.sqrt(1 - right**2 - forward**2), forward])
    zenith = candidates[:, _compute_support(normals @ candidates).sum(axis=0).argmax()]
    for _ in range(REFINEMENT_COUNT):
        weights = _compute_support(normals @ zenith)
        zenith = np.linalg.eigh((normals.T * weights) @ normals).eigenvectors[:, 0]
    return zenith if zenith[1] > 0 else -zenith


def _compute_support(residuals: Floats) -> Floats:
    """Return weights from 0 to 1, given the dot products of normals and a zenith."""
    return 1 / (1 + (residuals / np.radians(TOLERANCE_DEGREES)) ** 2) ** 2
