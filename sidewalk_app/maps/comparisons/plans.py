"""Where and when to take the further photos that would detect a change."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from django.template.defaultfilters import pluralize

from pipeline.measures.contrasts.observations import SEASON_LABELS, TIME_SLOT_LABELS
from pipeline.measures.contrasts.power import plan_visits
from pipeline.measures.contrasts.tables import get_range
from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.maps.comparisons import places
from sidewalk_app.maps.comparisons.groups import KIND_LABELS, MatchedGroups
from sidewalk_app.maps.comparisons.sentences import format_size

IMPACT_MODE = "impact"
# So that the square of a change is a usable float.
MIN_CHANGE = 0.0001
MAX_CHANGE = 1000


@dataclass(frozen=True)
class PlanRequest:
    """The `change` in `measure` to detect. That of a share is a fraction."""

    measure: str
    change: float

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> Self | None:
        """Return the request in parsed parameters, or None without a `change`.

        Raises ParameterError for a change that the measure cannot make.
        """
        if query.get("change") is None:
            return None
        limit = min(np.ptp(get_range(query["measure"])), MAX_CHANGE)
        if not MIN_CHANGE <= query["change"] <= limit:
            reason = f"Enter a change from {MIN_CHANGE} to {limit:.4g}."
            if limit == 1:
                reason += " That of a share is a fraction, such as 0.05 for 5 points."
            raise ParameterError("change", reason)
        return cls(query["measure"], query["change"])


@dataclass(frozen=True)
class PhotoPlan:
    """Further `visits`, to be spread over `days`, after which `detectable` would be found.

    `stops` has a row for each position and period. `detectable` is larger than the requested
    `change` if that cannot be reached, and NaN if no plan can be made.
    """

    summary: str
    measure: str
    change: float
    detectable: float
    visits: int
    days: int
    stops: pd.DataFrame


def plan_photos(
    groups: MatchedGroups, table: pd.DataFrame, request: PlanRequest, mode: str, resolution: int
) -> PhotoPlan:
    """Plan for the comparison with the rows `table`. `mode` is its `by`, or IMPACT_MODE."""
    row = table.set_index("measure").loc[request.measure]
    only_b = mode in ("dates", IMPACT_MODE)
    plan = plan_visits(groups.design, row, request.change, only_b=only_b)
    requests = plan.table
    if mode == "side":
        # One visit photographs both sides.
        requests = requests[requests["side"] == 1]
    stops = _describe_stops(groups, requests, mode, resolution)
    visit_count = int(stops["visits"].sum())
    day_count = min(plan.day_count, visit_count)

    change = format_size(request.change, request.measure)
    visits = f"{visit_count:,} more visit{pluralize(visit_count)}"
    effort = f"{visits}, spread over {day_count:,} day{pluralize(day_count)},"
    if math.isnan(plan.detectable):
        summary = (
            "No plan can be made yet. It needs a few visits with people, at known places and "
            "times, to match new photos with."
        )
    elif plan.detectable > request.change * 1.001:
        limit = "the earlier photos are too few" if only_b else "it would take too many visits"
        summary = f"A change of {change} is out of reach, because {limit}."
        if visit_count:
            summary += (
                f" About {effort} would detect {format_size(plan.detectable, request.measure)}."
            )
    elif visit_count:
        summary = f"About {effort} would detect a change of {change} four times in five."
    else:
        summary = f"The photos are already enough to detect a change of {change}."
    return PhotoPlan(
        summary, request.measure, request.change, plan.detectable, visit_count, day_count, stops
    )


def encode_gpx(plan: PhotoPlan, *, simulated: bool) -> bytes:
    """Return a GPX 1.1 file with a waypoint for each stop that has a position."""
    # Deferred because GDAL is slow to load.
    import geopandas

    stops = plan.stops.dropna(subset="lat")
    prefix = "SIMULATED " if simulated else ""
    names = [
        f"{prefix}{stop['stop']}: {stop['visits']} x {stop['period']}"
        for stop in stops.to_dict("records")
    ]
    descriptions = [
        ". ".join(filter(None, texts))
        for texts in stops[["name", "group", "kind", "season"]].to_numpy()
    ]
    waypoints = geopandas.GeoDataFrame(
        pd.DataFrame({"name": names, "desc": descriptions}, dtype="str"),
        geometry=geopandas.points_from_xy(stops["lon"], stops["lat"]),
        crs=4326,
    )
    buffer = io.BytesIO()
    waypoints.to_file(buffer, driver="GPX", layer="waypoints", geometry_type="Point")
    return buffer.getvalue()


def _describe_stops(
    groups: MatchedGroups, requests: pd.DataFrame, mode: str, resolution: int
) -> pd.DataFrame:
    """Convert the rows of a VisitPlan to positions and periods, those with most visits first."""
    selection = groups.selection
    observations = groups.design.observations
    templates = observations.table.take(requests["observation"].to_numpy())
    sides = requests["side"].to_numpy()
    rows = templates["row"].to_numpy(copy=True)
    if mode == "places":
        # The template lies in the other place, so it gives only the conditions.
        for side in (0, 1):
            own_rows = observations["row"][observations["side"] == side]
            rows[sides == side] = np.resize(
                own_rows if len(own_rows) else -1, np.sum(sides == side)
            )
    labels = np.array(groups.labels, object)[2 * templates["arm"].to_numpy() + sides]
    has_season = groups.design.balanced[0] and mode in ("period", "dates", "places")
    stops = pd.DataFrame(
        {
            "cell": np.where(
                rows >= 0,
                selection.snapshot.get_grid(resolution).view_cells[selection.indices[rows]],
                -1,
            ),
            "group": "Both sides" if mode == "side" else labels,
            "period": labels
            if mode == "period"
            else templates["time_slot"].map(TIME_SLOT_LABELS).to_numpy(),
            "kind": templates["kind"].map(KIND_LABELS).to_numpy(),
            "season": templates["season"]
            .map(SEASON_LABELS)
            .replace(SEASON_LABELS[-1], "")
            .to_numpy()
            if has_season
            else "",
            "lat": np.where(rows >= 0, selection.get_column("lat")[rows], np.nan),
            "lon": np.where(rows >= 0, selection.get_column("lon")[rows], np.nan),
            "visits": requests["visits"].to_numpy(),
        }
    )
    text_columns = ["group", "period", "kind", "season"]
    stops = stops.groupby(["cell", *text_columns], as_index=False).agg(
        {"lat": "first", "lon": "first", "visits": "sum"}
    )
    stops = stops.sort_values("visits", ascending=False, kind="stable", ignore_index=True)
    stops["stop"] = stops.index + 1
    stops["name"] = places.name_positions(
        selection, stops["lat"].to_numpy(), stops["lon"].to_numpy()
    )
    stops = stops.astype(dict.fromkeys(["name", *text_columns], "str"))
    return stops[["stop", "name", "lat", "lon", *text_columns, "visits"]]
