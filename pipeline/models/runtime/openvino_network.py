"""Running converted networks on OpenVINO.

Import `ov` from this module, which turns off OpenVINO's telemetry first.
"""

import platform
import queue
import subprocess
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from pipeline import config
from pipeline.errors import ModelError
from pipeline.models.runtime.cores import get_core_count, get_cpu_concurrency, limit_library_threads
from pipeline.models.weights import CONVERSION_VERSION
from pipeline.subprocesses import build_child_environment, build_module_command

config.disable_openvino_telemetry()

import openvino as ov  # noqa: E402

# OpenVINO's bindings deadlock on the GIL if two threads first access a tensor's data together.
_bindings_lock = threading.Lock()


def get_precision() -> str:
    """Return "int8" on x86-64, and else "float32": on Arm, OpenVINO only simulates int8."""
    return "int8" if platform.machine().lower() in ("x86_64", "amd64") else "float32"


def get_model_path(name: str) -> Path:
    """Return the path of the converted network `name`, "detr" or "dinov2". It may not exist."""
    return config.get_model_directory() / f"{name}-{get_precision()}-{CONVERSION_VERSION}.xml"


def create_requests(
    model: ov.Model | Path, request_count: int, thread_count: int
) -> list[ov.InferRequest]:
    """Compile `model`, and return requests that can run at the same time on shared threads."""
    properties = {
        "NUM_STREAMS": str(request_count),
        "INFERENCE_NUM_THREADS": str(thread_count),
        "ENABLE_CPU_PINNING": "NO",
        # Some processors default to half precision, and would give different results.
        "INFERENCE_PRECISION_HINT": "f32",
        "CPU_RUNTIME_CACHE_CAPACITY": "400",
    }
    compiled_model = ov.Core().compile_model(model, "CPU", properties)
    return [compiled_model.create_infer_request() for _ in range(request_count)]


class OpenVinoNetwork:
    """A `Network` on the CPU, which `get_cpu_concurrency()` threads can call at a time."""

    def __init__(self, name: str) -> None:
        limit_library_threads()
        self.precision = f"{get_precision()} {CONVERSION_VERSION}"
        path = _convert_if_missing(name)
        try:
            requests = create_requests(path, get_cpu_concurrency(), get_core_count())
        except RuntimeError as error:
            raise ModelError(f"{path} cannot be loaded. Delete it and run again.") from error
        self._idle_requests: queue.LifoQueue[ov.InferRequest] = queue.LifoQueue()
        for request in requests:
            self._idle_requests.put(request)

    def __call__(self, items: Sequence[Sequence[np.ndarray]]) -> list[list[np.ndarray]]:
        """Return the output arrays for each item's input arrays."""
        return [self._run_inference(inputs) for inputs in items]

    def _run_inference(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        request = self._idle_requests.get()
        try:
            with _bindings_lock:
                request.start_async([np.ascontiguousarray(array[None]) for array in inputs])
            request.wait()
            with _bindings_lock:
                return [tensor.data[0].copy() for tensor in request.output_tensors]
        finally:
            self._idle_requests.put(request)


@cache
def get_shared_network(name: str) -> OpenVinoNetwork:
    """Return the process's one instance of the network `name`."""
    return OpenVinoNetwork(name)


def _convert_if_missing(name: str) -> Path:
    path = get_model_path(name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / "convert.lock"):
            if not path.exists():
                _run_conversion(name)
    return path


def _run_conversion(name: str) -> None:
    """Convert in a child process, so that torch's memory is released afterwards."""
    command = build_module_command("pipeline.models.conversion", name)
    process = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, env=build_child_environment()
    )
    if process.returncode:
        last_line = process.stdout.strip().rpartition("\n")[2]
        raise ModelError(last_line or f"Converting {name} failed; see the error above.")
