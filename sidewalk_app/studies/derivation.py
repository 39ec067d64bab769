"""Saving people: apply the users' corrections and the rules, and hand the rows to `store`.

Analysis, recoding, imports, simulations and corrections all save through this module.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.analysis.steps import apply_rules
from pipeline.measures.people import People
from pipeline.measures.rules import is_counted
from pipeline.measures.views import tally
from sidewalk_app.studies import packing, store
from sidewalk_app.studies.corrections import apply_corrections
from sidewalk_app.studies.models import Study


@dataclass(frozen=True)
class Derivation:
    """The corrected `people` of some views, and the rules' `persons` and packed `tallies`.

    `view_indices` holds the index of each of `people`'s views, in the order of `tallies`.
    """

    people: People
    view_indices: np.ndarray
    persons: pd.DataFrame
    tallies: list[bytes]

    def insert_people(self, sideview_pks: Sequence[int]) -> None:
        """Insert the people and their derived rows, into views that have none."""
        row_sideview_pks = np.array(sideview_pks, np.int64)[self.view_indices]
        person_pks = store.insert_people(self.people, row_sideview_pks)
        counted = is_counted(self.people.table).to_numpy()
        store.insert_derived(
            self.persons.assign(
                sideview_pk=row_sideview_pks[counted], person_pk=person_pks[counted]
            )
        )


def derive_rows(study: Study, sideview_ids: list[str], people: People) -> Derivation:
    """Apply corrections and rules to `people`. Call it inside `lock_study`.

    `sideview_ids` lists their views, and may include empty ones.
    """
    people = apply_corrections(study, people, sideview_ids)
    row_ids = people.table["sideview_id"]
    view_indices = pd.Index(sideview_ids).get_indexer(pd.Index(row_ids))
    if (view_indices < 0).any():
        raise ValueError(f"sideview_ids lacks {row_ids[view_indices < 0].iloc[0]!r}.")
    persons = apply_rules(people)
    counted_view_indices = view_indices[is_counted(people.table).to_numpy()]
    tallies = tally(persons.assign(sideview_id=counted_view_indices), range(len(sideview_ids)))
    return Derivation(people, view_indices, persons, packing.pack_tallies(tallies))


def replace_people(study: Study, sideview_pks: Mapping[str, int], people: People) -> None:
    """Replace the people of the views in `sideview_pks`, which maps `sideview_id` to pk.

    `people` are uncorrected. Call it inside `lock_study`.
    """
    pks = list(sideview_pks.values())
    store.delete_people(pks)
    derivation = derive_rows(study, list(sideview_pks), people)
    derivation.insert_people(pks)
    store.update_views(study, pks, tally=derivation.tallies)
