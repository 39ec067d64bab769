"""Recording which models produced a view's people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pipeline.models.runtime.hub import DINOV2
from sidewalk_app.studies.models import ModelSet

if TYPE_CHECKING:
    from pipeline.models.protocols import Profile


def get_or_create_model_set(**fields: Any) -> ModelSet:
    """Return the set with the four versions in `fields`. The other fields describe a new one."""
    versions = {name: fields.pop(name) for name in ModelSet.VERSION_FIELDS}
    model_set, _ = ModelSet.objects.get_or_create(defaults=fields, **versions)
    return model_set


def register_profile(profile: Profile) -> ModelSet:
    """Return the set of the loaded models in `profile`."""
    return get_or_create_model_set(
        **profile.versions,
        coder_kind=profile.kinds["coder"],
        coder_checkpoint=str(DINOV2) if profile.coder_network else "",
        coder_network=profile.coder_network,
        judge_kind=profile.kinds["judge"],
    )


def register_origin(origin: str, missing_inputs: Sequence[str] = ()) -> ModelSet:
    """Return the set for people that no model produced. `origin` stands in for every version."""
    versions = dict.fromkeys(ModelSet.VERSION_FIELDS, origin)
    if missing_inputs:
        # The versions identify a set, and two tables of one name can have different columns.
        versions["coder"] = f"{origin}, without {', '.join(missing_inputs)}"
    return get_or_create_model_set(**versions, missing_inputs=list(missing_inputs))
