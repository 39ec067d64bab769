"""The analysis of one photo file, without a study or a database."""

from pathlib import Path

import pandas as pd

from pipeline.analysis.steps import analyze_view, apply_rules
from pipeline.imagery.clock import localize_capture_time
from pipeline.imagery.exif import read_photo_info
from pipeline.imagery.sideviews import cut_view, decode_and_find_horizon, list_sides
from pipeline.imagery.stitching import verify_projection
from pipeline.measures.people import People
from pipeline.models.profiles import load_profile
from pipeline.tables.columns import get_person_columns


def analyze_photo(
    path: str | Path, profile: str = "cpu", *, perceived_sex: bool = False
) -> pd.DataFrame:
    """Return one row for each counted person, with the columns of the `persons` table.

    A photo outside a study has no keys, so each view's `sideview_id` is the name of its side:
    `left`, `right` or `flat`. Raises PhotoError for a file that cannot be read.
    """
    path = Path(path)
    info = verify_projection(read_photo_info(path), path)
    image, sphere = decode_and_find_horizon(path, info.panorama)
    models = load_profile(profile)
    view_people = []
    for side in list_sides(sphere):
        view = cut_view(image, sphere, side)
        view_people.append(analyze_view(view, models, perceived_sex=perceived_sex).people)
    persons = apply_rules(People.concatenate(view_people))
    captured_at, _ = localize_capture_time(info.captured_at, info.lat, info.lon)
    persons = persons.assign(file=path.name, lat=info.lat, lon=info.lon, captured_at=captured_at)
    return persons[get_person_columns(perceived_sex=perceived_sex)]
