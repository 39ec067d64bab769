"""How many processor cores there are, and how many photos share them."""

from functools import cache

# Each photo holds a decoded panorama, so memory sets this limit.
MAX_CPU_CONCURRENCY = 4


@cache
def get_core_count() -> int:
    """Return the number of cores that the affinity mask and a container's CPU quota allow."""
    import joblib  # Deferred for start-up time.

    return joblib.cpu_count()


def get_cpu_concurrency() -> int:
    """Return the number of photos to analyze at a time on the processor."""
    return min(get_core_count(), MAX_CPU_CONCURRENCY)


def limit_library_threads() -> None:
    """Keep BLAS and OpenCV on the calling thread. Their idle threads would spin on busy cores."""
    import cv2  # Deferred for start-up time.
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")
    cv2.setNumThreads(1)
