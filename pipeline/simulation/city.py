"""Street points, whose foot traffic and tendency to stay vary smoothly and independently."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from pipeline.measures.views import Floats

METERS_PER_DEGREE = 111_195


@dataclass(frozen=True)
class Redesign:
    """A change from the day `first_day` on, at the street points that `is_treated` marks."""

    is_treated: np.ndarray
    first_day: date
    traffic_factor: float = 1.25
    stay_odds_factor: float = 2.5


@dataclass(frozen=True)
class City:
    """Street points in degrees. `traffic` is each point's mean number of groups in a view.

    `trend` is the yearly factor on the traffic, and on the odds of staying, of the whole city.
    """

    lat: Floats
    lon: Floats
    traffic: Floats
    stay_log_odds: Floats
    trend: float = 1.0
    redesign: Redesign | None = None

    @cached_property
    def positions(self) -> np.ndarray:
        """The points as complex numbers: meters east in the real part, and north in the other."""
        return _project_points(self.lat, self.lon)


def build_street_grid(lat: float = 40.735, lon: float = -73.99) -> tuple[Floats, Floats]:
    """Return the latitudes and longitudes of points every 20 m on a grid of about 4 by 5 km."""
    x, y = np.meshgrid(np.arange(-1900, 1901, 20), np.arange(-2600, 2601, 20))
    is_street = ((x % 200 == 0) | (y % 80 == 0)) & ((x / 1900) ** 4 + (y / 2600) ** 4 < 1)
    rotated = (x[is_street] + 1j * y[is_street]) * np.exp(-0.5j) / METERS_PER_DEGREE
    return lat + rotated.imag, lon + rotated.real / np.cos(np.radians(lat))


def build_city(lat: Floats, lon: Floats, seed: int = 0, *, uniform: bool = False) -> City:
    """Build a city on these points. A `uniform` one is the same everywhere, with no hot spots."""
    random = np.random.default_rng([seed, 0])
    positions = _project_points(lat, lon)
    extent = max(np.abs(positions - positions.mean()).mean(), 100)

    def draw_field(peak_count: int, width: float, low: float, high: float) -> Floats:
        """Sum Gaussian peaks of heights from `low` to `high`. `width` is a share of `extent`."""
        centers = random.choice(positions, peak_count)
        heights = random.uniform(low, high, peak_count)
        if uniform:
            return np.zeros(len(positions))
        distances = np.abs(positions[:, None] - centers) / (width * extent)
        return np.exp(-(distances**2) / 2) @ heights

    traffic_field = draw_field(9, 0.22, 0.4, 1.0) + draw_field(14, 0.3, -0.4, 0.2)
    stay_log_odds = -1.7 + draw_field(10, 0.12, 1.0, 2.2) + draw_field(12, 0.3, -0.6, 0.3)
    return City(lat, lon, 1.1 * np.exp(np.tanh(traffic_field)), stay_log_odds)


def _project_points(lat: Floats, lon: Floats) -> np.ndarray:
    east = ((lon - lon[0] + 180) % 360 - 180) * np.cos(np.radians(lat.mean()))
    return (east + 1j * lat) * METERS_PER_DEGREE
