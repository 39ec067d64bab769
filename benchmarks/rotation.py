"""Simulating a tilted camera. It shares no code with the projection that it is used to check."""

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

# The spacing of the grid from which the directions are interpolated, in pixels.
GRID_STEP = 8


def rotate_panorama(image: Image.Image, pitch: float, roll: float) -> Image.Image:
    """Return the level panorama `image` as a camera with GPano's `pitch` and `roll` takes it."""
    width, height = image.size
    azimuth, elevation = np.meshgrid(
        (np.arange(GRID_STEP / 2, width, GRID_STEP) / width - 0.5) * 2 * np.pi,
        (0.5 - np.arange(GRID_STEP / 2, height, GRID_STEP) / height) * np.pi,
    )
    # The axes are east, north and up.
    directions = np.dstack(
        [
            np.cos(elevation) * np.sin(azimuth),
            np.cos(elevation) * np.cos(azimuth),
            np.sin(elevation),
        ]
    )
    matrix = Rotation.from_euler("XY", [pitch, roll], degrees=True).as_matrix()
    east, north, up = cv2.split(cv2.resize((directions @ matrix.T).astype(np.float32), image.size))
    columns = (0.5 + np.arctan2(east, north) / (2 * np.pi)) * width - 0.5
    rows = (0.5 - np.arctan2(up, np.hypot(east, north)) / np.pi) * height - 0.5
    pixels = cv2.remap(np.asarray(image), columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
    return Image.fromarray(pixels)
