"""All of a study's views in memory as arrays, updated by reading only the rows that changed."""

import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from cachetools import LRUCache

from pipeline.imagery.periods import Period, compute_months, compute_weekdays
from pipeline.measures import hexes
from pipeline.measures.coverage import FULL_COVERAGE, Coverage
from pipeline.measures.sample import Sample
from pipeline.measures.visits import assign_visits, parse_local_times
from pipeline.models.coverage import get_coverage
from pipeline.taxonomy import PERIODS, SIDES
from sidewalk_app.core.dataframes import iter_record_batches
from sidewalk_app.studies import packing
from sidewalk_app.studies.models import EXCLUDED, ModelSet, Status, Study
from sidewalk_app.studies.periods import get_own_periods

MAX_CACHED_VIEWS = 1_500_000
# Columns that are stored as indices into these lists, with -1 for any other value.
CATEGORIES = {"status": Status.values, "period": PERIODS, "side": SIDES}
_NUMERIC_DTYPES = {
    "pk": np.int64,
    "photo_id": np.int64,
    "lat": float,
    "lon": float,
    "day": np.float32,
    "heading": np.float32,
    "model_set_id": np.float32,
}
_FIELDS = {name: name for name in (*_NUMERIC_DTYPES, "source", "tally", "hexes")}
_FIELDS |= {"captured_at": "photo__captured_at", "attributes": "photo__attributes"}
# The columns that determine the visits, in the order of `assign_visits`' parameters.
_VISIT_INPUTS = ("photo_id", "lat", "lon", "day", "second")


@dataclass(frozen=True)
class CellGrid:
    """The H3 cells of one resolution that contain a view.

    `cells` holds their integer ids in ascending order. `view_cells` holds each view's index into
    `cells`, or -1 for a view without a location.
    """

    cells: np.ndarray
    view_cells: np.ndarray

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `hex_id` of each cell, and the `lat` and `lon` of its center in degrees."""
        lat, lon = hexes.get_cell_centers(self.cells).T
        return pd.DataFrame({"hex_id": hexes.format_hex_ids(self.cells), "lat": lat, "lon": lon})

    @cached_property
    def neighbors(self) -> Any:
        """The sparse matrix of neighboring cells, for the hot spot test."""
        # Deferred because SciPy is slow to import.
        from pipeline.measures.hotspots import build_neighbor_matrix

        return build_neighbor_matrix(self.cells)


@dataclass(frozen=True)
class StudySnapshot:
    """A study's views at one revision, as parallel arrays ordered by photo and primary key.

    It omits excluded views. Threads share a snapshot, so its arrays must not be modified.
    `day` is the local date in days since 1970, `second` the local time since midnight, and
    `visit` a result of `assign_visits`.
    `sources` maps each source's name to its code in the `source` column, and `attribute_codes`
    maps each distinct JSON text of `Photo.attributes` to its code in the `attributes` column.
    The column `coverage` indexes `coverages`. Unknown numbers are NaN.
    """

    revision: int
    columns: dict[str, np.ndarray]
    sources: dict[str, int]
    attribute_codes: dict[str, int]
    own_periods: dict[str, Period]
    coverages: tuple[Coverage, ...]
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self["pk"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    @cached_property
    def sample(self) -> Sample:
        """The tallies and indices of every view, analyzed or not."""
        sample = Sample.from_tallies(self["photo_id"], self["tally"], self["visit"], self["day"])
        return sample.restrict(self.coverages, self["coverage"])

    @cached_property
    def trusted_second(self) -> np.ndarray:
        """The column `second`, with NaN where the clock is in doubt or the time is not local."""
        return np.where(self.match_values("period", ["unknown"]), np.nan, self["second"])

    @cached_property
    def weekday(self) -> np.ndarray:
        """Each view's weekday from Monday as 0, or -1 without a date or with an untrusted time."""
        is_untrusted = np.isnan(self.trusted_second) & ~np.isnan(self["second"])
        return compute_weekdays(np.where(is_untrusted, np.nan, self["day"]))

    @cached_property
    def month(self) -> np.ndarray:
        """Each view's month from January as 0, or -1 without a date."""
        return compute_months(self["day"])

    @cached_property
    def attribute_rows(self) -> np.ndarray:
        """Each view's row in `attribute_table`."""
        return (np.cumsum(self._is_attribute_code_used) - 1).take(self["attributes"])

    @cached_property
    def attribute_table(self) -> pd.DataFrame:
        """The distinct rows of the photos' extra columns, as categories. Unknown is empty text."""
        texts = compress(self.attribute_codes, self._is_attribute_code_used)
        # Tables may spell one column's name in different cases. The first spelling is used.
        spellings: dict[str, str] = {}
        rows = [
            {spellings.setdefault(name.casefold(), name): cell for name, cell in row.items()}
            for row in map(orjson.loads, texts)
        ]
        table = pd.DataFrame(rows, dtype="str")
        return table[sorted(table, key=str.casefold)].fillna("").astype("category")

    def match_periods(self, names: Collection[str]) -> np.ndarray:
        """Return a mask of the views in any of the periods `names`, the study's own included."""
        mask = self.match_values("period", names)
        for name in self.own_periods.keys() & set(names):
            mask |= self.own_periods[name].match_times(self.weekday, self.trusted_second)
        return mask

    def match_values(self, column: str, values: Collection[str]) -> np.ndarray:
        """Return a mask of the views whose `source` or categorical `column` is in `values`."""
        categories = list(self.sources) if column == "source" else CATEGORIES[column]
        is_match = [category in values for category in categories]
        # The code -1, an unknown side, indexes the extra last element.
        return np.array([*is_match, False]).take(self[column])

    def get_grid(self, resolution: int) -> CellGrid:
        """Return the cells at an H3 `resolution`."""
        return self.get_or_compute(("grid", resolution), lambda: self._build_grid(resolution))

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result of `compute`, memoized under `key` for the life of this snapshot.

        The result must depend only on the snapshot and `key`. Concurrent callers may each
        compute it, which is harmless.
        """
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    @cached_property
    def _is_attribute_code_used(self) -> np.ndarray:
        """A code stays in `attribute_codes` after its photos were changed."""
        return np.bincount(self["attributes"], minlength=len(self.attribute_codes)) > 0

    def _build_grid(self, resolution: int) -> CellGrid:
        cell_ids = self["hexes"][:, hexes.RESOLUTIONS.index(resolution)]
        view_cells, cells = pd.factorize(cell_ids, sort=True)
        if len(cells) > 0 and cells[0] == 0:
            # The id 0 marks views without a location.
            return CellGrid(cells[1:], view_cells - 1)
        return CellGrid(cells, view_cells)


def _get_cache_size(snapshot: StudySnapshot) -> int:
    """Cap the size, so that a study larger than the cache evicts the others and is still kept."""
    return min(len(snapshot), MAX_CACHED_VIEWS)


_cache: LRUCache[Hashable, StudySnapshot] = LRUCache(MAX_CACHED_VIEWS, getsizeof=_get_cache_size)
# Held only to access `_cache`, so that a cache hit never waits for another study to load.
_cache_lock = threading.Lock()
# Held while loading, so that concurrent requests do not each read the same rows.
_load_lock = threading.Lock()


def get_snapshot(study: Study) -> StudySnapshot:
    """Return a snapshot that is at least as recent as `study.revision`. It is thread-safe."""
    # The database may reuse the primary key of a deleted study.
    key = (study.pk, study.created_at)
    with _cache_lock:
        snapshot = _cache.get(key)
    if snapshot is not None and snapshot.revision >= study.revision:
        return snapshot

    with _load_lock:
        with _cache_lock:
            snapshot = _cache.pop(key, None)
        if snapshot is not None and snapshot.revision < study.revision:
            snapshot = _load_snapshot(study, previous=snapshot)
            if len(snapshot) != study.sideviews.exclude(status=EXCLUDED).count():
                # Views were deleted or excluded, which an incremental read cannot detect.
                snapshot = None
        if snapshot is None:
            snapshot = _load_snapshot(study, previous=None)
        with _cache_lock:
            _cache[key] = snapshot
    return snapshot


def _load_snapshot(study: Study, previous: StudySnapshot | None) -> StudySnapshot:
    """Read the views that changed after `previous`, or all views, and merge them into it."""
    sources: dict[str, int] = {}
    attribute_codes: dict[str, int] = {}
    if previous is None:
        previous_revision = -1
        chunks = []
    else:
        previous_revision = previous.revision
        sources.update(previous.sources)
        attribute_codes.update(previous.attribute_codes)
        chunks = [dict(previous.columns)]

    changed_views = study.sideviews.filter(revision__gt=previous_revision).exclude(status=EXCLUDED)
    for batch in iter_record_batches(changed_views, _FIELDS, {name: name for name in CATEGORIES}):
        chunks.append(_convert_batch(batch, sources, attribute_codes))

    pks = np.concatenate([chunk["pk"] for chunk in chunks])
    photo_ids = np.concatenate([chunk["photo_id"] for chunk in chunks])
    latest = np.flatnonzero(~pd.Index(pks).duplicated(keep="last"))
    order = latest[np.lexsort([pks[latest], photo_ids[latest]])]
    # Popping frees each column's chunks before the next column is concatenated.
    columns = {
        name: np.concatenate([chunk.pop(name) for chunk in chunks])[order]
        for name in list(chunks[0])
        if name not in ("visit", "coverage")
    }
    columns["visit"] = _get_visits(columns, previous)
    own_periods = {period.name: period for period in get_own_periods(study)}
    coverages, columns["coverage"] = _read_coverages(columns["model_set_id"])
    return StudySnapshot(study.revision, columns, sources, attribute_codes, own_periods, coverages)


def _read_coverages(model_set_ids: np.ndarray) -> tuple[tuple[Coverage, ...], np.ndarray]:
    """Return the distinct coverages, and each view's index. A view without models gets index 0."""
    view_sets, pks = pd.factorize(model_set_ids)
    model_sets = ModelSet.objects.in_bulk(pks.astype(int).tolist())
    set_coverages = [_get_set_coverage(model_sets[int(pk)]) for pk in pks]
    coverages = tuple(dict.fromkeys(set_coverages)) or (FULL_COVERAGE,)
    # The code -1, for NaN, indexes the extra last element.
    indices = np.array([*map(coverages.index, set_coverages), 0], np.int8)
    return coverages, indices[view_sets]


def _get_set_coverage(model_set: ModelSet) -> Coverage:
    coder_coverage = get_coverage(model_set.coder_kind)
    return Coverage(coder_coverage.unmeasured_codes, frozenset(model_set.missing_inputs))


def _get_visits(columns: dict[str, np.ndarray], previous: StudySnapshot | None) -> np.ndarray:
    """Return each view's visit. Analysis changes no position or time, so it reuses `previous`."""
    if previous is not None and all(
        np.array_equal(columns[name], previous[name], equal_nan=True) for name in _VISIT_INPUTS
    ):
        return previous["visit"]
    return assign_visits(*(columns[name] for name in _VISIT_INPUTS))


def _convert_batch(
    batch: pa.RecordBatch, sources: dict[str, int], attribute_codes: dict[str, int]
) -> dict[str, np.ndarray]:
    """Convert database rows to one array for each field, and add new texts to the two dicts."""
    arrays = {
        name: batch[name].to_numpy(zero_copy_only=False).astype(dtype)
        for name, dtype in _NUMERIC_DTYPES.items()
    }
    for name, categories in CATEGORIES.items():
        codes = pyarrow.compute.index_in(batch[name], pa.array(categories, pa.large_string()))
        arrays[name] = codes.fill_null(-1).to_numpy().astype(np.int8)
    arrays["source"] = _encode_texts(batch["source"], sources)
    arrays["attributes"] = _encode_texts(batch["attributes"], attribute_codes)
    times = batch["captured_at"].dictionary_encode()
    seconds = parse_local_times(times.dictionary.to_pylist())[1]
    arrays["second"] = seconds.astype(np.float32)[times.indices.to_numpy()]
    arrays["tally"] = packing.unpack_tallies(batch["tally"])
    arrays["hexes"] = packing.unpack_hexes(batch["hexes"])
    return arrays


def _encode_texts(texts: pa.Array, codes: dict[str, int]) -> np.ndarray:
    """Return the code of each text. A text that `codes` lacks is added to it."""
    encoded = texts.dictionary_encode()
    distinct_codes = [codes.setdefault(text, len(codes)) for text in encoded.dictionary.to_pylist()]
    return np.array(distinct_codes, np.int32)[encoded.indices.to_numpy()]
