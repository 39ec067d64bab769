"""Profiles: which detector, distance estimator, coder and pair judge to run.

Every command imports this module, so it loads neither NumPy nor a model until one is requested.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pipeline import config
from pipeline.errors import ModelError
from pipeline.models.runtime.cores import get_cpu_concurrency

if TYPE_CHECKING:
    from pipeline.models.protocols import Profile
    from pipeline.models.weights import ModelWeights

# For each part, the "module:class" of each kind of model. A plugin may add entries.
MODELS = {
    "detector": {
        "detr": "pipeline.models.detection.detr:DetrDetector",
        "detr-cuda": "pipeline.models.detection.cuda:CudaDetector",
        "sam3": "pipeline.models.detection.transformers_detectors:Sam3Detector",
        "transformers": "pipeline.models.detection.transformers_detectors:TransformersDetector",
    },
    "distance": {
        "ground": "pipeline.models.distance.ground:GroundPlane",
        "depth-anything": "pipeline.models.distance.depth_anything:DepthAnything",
        "patchfusion": "pipeline.models.distance.patchfusion:PatchFusion",
    },
    "coder": {
        "dinov2": "pipeline.models.coding.dinov2:Dinov2Coder",
        "dinov2-cuda": "pipeline.models.coding.cuda:CudaCoder",
        "vllm": "pipeline.models.served.coder:ServedCoder",
        "cascade": "pipeline.models.cascade:CascadeCoder",
    },
    "judge": {
        "geometry": "pipeline.models.judging.geometry:GeometryJudge",
        "vllm": "pipeline.models.served.judge:ServedJudge",
        "cascade": "pipeline.models.cascade:CascadeJudge",
    },
}
PROFILES = {
    "cpu": {"detector": "detr", "distance": "ground", "coder": "dinov2", "judge": "geometry"},
    "gpu": {
        "detector": "detr-cuda",
        "distance": "ground",
        "coder": "dinov2-cuda",
        "judge": "geometry",
    },
    "paper": {"detector": "sam3", "distance": "patchfusion", "coder": "vllm", "judge": "vllm"},
    "cascade": {
        "detector": "sam3",
        "distance": "patchfusion",
        "coder": "cascade",
        "judge": "cascade",
    },
}
SERVED_KINDS = ("vllm", "cascade")
SMALL_CODER_KINDS = ("dinov2", "dinov2-cuda")
GPU_KINDS = ("detr-cuda", "sam3", "transformers", "depth-anything", "patchfusion", "dinov2-cuda")
# These kinds take a checkpoint name after a colon, as in vllm:Qwen/Qwen3-VL-8B-Instruct.
_CHECKPOINT_KINDS = (*SERVED_KINDS, "sam3", "transformers", "depth-anything", "patchfusion")
_REFITTABLE_KINDS = (*SMALL_CODER_KINDS, "geometry")


def resolve_model_names(
    profile: str = "cpu", thresholds: object = None, **overrides: str
) -> dict[str, str]:
    """Return each part's model name, "KIND" or "KIND:CHECKPOINT", or raise ModelError.

    `overrides` maps a part to a model name, or to the name of a profile whose model it takes.
    `thresholds` is ignored, so that a study's stored profile can be passed as keyword arguments.
    """
    _import_plugin()
    if profile not in PROFILES:
        raise ModelError(f"There is no profile {profile}. Profiles: {', '.join(PROFILES)}.")
    names = dict(PROFILES[profile])
    for part, name in overrides.items():
        if part == "detector" and "/" in name and ":" not in name:
            name = f"transformers:{name}"
        names[part] = PROFILES[name][part] if name in PROFILES else name
        kind, _, checkpoint = names[part].partition(":")
        if kind not in MODELS[part] or (checkpoint and kind not in _CHECKPOINT_KINDS):
            raise ModelError(f"There is no {part} {name}. Choose from: {', '.join(MODELS[part])}.")
        if kind == "transformers" and not checkpoint:
            raise ModelError("Name the detector, as in --detector PekingU/rtdetr_v2_r50vd.")
    return names


def resolve_model_kinds(**profile: Any) -> dict[str, str]:
    """Return each part's key in MODELS. The arguments are those of `resolve_model_names`."""
    names = resolve_model_names(**profile)
    return {part: name.partition(":")[0] for part, name in names.items()}


def needs_gpu(**profile: Any) -> bool:
    """Return whether any model runs on a local GPU. See `resolve_model_names` for arguments."""
    return any(kind in GPU_KINDS for kind in resolve_model_kinds(**profile).values())


def load_profile(
    profile: str = "cpu",
    weights: "ModelWeights | None" = None,
    thresholds: Sequence[float] = (),
    cache_directory: Path | None = None,
    **overrides: str,
) -> "Profile":
    """Load a profile's models, downloading and converting them on first use.

    `weights` replaces the shipped weights of the small coder and judge. `thresholds` holds a
    cascade's thresholds for people and for pairs. `cache_directory` stores a server's replies.
    """
    from pipeline.models.protocols import Profile  # Deferred, because it imports pandas.

    models = {}
    # The judge and coder load first, so that a missing server is reported before a long download.
    for part, name in reversed(resolve_model_names(profile, **overrides).items()):
        models[part] = load_part(part, name, weights, thresholds, cache_directory)
    concurrency = max(
        (model.concurrency for model in models.values() if hasattr(model, "concurrency")),
        default=get_cpu_concurrency(),
    )
    return Profile(**models, concurrency=concurrency)


def load_part(
    part: str,
    name: str,
    weights: "ModelWeights | None" = None,
    thresholds: Sequence[float] = (),
    cache_directory: Path | None = None,
) -> Any:
    """Load the model `name` of `part`. The other arguments are those of `load_profile`."""
    from pipeline.models.escalation import Thresholds  # Deferred, because it imports pandas.

    kind, _, checkpoint = name.partition(":")
    model_class = resolve_name(MODELS[part][kind])
    if kind == "cascade":
        served_model = load_part(part, f"vllm:{checkpoint}", cache_directory=cache_directory)
        people_threshold, pair_threshold = Thresholds(*thresholds)
        threshold = pair_threshold if part == "judge" else people_threshold
        small_model = load_part(part, PROFILES["cpu"][part], weights)
        return model_class(small_model, served_model, threshold)
    if kind == "vllm":
        return model_class(checkpoint, cache_directory)
    if kind in _REFITTABLE_KINDS:
        return model_class(weights)
    if kind in _CHECKPOINT_KINDS:
        return _get_shared_model(model_class, checkpoint)
    return _get_shared_model(model_class)


def _import_plugin() -> None:
    module = config.get_plugin_module()
    if not module:
        return
    try:
        import_module(module)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        message = f"{config.PLUGIN_VARIABLE} ({module}) cannot be imported: {cause}"
        raise ModelError(message) from error


@cache
def _get_shared_model(model_class: Any, *arguments: str) -> Any:
    """Return the process's one instance of a model that does not depend on the study."""
    return model_class(*arguments)
