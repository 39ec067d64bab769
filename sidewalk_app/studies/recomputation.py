"""Applying the rules again to stored people, and writing only the views whose results differ."""

import numpy as np
import pandas as pd

from pipeline.analysis.steps import apply_rules
from pipeline.measures.people import People
from pipeline.measures.rules import is_counted
from pipeline.measures.views import tally
from pipeline.taxonomy import FLAGS
from sidewalk_app.core.dataframes import build_pk_list, read_typed_frame, split_into_batches
from sidewalk_app.studies import packing, store
from sidewalk_app.studies.models import Group, Sideview, Study

_DERIVED_COLUMNS = [*store.DERIVED_FIELDS, *FLAGS]


def recompute_study(study: Study) -> int:
    """Apply the rules again to every analyzed view of `study`. Return the number of views."""
    views = read_typed_frame(study.sideviews.filter(tally__isnull=False), {"pk": "pk"}, {})
    for batch in split_into_batches(sorted(views["pk"].tolist())):
        with store.lock_study(study):
            _recompute_views(study, list(batch))
    return len(views)


def _recompute_views(study: Study, sideview_pks: list[int]) -> None:
    stored = store.read_rule_table(sideview_pks)
    # The rules only need the ids to tell views apart.
    inputs = stored.drop(columns=_DERIVED_COLUMNS)
    persons = apply_rules(People(inputs.assign(sideview_id=stored["sideview_pk"].astype("str"))))

    views = Sideview.objects.filter(pk__in=build_pk_list(sideview_pks))
    stored_views = read_typed_frame(views, {"pk": "pk", "tally": "tally"}, {})
    view_pks = stored_views["pk"]
    tallies = tally(persons.assign(sideview_id=persons["sideview_pk"]), view_pks)
    packed_tallies = pd.Series(packing.pack_tallies(tallies), dtype=object)

    is_changed = packed_tallies != stored_views["tally"]
    is_changed |= view_pks.isin(_find_changed_views(stored, persons))
    is_changed |= view_pks.isin(_find_views_with_other_groups(sideview_pks, persons))
    changed_pks = view_pks[is_changed].tolist()
    if changed_pks:
        store.delete_derived(changed_pks)
        store.insert_derived(persons[persons["sideview_pk"].isin(changed_pks)])
        store.update_views(study, changed_pks, tally=packed_tallies[is_changed].tolist())


def _find_changed_views(stored: pd.DataFrame, persons: pd.DataFrame) -> np.ndarray:
    """Return the pk of each view in which `persons` differ from the `stored` derived columns."""
    counted = is_counted(stored).to_numpy()
    has_derived_rows = stored["activity"].notna() | stored[list(FLAGS)].any(axis=1)
    is_changed = ~counted & has_derived_rows.to_numpy()
    for name in _DERIVED_COLUMNS:
        old_values = stored[name][counted].reset_index(drop=True)
        is_equal = (old_values == persons[name]).to_numpy(bool, na_value=False)
        is_unknown = (old_values.isna() & persons[name].isna()).to_numpy()
        is_changed[counted] |= ~(is_equal | is_unknown)
    return stored["sideview_pk"].to_numpy()[is_changed]


def _find_views_with_other_groups(sideview_pks: list[int], persons: pd.DataFrame) -> pd.Index:
    """Return the pk of each view whose number of stored groups is not that of `persons`."""
    groups = Group.objects.filter(sideview__in=build_pk_list(sideview_pks))
    stored_counts = read_typed_frame(groups, {"pk": "sideview_id"}, {})["pk"].value_counts()
    new_counts = persons.groupby("sideview_pk")["group_id"].nunique()
    differences = stored_counts.sub(new_counts, fill_value=0)
    return differences.index[differences != 0]
