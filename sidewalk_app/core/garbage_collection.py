"""Keeping the garbage collector from traversing the modules that a process imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable collection during a block of imports, and exempt all live objects from it afterwards.

    Imports create many objects and little garbage. Collection takes a fifth of their time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
