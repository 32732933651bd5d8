"""Copying weights out of any module and back in, whatever wraps it."""

import copy
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from twa.averaging.calling import plain_torch
from twa.averaging.copying import independent_copy
from twa.averaging.derived import refresh

Weights = dict[str, Any]


def unwrap(model: nn.Module) -> nn.Module:
    """The module inside torch.compile, DataParallel and DistributedDataParallel."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrap(model.module)
    if "_orig_mod" in model._modules:
        return unwrap(model.get_submodule("_orig_mod"))
    return model


@torch.inference_mode(False)  # Or the copy could be loaded only in that mode.
def clone(model: nn.Module) -> nn.Module:
    """An independent copy of the bare module."""
    return independent_copy(unwrap(model))


def snapshot(model: nn.Module) -> Weights:
    """A copy of the model's weights and buffers on the CPU."""
    return copy_to_cpu(unwrap(model).state_dict())


def copy_to_cpu(weights: Mapping[str, Any]) -> Weights:
    """A copy in which tied weights are still one tensor."""
    copies: dict[object, Tensor] = {}

    def copied(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return copy.deepcopy(value)
        if identity(value) not in copies:
            copies[identity(value)] = value.detach().to("cpu", copy=True)
        return copies[identity(value)]

    return versioned({key: copied(value) for key, value in weights.items()}, like=weights)


def versioned(weights: Weights, like: Mapping[str, Any]) -> Weights:
    """The weights with the modules' versions in `like`. Some load an older layout without."""
    if not hasattr(like, "_metadata"):
        return weights
    result = OrderedDict(weights)
    vars(result)["_metadata"] = like._metadata
    return result


def sharing(weights: Mapping[str, Any], other: Mapping[str, Any]) -> Weights:
    """The same weights, holding the tensors of `other` wherever they are equal."""
    shared = {k: other.get(k) if is_same(v, other.get(k)) else v for k, v in weights.items()}
    return versioned(shared, like=weights)


def is_same(first: Any, second: Any) -> bool:
    """Whether these are equal tensors, or tuples of them, which quantised layers store."""
    if first is second:
        return True
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    if not (isinstance(first, Tensor) and isinstance(second, Tensor)):
        return False
    is_alike = (first.dtype, first.device) == (second.dtype, second.device)
    return is_alike and torch.equal(first.to_dense(), second.to_dense())


def restore(model: nn.Module, weights: Mapping[str, Any]) -> nn.Module:
    """Load weights that may have come from a wrapped copy of the model."""
    own = model.state_dict()
    try:
        model.load_state_dict(versioned(rekey(weights, like=own), like=own))
    except RuntimeError as error:
        raise ValueError(f"The weights do not fit the model. {error}") from None
    return model


def deploy(model: nn.Module, weights: Mapping[str, Any]) -> nn.Module:
    """Load weights and enter evaluation mode, on which a layer may merge or cache them."""
    with plain_torch():
        model.train()  # An override may return nothing, so these are not chained.
        restore(model, weights)
        model.eval()
        refresh(model)
    torch.clear_autocast_cache()  # It holds the earlier weights in 16 bits.
    return model


def deployed_copies(model: nn.Module, snapshots: Iterable[Mapping[str, Any]]) -> list[nn.Module]:
    """A module for each snapshot. Parameters that they agree on are held once."""
    copies: list[nn.Module] = []
    for weights in snapshots:
        copies.append(deploy(clone(model), weights))
        for own, first in zip(copies[-1].parameters(), copies[0].parameters(), strict=True):
            if is_same(own, first):
                own.data = first.data
    return copies


def rekey(weights: Mapping[str, Any], like: Iterable[str]) -> Weights:
    """The same weights under the keys of `like`, which may differ only by wrappers' prefixes."""
    wanted, found = _by_bare_key(like), _by_bare_key(weights)
    if wanted.keys() != found.keys():
        raise ValueError(
            f"The keys do not match: missing {sorted(wanted.keys() - found.keys())[:5]}, "
            f"unexpected {sorted(found.keys() - wanted.keys())[:5]}."
        )
    return {key: weights[found[bare]] for bare, key in wanted.items()}


def identity(tensor: Tensor) -> object:
    """A key that is equal for tied weights, which are separate views of one storage."""
    if tensor.layout != torch.strided:
        return id(tensor)
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype, tensor.device


def _by_bare_key(keys: Iterable[str]) -> dict[str, str]:
    bare = {key.replace("_orig_mod.", ""): key for key in keys}
    while bare and all(key.startswith("module.") for key in bare):
        bare = {key.removeprefix("module."): original for key, original in bare.items()}
    return bare
