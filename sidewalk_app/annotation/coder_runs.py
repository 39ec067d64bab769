"""Run a coder on a benchmark's crops, resuming from the answers that are already stored."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np

from pipeline.evaluation.detection import match_boxes
from pipeline.models.profiles import load_profile
from pipeline.models.protocols import Detections, Profile
from sidewalk_app.annotation import images
from sidewalk_app.annotation.models import Item, Run, Task
from sidewalk_app.studies.analysis import REPLY_CACHE_DIRECTORY
from sidewalk_app.studies.models import Status
from sidewalk_app.studies.recoding import load_adopted_weights
from sidewalk_app.workers.timeouts import call_with_timeout


def advance_run(run_id: int, is_over: Callable[[], bool] = lambda: False) -> None:
    """Code a pending run's remaining crops, until none is left or `is_over()`.

    The answers so far are saved even if the coder raises.
    """
    stored_run = Run.objects.filter(pk=run_id, status=Status.PENDING)
    run = stored_run.select_related("benchmark__study").first()
    if run is None:
        return
    try:
        _code_remaining_crops(run, is_over)
    finally:
        stored_run.update(name=run.name, status=run.status, answers=run.answers)


def _code_remaining_crops(run: Run, is_over: Callable[[], bool]) -> None:
    benchmark = run.benchmark
    study = benchmark.study
    thresholds = study.profile.get("thresholds", ())
    profile = load_profile(
        "cpu", load_adopted_weights(study), thresholds, REPLY_CACHE_DIRECTORY, coder=run.coder
    )
    run.name = profile.coder.version
    crops = benchmark.items.filter(task=Task.CROP).order_by("sideview_key")
    remaining_crops = [item for item in crops if str(item.pk) not in run.answers]
    for _, view_crops in groupby(remaining_crops, lambda item: item.sideview_key):
        if is_over():
            return
        items = list(view_crops)
        code_items = partial(_code_items, items, profile, benchmark.dimensions)
        run.answers |= call_with_timeout(code_items, items[0].origin["file"])
    run.status = Status.DONE


def _code_items(items: list[Item], profile: Profile, dimensions: list[str]) -> dict[str, dict]:
    """Return the codes of one view's `items` by item id."""
    view = images.load_view(items[0])
    # The coder gets the benchmark's boxes. As in an analysis, it also gets the detector's objects
    # and scores, which decide whether a figure is doubtful. An undetected box has the score 1.
    boxes = np.array([item.box for item in items])
    detected = profile.detector.detect(view)
    scores = np.append(detected.scores, 1)[match_boxes(detected.boxes, boxes)]
    detections = Detections(boxes, scores, detected.object_boxes)
    code = getattr(profile.coder, "attempt", profile.coder.code)
    rows = code(view, detections, dimensions).values[dimensions].to_dict("records")
    return {str(item.pk): row for item, row in zip(items, rows, strict=True)}
