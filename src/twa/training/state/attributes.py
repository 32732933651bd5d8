"""The attributes that `state_dict` leaves out, such as a replay buffer kept in a list."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import nn

from twa.algorithms.base import Algorithm
from twa.settings.beside import files_beside
from twa.training.state import values
from twa.training.state.digests import STATELESS, digest, is_users_own

_OF_EVERY_MODULE = {*vars(nn.Module()), "_compiled_call_impl"}


class Place(NamedTuple):
    owner: Any
    attribute: str

    @property
    def value(self) -> Any:
        return getattr(self.owner, self.attribute, None)


class Attributes:
    """A trainer's attributes: saves those that have changed since, and puts them back."""

    def __init__(self, algorithm: Algorithm, device: torch.device) -> None:
        self._algorithm, self._device = algorithm, device
        trainer = type(algorithm)
        is_built_in = trainer.__module__.startswith("twa.")
        self._code = {} if is_built_in else {trainer.__name__: trainer, **_modules_of(trainer)}
        self._at_start = self._digests()

    def state_dict(self) -> dict[str, dict[str, Any]]:
        """The changed attributes. One that cannot be saved has only its digest, for `lost`."""
        changed: dict[str, dict[str, Any]] = {}
        places, first_names = self._places(), dict[int, str]()
        for name, now in self._digests().items():
            if now == self._at_start.get(name):
                continue
            value = places[name].value
            changed[name] = {"digest": now}
            with suppress(values.Unsavable):
                if (state := values.inner_state(value)) is not None:
                    changed[name]["inner"] = values.packed(state)
                elif first_names.setdefault(id(value), name) != name:
                    changed[name]["same_as"] = first_names[id(value)]
                else:
                    changed[name]["value"] = values.packed(value)
        return changed

    def restore_values(self, saved: dict[str, dict[str, Any]]) -> None:
        owners, restored = self._owners(), {}
        for name in self.lost(saved):  # A view of a parameter is right already, and must stay one.
            owner, _, attribute = name.rpartition(".")
            if name not in saved:
                continue
            if "value" in saved[name]:
                restored[name] = values.unpacked(saved[name]["value"], self._device)
            elif saved[name].get("same_as") in restored:
                restored[name] = restored[saved[name]["same_as"]]
            if name in restored and owner in owners:
                restored[name] = _put(owners[owner], attribute, restored[name])

    def restore_inner_states(self, saved: dict[str, dict[str, Any]]) -> None:
        """Restore the states of generators, schedulers and the like, which must exist by now."""
        for name, place in self._places().items():
            if "inner" in saved.get(name, {}) and values.inner_state(place.value) is not None:
                state = values.unpacked(saved[name]["inner"], self._device)
                values.set_inner_state(place.value, state)

    def lost(self, saved: dict[str, dict[str, Any]]) -> list[str]:
        """The names of those that are not as they were when saved."""
        now = self._digests()
        then = self._at_start | {name: each["digest"] for name, each in saved.items()}
        return [name for name in then if now.get(name) != then[name]]

    def _digests(self) -> dict[str, str]:
        algorithm = self._algorithm
        weights = [*algorithm.named_modules(), *algorithm.state_dict(keep_vars=True).items()]
        names = {id(each): name for name, each in [*weights, *self._owners().items()]}
        return {name: digest(place.value, names) for name, place in self._places().items()}

    def _places(self) -> dict[str, Place]:
        spared = {f"self.{name}" for name in ("logged_terms", *self._algorithm.unsaved)}
        return {
            f"{name}.{attribute}": Place(owner, attribute)
            for name, owner in self._owners().items()
            for attribute in _attributes_of(owner)
            if f"{name}.{attribute}" not in spared
        }

    def _owners(self) -> dict[str, Any]:
        """The trainer, its class and its files, and what they hold of users' classes."""
        trainer = type(self._algorithm)
        owners: dict[str, Any] = {"self": self._algorithm}
        for name, module in self._algorithm.named_modules(prefix="self"):
            if _is_open(type(module), trainer):
                owners[name] = module
        owners |= self._code
        waiting = list(owners.items())
        while waiting:
            name, owner = waiting.pop(0)
            for attribute in _attributes_of(owner):
                value = getattr(owner, attribute)
                is_new = not any(value is known for known in owners.values())
                if is_new and _is_plain_object(value) and _is_open(type(value), trainer):
                    owners[f"{name}.{attribute}"] = value
                    waiting.append((f"{name}.{attribute}", value))
        return owners


def _attributes_of(owner: Any) -> Iterator[str]:
    for name in vars(owner):
        is_of_torch = isinstance(owner, nn.Module) and name in _OF_EVERY_MODULE
        is_of_python = isinstance(owner, type | ModuleType) and name.startswith("__")
        if not (is_of_torch or is_of_python):
            yield name
    if isinstance(owner, nn.Module):
        yield from sorted(owner._non_persistent_buffers_set)


def _is_plain_object(value: Any) -> bool:
    is_code_or_network = isinstance(value, (*STATELESS, nn.Module))
    return (
        hasattr(value, "__dict__") and not is_code_or_network and values.inner_state(value) is None
    )


def _is_open(kind: type, trainer: type) -> bool:
    """Whether to look inside. A library's own flags and caches must be left as it made them."""
    module, package = kind.__module__, kind.__module__.partition(".")[0]
    if package == "twa":
        return module.startswith("twa.algorithms.")
    return package == trainer.__module__.partition(".")[0] or is_users_own(module)


def _modules_of(trainer: type) -> dict[str, ModuleType]:
    """A plug-in's file and those beside it that it has imported, each by a short name."""
    own = Path(sys.modules[trainer.__module__].__file__ or "")
    files = {str(file) for file in (own, *files_beside(own))}
    return {
        name.removeprefix(trainer.__module__.rpartition(".")[0] + "."): module
        for name, module in sorted(sys.modules.items())
        if isinstance(module, ModuleType) and vars(module).get("__file__") in files
    }


def _put(owner: Any, attribute: str, value: Any) -> Any:
    """Set an attribute and return its value. A container is refilled, as others may hold it."""
    held = getattr(owner, attribute, None)
    is_same_kind = type(held) is type(value)
    if not is_same_kind or not isinstance(held, list | deque | dict | set):
        setattr(owner, attribute, value)
        return value
    held.clear()
    if isinstance(held, list | deque):
        held.extend(value)
    else:
        held.update(value)
    return held
