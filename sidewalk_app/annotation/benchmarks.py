"""Draw a stratified sample from a study, and copy it into a benchmark."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np
import orjson
import pandas as pd
from django.db.models import Count, QuerySet

from pipeline.analysis.steps import apply_rules
from pipeline.errors import SidewalkError
from pipeline.evaluation.sampling import assign_crop_strata, draw_stratified_sample
from pipeline.evaluation.whole_views import Scene, build_scene
from pipeline.measures.people import People
from pipeline.taxonomy import BOX, UNCLEAR, get_dimension_names
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.models import FRAMING_FIELDS, Benchmark, Item, Run, Task
from sidewalk_app.core import media
from sidewalk_app.core.dataframes import read_frame, split_into_batches
from sidewalk_app.studies import store
from sidewalk_app.studies.models import Person, Sideview, Study

# Views with people are sampled this many times as densely as empty ones.
OCCUPIED_VIEW_DENSITY = 3.0
BATCH_SIZE = 500
DEFAULT_CROP_COUNT = 999
DEFAULT_VIEW_COUNT = 100
# By default, the benchmarks leave at least the rest of a study's photos to refits.
MAX_HELD_OUT_SHARE = 0.5
_ORIGIN_FIELDS = ("file", "path", "stored", "sphere", "street_yaw", "credit", "license")
_SAMPLING_FIELDS = ("annotator_count", "stratum", "weight")
_STRATUM_FIELDS = ("y1", "y2", "validity", "posture", "conveyance", "age_group")


class DrawSize(NamedTuple):
    """The items of a benchmark, and the percentage of the study's photos that they come from."""

    crop_count: int
    view_count: int
    photo_percent: int


def suggest_draw_size(study: Study) -> DrawSize:
    """Return the default size, reduced to hold out at most MAX_HELD_OUT_SHARE of photos."""
    totals = selectors.get_views_with_images(study).aggregate(
        photo_count=Count("photo", distinct=True),
        view_count=Count("pk", distinct=True),
        person_count=Count("persons"),
    )
    if totals["photo_count"] * MAX_HELD_OUT_SHARE >= DEFAULT_CROP_COUNT + DEFAULT_VIEW_COUNT:
        return DrawSize(DEFAULT_CROP_COUNT, DEFAULT_VIEW_COUNT, 100)
    return DrawSize(
        min(DEFAULT_CROP_COUNT, max(math.ceil(totals["person_count"] * MAX_HELD_OUT_SHARE), 1)),
        min(DEFAULT_VIEW_COUNT, math.ceil(totals["view_count"] * MAX_HELD_OUT_SHARE)),
        round(100 * MAX_HELD_OUT_SHARE),
    )


def draw_benchmark(
    study: Study,
    *,
    name: str,
    size: DrawSize,
    seed: int,
    annotator_count: int,
    shared_percent: int,
    request_key: str = "",
) -> Benchmark:
    """Create a benchmark, with a first run that holds the answers as analyzed.

    `shared_percent` of the items go to `annotator_count` annotators, and the rest to one. If a
    benchmark already has a nonempty `request_key`, it is returned instead.
    """
    views_with_images = selectors.get_views_with_images(study)
    eligible_views, photo_weight = _restrict_to_photo_share(views_with_images, size.photo_percent)
    views, detections = read_population(eligible_views)
    if detections.empty:
        raise SidewalkError(
            f"A benchmark needs analyzed photos with people in them, and the {size.photo_percent}% "
            "of photos that it is drawn from have none."
        )
    crop_sample = draw_stratified_sample(*assign_crop_strata(detections), size.crop_count, seed)
    is_occupied = views["sideview_pk"].isin(detections["sideview_pk"])
    view_strata = views["period"] + is_occupied.map({True: " peopled", False: " empty"})
    view_densities = is_occupied.map({True: OCCUPIED_VIEW_DENSITY, False: 1.0})
    view_sample = draw_stratified_sample(view_strata, view_densities, size.view_count, seed)
    for sample in (crop_sample, view_sample):
        sample["weight"] = photo_weight * sample["weight"].astype(float)

    with store.lock_study(study):
        if request_key and (drawn := study.benchmarks.filter(request_key=request_key).first()):
            return drawn
        benchmark = Benchmark.objects.create(
            study=study,
            name=name,
            request_key=request_key,
            seed=seed,
            population=len(detections),
            dimensions=get_dimension_names(perceived_sex=study.codes_perceived_sex),
        )
        for rows in (crop_sample.join(detections), view_sample.join(views["sideview_pk"])):
            # Shared items are spaced evenly, so that agreement is known from the first items on.
            cumulative_shared = np.ceil(np.arange(len(rows) + 1) * shared_percent / 100)
            annotator_counts = np.where(np.diff(cumulative_shared) > 0, annotator_count, 1)
            add_items(benchmark, rows.assign(annotator_count=annotator_counts))
        coder_versions = views_with_images.values_list("model_set__coder", flat=True).distinct()
        crops = benchmark.items.filter(task=Task.CROP)
        Run.objects.create(
            benchmark=benchmark,
            name=f"As analyzed: {'; '.join(map(str, coder_versions))}",
            answers=dict(crops.values_list("pk", "predicted")),
        )
    return benchmark


def _restrict_to_photo_share(
    views: QuerySet[Sideview], percent: int
) -> tuple[QuerySet[Sideview], float]:
    """Return the views of `percent` of the photos, and the number of photos that each represents.

    They are the photos with the lowest digests: a random sample, yet the same for every benchmark.
    """
    if percent == 100:
        return views, 1.0
    digests = sorted(set(views.values_list("photo__digest", flat=True)))
    if not digests:
        return views, 1.0
    photo_count = max(len(digests) * percent // 100, 1)
    return views.filter(photo__digest__lte=digests[photo_count - 1]), len(digests) / photo_count


def delete_benchmark(benchmark: Benchmark) -> None:
    """Delete a benchmark with its labels, runs and images, which frees its photos for refits."""
    directory = f"benchmarks/{benchmark.pk}"
    benchmark.delete()
    media.delete_directory(directory)


def read_population(
    views: QuerySet[Sideview], *extra_fields: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return tables of `views` and of their detections, with the Person's `extra_fields`.

    The order of the rows does not depend on when each was stored, so a seed is reproducible.
    """
    view_table = read_frame(views.order_by("key"), "period", sideview_pk="pk")
    persons = Person.objects.filter(sideview__in=views).order_by("sideview__key", "x1", "y1", "key")
    detection_table = read_frame(
        persons,
        *_STRATUM_FIELDS,
        *extra_fields,
        sideview_pk="sideview_id",
        sideview_key="sideview__key",
        period="sideview__period",
        person_id=store.PERSON_FIELDS["person_id"],
        objects=store.PERSON_FIELDS["objects"],
    )
    return view_table, detection_table


def add_items(benchmark: Benchmark, rows: pd.DataFrame) -> list[Item]:
    """Create an item for each row, and copy its view's image into the benchmark.

    `rows` has `sideview_pk`, and optionally `annotator_count`, `stratum` and `weight`. The items
    are crops if it has `person_id`, and whole views otherwise.
    """
    are_crops = "person_id" in rows
    items = []
    for batch in split_into_batches(rows.to_dict("records"), BATCH_SIZE):
        sideview_pks = list({row["sideview_pk"] for row in batch})
        views = Sideview.objects.select_related("photo").in_bulk(sideview_pks)
        people = store.read_people(sideview_pks)
        codes = people.to_dimension_table().set_index(["sideview_pk", "person_id"])
        scenes = {} if are_crops else build_scenes(people)
        for row in batch:
            view = views[row["sideview_pk"]]
            item = _build_item(benchmark, view, row)
            if are_crops:
                person = codes.loc[view.pk, row["person_id"]]
                item.task = Task.CROP
                item.person_key = row["person_id"]
                item.box = person[BOX].tolist()
                item.predicted = _get_predicted_codes(person, benchmark.dimensions)
                item.embedding = person["embedding"]
            else:
                item.task = Task.VIEW
                item.predicted = scenes.get(view.pk, [])
            if not media.file_exists(item.image_name):
                media.write_file(item.image_name, media.read_file(view.image_name))
            items.append(item)
    return Item.objects.bulk_create(items)


def build_scenes(people: People) -> dict[int, Scene]:
    """Return each view's counted people by `sideview_pk`, in descending detector score."""
    counted_people = apply_rules(people).sort_values("score", ascending=False, kind="stable")
    return {pk: build_scene(rows) for pk, rows in counted_people.groupby("sideview_pk")}


def _build_item(benchmark: Benchmark, view: Sideview, row: dict[str, Any]) -> Item:
    """Return an unsaved item with the fields that crops and whole views share."""
    origin = {name: getattr(view.photo, name) for name in _ORIGIN_FIELDS}
    if benchmark.is_pool and view.photo.sphere:
        # The pool grows over time, so it may hold several cuts of one view, each with its image.
        framing = orjson.dumps([origin[name] for name in FRAMING_FIELDS])
        origin["image_suffix"] = f"-{hashlib.sha256(framing).hexdigest()[:12]}"
    assert view.width is not None
    assert view.height is not None
    return Item(
        benchmark=benchmark,
        photo_digest=view.photo.digest,
        sideview_key=view.key,
        origin=origin,
        side=view.side,
        width=view.width,
        height=view.height,
        **{name: row[name] for name in _SAMPLING_FIELDS if name in row},
    )


def _get_predicted_codes(person: pd.Series, dimensions: list[str]) -> dict[str, str]:
    """Return a person's codes. An empty code is `unclear`, except that `objects` may be empty."""
    codes = {}
    for name in dimensions:
        codes[name] = person[name] if person[name] or name == "objects" else UNCLEAR
    return codes
