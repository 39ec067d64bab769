"""A stored view as the scene that the editor shows, and an edited scene as corrections.

A person of such a scene also has an `id`, their `person_id`, unless the user drew them.
"""

from typing import Any

import numpy as np

from pipeline.errors import SidewalkError
from pipeline.evaluation.whole_views import Scene, get_scene_boxes
from pipeline.imagery.boxes import compute_iou
from pipeline.measures.grouping import assign_groups
from pipeline.taxonomy import BOX, UNCLEAR
from sidewalk_app.annotation.corrections.codes import build_pose_codes, get_pose
from sidewalk_app.studies import store
from sidewalk_app.studies.corrections import MIN_IOU
from sidewalk_app.studies.models import Correction, Sideview

_UNCODED_PERSON = {"posture": UNCLEAR, "conveyance": UNCLEAR}


def read_scene(view: Sideview) -> Scene:
    """Return the view's counted people as corrected so far, from left to right."""
    return [_build_scene_person(row) for row in _read_counted_rows(view)]


def build_corrections(view: Sideview, scene: Scene) -> list[Correction]:
    """Return the unsaved corrections that turn the view's stored scene into `scene`."""
    rows = {row["person_id"]: row for row in _read_counted_rows(view)}
    old_people = {key: _build_scene_person(row) for key, row in rows.items()}
    _check_scene(view, scene, old_people)
    kept_people = {person["id"]: person for person in scene if "id" in person}

    corrections = []
    for key, old_person in old_people.items():
        correction = Correction(who=old_person["box"])
        person = kept_people.get(key)
        if person is None:
            correction.codes = {"validity": "not_person"}
        else:
            if person["box"] != old_person["box"]:
                correction.box = person["box"]
            if person["pose"] != old_person["pose"]:
                codes = build_pose_codes(person["pose"], rows[key])
                correction.codes = {
                    column: code for column, code in codes.items() if rows[key][column] != code
                }
        if correction.list_changed_columns():
            corrections.append(correction)
    for person in scene:
        if "id" not in person:
            codes = {"validity": "person"} | build_pose_codes(person["pose"], _UNCODED_PERSON)
            corrections.append(Correction(who=person["box"], codes=codes, is_added=True))
    # These come last, because they refer to the new boxes.
    corrections += _build_group_corrections(scene, old_people)
    for correction in corrections:
        correction.sideview_key = view.key
    return corrections


def _read_counted_rows(view: Sideview) -> list[dict[Any, Any]]:
    people = assign_groups(store.read_people([view.pk], corrected=True))
    people["is_grouped"] = people["group_id"].duplicated(keep=False)
    return people.sort_values(BOX).to_dict("records")


def _build_scene_person(row: dict[Any, Any]) -> dict[str, Any]:
    return {
        "id": row["person_id"],
        "box": [row[edge] for edge in BOX],
        "group": f"g{row['group_id']}" if row["is_grouped"] else "",
        "pose": get_pose(row),
    }


def _check_scene(view: Sideview, scene: Scene, old_people: dict[str, Any]) -> None:
    """Raise SidewalkError for an unknown or repeated id, or a new box that cannot be stored."""
    assert view.width and view.height
    ids = [person["id"] for person in scene if "id" in person]
    if unknown_ids := set(ids) - old_people.keys():
        raise SidewalkError(f"The view has no counted person {min(unknown_ids)}.")
    if len(set(ids)) < len(ids):
        raise SidewalkError("people has the same id twice.")
    boxes = get_scene_boxes(scene)
    overlaps = compute_iou(boxes, boxes)
    np.fill_diagonal(overlaps, 0)
    for person, person_overlaps in zip(scene, overlaps, strict=True):
        if "id" in person and person["box"] == old_people[person["id"]]["box"]:
            continue
        x1, y1, x2, y2 = person["box"]
        if not (0 <= (x1 + x2) / 2 <= view.width and 0 <= (y1 + y2) / 2 <= view.height):
            raise SidewalkError(f"box ({person['box']}) is outside the view.")
        if "id" not in person and person_overlaps.max() >= MIN_IOU:
            raise SidewalkError(
                "A new box mostly covers another person. Make it smaller, or split their box."
            )


def _build_group_corrections(scene: Scene, old_people: dict[str, Any]) -> list[Correction]:
    """Correct each person who was moved to another group, and confirm the groups that they left.

    Without the confirmation, clustering could split those who remain.
    """
    corrections = []
    for person in scene:
        old_group = old_people[person["id"]]["group"] if "id" in person else ""
        companions = _find_companions(person, scene)
        old_companion_ids = {
            key
            for key, other in old_people.items()
            if old_group and other["group"] == old_group and key != person.get("id")
        }
        if {other.get("id") for other in companions} == old_companion_ids:
            continue
        is_regrouped = person["group"] != old_group
        if is_regrouped or companions:
            corrections.append(
                Correction(
                    who=person["box"],
                    companions=[other["box"] for other in companions],
                    is_confirmation=not is_regrouped,
                )
            )
    return corrections


def _find_companions(person: dict[str, Any], scene: Scene) -> Scene:
    group = person["group"]
    return [other for other in scene if group and other["group"] == group and other is not person]
