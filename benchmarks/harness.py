"""Helpers that run Sidewalk's commands as subprocesses, and measure time and memory."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

SIDEWALK_COMMAND = [sys.executable, "-c", "from sidewalk_app.cli import main; main()"]
MEMORY_SAMPLE_INTERVAL_SECONDS = 0.5
BYTES_PER_GB = 1e9


@dataclass(frozen=True)
class ProcessMetrics:
    """The wall time of a command, and the peak resident memory of its process tree."""

    seconds: float
    peak_gb: float


@dataclass
class RunningServer:
    """A `serve` process on loopback. `peak_gb` is set once it has stopped."""

    port: int
    peak_gb: float = 0.0


def measure_seconds(
    function: Callable[..., object], /, *arguments: object, **options: object
) -> float:
    """Call `function` once, and return its wall time in seconds."""
    start_time = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start_time


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Call `function` once, and return this process's CPU time in seconds."""
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def get_memory_gb(pid: int) -> float:
    """Return the resident memory of a process and its descendants, or 0 if one has just exited."""
    try:
        process = psutil.Process(pid)
        process_tree = [process, *process.children(recursive=True)]
        return float(sum(member.memory_info().rss for member in process_tree)) / BYTES_PER_GB
    except psutil.Error:
        return 0.0


@contextlib.contextmanager
def use_temporary_data_directory() -> Iterator[str]:
    """Point SIDEWALK_DATA at a new, empty directory, and yield its path."""
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SIDEWALK_DATA"] = directory
        yield directory


def run_sidewalk(*arguments: object) -> ProcessMetrics:
    """Run a `sidewalk` command to its end. Raise CalledProcessError if it fails."""
    start_time = time.perf_counter()
    command = [*SIDEWALK_COMMAND, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak_gb = 0.0
    while process.poll() is None:
        peak_gb = max(peak_gb, get_memory_gb(process.pid))
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(MEMORY_SAMPLE_INTERVAL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return ProcessMetrics(time.perf_counter() - start_time, peak_gb)


@contextlib.contextmanager
def run_server() -> Iterator[RunningServer]:
    """Run `sidewalk serve` on a free port until the context exits."""
    command = [*SIDEWALK_COMMAND, "serve", "--port", "0"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert process.stdout
    port = re.findall(r":(\d+)/", process.stdout.readline())[0]
    server = RunningServer(int(port))
    try:
        yield server
    finally:
        process.terminate()
        _, _, usage = os.wait4(process.pid, 0)
        # ru_maxrss is in bytes on macOS, and in kibibytes on Linux.
        peak_bytes = usage.ru_maxrss if psutil.MACOS else usage.ru_maxrss * 1024
        server.peak_gb = peak_bytes / BYTES_PER_GB


@contextlib.contextmanager
def open_chromium_page() -> Iterator[Page]:
    """Yield a page in the headless Chromium on PATH, with WebGL rendered in software."""
    flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser.new_page()


def write_distinct_copies(paths: list[Path], copy_count: int, output_directory: Path) -> Path:
    """Write `copy_count` JPEG files, cycling through `paths`, and return `output_directory`."""
    output_directory.mkdir(exist_ok=True)
    for index in range(copy_count):
        # Bytes after the image change the file's hash, so that no copy is skipped as a duplicate.
        content = paths[index % len(paths)].read_bytes() + str(index).encode()
        (output_directory / f"{index:04}.jpg").write_bytes(content)
    return output_directory
