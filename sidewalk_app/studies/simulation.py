"""A simulated city, stored in the same way as a real study."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import shapely
from django.db import IntegrityError, transaction

from pipeline.errors import SidewalkError
from pipeline.simulation import City, Redesign, Survey, build_city, build_street_grid, draw_views
from pipeline.simulation.survey import FIRST_MONDAY, WEEK_COUNT
from pipeline.tables.points import read_points
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.person_import import save_coded_views

MAX_VIEWS = 10_000_000
# Each batch has its own random stream, so a change here changes the study that a seed gives.
VIEWS_PER_BATCH = 100_000
MAX_PHOTOS_PER_VISIT = 15
MAX_TREND_PERCENT = 50


@dataclass(frozen=True)
class SimulationOptions:
    """The options of the `simulate` command.

    `points` is a table of street positions, by default an invented grid. A `uniform` city is the
    same everywhere. `redesign` is a file of the areas that change on `redesign_date`.
    """

    points: Path | None = None
    seed: int = 0
    uniform: bool = False
    photos_per_visit: int | None = None
    trend_percent: float = 0
    redesign: Path | None = None
    redesign_date: date | None = None

    def validate(self) -> None:
        """Raise SidewalkError for a value that is out of range."""
        if self.seed < 0:
            raise SidewalkError("--seed cannot be negative.")
        if self.photos_per_visit not in (None, *range(1, MAX_PHOTOS_PER_VISIT + 1)):
            raise SidewalkError(f"--photos-per-visit must be from 1 to {MAX_PHOTOS_PER_VISIT}.")
        if not abs(self.trend_percent) <= MAX_TREND_PERCENT:
            raise SidewalkError(
                f"--trend must be from -{MAX_TREND_PERCENT} to {MAX_TREND_PERCENT}."
            )
        if (self.redesign is None) != (self.redesign_date is None):
            raise SidewalkError("Give --redesign and --date together.")
        first_day = FIRST_MONDAY.item()
        last_day = first_day + timedelta(weeks=WEEK_COUNT, days=-1)
        if self.redesign_date and not first_day < self.redesign_date <= last_day:
            raise SidewalkError(
                f"--date ({self.redesign_date}) must be within the simulated photos' dates, "
                f"{first_day} to {last_day}."
            )


def create_simulated_study(study: Study, view_count: int, options: SimulationOptions) -> None:
    """Save the new `study` with `view_count` simulated views, in one transaction."""
    name_conflict = f"There is already a study named {study.name}. Choose another name."
    if study.pk:
        raise SidewalkError(name_conflict)
    if not 1 <= view_count <= MAX_VIEWS:
        raise SidewalkError(f"--views must be from 1 to {MAX_VIEWS:,}.")
    options.validate()
    city = _build_city(options)
    study.simulated = True
    with transaction.atomic():
        try:
            study.save()
        except IntegrityError:
            raise SidewalkError(name_conflict) from None
        _save_simulated_views(study, city, view_count, options)


def populate_simulated_study(study: Study, view_count: int, seed: int) -> None:
    """Fill a saved, empty, simulated `study` on the default street grid, in one transaction."""
    options = SimulationOptions(seed=seed)
    with transaction.atomic():
        _save_simulated_views(study, _build_city(options), view_count, options)


def _build_city(options: SimulationOptions) -> City:
    lat, lon = read_points(options.points) if options.points else build_street_grid()
    city = build_city(lat, lon, options.seed, uniform=options.uniform)
    city = replace(city, trend=1 + options.trend_percent / 100)
    if options.redesign is None or options.redesign_date is None:
        return city
    # Deferred because the readers of area files are slow to import.
    from pipeline.tables.areas import read_areas

    areas = read_areas(options.redesign.read_bytes(), options.redesign.name)
    is_treated = shapely.intersects_xy(shapely.union_all([shape for _, shape in areas]), lon, lat)
    if not is_treated.any():
        raise SidewalkError(
            f"{options.redesign.name} holds no street of the simulated city, which lies around "
            f"latitude {lat.mean():.3f}, longitude {lon.mean():.3f}."
        )
    return replace(city, redesign=Redesign(is_treated, options.redesign_date))


def _save_simulated_views(
    study: Study, city: City, view_count: int, options: SimulationOptions
) -> None:
    survey = Survey()
    if options.photos_per_visit:
        survey = Survey(photos_per_visit=(options.photos_per_visit, options.photos_per_visit))
    for start in range(0, view_count, VIEWS_PER_BATCH):
        random = np.random.default_rng([options.seed, start, 1])
        batch_size = min(VIEWS_PER_BATCH, view_count - start)
        views, people = draw_views(city, batch_size, random, start // 2, survey)
        views = views.assign(source="simulated")
        save_coded_views(study, views, people, f"simulated, seed {options.seed}")
