"""A study, as notebooks and scripts use it. Each method is one call of the site's own code."""

import os
from datetime import date
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
from matplotlib.figure import Figure

from sidewalk_app.exports import scripting
from sidewalk_app.studies.selectors import get_study_by_name


class Study:
    """Reads the study's current results on each call.

    Keyword arguments are the parameters of the REST API, such as `period="weekday_midday"`, and may
    be lists, dates and numbers. An invalid one raises SidewalkError.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.simulated = get_study_by_name(name).simulated

    def __repr__(self) -> str:
        return f"<Study {self.name!r}{', simulated' if self.simulated else ''}>"

    def get_table(self, table: str, **filters: Any) -> gpd.GeoDataFrame:
        """Return an export table, such as "cells" or "persons", in WGS 84.

        `attrs["sidewalk"]` has its data dictionary, models and filters.
        """
        return scripting.read_table(self.name, table, filters)

    def compare(self, **parameters: Any) -> pd.DataFrame:
        """Compare two periods, date ranges, sides or places like with like, a row for each measure.

        `attrs` has the `summary` sentence, the `cautions` and what the groups were `matched_on`.
        """
        return scripting.compare_groups(self.name, parameters)

    def estimate_impact(
        self,
        treated: scripting.PlaceInput,
        date: date | str,
        control: scripting.PlaceInput | None = None,
        **parameters: Any,
    ) -> pd.DataFrame:
        """Estimate the effect of a change on `date`, with the rows and the `attrs` of `compare`.

        `treated` and `control` are each a GeoDataFrame of polygons or the path of a file of them.
        `control` is by default the rest of the study.
        """
        return scripting.estimate_impact(self.name, treated, control, parameters | {"date": date})

    def plot_map(self, layer: str = "sdi", **filters: Any) -> Figure:
        """Return a map of `layer`. `unit` may be "cells", "areas", "segments" or "views"."""
        return scripting.plot_map(self.name, filters | {"layer": layer})

    def plot_count_against_sdi(self, **filters: Any) -> Figure:
        """Return the paper's plot of each view's count against its SDI."""
        return scripting.plot_count_sdi(self.name, filters)

    def export(self, table: str, path: str | os.PathLike[str], **options: Any) -> None:
        """Write what `sidewalk export --table` writes, such as "brief" to a PDF."""
        scripting.write_export(self.name, Path(path), options | {"table": table})
