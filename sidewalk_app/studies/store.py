"""Bulk reads and writes of views, people and derived rows. Call the writers inside `lock_study`.

This module stores what it is given. `derivation` applies the corrections and the rules.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import orjson
import pandas as pd
from django.db import connection, transaction
from django.db.models import F, QuerySet

from pipeline.measures.people import People
from pipeline.measures.rules import GROUP_KEY
from pipeline.taxonomy import BOX, CODE_COLUMNS, FLAGS
from sidewalk_app.core.bulk_writes import insert_frame, update_rows
from sidewalk_app.core.dataframes import (
    build_pk_list,
    read_frame,
    read_typed_frame,
    split_into_batches,
)
from sidewalk_app.studies import packing
from sidewalk_app.studies.models import Behavior, Flag, Group, Person, Sideview, Study

# The field of Person that holds `person_id`, each box edge and each code of the `persons` table.
PERSON_FIELDS = {name: name for name in (*BOX, *CODE_COLUMNS.values())}
PERSON_FIELDS |= {"person_id": "key", "objects": "object_list"}
# Those of them that hold a code.
CODE_FIELDS = {name: PERSON_FIELDS[name] for name in CODE_COLUMNS.values()}
VALUE_FIELDS = {name: field for name, field in PERSON_FIELDS.items() if name not in CODE_FIELDS}
# The field, from Person, of each column that `apply_rules` adds, except the flags.
DERIVED_FIELDS = {
    "activity": "behavior__activity",
    "grouping_weight": "behavior__grouping_weight",
    "dwelling_weight": "behavior__dwelling_weight",
    "group_id": "behavior__group__key",
    "group_size": "behavior__group__size",
    "locomotion": "behavior__group__locomotion",
}

# A key of `uncorrected` for a person who exists only through a correction.
ADDED_MARKER = "added"

_JSON_COLUMNS = ("confidence", "together", "uncorrected")
# The columns of Sideview that a view may lack until it has results.
_RESULT_COLUMNS = ("is_stale", "model_set_id", "width", "height", "tally", "request_counts")


@contextmanager
def lock_study(study: Study, *, shared: bool = False) -> Iterator[None]:
    """Open a transaction that holds the study's lock. Workers that save photos take it `shared`.

    SQLite needs no lock, since it runs one write transaction at a time.
    """
    with transaction.atomic():
        if connection.vendor == "postgresql" and study.pk:
            function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT {function}(%s)", [study.pk])
        yield


def increment_revision(study: Study) -> int:
    """Increment `study.revision` and return it.

    The update locks the study's row until the commit, so revisions are committed in order. Call
    it late in the transaction.
    """
    Study.objects.filter(pk=study.pk).update(revision=F("revision") + 1)
    study.refresh_from_db(fields=["revision"])
    return study.revision


def insert_views(study: Study, views: pd.DataFrame) -> pd.Series:
    """Insert views, given Sideview's columns and `captured_at`. Return their pks by `key`."""
    rows = views.assign(
        study_id=study.pk, revision=increment_revision(study), **compute_day_and_hexes(views)
    )
    pks = insert_frame(Sideview, rows, defaulted=_RESULT_COLUMNS)
    return pd.Series(pks, views["key"].to_numpy())


def compute_day_and_hexes(views: pd.DataFrame) -> dict[str, pd.Series]:
    """Compute Sideview's `day` and `hexes` from the columns `captured_at`, `lat` and `lon`."""
    dates = pd.to_datetime(views["captured_at"].str[:10], format="%Y-%m-%d")
    hexes = packing.pack_hexes(views["lat"].tolist(), views["lon"].tolist())
    return {
        "day": (dates - pd.Timestamp(0)).dt.days.astype("Int64"),
        "hexes": pd.Series(hexes, views.index, dtype=object),
    }


def insert_people(people: People, sideview_pks: np.ndarray) -> np.ndarray:
    """Insert `people`, given the pk of each one's view. Return their own pks in order."""
    # In the database, `sideview_id` is Django's name for the foreign key.
    rows = people.table.assign(sideview_id=sideview_pks, key=people.table["person_id"])
    for column in _JSON_COLUMNS:
        values = rows[column].tolist()
        rows[column] = [None if value is None else orjson.dumps(value).decode() for value in values]
    return insert_frame(Person, rows, defaulted=["perceived_sex"])


def insert_derived(persons: pd.DataFrame) -> None:
    """Insert the Group, Behavior and Flag rows of a result of `apply_rules`.

    `persons` has `sideview_pk` and `person_pk`, and its views have no derived rows yet.
    """
    group_indices = persons.groupby(GROUP_KEY, sort=False).ngroup().to_numpy()
    first_rows = np.unique(group_indices, return_index=True)[1]
    groups = persons[["sideview_pk", "group_id", "group_size", "locomotion"]].take(first_rows)
    group_rows = groups.assign(
        sideview_id=groups["sideview_pk"], key=groups["group_id"], size=groups["group_size"]
    )
    group_pks = insert_frame(Group, group_rows)
    person_pks = persons["person_pk"].to_numpy()
    insert_frame(Behavior, persons.assign(person_id=person_pks, group_id=group_pks[group_indices]))
    flag_indices, rows = np.nonzero(persons[list(FLAGS)].to_numpy(bool).T)
    flag_names = np.array(FLAGS, object)[flag_indices]
    insert_frame(Flag, pd.DataFrame({"person_id": person_pks[rows], "name": flag_names}))


def update_views(study: Study, sideview_pks: Sequence[int], **values_by_field: Sequence) -> None:
    """Store one of each field's values in each view, in order, under a new revision."""
    revisions = [increment_revision(study)] * len(sideview_pks)
    update_rows(Sideview, sideview_pks, revision=revisions, **values_by_field)


def read_people(sideview_pks: Sequence[int], *, corrected: bool = False) -> People:
    """Read the people of these views of one study, with `sideview_pk`, in their stored order.

    They are as the models or an imported table gave them, or else `corrected` by users.
    """
    table = read_frame(
        Person.objects.filter(sideview__in=sideview_pks).order_by("sideview", "pk"),
        *("stated_group", "score", "embedding", "problem", *_JSON_COLUMNS),
        sideview_id="sideview__key",
        sideview_pk="sideview_id",
        **PERSON_FIELDS,
    )
    for column in _JSON_COLUMNS:
        table[column] = _parse_json_column(table[column])
    original_values = table.pop("uncorrected").dropna()
    if corrected:
        return People(table)
    added_rows = []
    for row, values in original_values.items():
        if ADDED_MARKER in values:
            added_rows.append(row)
            continue
        for column, value in values.items():
            table.at[row, column] = value
    return People(table.drop(index=added_rows).reset_index(drop=True))


def read_rule_table(sideview_pks: Sequence[int]) -> pd.DataFrame:
    """Read what the rules use of these views' corrected people, and what they last derived.

    Rows are in their stored order, with both pks. They have no `sideview_id`.
    """
    fields = {
        **VALUE_FIELDS,
        **DERIVED_FIELDS,
        **{name: name for name in ("stated_group", "together")},
        "sideview_pk": "sideview_id",
        "person_pk": "pk",
    }
    people = Person.objects.filter(sideview__in=build_pk_list(sideview_pks))
    table = read_typed_frame(people, fields, CODE_FIELDS)
    table = table.sort_values(["sideview_pk", "person_pk"], ignore_index=True)
    flags = read_flags(sideview_pks, table["person_pk"].to_numpy())
    return table.assign(together=_parse_json_column(table["together"]), **flags)


def read_flags(sideview_pks: Sequence[int], person_pks: np.ndarray) -> dict[str, np.ndarray]:
    """Return for each of FLAGS a mask of `person_pks`, who are people of these views."""
    flags = Flag.objects.filter(person__sideview__in=build_pk_list(sideview_pks))
    table = read_typed_frame(flags, {"person_pk": "person_id", "name": "name"}, {})
    flagged_pks = table["person_pk"].to_numpy()
    return {flag: np.isin(person_pks, flagged_pks[table["name"] == flag]) for flag in FLAGS}


def _parse_json_column(column: pd.Series) -> pd.Series:
    texts = column.to_numpy(object, na_value=None)
    return pd.Series([None if text is None else orjson.loads(text) for text in texts], dtype=object)


def delete_derived(sideview_pks: Sequence[int]) -> None:
    """Delete the Group, Behavior and Flag rows of these views."""
    for batch in map(build_pk_list, split_into_batches(sideview_pks)):
        delete_rows(Flag.objects.filter(person__sideview__in=batch))
        delete_rows(Behavior.objects.filter(person__sideview__in=batch))
        delete_rows(Group.objects.filter(sideview__in=batch))


def delete_people(sideview_pks: Sequence[int]) -> None:
    """Delete the people of these views, and their derived rows."""
    delete_derived(sideview_pks)
    for batch in split_into_batches(sideview_pks):
        delete_rows(Person.objects.filter(sideview__in=batch))


def delete_views(study: Study, sideview_pks: Sequence[int]) -> None:
    """Delete these views with their people, under a new revision. Their images stay."""
    delete_people(sideview_pks)
    for batch in split_into_batches(sideview_pks):
        delete_rows(Sideview.objects.filter(pk__in=batch))
    increment_revision(study)


def delete_rows(rows: QuerySet) -> None:
    """Delete in SQL, without cascading. QuerySet.delete would first load every row."""
    sql, params = rows.values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {rows.model._meta.db_table} WHERE id IN ({sql})", params)
