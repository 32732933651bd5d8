"""Copying weights out of any module and back in, whatever wraps it."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from torch import Tensor, nn

Weights = dict[str, Any]


def unwrap(model: nn.Module) -> nn.Module:
    """The module inside torch.compile, DataParallel and DistributedDataParallel."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrap(model.module)
    if "_orig_mod" in model._modules:
        return unwrap(model.get_submodule("_orig_mod"))
    return model


def clone(model: nn.Module) -> nn.Module:
    """An independent copy of the bare module."""
    bare = unwrap(model)
    # deepcopy refuses tensors that are part of a graph, such as weight_norm's cached weight.
    cached = {
        id(value): value.detach().clone()
        for module in bare.modules()
        for value in vars(module).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    return copy.deepcopy(bare, cached)


def snapshot(model: nn.Module) -> Weights:
    """A copy of the model's weights and buffers on the CPU."""
    return copy_to_cpu(unwrap(model).state_dict())


def copy_to_cpu(weights: Mapping[str, Any]) -> Weights:
    """A copy in which tied weights are still one tensor."""
    copies: dict[object, Tensor] = {}
    result: Weights = {}
    for key, value in weights.items():
        if isinstance(value, Tensor):
            if identity(value) not in copies:
                copies[identity(value)] = value.detach().to("cpu", copy=True)
            result[key] = copies[identity(value)]
        else:
            result[key] = copy.deepcopy(value)
    return result


def restore(model: nn.Module, weights: Mapping[str, Any]) -> nn.Module:
    """Load weights that may have come from a wrapped copy of the model."""
    try:
        model.load_state_dict(rekey(weights, like=model.state_dict()))
    except RuntimeError as error:
        raise ValueError(f"The weights do not fit the model. {error}") from None
    return model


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
    """Equal for tied weights, which a state dict lists as separate views of one storage."""
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype, tensor.device


def _by_bare_key(keys: Iterable[str]) -> dict[str, str]:
    bare = {key.replace("_orig_mod.", ""): key for key in keys}
    while bare and all(key.startswith("module.") for key in bare):
        bare = {key.removeprefix("module."): original for key, original in bare.items()}
    return bare
