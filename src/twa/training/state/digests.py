"""A digest of any value, which is the same in another process if the value is."""

import hashlib
import logging
import sys
import uuid
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from io import IOBase
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from twa.algorithms.base import Task
from twa.algorithms.precision import Precision
from twa.data.batches import BatchLoader
from twa.data.sources import Sources
from twa.training.state.values import inner_state

STATELESS = (
    *(type, ModuleType, FunctionType, MethodType, logging.Logger, IOBase),
    *(Task, Sources, BatchLoader, Precision),
)
"""Code, outlets, and what the loop itself provides or saves."""


def digest(value: Any, names: Mapping[int, str]) -> str:
    """A hash of a value. Objects whose id is in `names` count by that name, not by content."""
    return hashlib.sha256(repr(_described(value, dict(names))).encode()).hexdigest()


def is_users_own(module: str | None) -> bool:
    """Whether it is neither Python's, nor twa's, nor an installed library's."""
    package = (module or "builtins").partition(".")[0]
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not (is_installed or package == "twa" or package in sys.stdlib_module_names)


def _described(value: Any, names: Mapping[int, str]) -> Any:
    if id(value) in names:
        return names[id(value)]
    kind = type(value).__name__
    if isinstance(value, str | bytes | int | float | None):
        return value
    is_users_function = isinstance(value, FunctionType) and is_users_own(value.__module__)
    if isinstance(value, STATELESS) and not is_users_function:
        return kind
    if isinstance(value, Tensor):
        content = value.detach().to_dense().cpu().contiguous().flatten().view(torch.uint8)
        return (
            str(value.dtype),
            tuple(value.shape),
            hashlib.sha256(content.numpy().data).hexdigest(),
        )
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, Iterator):  # Nothing shows how far it has come, so it never is the same.
        return uuid.uuid4().hex

    inside = {**names, id(value): "itself"}  # Objects may refer to each other in a circle.
    if isinstance(value, Set):
        return kind, sorted(repr(_described(item, inside)) for item in value)
    return kind, [_described(part, inside) for part in _parts(value)]


def _parts(value: Any) -> list[Any]:
    if (state := inner_state(value)) is not None:
        return [state]
    if isinstance(value, FunctionType):
        return [value.__defaults__, vars(value), *_enclosed_by(value)]
    if isinstance(value, nn.Module):
        return [value.state_dict()]
    if isinstance(value, Mapping):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, list | tuple | deque | np.ndarray):
        return list(value)
    return list(getattr(value, "__dict__", {}).items())


def _enclosed_by(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents
