"""Rides through a city. A ride makes several visits, and a visit takes a sequence of photos.

The photos of a visit show mostly the same people. Its two sides share a level of activity, and so
do all visits of one day, as under one weather.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from pipeline.measures.people import People
from pipeline.measures.views import Floats
from pipeline.simulation.city import METERS_PER_DEGREE, City
from pipeline.simulation.people import draw_people
from pipeline.taxonomy import PERIODS

FIRST_MONDAY = np.datetime64("2024-01-01")
WEEK_COUNT = 104
# For the first four PERIODS: the factor on traffic, and the term added to the log odds of staying.
PERIOD_TRAFFIC = np.array([1.0, 1.2, 0.95, 0.85])
PERIOD_STAY_LOG_ODDS = np.array([-0.1, -0.3, 0.35, 0.1])
PERIOD_SECONDS = 7200
VISITS_PER_RIDE = 12
# A small survey has shorter rides, so that it still covers every period.
MIN_RIDE_COUNT = 16
PHOTO_SPACING_METERS = 4
# The probability that one photo of a visit shows a given group.
VISIBILITY = 0.85


@dataclass(frozen=True)
class Survey:
    """How a city is photographed. `photos_per_visit` is an inclusive range.

    `ride_count` is by default one for every VISITS_PER_RIDE visits. A ride's visits scatter by
    `ride_radius` meters. `day_deviation` is the standard deviation between days, of the log of the
    traffic and of the log odds of staying.
    """

    photos_per_visit: tuple[int, int] = (1, 7)
    ride_count: int | None = None
    ride_radius: float = 600
    day_deviation: float = 0.25


DEFAULT_SURVEY = Survey()


def draw_views(
    city: City,
    view_count: int,
    random: np.random.Generator,
    first_photo: int = 0,
    survey: Survey = DEFAULT_SURVEY,
) -> tuple[pd.DataFrame, People]:
    """Draw views, two to a photo, and their people. File names count up from `first_photo`.

    The views have the columns that `parse_persons` gives, `heading`, and the indices of their
    `photo`, their `visit` and their `point` in `city`.
    """
    photo_count = (view_count + 1) // 2
    lengths = random.integers(*survey.photos_per_visit, photo_count, endpoint=True)
    photo_visits = np.repeat(np.arange(photo_count), lengths)[:photo_count]
    visits = _draw_visits(city, photo_visits[-1] + 1, survey, random)
    traffic, stay_log_odds = _draw_activity(city, visits, survey, random)

    photos, side_indices = np.divmod(np.arange(view_count), 2)
    view_visits = photo_visits[photos]
    steps = photos - np.searchsorted(photo_visits, view_visits)
    points = visits["point"].to_numpy()[view_visits]
    directions = visits["direction"].to_numpy()[view_visits]
    distances = (steps - (lengths[view_visits] - 1) / 2) * PHOTO_SPACING_METERS
    offsets = directions * distances / METERS_PER_DEGREE
    lon = city.lon[points] + offsets.real / np.cos(np.radians(city.lat[points]))
    times = visits["time"].to_numpy()[view_visits] + steps.astype("timedelta64[s]")
    files = "simulated-" + pd.Series(photos + first_photo).astype("str")
    sides = pd.Series(["left", "right"]).iloc[side_indices].reset_index(drop=True)
    views = pd.DataFrame(
        {
            "sideview_id": files + "-" + sides,
            "file": files,
            "side": sides,
            "photo": photos,
            "visit": view_visits,
            "point": points,
            "lat": (city.lat[points] + offsets.imag).clip(-90, 90).round(7),
            "lon": ((lon + 180) % 360 - 180).round(7),
            "heading": (180 * side_indices - np.angle(directions, deg=True)).round(1) % 360,
            "captured_at": times.astype(str),
            "period": np.array(PERIODS, object)[visits["period"].to_numpy()[view_visits]],
        }
    )

    # A scene is one side of one visit.
    group_counts = random.poisson(np.repeat(traffic / VISIBILITY, 2))
    group_scenes = np.repeat(np.arange(len(group_counts)), group_counts)
    scene_people, groups = draw_people(group_scenes, stay_log_odds[group_scenes // 2], random)
    seen_views, seen_groups = _join_sorted(2 * view_visits + side_indices, group_scenes)
    is_visible = random.random(len(seen_groups)) < VISIBILITY
    sightings, person_rows = _join_sorted(seen_groups[is_visible], groups)
    table = scene_people.take(person_rows).reset_index(drop=True)
    table.insert(
        0, "sideview_id", views["sideview_id"].array.take(seen_views[is_visible][sightings])
    )
    return views, People.from_dimension_table(table)


def _draw_visits(
    city: City, visit_count: int, survey: Survey, random: np.random.Generator
) -> pd.DataFrame:
    """Draw each visit's `point`, unit `direction` of travel, `period` index and local `time`."""
    ride_count = survey.ride_count or max(visit_count // VISITS_PER_RIDE, MIN_RIDE_COUNT)
    rides = np.arange(visit_count) * min(ride_count, visit_count) // visit_count
    # Imagery is uneven: some streets have been photographed many times.
    coverage = np.exp(1.2 * np.sin(city.lat * 260) * np.cos(city.lon * 190))
    centers = random.choice(len(city.lat), ride_count, p=coverage / coverage.sum())
    coordinates = np.column_stack([city.positions.real, city.positions.imag])
    tree = scipy.spatial.KDTree(coordinates)
    targets = coordinates[centers[rides]] + random.normal(0, survey.ride_radius, (visit_count, 2))
    distances, points = tree.query(targets)
    # A target far from any street would crowd the city's edge, so it gives a random point.
    random_points = random.integers(len(city.lat), size=visit_count)
    points = np.where(distances > 100, random_points, points)
    neighbors = tree.query(coordinates[points], k=[min(2, len(coordinates))])[1][:, 0]
    angles = np.angle(city.positions[neighbors] - city.positions[points])
    angles += np.pi * random.integers(2, size=visit_count)

    periods = np.arange(ride_count) % 4
    weekdays = np.where(
        periods < 2, random.integers(5, size=ride_count), random.integers(5, 7, ride_count)
    )
    days = FIRST_MONDAY + 7 * random.integers(WEEK_COUNT, size=ride_count) + weekdays
    progress = (np.arange(visit_count) - np.searchsorted(rides, rides)) / np.bincount(rides)[rides]
    # The last two minutes of a period are left for the rest of a visit's photos.
    progress = (progress + random.random(ride_count)[rides]) % 1 * (PERIOD_SECONDS - 120)
    seconds = np.where(periods % 2, 17, 12)[rides] * 3600 + progress.astype(int)
    return pd.DataFrame(
        {
            "point": points,
            "direction": np.exp(1j * angles),
            "period": periods[rides],
            "time": days[rides] + seconds.astype("timedelta64[s]"),
        }
    )


def _draw_activity(
    city: City, visits: pd.DataFrame, survey: Survey, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw each visit's mean number of groups in a view, and its log odds of staying."""
    points = visits["point"].to_numpy()
    periods = visits["period"].to_numpy()
    dates = visits["time"].to_numpy().astype("datetime64[D]")
    days = (dates - FIRST_MONDAY).astype(int)
    day_terms = random.normal(0, survey.day_deviation, (2, 7 * WEEK_COUNT))[:, days]
    trend_terms = np.log(city.trend) * (days - 7 * WEEK_COUNT / 2) / 365

    traffic = city.traffic[points] * PERIOD_TRAFFIC[periods] * random.gamma(3, 1 / 3, len(visits))
    traffic *= np.exp(day_terms[0] - survey.day_deviation**2 / 2 + trend_terms)
    stay_log_odds = city.stay_log_odds[points] + PERIOD_STAY_LOG_ODDS[periods]
    stay_log_odds += random.normal(0, 0.5, len(visits)) + day_terms[1] + trend_terms
    if redesign := city.redesign:
        is_changed = redesign.is_treated[points] & (dates >= np.datetime64(redesign.first_day))
        traffic[is_changed] *= redesign.traffic_factor
        stay_log_odds[is_changed] += np.log(redesign.stay_odds_factor)
    return traffic, stay_log_odds


def _join_sorted(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices into `keys` and into `sorted_keys` of every pair of equal elements."""
    starts = np.searchsorted(sorted_keys, keys)
    counts = np.searchsorted(sorted_keys, keys, side="right") - starts
    left = np.repeat(np.arange(len(keys)), counts)
    return left, np.arange(len(left)) + (starts - np.cumsum(counts) + counts)[left]
