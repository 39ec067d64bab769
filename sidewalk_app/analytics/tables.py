"""The stored rows of a selection, read in chunks so that a large study is never all in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import shapely
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from pipeline.measures.basic_counts import BASIC_MEASURES
from pipeline.measures.people import ID_COLUMNS
from pipeline.measures.sample import SpatialUnits
from pipeline.measures.stances import CYCLIST_CONVEYANCE
from pipeline.measures.views import INDICES
from pipeline.tables import columns
from pipeline.taxonomy import BOX, FLAGS
from sidewalk_app.analytics.filters import EXCLUDE
from sidewalk_app.analytics.own_columns import read_own_columns
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.unmeasured import mask_unmeasured
from sidewalk_app.core.dataframes import build_pk_list, read_frame, read_typed_frame
from sidewalk_app.studies import store
from sidewalk_app.studies.correction_history import HISTORY_COLUMNS, read_correction_history
from sidewalk_app.studies.models import Behavior, Group, Person, Photo, Sideview, Study

ROW_TABLE_NAMES = ("photos", "sideviews", "persons", "groups")
# The number of views, or of photos, in a chunk.
CHUNK_SIZE = 20_000
# The columns of a view's row that are stored in its photo.
_PHOTO_COLUMNS = ("file", "captured_at", "credit", "license")
_PERSON_TABLE_FIELDS = {
    **{name: name for name in ("pk", "score", "uncorrected")},
    "uncoded": "problem",
    "sideview_pk": "sideview_id",
    **store.VALUE_FIELDS,
    **store.DERIVED_FIELDS,
}
_COLUMNS_BY_DTYPE = {
    "Int64": ("count", "group_size", "size", "grouping_weight", "dwelling_weight", "clock_shift"),
    "float64": ("lat", "lon", "heading", "score", *BOX, *INDICES, "decoupling"),
    "boolean": ("is_panorama", *FLAGS),
}
# Every other column holds strings.
COLUMN_DTYPES = {name: dtype for dtype, names in _COLUMNS_BY_DTYPE.items() for name in names}
COLUMN_DTYPES |= {
    name: "float64" if measure.is_share else "Int64" for name, measure in BASIC_MEASURES.items()
}


@dataclass(frozen=True)
class RowTable:
    """One of ROW_TABLE_NAMES, restricted to a selection.

    Rows are read by key: a photo's primary key for `photos`, and otherwise a view's snapshot
    index. The two options apply to `persons`. `include_dropped` keeps detections that are not
    counted, and `include_empty_views` adds a row for each view without people.
    `person_condition` restricts `persons` further.
    `include_own_columns` appends those of `read_own_columns` to every table but `groups`.
    """

    selection: Selection
    name: str
    include_dropped: bool = False
    include_empty_views: bool = False
    include_own_columns: bool = True
    person_condition: Q = field(default_factory=Q)

    def get_column_names(self) -> list[str]:
        """Return the columns that every chunk has."""
        return list(self.read_rows(np.empty(0, np.int64)))

    def iter_chunks(self) -> Iterator[pd.DataFrame]:
        """Yield the whole table as at least one frame. All have the same columns and dtypes."""
        keys = self.get_keys()
        for start in range(0, max(len(keys), 1), CHUNK_SIZE):
            yield self.read_rows(keys[start : start + CHUNK_SIZE])

    def get_keys(self, view_indices: np.ndarray | None = None) -> np.ndarray:
        """Return the table's keys in order, optionally only those of the given snapshot indices."""
        keys = self._get_all_keys()
        if view_indices is None:
            return keys
        if self.name == "photos":
            return keys[np.isin(keys, self.selection.snapshot["photo_id"][view_indices])]
        return keys[np.isin(keys, view_indices)]

    def read_rows(self, keys: np.ndarray) -> pd.DataFrame:
        """Return the rows of `keys`."""
        readers = {
            "photos": self._read_photos,
            "sideviews": self._read_sideviews,
            "persons": self._read_persons,
            "groups": self._read_groups,
        }
        frame = readers[self.name](keys).reset_index(drop=True)
        frame = frame.astype({name: COLUMN_DTYPES.get(name, "str") for name in frame})
        return mark_simulated(frame, self.selection.study)

    def count_rows(self) -> int:
        """Return the length of the table, without reading it."""
        return int(self._count_rows(self.get_keys()).sum())

    def read_page(self, keys: np.ndarray, page: slice) -> tuple[int, pd.DataFrame]:
        """Return the total row count of `keys`, and the rows in `page`.

        Only the keys that contribute a row to `page` are read from the database.
        """
        row_counts = self._count_rows(keys)
        stops = np.cumsum(row_counts)
        starts = stops - row_counts
        on_page = np.flatnonzero((stops > page.start) & (starts < page.stop) & (row_counts > 0))
        offset = starts[on_page[0]] if len(on_page) else 0
        rows = self.read_rows(keys[on_page]).iloc[page.start - offset : page.stop - offset]
        return int(row_counts.sum()), rows

    def _get_all_keys(self) -> np.ndarray:
        selection = self.selection
        if self.name == "sideviews":
            return np.flatnonzero(selection.filter_mask)
        if self.name != "photos":
            return selection.indices
        if selection.filters.to_parameters():
            return np.unique(selection.snapshot["photo_id"][selection.filter_mask])
        # Without filters, the table includes photos that have no views.
        return read_frame(selection.study.photos.order_by("pk"), "pk")["pk"].to_numpy(np.int64)

    def _count_rows(self, keys: np.ndarray) -> np.ndarray:
        if self.name == "groups":
            return self._count_by_view(self._select_groups(), keys)
        if self.name != "persons":
            return np.ones(len(keys), int)
        if self.person_condition or self.include_dropped:
            persons = self._select_persons()
            if not self.include_dropped:
                persons = persons.filter(behavior__isnull=False)
            row_counts = self._count_by_view(persons, keys)
        else:
            row_counts = self.selection.snapshot.sample.get_values("count")[keys].astype(int)
        return np.maximum(row_counts, 1) if self.include_empty_views else row_counts

    def _count_by_view(self, rows: QuerySet, view_indices: np.ndarray) -> np.ndarray:
        rows = rows.filter(sideview__study=self.selection.study)
        per_view = rows.values("sideview_id").annotate(row_count=Count("pk"))
        row_counts = read_frame(per_view, "sideview_id", "row_count").set_index("sideview_id")
        view_pks = self.selection.snapshot["pk"][view_indices]
        return row_counts["row_count"].reindex(view_pks, fill_value=0).to_numpy(int)

    def _select_persons(self) -> QuerySet[Person]:
        persons = Person.objects.filter(self.person_condition)
        if self.selection.filters.cyclists == EXCLUDE:
            return persons.exclude(conveyance=CYCLIST_CONVEYANCE)
        return persons

    def _select_groups(self) -> QuerySet[Group]:
        """Select all groups, except those of cyclists alone if the filters exclude cyclists."""
        if self.selection.filters.cyclists != EXCLUDE:
            return Group.objects.all()
        members = Behavior.objects.filter(group=OuterRef("pk"))
        return Group.objects.filter(Exists(members.exclude(person__conveyance=CYCLIST_CONVEYANCE)))

    def _join_own_columns(self, frame: pd.DataFrame, view_indices: np.ndarray) -> pd.DataFrame:
        """Append the own columns of each row's view. The index -1 gives unknown values."""
        if not self.include_own_columns:
            return frame
        rows = np.flatnonzero(view_indices >= 0)
        own_columns = read_own_columns(self.selection.snapshot, view_indices[rows])
        return frame.reset_index(drop=True).join(own_columns.set_axis(rows))

    def _read_photos(self, pks: np.ndarray) -> pd.DataFrame:
        queryset = Photo.objects.filter(pk__in=pks.tolist()).order_by("pk")
        fields = [name for name in columns.PHOTO_COLUMNS if name not in ("lat", "lon")]
        photos = read_frame(queryset, *fields, "location", "pk")
        points = shapely.from_wkb(photos["location"].to_numpy(object, na_value=None))
        photos = photos.assign(lat=shapely.get_y(points), lon=shapely.get_x(points))
        # SQLite returns booleans as numbers, and PostgreSQL as booleans.
        photos["is_panorama"] = photos["is_panorama"].astype("Float64")
        photo_ids = self.selection.snapshot["photo_id"]
        photo_pks = photos["pk"].to_numpy(np.int64)
        first_views = photo_ids.searchsorted(photo_pks)
        has_view = first_views < photo_ids.searchsorted(photo_pks, "right")
        return self._join_own_columns(
            photos[columns.PHOTO_COLUMNS], np.where(has_view, first_views, -1)
        )

    def _read_views(self, view_indices: np.ndarray, *names: str) -> pd.DataFrame:
        """Return `sideview_id` and `names` of views in the given order, indexed by primary key."""
        pks = self.selection.snapshot["pk"][view_indices]
        fields = {"pk": "pk", "sideview_id": "key"}
        fields |= {name: f"photo__{name}" if name in _PHOTO_COLUMNS else name for name in names}
        queryset = Sideview.objects.filter(pk__in=build_pk_list(pks.tolist()))
        views = read_typed_frame(queryset, fields, {})
        return views.set_index("pk").reindex(pks).assign(view_index=view_indices)

    def _read_sideviews(self, view_indices: np.ndarray) -> pd.DataFrame:
        selection = self.selection
        views = self._read_views(
            view_indices,
            *("side", "status", "problem", "lat", "lon", "heading", "period", "source"),
            *_PHOTO_COLUMNS,
        )
        if len(selection.indices):
            is_analyzed = np.isin(view_indices, selection.indices, kind="table")
        else:
            is_analyzed = np.zeros(len(view_indices), bool)
        sample_indices = np.searchsorted(selection.indices, view_indices[is_analyzed])
        sample = selection.sample.take(sample_indices)
        units = SpatialUnits(sample, np.arange(len(sample)), len(sample))
        for measure in ("count", *INDICES, "decoupling", *BASIC_MEASURES):
            values = np.full(len(view_indices), np.nan)
            values[is_analyzed] = units.compute_mean(measure)
            views[measure] = values
        names = [*columns.SIDEVIEW_COLUMNS, "problem", "source", "credit", "license"]
        return self._join_own_columns(views[[*names, *BASIC_MEASURES]], view_indices)

    def _read_persons(self, view_indices: np.ndarray) -> pd.DataFrame:
        views = self._read_views(
            view_indices, "file", "lat", "lon", "captured_at", "side", "heading"
        )
        view_pks = views.index.tolist()
        queryset = self._select_persons().filter(sideview__in=build_pk_list(view_pks))
        people = read_typed_frame(queryset.order_by(), _PERSON_TABLE_FIELDS, store.CODE_FIELDS)
        is_counted = people["activity"].notna().to_numpy()
        flags = store.read_flags(view_pks, people["pk"].to_numpy())
        people = people.assign(
            **{name: pd.arrays.BooleanArray(mask, ~is_counted) for name, mask in flags.items()}
        )
        if not self.include_dropped:
            people = people[is_counted]
        people = people.sort_values("pk")
        person_views = views["view_index"].loc[people["sideview_pk"]].to_numpy()
        people = mask_unmeasured(people, self.selection.get_coverage_masks(person_views))
        people = views.merge(
            people,
            how="left" if self.include_empty_views else "inner",
            left_index=True,
            right_on="sideview_pk",
        )
        names = columns.get_person_columns(perceived_sex=self.selection.study.codes_perceived_sex)
        history = read_correction_history(self.selection.study, views["sideview_id"].tolist())
        if len(history):
            people = people.merge(history, how="left", on=list(ID_COLUMNS))
        else:
            people = people.reset_index(drop=True).join(history[HISTORY_COLUMNS])
        table = people[[*names, "side", "heading", "score", "uncoded", *HISTORY_COLUMNS]]
        return self._join_own_columns(table, people["view_index"].to_numpy(np.int64))

    def _read_groups(self, view_indices: np.ndarray) -> pd.DataFrame:
        views = self._read_views(view_indices, "lat", "lon")
        queryset = self._select_groups().filter(sideview__in=build_pk_list(views.index.tolist()))
        fields = {"size": "size", "sideview_pk": "sideview_id", "group_id": "key"}
        groups = read_typed_frame(queryset.order_by("pk"), fields, {"locomotion": "locomotion"})
        groups = views.merge(groups, left_index=True, right_on="sideview_pk")
        return groups[[*columns.GROUP_COLUMNS, "lat", "lon"]]


def mark_simulated(frame: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Return `frame`, with a `simulated` column if `study` is simulated."""
    return frame.assign(simulated=True) if study.simulated else frame


def convert_to_records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return one dict for each row, with None for missing values."""
    values = frame.to_numpy(object, na_value=None)
    return pd.DataFrame(values, columns=frame.columns, dtype=object).to_dict("records")
