"""Matched differences, corrected for the models' error."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pipeline.evaluation.error_model import ErrorModel
from pipeline.measures.contrasts import tables
from pipeline.measures.contrasts.matching import Design
from pipeline.measures.contrasts.variance import GROUP_SIGNS


def correct_differences(
    design: Design, table: pd.DataFrame, models: Mapping[str, ErrorModel]
) -> pd.DataFrame:
    """Return `table`, a result of `assign_verdicts` for `design`, with the corrected differences.

    It gains `corrected`, the 95% interval `corrected_low` to `corrected_high`, and
    `corrected_verdict`. They are null in a row without an interval, or without a model of its
    measure. If there are no `models`, it gains nothing.
    """
    if not models:
        return table
    is_tested = table["low"].notna()
    parts = [
        _correct_rows(design, table[is_tested & (table["measure"] == measure)], model)
        for measure, model in models.items()
    ]
    return table.join(pd.concat(parts))


def _correct_rows(design: Design, rows: pd.DataFrame, model: ErrorModel) -> pd.DataFrame:
    observations = design.observations
    names = list(tables.COMPARISON_GROUPS if observations.arm_count == 1 else tables.IMPACT_GROUPS)
    view_observations = observations.partition.labels
    has_weight = design.weights[view_observations] > 0
    errors, variances = model.estimate_group_errors(
        observations.sample.photo[has_weight],
        design.groups[view_observations][has_weight],
        (observations.unit_count, len(names)),
    )
    units = rows["unit"].to_numpy()
    scale = model.get_error_scale(rows[names].to_numpy(float))
    local_error = (scale * errors[units]) @ GROUP_SIGNS[: len(names)]
    value = (rows["difference"].to_numpy() - local_error) / model.slope

    sampling_variance = rows["standard_error"].to_numpy() ** 2
    label_variance = value**2 * model.slope_variance + (scale**2 * variances[units]).sum(axis=1)
    variance = sampling_variance + label_variance
    # Satterthwaite's degrees of freedom of a sum of two variances.
    degrees = variance**2 / (
        sampling_variance**2 / rows["degrees"].to_numpy() + label_variance**2 / model.degrees
    )
    standard_error = np.sqrt(variance) / model.slope
    margin = stdtrit(degrees, 0.975) * standard_error
    critical_values = stdtrit(degrees, 1 - rows["alpha"].to_numpy() / 2)
    verdicts = np.select(
        [np.abs(value) <= critical_values * standard_error, value > 0],
        [tables.WITHIN_CHANCE, tables.HIGHER],
        tables.LOWER,
    )
    width = np.ptp(model.limits)
    columns = {
        "corrected": value,
        "corrected_low": value - margin,
        "corrected_high": value + margin,
    }
    corrected = pd.DataFrame(columns, rows.index).clip(-width, width)
    return corrected.assign(corrected_verdict=pd.array(verdicts, "str"))
