"""A comparison or an impact as a file, for both the endpoints and the commands."""

import pandas as pd

from sidewalk_app.analytics.filters import ParameterError
from sidewalk_app.analytics.tables import mark_simulated
from sidewalk_app.core.file_writers import encode_csv
from sidewalk_app.core.rest import serialize_json
from sidewalk_app.maps.comparisons.compare import Comparison
from sidewalk_app.maps.comparisons.impact import Impact, rename_estimate
from sidewalk_app.maps.comparisons.plans import PlanRequest, encode_gpx

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "gpx": "application/gpx+xml",
}
COMPARISON_TABLES = ("differences", "balance", "plan")
IMPACT_TABLES = (*COMPARISON_TABLES, "trend", "places")


def encode_result(
    result: Comparison | Impact, table_name: str, file_format: str, plan_request: PlanRequest | None
) -> bytes:
    """Return one table of `result` in a format of CONTENT_TYPES.

    Raises ParameterError for a plan without a `plan_request`, and for another table as GPX.
    """
    study = result.selection.study
    if table_name == "plan":
        if plan_request is None:
            raise ParameterError("change", "A plan needs the change to detect.")
        plan = result.plan_photos(plan_request)
        if file_format == "gpx":
            return encode_gpx(plan, simulated=study.simulated)
        table = plan.stops
    elif file_format == "gpx":
        raise ParameterError("format", "Only a plan can be written as GPX.")
    else:
        table = _build_table(result, table_name)
    table = mark_simulated(table.reset_index(drop=True), study)
    return serialize_json(table) if file_format == "json" else b"".join(encode_csv([table]))


def _build_table(result: Comparison | Impact, table_name: str) -> pd.DataFrame:
    if table_name == "balance":
        return result.groups.describe_balance()
    if isinstance(result, Comparison):
        overall = result.overall.assign(name=result.within)
        table = pd.concat([overall, result.by_place])
        if "area_id" in table:
            table = table.astype({"area_id": "Int64"})
        description = dict(zip(("a_label", "b_label"), result.groups.labels, strict=True))
    elif table_name == "trend":
        return result.compute_trend()
    elif table_name == "places":
        return result.compute_place_changes()
    else:
        table = rename_estimate(result.overall)
        description = {
            "treated": result.treated.label,
            "control": result.control.label,
            "date": str(result.first_day),
            "finished": str(result.finished),
        }
    # Each row says what was compared, so that the file can be read without the page.
    description["filters"] = str(result.selection.filters)
    description["matched_on"] = "|".join(result.groups.matched_on)
    description["cautions"] = " ".join(result.cautions)
    leading = ("name", "measure", "estimate", "difference", "low", "high", "verdict", "detectable")
    columns = dict.fromkeys([*(name for name in leading if name in table), *table.columns])
    table = table[list(columns)].assign(**description)
    return table.astype({name: "str" for name in (*description, "name") if name in table})
