"""The process-wide generators of Python and NumPy, which a plug-in may draw from."""

import random
from typing import Any

import numpy as np


def seed_python_and_numpy(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


def python_and_numpy_states() -> dict[str, Any]:
    """The states of Python's and NumPy's generators, as plain values."""
    kind, keys, *rest = np.random.get_state()
    return {"python": random.getstate(), "numpy": (kind, np.asarray(keys).tolist(), *rest)}


def restore_python_and_numpy(states: dict[str, Any]) -> None:
    random.setstate(states["python"])
    np.random.set_state(states["numpy"])
