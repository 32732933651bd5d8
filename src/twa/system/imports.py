"""Importing torch without the garbage collector, whose passes take a third of a small job."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause garbage collection during imports, and spare their objects all later passes.

    It changes the whole process, so it is for commands, and not for the library.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)  # Python collects once more as it exits.


@cache
def import_without_gc(*modules: str) -> None:
    with gc_paused():
        for module in modules:
            import_module(module)
