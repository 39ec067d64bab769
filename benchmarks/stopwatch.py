"""Wall time and CPU time of work that other processes do."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

import psutil


@dataclass(frozen=True)
class Timing:
    """Seconds on the clock, and on the processor. Only the second compares on a busy machine."""

    wall: float
    cpu: float


def compute_median(timings: list[Timing]) -> Timing:
    """Return the median of each of the two times."""
    return Timing(median(t.wall for t in timings), median(t.cpu for t in timings))


def get_cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process's descendants, running or finished, without its own."""
    process = psutil.Process(pid)
    times = process.cpu_times()
    total = times.children_user + times.children_system
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            times = child.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return float(total)


def measure_timing(function: Callable[..., object], /, *arguments: object) -> Timing:
    """Call `function` once. The CPU time is that of the processes that this one has started."""
    pid = psutil.Process().pid
    start_cpu = get_cpu_seconds(pid)
    start_time = time.perf_counter()
    function(*arguments)
    return Timing(time.perf_counter() - start_time, get_cpu_seconds(pid) - start_cpu)
