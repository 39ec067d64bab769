"""Checks to run before a long analysis.

Each check returns a description of what it found, or raises a SidewalkError that says what to do.
"""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from django.conf import settings

from pipeline.errors import SidewalkError
from pipeline.imagery.sideviews import View
from pipeline.models.profiles import load_part, needs_gpu, resolve_model_names
from pipeline.models.protocols import Detections
from pipeline.models.runtime.cores import get_core_count
from pipeline.taxonomy import UNCLEAR, get_dimension_names
from sidewalk_app.workers import health

MIN_FREE_BYTES = 10**9


def iterate_checks(profile: dict[str, Any]) -> Iterator[tuple[str, Callable[[], str]]]:
    """Yield the title and the function of each check that applies to `profile`."""
    yield "Disk", _check_disk
    for name, check in health.CHECKS.items():
        yield name.capitalize(), check
    if needs_gpu(**profile):
        yield "GPU", _check_gpu
    else:
        yield "Processor", lambda: f"{get_core_count()} cores"
    for part, model_name in resolve_model_names(**profile).items():
        yield f"{part.capitalize()} {model_name}", partial(_check_model, part, model_name)


def _check_disk() -> str:
    free_bytes = shutil.disk_usage(settings.DATA_DIR).free
    if free_bytes < MIN_FREE_BYTES:
        raise SidewalkError(f"{settings.DATA_DIR} has only {free_bytes / 1e6:.0f} MB free.")
    return f"{free_bytes / 1e9:.0f} GB free"


def _check_gpu() -> str:
    # Deferred, because the cpu profile does not need torch.
    import torch

    from pipeline.models.runtime.device import require_gpu

    device = require_gpu()
    if device.type != "cuda":
        return f"none: SIDEWALK_DEVICE is {device}"
    free_bytes, total_bytes = torch.cuda.mem_get_info(device)
    device_name = torch.cuda.get_device_name(device)
    return f"{device_name}, {free_bytes / 1e9:.0f} of {total_bytes / 1e9:.0f} GB free"


def _check_model(part: str, model_name: str) -> str:
    """Load the model, run it once on a blank image, and return its version."""
    # A cascade might answer without its server, so the served model is checked directly.
    if model_name.startswith("cascade"):
        model_name = model_name.replace("cascade", "vllm", 1)
    model = load_part(part, model_name)
    view = View("left", np.full((800, 1600, 3), 128, np.uint8), 1600, 800)
    boxes = np.array([[700.0, 380, 740, 500], [760, 380, 800, 500]])
    codes = pd.DataFrame(UNCLEAR, range(len(boxes)), get_dimension_names())
    if part == "detector":
        model.detect(view)
    elif part == "distance":
        model.locate(view, boxes, codes)
    elif part == "coder":
        model.code(view, Detections(boxes[:1], np.ones(1)), get_dimension_names())
    else:
        positions = np.array([[-1.0, 8], [0, 8]])
        model.judge(view, boxes, codes, positions)
    return str(model.version)
