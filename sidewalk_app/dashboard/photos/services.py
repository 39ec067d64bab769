"""Applying one action of the photo list."""

from typing import Any

from django.template.defaultfilters import pluralize

from pipeline.errors import SidewalkError
from sidewalk_app.dashboard.photos.selectors import search_photos
from sidewalk_app.studies import exclusion, photo_edits
from sidewalk_app.studies.models import Study

# By action: what happened to the changed photos, and why the others did not change.
_RESULT_TEXTS = {
    "exclude": ("excluded", "already excluded"),
    "restore": ("restored", "not excluded"),
    "delete": ("deleted", "already deleted"),
    "move": ("moved", "deleted meanwhile"),
    "set_time": ("given the time", "deleted meanwhile"),
    "shift": ("shifted", "without a time of day"),
}


def apply_action(study: Study, request: dict[str, Any]) -> dict[str, Any]:
    """Apply the validated data of PhotoActionSerializer. Return `changed` and a `message`."""
    photos = search_photos(study, request["search"], request["status"])
    if not request["all"]:
        photos = photos.filter(pk__in=request["ids"])
    photo_ids = list(photos.values_list("pk", flat=True))
    if not photo_ids:
        raise SidewalkError("The study has none of these photos. They may have been deleted.")
    changed_count = _change_photos(study, photo_ids, request)
    photo_edits.update_overlap_count(study)
    verb, unchanged_reason = _RESULT_TEXTS[request["action"]]
    message = f"{changed_count:,} photo{pluralize(changed_count)} {verb}."
    if unchanged_count := len(photo_ids) - changed_count:
        message += f" {unchanged_count:,} {pluralize(unchanged_count, 'was,were')} "
        message += f"{unchanged_reason}."
    return {"changed": changed_count, "message": message}


def _change_photos(study: Study, photo_ids: list[int], request: dict[str, Any]) -> int:
    match request["action"]:
        case "exclude":
            return exclusion.exclude_photos(study, photo_ids)
        case "restore":
            return exclusion.restore_photos(study, photo_ids)
        case "delete":
            return photo_edits.delete_photos(study, photo_ids)
        case "move":
            return photo_edits.move_photos(study, photo_ids, request["lat"], request["lon"])
        case "set_time":
            return photo_edits.set_photo_times(study, photo_ids, request["captured_at"])
        case _:
            return photo_edits.add_to_photo_times(study, photo_ids, round(request["hours"] * 60))
