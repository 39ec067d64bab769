"""Export and import labels as CSV and boxes as COCO JSON, and import a coder's answers."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
from django.db import transaction

from pipeline.errors import SidewalkError, TableError
from pipeline.evaluation.whole_views import (
    POSES,
    Scene,
    compute_scene_sdi,
    get_scene_boxes,
    is_same_scene,
)
from pipeline.tables.persons import parse_codes
from pipeline.tables.table import InputTable
from pipeline.taxonomy import BOX, UNCLEAR
from sidewalk_app.annotation.access import normalize_annotator
from sidewalk_app.annotation.answers import MAX_GROUP_LENGTH, MAX_PEOPLE, check_box
from sidewalk_app.annotation.labels import build_codes_table
from sidewalk_app.annotation.models import Benchmark, Item, Label, Run, Task
from sidewalk_app.annotation.selectors import get_labeled_items
from sidewalk_app.annotation.services import build_external_revision

MAX_RUN_NAME_LENGTH = 200
# The documented column that holds an annotator's name.
ANNOTATOR_COLUMN = "coder"
_PERSON_CATEGORY_ID = 1
# What reading a JSON document of the wrong structure can raise.
_MALFORMED_DOCUMENT_ERRORS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


@dataclass(frozen=True)
class ImportSummary:
    """An upload's `counts` of items, by outcome: `label`, `adjudication` or `unchanged`."""

    counts: Counter[str]

    def describe(self) -> str:
        """Return the counts as sentences."""
        text = f"Labels saved: {self.counts['label']:,}."
        if adjudication_count := self.counts["adjudication"]:
            text += f" Edits of its own labels, saved as rulings: {adjudication_count:,}."
        if self.counts["unchanged"]:
            text += f" Left out, as this benchmark's own labels: {self.counts['unchanged']:,}."
        return text


def export_labels(benchmark: Benchmark) -> pd.DataFrame:
    """Return one row for each crop, with the true codes that scores use."""
    truth_by_item = {crop.item.pk: crop.truth for crop in get_labeled_items(benchmark, Task.CROP)}
    items = list(benchmark.items.filter(task=Task.CROP))
    statuses = ["labeled" if item.pk in truth_by_item else "unlabeled" for item in items]
    codes = build_codes_table(benchmark, [truth_by_item.get(item.pk, {}) for item in items])
    return _build_item_table(items).assign(status=statuses).join(codes)


def export_annotator_labels(benchmark: Benchmark) -> pd.DataFrame:
    """Return one row for each annotator's own label of a crop."""
    labels = [label for crop in get_labeled_items(benchmark, Task.CROP) for label in crop.labels]
    table = _build_item_table([label.item for label in labels])
    table[ANNOTATOR_COLUMN] = [label.annotator for label in labels]
    table["note"] = [label.note for label in labels]
    return table.join(build_codes_table(benchmark, [label.answers for label in labels]))


def export_views(benchmark: Benchmark) -> pd.DataFrame:
    """Return one row for each whole view. `count` is 0 if it is empty, and null if unlabeled."""
    views = get_labeled_items(benchmark, Task.VIEW)
    scenes = {view.item.pk: view.truth["people"] for view in views}
    items = list(benchmark.items.filter(task=Task.VIEW))
    counts = [len(scenes[item.pk]) if item.pk in scenes else None for item in items]
    table = _build_item_table(items).drop(columns=["person_id", *BOX])
    return table.assign(
        status=["labeled" if item.pk in scenes else "unlabeled" for item in items],
        count=pd.array(counts, "Int64"),
        sdi=compute_scene_sdi([scenes.get(item.pk, []) for item in items]),
    )


def _build_item_table(items: list[Item]) -> pd.DataFrame:
    rows = []
    for item in items:
        box = item.box or [np.nan] * 4
        file = item.origin["file"]
        rows.append((item.sideview_key, item.person_key, file, *box, item.stratum, item.weight))
    columns = ["sideview_id", "person_id", "file", *BOX, "stratum", "weight"]
    return pd.DataFrame(rows, columns=columns)


def export_coco(benchmark: Benchmark) -> dict[str, Any]:
    """Return a COCO document of the labeled views only, so that an image with no box is empty."""
    images = []
    annotations: list[dict[str, Any]] = []
    for view in get_labeled_items(benchmark, Task.VIEW):
        item = view.item
        images.append(
            {
                "id": item.pk,
                "file_name": f"{item.sideview_key}.jpg",
                "width": item.width,
                "height": item.height,
            }
        )
        for person in view.truth["people"]:
            x1, y1, x2, y2 = person["box"]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "area": (x2 - x1) * (y2 - y1),
                    "iscrowd": 0,
                    "image_id": item.pk,
                    "category_id": _PERSON_CATEGORY_ID,
                    "attributes": {"group": person["group"], "pose": person["pose"]},
                }
            )
    return {
        "info": {"description": f"{benchmark.study.name}: {benchmark.name}"},
        "categories": [{"id": _PERSON_CATEGORY_ID, "name": "person"}],
        "images": images,
        "annotations": annotations,
    }


def import_labels(benchmark: Benchmark, table: InputTable, default_annotator: str) -> ImportSummary:
    """Save a label for each row that has an answer, under its annotator or `default_annotator`.

    A row without an annotator is taken for a copy of `export_labels` if its status is `labeled`,
    or if all such rows repeat the benchmark's truth.
    """
    rows = _match_rows_to_crops(benchmark, table)
    rows = rows[(rows[benchmark.dimensions] != UNCLEAR).any(axis=1)]
    truths = {
        crop.item.pk: {name: crop.truth.get(name, UNCLEAR) for name in benchmark.dimensions}
        for crop in get_labeled_items(benchmark, Task.CROP)
    }
    entries = [
        (row, {name: row[name] for name in benchmark.dimensions}) for row in rows.to_dict("records")
    ]
    repeats_truth = all(
        truths.get(row["item"], answers) == answers
        for row, answers in entries
        if not row[ANNOTATOR_COLUMN]
    )
    counts: Counter[str] = Counter()
    with transaction.atomic():
        for row, answers in entries:
            annotator = normalize_annotator(row[ANNOTATOR_COLUMN])
            is_copy = not annotator and (repeats_truth or row["status"] == "labeled")
            copied_truth = truths.get(row["item"]) if is_copy else None
            outcome = _save_imported_label(
                row["item"], annotator or default_annotator, answers, copied_truth
            )
            counts[outcome] += 1
    return ImportSummary(counts)


def import_answers(benchmark: Benchmark, table: InputTable, run_name: str) -> Run:
    """Store one coder's answers as a finished run."""
    rows = _match_rows_to_crops(benchmark, table)
    if rows["item"].duplicated().any():
        raise TableError(f"{table.name} answers twice for one crop. Upload one coder at a time.")
    answers = rows.set_index("item")[benchmark.dimensions].to_dict("index")
    return benchmark.runs.create(name=run_name[:MAX_RUN_NAME_LENGTH], answers=answers)


def _match_rows_to_crops(benchmark: Benchmark, table: InputTable) -> pd.DataFrame:
    """Return the table's rows that name a crop of `benchmark`, with its id in `item`."""
    crops = benchmark.items.filter(task=Task.CROP).values_list("sideview_key", "person_key", "pk")
    items = pd.DataFrame(list(crops), columns=["sideview_id", "person_id", "item"])
    codes = parse_codes(table)
    codes["status"] = table.get_text("status")
    rows = codes.merge(items.astype({"sideview_id": "str", "person_id": "str"}))
    if rows.empty:
        raise TableError(
            f"No row of {table.name} has the sideview_id and person_id of a crop here."
        )
    return rows


def import_coco(benchmark: Benchmark, path: Path, annotator: str) -> ImportSummary:
    """Save a label for each image whose file name is the `sideview_id` of a whole view.

    The file is taken for a copy of `export_coco` if it repeats the truth of most labeled views.
    """
    items_by_key = {item.sideview_key: item for item in benchmark.items.filter(task=Task.VIEW)}
    try:
        scenes = _read_coco_scenes(path, items_by_key)
    except TableError:
        raise
    except (UnicodeDecodeError, orjson.JSONDecodeError) as error:
        raise TableError(f"{path.name} is not COCO JSON: it cannot be read as JSON.") from error
    except KeyError as error:
        raise TableError(f"{path.name} is not COCO JSON: it lacks the key {error}.") from error
    except SidewalkError as error:
        raise TableError(f"{path.name} is not COCO JSON with valid boxes: {error}") from error
    except _MALFORMED_DOCUMENT_ERRORS as error:
        raise TableError(
            f"{path.name} is not COCO JSON: it needs the lists categories, images and "
            "annotations, a size for each image, and four numbers in each bbox."
        ) from error
    if not scenes:
        raise TableError(f"No image of {path.name} is named for a view here.")
    truths = {view.item.pk: view.truth for view in get_labeled_items(benchmark, Task.VIEW)}
    labels = {item_id: {"people": scene} for item_id, scene in scenes.items()}
    repeated_ids = {
        item_id
        for item_id in truths.keys() & labels.keys()
        if _is_exact_copy(scenes[item_id], truths[item_id]["people"])
    }
    # Two annotators often agree that a view is empty, but never on the pixels of a drawn box.
    compared_ids = {key for key in truths.keys() & labels.keys() if truths[key]["people"]}
    if compared_ids:
        is_copy = 2 * len(repeated_ids & compared_ids) >= len(compared_ids)
    else:
        is_copy = len(repeated_ids) == len(labels)
    counts: Counter[str] = Counter()
    with transaction.atomic():
        for item_id, answers in labels.items():
            if is_copy and item_id in repeated_ids:
                counts["unchanged"] += 1
            else:
                copied_truth = truths.get(item_id) if is_copy else None
                counts[_save_imported_label(item_id, annotator, answers, copied_truth)] += 1
    return ImportSummary(counts)


def _is_exact_copy(scene: Scene, truth: Scene) -> bool:
    if not is_same_scene(scene, truth):
        return False
    boxes = np.sort(get_scene_boxes(scene), axis=0)
    return np.allclose(boxes, np.sort(get_scene_boxes(truth), axis=0), rtol=0, atol=0.01)


def _read_coco_scenes(path: Path, items_by_key: dict[str, Item]) -> dict[int, Scene]:
    """Return the people of each matching image by item id, with boxes scaled to view pixels."""
    document = orjson.loads(path.read_text("utf-8-sig"))
    person_category_ids = {
        category["id"]
        for category in document["categories"]
        if category["name"].lower() == "person"
    }
    if not person_category_ids:
        raise TableError(f"{path.name} has no category named person.")
    annotations_by_image: dict[Any, list] = {}
    for annotation in document["annotations"]:
        if annotation["category_id"] in person_category_ids:
            annotations_by_image.setdefault(annotation["image_id"], []).append(annotation)

    scenes = {}
    for image in document["images"]:
        item = items_by_key.get(Path(image["file_name"]).stem)
        if item is None:
            continue
        annotations = annotations_by_image.get(image["id"], [])
        if len(annotations) > MAX_PEOPLE:
            raise SidewalkError(f"{image['file_name']} has more than {MAX_PEOPLE} people.")
        scale = np.tile([item.width / image["width"], item.height / image["height"]], 2)
        scenes[item.pk] = [_parse_coco_person(annotation, scale) for annotation in annotations]
    return scenes


def _parse_coco_person(annotation: dict[str, Any], scale: np.ndarray) -> dict[str, Any]:
    x, y, width, height = annotation["bbox"]
    box = (scale * [x, y, x + width, y + height]).tolist()
    check_box(box)
    attributes = annotation.get("attributes", {})
    group = str(attributes.get("group", "")).strip()
    # PostgreSQL cannot store a null character in JSON.
    if len(group) > MAX_GROUP_LENGTH or "\0" in group:
        raise SidewalkError(f"group must be text of at most {MAX_GROUP_LENGTH} characters.")
    pose = attributes.get("pose", UNCLEAR)
    if pose not in POSES:
        raise SidewalkError(f"pose ({pose!r}) is not one of {', '.join(POSES)}.")
    return {"box": box, "group": group, "pose": pose}


def _save_imported_label(
    item_id: int, annotator: str, answers: dict[str, Any], copied_truth: dict[str, Any] | None
) -> str:
    """Save `answers`, and return which of ImportSummary's counts they add to.

    Answers that started as `copied_truth` are no second opinion, and must not count in agreement.
    So they are left out if they still equal it, and are otherwise an adjudication.
    """
    if answers == copied_truth:
        return "unchanged"
    Label.objects.update_or_create(
        item_id=item_id,
        annotator=annotator,
        is_adjudication=copied_truth is not None,
        defaults={
            "answers": answers,
            "state": Label.State.DONE,
            "revision": build_external_revision(),
        },
    )
    return "label" if copied_truth is None else "adjudication"
