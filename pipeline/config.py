"""The pipeline's environment variables. Each is read at call time, and an empty one is unset."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from pipeline.errors import ModelError

DEVICE_VARIABLE = "SIDEWALK_DEVICE"
MAPILLARY_TOKEN_VARIABLE = "SIDEWALK_MAPILLARY_TOKEN"
PATCHFUSION_CHECKOUT_VARIABLE = "SIDEWALK_PATCHFUSION"
PATCHFUSION_PYTHON_VARIABLE = "SIDEWALK_PATCHFUSION_PYTHON"
PLUGIN_VARIABLE = "SIDEWALK_PLUGIN"
VLLM_ENVIRONMENT_VARIABLE = "SIDEWALK_VLLM_ENV"
VLLM_JUDGE_URL_VARIABLE = "SIDEWALK_VLLM_JUDGE_URL"
VLLM_KEY_VARIABLE = "SIDEWALK_VLLM_KEY"
VLLM_URL_VARIABLE = "SIDEWALK_VLLM_URL"

MAX_INTEGER_SETTING = 4096


def get_device_name() -> str:
    """Return the torch device that the user named, such as "cuda:1", or ""."""
    return os.environ.get(DEVICE_VARIABLE, "")


def get_model_directory() -> Path:
    """Return the directory of the networks that were converted for OpenVINO."""
    directory = os.environ.get("SIDEWALK_MODELS") or user_cache_path("sidewalk") / "models"
    return Path(directory).expanduser()


def get_overpass_url() -> str:
    """Return the base URL of the Overpass server that gives OpenStreetMap's streets."""
    return os.environ.get("SIDEWALK_OVERPASS_URL") or "https://overpass-api.de/api"


def get_plugin_module() -> str:
    """Return the dotted name of the module that registers the user's models, or ""."""
    return os.environ.get(PLUGIN_VARIABLE, "")


def get_patchfusion_checkout() -> Path:
    """Return the absolute path of PatchFusion's checkout, by default the working directory."""
    return Path(os.environ.get(PATCHFUSION_CHECKOUT_VARIABLE, "")).expanduser().resolve()


def get_patchfusion_python() -> str:
    """Return the name or path of the interpreter of PatchFusion's environment."""
    return os.environ.get(PATCHFUSION_PYTHON_VARIABLE) or "python"


def get_vllm_environment() -> str:
    """Return the path of the virtual environment that contains vLLM, or ""."""
    return os.environ.get(VLLM_ENVIRONMENT_VARIABLE, "")


def get_vllm_url(part: str) -> str:
    """Return the base URL of the server for `part`, "coder" or "judge", or "".

    A judge without a server of its own uses the coder's.
    """
    judge_url = os.environ.get(VLLM_JUDGE_URL_VARIABLE)
    if part == "judge" and judge_url:
        return judge_url
    return os.environ.get(VLLM_URL_VARIABLE, "")


def get_vllm_key() -> str:
    """Return the model server's API key, or ""."""
    return os.environ.get(VLLM_KEY_VARIABLE, "")


def get_vllm_concurrency() -> int:
    """Return the maximum number of concurrent requests to one model server."""
    return _get_positive_integer("SIDEWALK_VLLM_CONCURRENCY", default=64)


def get_vllm_timeout() -> int:
    """Return the read timeout of one request to a model server, in seconds."""
    return _get_positive_integer("SIDEWALK_VLLM_TIMEOUT", default=180)


def get_mapillary_token() -> str:
    """Return the Mapillary client token without surrounding whitespace, or ""."""
    return os.environ.get(MAPILLARY_TOKEN_VARIABLE, "").strip()


def get_mapillary_url() -> str:
    """Return the base URL that replaces Mapillary's API and tile server, or ""."""
    return os.environ.get("SIDEWALK_MAPILLARY_URL", "")


def get_panoramax_url() -> str:
    """Return the base URL of the Panoramax instance that replaces the federation, or ""."""
    return os.environ.get("SIDEWALK_PANORAMAX_URL", "")


def copy_environment() -> dict[str, str]:
    """Return a copy of all environment variables, to be modified for a child process."""
    return dict(os.environ)


def disable_hub_telemetry() -> None:
    """Turn off Hugging Face's telemetry. Call this before `huggingface_hub` is imported."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def disable_openvino_telemetry() -> None:
    """Turn off the telemetry of OpenVINO and NNCF. Call this before either is imported."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["NNCF_CI"] = "1"


def _get_positive_integer(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or not 0 < int(text) <= MAX_INTEGER_SETTING:
        raise ModelError(
            f"{variable} must be a whole number from 1 to {MAX_INTEGER_SETTING}, not {text!r}."
        )
    return int(text)
