"""Computing inside somebody else's process, whose settings must stay as they are."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_THREADS_LOCK = threading.Lock()
_GPU_LOCK = threading.RLock()


@contextmanager
def own_threads(count: int) -> Iterator[None]:
    """Let torch use so many threads for this thread's work, and for no other's."""
    with _THREADS_LOCK:
        before = torch.get_num_threads()
        torch.set_num_threads(count)
        # That also set the number that new threads start with. Only another thread can put that
        # back without undoing this thread's own.
        other = threading.Thread(target=torch.set_num_threads, args=[before])
        other.start()
        other.join()
    try:
        yield
    finally:
        with _THREADS_LOCK:
            torch.set_num_threads(before)


@contextmanager
def borrowed_gpu() -> Iterator[None]:
    """Use a GPU's one generator in turn with other threads, and put its state back."""
    with _GPU_LOCK:
        state = torch.cuda.get_rng_state()
        try:
            yield
        finally:
            torch.cuda.set_rng_state(state)
