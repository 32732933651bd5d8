"""Python values as trees that a checkpoint can hold without pickle, and back."""

import random
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from twa.algorithms.base import Phase
from twa.data.batches import Batch
from twa.models.scoring import Score

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset, torch.Size)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, OrderedDict, Counter)}
_FACTORIES = {kind.__name__: kind for kind in (list, set, dict, int, float)}
_RECORDS = {kind.__name__: kind for kind in (Batch, Phase, Score)}
_PLAIN = (str, bytes, bool, int, float, type(None))


class Unsavable(Exception):
    pass


def packed(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is Tensor and value.layout == torch.strided:
        is_channels_last = value.is_contiguous(memory_format=torch.channels_last)
        learns = value.requires_grad and value.is_leaf
        return ["tensor", value, value.is_cpu, is_channels_last, learns]
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        content = torch.tensor(np.frombuffer(value.tobytes(), np.uint8))
        return ["array", content, value.dtype.str, value.shape, kind is np.ndarray]
    if kind in _SEQUENCES.values():
        return ["sequence", kind.__name__, [packed(item) for item in value]]
    if kind is deque:
        return ["deque", value.maxlen, packed(list(value))]
    if kind in _MAPPINGS.values():
        return ["mapping", kind.__name__, packed(list(value.items()))]
    if kind is defaultdict and value.default_factory in _FACTORIES.values():
        return ["defaultdict", value.default_factory.__name__, packed(dict(value))]
    if kind in _RECORDS.values():
        return ["record", kind.__name__, packed(vars(value))]
    raise Unsavable


def unpacked(tree: Any, device: torch.device) -> Any:
    """A value from its saved form. Tensors that were not on the CPU go to `device`."""
    match tree:
        case ["tensor", tensor, is_cpu, is_channels_last, learns]:
            order = torch.channels_last if is_channels_last else torch.contiguous_format
            return tensor.to("cpu" if is_cpu else device, memory_format=order).requires_grad_(
                learns
            )
        case ["array", content, dtype, shape, is_array]:
            array = content.numpy().view(dtype).reshape(shape)
            return array if is_array else array[()]
        case ["sequence", kind, items]:
            return _SEQUENCES[kind]([unpacked(item, device) for item in items])
        case ["deque", longest, items]:
            return deque(unpacked(items, device), longest)
        case ["mapping", kind, pairs]:
            return _MAPPINGS[kind](dict(unpacked(pairs, device)))
        case ["defaultdict", factory, mapping]:
            return defaultdict(_FACTORIES[factory], unpacked(mapping, device))
        case ["record", kind, fields]:
            return _RECORDS[kind](**unpacked(fields, device))
    return tree


def inner_state(value: Any) -> Any:
    """The restorable state of a generator, an optimiser or the like. Else None."""
    match value:
        case np.random.Generator():
            return value.bit_generator.state
        case np.random.RandomState() | torch.Generator():
            return value.get_state()
        case random.Random():
            return value.getstate()
        case nn.Module() | type():
            return None
    return value.state_dict() if hasattr(type(value), "load_state_dict") else None


def set_inner_state(value: Any, state: Any) -> None:
    match value:
        case np.random.Generator():
            value.bit_generator.state = state
        case np.random.RandomState() | torch.Generator():
            value.set_state(state)
        case random.Random():
            value.setstate(state)
        case torch.optim.Optimizer():
            load_optimizer(value, state)
        case _:
            value.load_state_dict(state)


def load_optimizer(optimizer: torch.optim.Optimizer, state: dict[str, Any]) -> None:
    optimizer.load_state_dict(state)
    # Fused optimisers assume that their state is laid out in memory like the parameter.
    for parameter, values in optimizer.state.items():
        for key, value in values.items():
            if isinstance(value, Tensor) and value.shape == parameter.shape and value.ndim > 1:
                values[key] = torch.empty_like(parameter).copy_(value)
