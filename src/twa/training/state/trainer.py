"""Taking an algorithm's whole state, and putting it back or naming what is lost."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.optim import Optimizer

from twa.algorithms.base import Algorithm, Phase
from twa.errors import UserError
from twa.system.generators import python_and_numpy_states, restore_python_and_numpy
from twa.training.state.attributes import Attributes
from twa.training.state.values import load_optimizer


class TrainerState:
    """What a checkpoint keeps of a trainer. Make it before the first phase begins."""

    def __init__(self, algorithm: Algorithm, device: torch.device) -> None:
        self._algorithm, self._device = algorithm, device
        self._attributes = Attributes(algorithm, device)

    def state_dict(self, optimizers: Sequence[Optimizer]) -> dict[str, Any]:
        algorithm = self._algorithm
        parameters = dict(algorithm.named_parameters())
        may_add_up_gradients = type(algorithm).update is not Algorithm.update
        gradients = {name: each.grad for name, each in parameters.items() if each.grad is not None}
        return {
            "algorithm": algorithm.state_dict(),
            "attributes": self._attributes.state_dict(),
            "learns": {name: each.requires_grad for name, each in parameters.items()},
            "gradients": gradients if may_add_up_gradients else {},
            "optimizers": [optimizer.state_dict() for optimizer in optimizers],
            "scaler": algorithm.precision.scaler.state_dict(),
            "random": torch.get_rng_state(),
            "gpu_random": torch.cuda.get_rng_state() if self._device.type == "cuda" else None,
            "other_random": python_and_numpy_states(),
        }

    def restore(self, saved: dict[str, Any], phase: Phase) -> Sequence[Optimizer]:
        """Load a saved state, and return the phase's optimisers."""
        algorithm, attributes = self._algorithm, saved["attributes"]
        self._restore_weights(saved["algorithm"])
        for name, learns in saved["learns"].items():
            algorithm.get_parameter(name).requires_grad_(learns)
        for name, gradient in saved["gradients"].items():
            parameter = algorithm.get_parameter(name)
            parameter.grad = torch.empty_like(parameter).copy_(gradient)
        if saved["scaler"]:  # It is empty if the earlier attempt's card needed none.
            algorithm.precision.scaler.load_state_dict(saved["scaler"])
        self._attributes.restore_values(attributes)

        optimizers = algorithm.optimizers(phase)
        for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
            load_optimizer(optimizer, state)
        self._attributes.restore_inner_states(attributes)
        if lost := self._attributes.lost(attributes):
            raise _refusal(
                lost,
                "Keep state in tensors, arrays, numbers, lists or dicts. If one has no effect "
                "on the result, name it in the Trainer's `unsaved`",
            )

        torch.set_rng_state(saved["random"])
        if self._device.type == "cuda" and saved["gpu_random"] is not None:
            torch.cuda.set_rng_state(saved["gpu_random"])
        restore_python_and_numpy(saved["other_random"])
        return optimizers

    def _restore_weights(self, saved: dict[str, Any]) -> None:
        for prefix, module in self._algorithm.named_modules():
            for name, buffer in module._buffers.items():
                then = saved.get(f"{prefix}.{name}" if prefix else name)
                if then is not None and (buffer is None or buffer.shape != then.shape):
                    setattr(module, name, then.to(self._device))  # It has grown, or been filled.
        now = self._algorithm.state_dict()
        differing = [
            name
            for name in saved | now
            if name not in saved.keys() & now.keys()
            or getattr(saved[name], "shape", None) != getattr(now[name], "shape", None)
        ]
        if differing:
            raise _refusal(
                [f"self.{name}" for name in differing],
                "Make every network and parameter in `__init__`, and later change only its values",
            )
        self._algorithm.load_state_dict(saved)


def _refusal(names: Sequence[str], remedy: str) -> UserError:
    listed = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
    return UserError(
        f"The training cannot resume, because a checkpoint does not bring back {listed}. "
        f"{remedy}. To start afresh as it is, delete the run's checkpoint.safetensors."
    )
