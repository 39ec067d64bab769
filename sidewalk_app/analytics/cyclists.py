"""A study's snapshot with its cyclists left out of every tally."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.measures.stances import CYCLIST_CONVEYANCE
from pipeline.measures.views import tally
from pipeline.taxonomy import FLAGS
from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.core.dataframes import read_frame
from sidewalk_app.studies.models import Flag, Person, Study


def get_snapshot_without_cyclists(study: Study, snapshot: StudySnapshot) -> StudySnapshot:
    """Return a copy of `snapshot` without cyclists. Their companions keep their group's size."""
    return snapshot.get_or_compute("without_cyclists", lambda: _remove_cyclists(study, snapshot))


def _remove_cyclists(study: Study, snapshot: StudySnapshot) -> StudySnapshot:
    cyclists = _read_cyclists(study)
    cyclists = cyclists[cyclists["sideview_id"].isin(snapshot["pk"])]
    sideview_pks = cyclists["sideview_id"].drop_duplicates()
    rows = pd.Index(snapshot["pk"]).get_indexer(pd.Index(sideview_pks))
    tallies = snapshot["tally"].copy()
    # A view may have gained people since the snapshot was read, and its tally is unsigned.
    tallies[rows] = np.maximum(tallies[rows] - tally(cyclists, sideview_pks).to_numpy(), 0)
    return replace(snapshot, columns=snapshot.columns | {"tally": tallies})


def _read_cyclists(study: Study) -> pd.DataFrame:
    """Return the columns that `tally` needs. `sideview_id` is the view's primary key."""
    persons = Person.objects.filter(
        sideview__study=study, conveyance=CYCLIST_CONVEYANCE, behavior__isnull=False
    )
    cyclists = read_frame(
        persons,
        *("pk", "sideview_id", "conveyance", "posture", "support_surface"),
        activity="behavior__activity",
        grouping_weight="behavior__grouping_weight",
        dwelling_weight="behavior__dwelling_weight",
        locomotion="behavior__group__locomotion",
    )
    flags = read_frame(Flag.objects.filter(person__in=persons), "person_id", "name")
    for flag in FLAGS:
        cyclists[flag] = cyclists["pk"].isin(flags["person_id"][flags["name"] == flag])
    return cyclists
