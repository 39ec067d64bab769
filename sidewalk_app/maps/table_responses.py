"""A small table as the response of an endpoint: JSON, or a CSV file."""

from typing import Any

import pandas as pd
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from sidewalk_app.analytics.tables import mark_simulated
from sidewalk_app.core.file_writers import encode_csv
from sidewalk_app.maps.api import build_study_response
from sidewalk_app.studies.models import Study


def build_table_response(
    study: Study, name: str, table: pd.DataFrame, *, as_csv: bool, **summary: Any
) -> HttpResponse:
    """Return `table` as a CSV file, or as JSON under the key `name` beside `summary`."""
    if not as_csv:
        return build_study_response(study, **summary, **{name: table})
    file_name = f"{slugify(study.name)}-{name}.csv"
    disposition = content_disposition_header(as_attachment=True, filename=file_name)
    return HttpResponse(
        encode_csv([mark_simulated(table, study)]),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": str(disposition)},
    )
