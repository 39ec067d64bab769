"""A labeled benchmark on imported views, which is much faster to build than one on photos."""

from pipeline.taxonomy import get_dimension_names
from sidewalk_app.annotation.models import Benchmark, Item, Label
from sidewalk_app.studies.models import Study


def create_labeled_benchmark(study_name, labels):
    """Store a finished label for each (sideview_id, box, answers). A box of None is a whole view.

    The study's views are given a size, as if they had images.
    """
    study = Study.objects.get(name=study_name)
    study.sideviews.update(width=1600, height=800)
    benchmark = Benchmark.objects.create(study=study, name="b", dimensions=get_dimension_names())
    sides = dict(study.sideviews.values_list("key", "side"))
    items = Item.objects.bulk_create(
        Item(
            benchmark=benchmark,
            task="view" if box is None else "crop",
            sideview_key=sideview_id,
            side=sides[sideview_id],
            width=1600,
            height=800,
            box=box,
            origin={"sphere": None, "street_yaw": 0},
            predicted={},
        )
        for sideview_id, box, _ in labels
    )
    Label.objects.bulk_create(
        Label(item=item, annotator="a", state="done", answers=answers)
        for item, (_, _, answers) in zip(items, labels, strict=True)
    )
    return benchmark
