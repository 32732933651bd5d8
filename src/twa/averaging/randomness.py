"""Drawing from a generator of one's own, though torch's layers know only the process's.

That leaves the caller's random state alone, and lets several threads train at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


def current_generator() -> torch.Generator | None:
    """The generator that `drawing_from` set, or None for the process's own."""
    return _generator.get()


@contextmanager
def drawing_from(generator: torch.Generator, redirect: bool = True) -> Iterator[None]:
    """Make this thread's draws on the CPU use `generator`.

    Redirecting slows every operation a little. Code that passes `current_generator()` to all of
    its draws can do without.
    """
    token = _generator.set(generator)
    try:
        with _Redirecting() if redirect else nullcontext():
            yield
    finally:
        _generator.reset(token)


class _Redirecting(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first operation imports the compiler, which takes seconds.

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        seeded = _form_with_generator(op)
        if seeded is None or kwargs.get("generator") is not None or _is_off_cpu(args, kwargs):
            return op(*args, **kwargs)
        return seeded(*args, **kwargs | {"generator": current_generator()})


def _is_off_cpu(args: Any, kwargs: dict[str, Any]) -> bool:
    devices = [each.device for each in args if isinstance(each, torch.Tensor)]
    device = kwargs.get("device") or next(iter(devices), None)
    return device is not None and device.type != "cpu"


@cache
def _form_with_generator(op: Any) -> Any:
    """The overload of a random operation that has the same arguments and a generator."""
    if torch.Tag.nondeterministic_seeded not in op.tags:
        return None
    wanted = _signature(op) | {("generator", "Optional[Generator]")}
    forms = (getattr(op.overloadpacket, name) for name in op.overloadpacket.overloads())
    return next((form for form in forms if _signature(form) == wanted), None)


def _signature(op: Any) -> set[tuple[str, str]]:
    return {(argument.name, str(argument.type)) for argument in op._schema.arguments}
