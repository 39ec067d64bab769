"""Samples of a simulated city, built as a stored study's are but without a database."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.measures.grouping import assign_groups
from pipeline.measures.hexes import DEFAULT_RESOLUTION, locate_cells
from pipeline.measures.rules import derive_behavior
from pipeline.measures.sample import Sample, SpatialUnits
from pipeline.measures.views import tally
from pipeline.measures.visits import assign_visits, parse_local_times
from pipeline.simulation import City, Survey, draw_views

SURVEYS = {
    "single photos": Survey(photos_per_visit=(1, 1), day_deviation=0),
    "sequences": Survey(photos_per_visit=(8, 10), day_deviation=0),
    "default": Survey(),
    # Few, long and local rides, on days that differ strongly.
    "clustered days": Survey((8, 10), ride_count=24, ride_radius=500, day_deviation=0.4),
}


@dataclass(frozen=True)
class SimulatedSample:
    """`views` is the table of `draw_views`, with `cell` (an H3 id), `day` and `second`."""

    views: pd.DataFrame
    sample: Sample

    def group_by_cell(self, cells: np.ndarray) -> SpatialUnits:
        """Assign the views to `cells`, which are sorted H3 ids. Other views are left out."""
        view_cells = pd.Index(cells).get_indexer(pd.Index(self.views["cell"]))
        rows = np.flatnonzero(view_cells >= 0)
        return SpatialUnits(self.sample.take(rows), view_cells[rows], len(cells))


def draw_sample(city: City, survey: Survey, visit_count: int, seed: int) -> SimulatedSample:
    """Draw about `visit_count` visits. The sample's visits are inferred, not the true ones."""
    view_count = visit_count * sum(survey.photos_per_visit)
    views, people = draw_views(city, view_count, np.random.default_rng(seed), survey=survey)
    tallies = tally(derive_behavior(assign_groups(people)), views["sideview_id"])
    photo, lat, lon = (views[name].to_numpy() for name in ("photo", "lat", "lon"))
    day, second = parse_local_times(views["captured_at"].tolist())
    visit = assign_visits(photo, lat, lon, day, second)
    views = views.assign(cell=locate_cells(lat, lon, DEFAULT_RESOLUTION), day=day, second=second)
    return SimulatedSample(views, Sample.from_tallies(photo, tallies, visit, day))
