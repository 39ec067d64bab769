"""Random changes to a training window, which imitate the cameras and light of street imagery."""

import cv2
import numpy as np

from pipeline.imagery.sideviews import Pixels

LOW_RESOLUTION_PROBABILITY = 0.35
SHADE_PROBABILITY = 0.35
JPEG_PROBABILITY = 0.4


def degrade_image(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Randomize the resolution, sharpness, saturation, tone curve and JPEG compression."""

    def sample_normal(deviation: float, size: int | None = None) -> np.ndarray:
        return deviation * np.clip(rng.normal(size=size), -2, 2)

    image: np.ndarray = pixels
    if rng.uniform() < LOW_RESOLUTION_PROBABILITY:
        height, width = pixels.shape[:2]
        x_scale, y_scale = rng.uniform(0.35, 0.9, 2)
        image = cv2.resize(image, None, fx=x_scale, fy=y_scale, interpolation=cv2.INTER_AREA)
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC)
    blur = float(sample_normal(0.5).clip(-0.6, 1))
    image = cv2.addWeighted(image, 1 - blur, cv2.blur(image, (3, 3)), blur, 0)
    saturation = 1 + sample_normal(0.25)
    gains = np.exp(sample_normal(0.15) + sample_normal(0.04, size=3))
    if rng.uniform() < SHADE_PROBABILITY:
        gains *= rng.uniform(0.25, 0.8)
        saturation *= rng.uniform(0.5, 1)
    image = cv2.transform(image, np.eye(3) * saturation + (1 - saturation) / 3)
    tones = np.linspace(0, 1, 256)[:, None, None] ** np.exp(sample_normal(0.25)) * gains
    tones += sample_normal(0.03) + 0.02
    image = cv2.LUT(image, (tones.clip(0, 1) * 255).astype(np.uint8))
    if rng.uniform() < JPEG_PROBABILITY:
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 90))])
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return np.asarray(image, np.uint8)
