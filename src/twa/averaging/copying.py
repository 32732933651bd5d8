"""An independent copy of a module, also of one whose hooks or `forward` refer to the original.

`copy.deepcopy` shares functions, so a copied closure would go on running the original's weights.
"""

import copy
import dis
import gc
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from torch import Tensor, nn

Memo = dict[int, Any]


def independent_copy(model: nn.Module) -> nn.Module:
    objects, leading_back = _objects_held_by(model)
    functions = [
        each
        for each in objects.values()
        if isinstance(each, FunctionType | MethodType)
        and id(getattr(each, "__func__", each)) in leading_back
    ]
    memo: Memo = {id(function): _Rebound() for function in functions}
    for module in model.modules():
        # deepcopy refuses tensors that are part of a graph, such as weight_norm's cached weight.
        cached = (tensor for tensor in _tensors_in(vars(module)) if not tensor.is_leaf)
        memo |= {id(tensor): tensor.detach().clone() for tensor in cached}
    try:
        result = copy.deepcopy(model, memo)
        for function in functions:
            memo[id(function)].__wrapped__ = _rebound(function, leading_back, memo)
    except (TypeError, RuntimeError) as error:
        raise ValueError(
            "The model cannot be copied, with what its forward, hooks and attributes refer to: "
            f"{error}"
        ) from None
    return result


class _Rebound:
    """A function's place in the copy. It is filled last, since the two refer to each other."""

    __wrapped__: Callable[..., Any]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)


def _rebound(function: FunctionType | MethodType, leading_back: set[int], memo: Memo) -> Any:
    """The function, with copies in place of whatever in its scope leads back to the model."""

    def copied(value: Any) -> Any:
        return copy.deepcopy(value, memo) if id(value) in leading_back else value

    if isinstance(function, MethodType):
        return MethodType(copied(function.__func__), copied(function.__self__))
    if uncompiled := _uncompiled(function):
        return copied(uncompiled)
    scope = function.__globals__
    if changed := {k: copied(v) for k, v in _globals_of(function).items() if id(v) in leading_back}:
        scope = scope | changed
    cells = tuple(
        CellType(copied(cell.cell_contents)) if id(cell) in leading_back else cell
        for cell in function.__closure__ or ()
    )
    defaults = tuple(map(copied, function.__defaults__ or ()))
    result = FunctionType(function.__code__, scope, function.__name__, defaults, cells)
    result.__kwdefaults__ = {k: copied(v) for k, v in (function.__kwdefaults__ or {}).items()}
    return result


def _objects_held_by(model: nn.Module) -> tuple[dict[int, Any], set[int]]:
    """All that the model refers to, by id, and the ids of those that lead to a part of it."""
    objects: dict[int, Any] = {id(model): model}
    holders, waiting = defaultdict(list), [model]
    while waiting:
        holder = waiting.pop()
        for held in filter(gc.is_tracked, _referents(holder)):
            holders[id(held)].append(id(holder))
            if id(held) not in objects:
                objects[id(held)] = held
                waiting.append(held)

    leading_back: set[int] = set()
    found = [id(part) for part in (*model.modules(), *model.parameters(), *model.buffers())]
    while found:
        if (key := found.pop()) not in leading_back:
            leading_back.add(key)
            found += holders[key]
    return objects, leading_back


def _referents(value: Any) -> list[Any]:
    if isinstance(value, type | ModuleType | Tensor):
        return []
    if not isinstance(value, FunctionType):
        return gc.get_referents(value)
    if uncompiled := _uncompiled(value):
        return [uncompiled]
    defaults = (value.__defaults__, value.__kwdefaults__)
    return [*(value.__closure__ or ()), *defaults, *_globals_of(value).values()]


def _uncompiled(function: FunctionType) -> Any:
    """The function that torch.compile made this one from, if it did."""
    with suppress(KeyError):
        # A further decorator copies the first of these attributes, and replaces the second.
        if vars(function)["_torchdynamo_orig_callable"] is vars(function)["__wrapped__"]:
            return vars(function)["__wrapped__"]
    return None


def _globals_of(function: FunctionType) -> dict[str, Any]:
    """The global variables that a function reads. torch's own functions know no user's model."""
    scope = function.__globals__
    if str(scope.get("__name__")).partition(".")[0] == "torch":
        return {}
    return {name: scope[name] for name in _global_names(function.__code__) if name in scope}


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)


def _tensors_in(value: Any) -> Iterator[Tensor]:
    """A module's tensors, also those in containers, such as an LSTM's list of weights."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors_in(item)
