"""Start a quick check: a benchmark of whole views that one person labels in about 20 minutes."""

import numpy as np
import pandas as pd
from django.db.models import Count

from pipeline.errors import SidewalkError
from pipeline.evaluation.quick_check import draw_quick_check_sample
from pipeline.taxonomy import COUNTED_VALIDITY, SEATED, get_dimension_names
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.benchmarks import MAX_HELD_OUT_SHARE, add_items
from sidewalk_app.annotation.models import Benchmark, Item, Label
from sidewalk_app.core.dataframes import read_frame
from sidewalk_app.studies import store
from sidewalk_app.studies.models import Person, Study

QUICK_CHECK_NAME = "Quick check"


def get_or_draw_quick_check(study: Study) -> Benchmark:
    """Return the open quick check, or draw a new one, so that a repeated request draws one."""
    with store.lock_study(study):
        return find_open_quick_check(study) or _draw_quick_check(study)


def find_open_quick_check(study: Study) -> Benchmark | None:
    """Return the latest quick check that has a view which nobody has labeled or skipped."""
    items = Item.objects.filter(benchmark__study=study, benchmark__is_quick_check=True)
    open_items = items.exclude(labels__state__in=(Label.State.DONE, Label.State.SKIPPED))
    return study.benchmarks.filter(pk__in=open_items.values("benchmark")).first()


def _draw_quick_check(study: Study) -> Benchmark:
    # The seed numbers the study's quick checks, so that each has a sample of its own.
    latest = study.benchmarks.filter(is_quick_check=True).first()
    number = latest.seed + 1 if latest else 1
    views = _read_view_counts(study)
    if views.empty:
        raise SidewalkError("A quick check needs analyzed photos.")
    rows = draw_quick_check_sample(views, seed=number).join(views[["sideview_pk", "photo_id"]])
    photo_share = rows["photo_id"].nunique() / views["photo_id"].nunique()
    benchmark = Benchmark.objects.create(
        study=study,
        name=QUICK_CHECK_NAME if number == 1 else f"{QUICK_CHECK_NAME} {number}",
        is_quick_check=True,
        # A check of most of a study rests on its labels, whatever the models were fitted to.
        holds_out_photos=photo_share <= MAX_HELD_OUT_SHARE,
        seed=number,
        population=views["count"].sum(),
        dimensions=get_dimension_names(perceived_sex=study.codes_perceived_sex),
    )
    add_items(benchmark, rows)
    return benchmark


def _read_view_counts(study: Study) -> pd.DataFrame:
    """Return the columns that `draw_quick_check_sample` needs, `sideview_pk` and `photo_id`."""
    selection = Selection(study)
    names = ("count", "sitting", "standing", "in_group")
    views = pd.DataFrame({name: selection.sample.get_values(name).astype(int) for name in names})
    views["sideview_pk"] = selection.get_column("pk")
    views["photo_id"] = selection.get_column("photo_id")
    rejected_sitters = Person.objects.filter(sideview__study=study, posture__in=SEATED).exclude(
        validity__in=COUNTED_VALIDITY
    )
    totals = rejected_sitters.values_list("sideview").annotate(person_count=Count("pk"))
    views["rejected_sitting"] = views["sideview_pk"].map(dict(totals)).fillna(0)
    pks_with_images = read_frame(selectors.get_views_with_images(study), "pk")["pk"]
    return views[np.isin(views["sideview_pk"], pks_with_images)]
