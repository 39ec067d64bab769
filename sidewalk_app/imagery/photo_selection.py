"""Selecting the photos to download from a listing, and building the preview of their coverage."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import h3
import numpy as np
import orjson
import pandas as pd
from django.db import transaction

from pipeline.imagery import doubts
from pipeline.imagery.sampling import (
    DAYLIGHT,
    FOUR_PERIODS,
    Sampling,
    assign_periods,
    infer_time_zone,
)
from pipeline.imagery.sequences import compute_street_yaws
from pipeline.imagery.sources.base import Source, check_area_size
from pipeline.measures.hexes import format_hex_ids, locate_cells
from pipeline.taxonomy import PERIODS
from sidewalk_app.imagery.models import Fetch, PhotoDownload
from sidewalk_app.imagery.selectors import get_sampling_settings
from sidewalk_app.studies.models import Study

# The columns of a listing that become a download's `metadata_overrides`.
METADATA_COLUMNS = (
    "lat",
    "lon",
    "is_pano",
    "heading",
    "street_yaw",
    "pitch",
    "roll",
    "sequence",
    "credit",
    "license",
)
# The preview suggests all daylight hours below this count, or if they would more than double it.
SMALL_SAMPLE_PHOTO_COUNT = 100
INSERT_BATCH_SIZE = 1000


def select_photos(fetch: Fetch, source: Source, listing: pd.DataFrame) -> None:
    """Sample `listing` and store the preview. If the fetch is confirmed, queue the downloads.

    If the sample is not the one that the user confirmed, the fetch becomes a preview again.
    """
    study = fetch.study
    sampling = Sampling(**study.sampling)
    is_time_zone_known = True
    if not source.has_time_zone and len(listing):
        listing["seconds"], is_time_zone_known = infer_time_zone(listing)
    listing = assign_periods(_fill_street_yaws(listing), tuple(study.weekend))

    states_by_key, occupied_positions = _load_earlier_downloads(study, fetch.source)
    download_states = listing["key"].map(states_by_key)
    new_candidates = listing[download_states.isna()]
    selected = sampling.select_photos(new_candidates, occupied_positions)

    coverage = _build_coverage(fetch, sampling, listing, selected, download_states)
    coverage["selection"] = hashlib.sha256(orjson.dumps(sorted(selected["key"]))).hexdigest()
    coverage["settings"] = get_sampling_settings(study)
    coverage["bytes"] = float(selected["size"].fillna(source.typical_photo_bytes).sum())
    coverage["zone_in_doubt"] = not is_time_zone_known
    if DAYLIGHT not in sampling.periods:
        daylight_sampling = replace(sampling, periods=(*sampling.periods, DAYLIGHT))
        daylight_count = len(daylight_sampling.select_photos(new_candidates, occupied_positions))
        total_count = len(selected) + coverage["had"]
        is_small_sample = total_count < SMALL_SAMPLE_PHOTO_COUNT or 2 * total_count < daylight_count
        if daylight_count > len(selected) and is_small_sample:
            coverage["with_daylight"] = daylight_count

    with transaction.atomic():
        # The user may have pressed Fetch, or changed the settings, meanwhile.
        row = Fetch.objects.filter(pk=fetch.pk, step=Fetch.Step.CHOOSING)
        current = row.select_for_update().select_related("study").first()
        if current is None or get_sampling_settings(current.study) != coverage["settings"]:
            return
        is_same_selection = current.confirmed_selection in ("", coverage["selection"])
        is_confirmed = current.is_confirmed and is_same_selection
        if is_confirmed:
            downloads = _build_downloads(fetch, selected, is_time_zone_known=is_time_zone_known)
            PhotoDownload.objects.bulk_create(downloads, INSERT_BATCH_SIZE, ignore_conflicts=True)
        step = Fetch.Step.FETCHING if is_confirmed else Fetch.Step.READY
        row.update(step=step, is_confirmed=is_confirmed, coverage=coverage, listed=len(listing))


def _fill_street_yaws(listing: pd.DataFrame) -> pd.DataFrame:
    """Compute each missing `street_yaw`. Call it before thinning removes a photo's neighbors."""
    street_yaws = compute_street_yaws(listing[listing["sequence"] != ""])
    street_yaws = street_yaws.reindex(listing.index).fillna(0)
    return listing.assign(street_yaw=listing["street_yaw"].fillna(street_yaws))


def _load_earlier_downloads(study: Study, source_name: str) -> tuple[dict[str, str], pd.DataFrame]:
    """Return the state by key of one source's downloads, and the positions of all sources'.

    The positions are from `assign_periods`, and exclude the photos that are gone.
    """
    states_by_key = {}
    rows = []
    downloads = study.photo_downloads.values_list("source", "key", "state", "metadata_overrides")
    for source, key, state, metadata in downloads:
        if source == source_name:
            states_by_key[key] = state
        if state != PhotoDownload.State.GONE:
            captured_at = metadata.get("captured_at")
            seconds = datetime.fromisoformat(captured_at).timestamp() if captured_at else None
            rows.append((metadata["lat"], metadata["lon"], seconds))
    positions = pd.DataFrame(rows, columns=["lat", "lon", "seconds"], dtype=float)
    return states_by_key, assign_periods(positions, tuple(study.weekend))


def _build_downloads(
    fetch: Fetch, selected: pd.DataFrame, *, is_time_zone_known: bool
) -> list[PhotoDownload]:
    downloads = []
    for row in selected.to_dict("records"):
        metadata = {
            name: row[name] for name in METADATA_COLUMNS if pd.notna(row[name]) and row[name] != ""
        }
        metadata["source"] = fetch.source
        if not is_time_zone_known:
            metadata["doubt"] = doubts.NO_TIME_ZONE
        if pd.notna(row["local"]):
            metadata["captured_at"] = datetime.fromtimestamp(row["seconds"], UTC).isoformat()
        download = PhotoDownload(
            study=fetch.study,
            source=fetch.source,
            key=row["key"],
            download_reference=row["ticket"],
            metadata_overrides=metadata,
        )
        downloads.append(download)
    return downloads


def _build_coverage(
    fetch: Fetch,
    sampling: Sampling,
    listing: pd.DataFrame,
    selected: pd.DataFrame,
    download_states: pd.Series,
) -> dict[str, Any]:
    """Return the counts of `Fetch.coverage`. Its keys are stored, so they cannot be renamed.

    `download_states` has the `PhotoDownload.State` of each row of `listing`, or NaN for none.
    `covered` and `gaps` are fractions of the area's cells. Each item of `cells` is an H3 id, the
    number of listed photos in it, and the number that are selected now or were earlier.
    """
    area = fetch.area
    square_km = check_area_size(area)
    resolution = _select_resolution(square_km)
    was_selected = download_states.notna() & (download_states != PhotoDownload.State.GONE)
    study_photos = pd.concat([selected, listing[was_selected]])
    listed_counts = _count_by_cell(listing, resolution)
    study_counts = _count_by_cell(study_photos, resolution)
    cells = sorted({*h3.geo_to_cells(area, resolution), *listed_counts, *study_counts})
    cell_count = max(len(cells), 1)

    matching = listing[sampling.match_filters(listing)]
    years = matching["local"].dt.year.fillna(0).astype(int)
    counts_by_year = pd.crosstab(matching["period"], years).reindex(PERIODS, fill_value=0)
    period_rows = []
    for period in PERIODS:
        year_counts = counts_by_year.loc[period]
        if period not in FOUR_PERIODS and not year_counts.any():
            continue
        covered_cells = _count_by_cell(study_photos[study_photos["period"] == period], resolution)
        period_rows.append(
            {
                "name": period,
                "by_year": year_counts.tolist(),
                "exist": int(year_counts.sum()),
                "chosen": int((selected["period"] == period).sum()),
                "covered": len(covered_cells) / cell_count,
            }
        )
    return {
        "square_km": square_km,
        "flat_left_out": 0 if sampling.flat else int((~listing["is_pano"]).sum()),
        "chosen": len(selected),
        "had": int((download_states == PhotoDownload.State.DONE).sum()),
        "years": counts_by_year.columns.tolist(),
        "periods": period_rows,
        "gaps": 1 - len(study_counts) / cell_count,
        "cells": [[cell, listed_counts.get(cell, 0), study_counts.get(cell, 0)] for cell in cells],
    }


def _select_resolution(square_km: float) -> int:
    """Return the H3 resolution of the preview's cells, which is coarser for a larger area."""
    if square_km < 3:
        return 10
    return 9 if square_km < 300 else 8


def _count_by_cell(photos: pd.DataFrame, resolution: int) -> dict[str, int]:
    """Return the photo count by H3 id. For speed, positions are first rounded to about 10 m."""
    position_counts = photos[["lat", "lon"]].round(4).value_counts()
    lat = position_counts.index.get_level_values("lat").tolist()
    lon = position_counts.index.get_level_values("lon").tolist()
    cells = format_hex_ids(locate_cells(lat, lon, resolution))
    return position_counts.groupby(np.array(cells, object)).sum().to_dict()
