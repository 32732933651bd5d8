"""A model whose weights depend on time (Algorithm 3)."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from twa.averaging.calling import Forward, as_times, batch_size, call, logits_of, moved_to, take
from twa.averaging.mixing import average
from twa.averaging.schedule import Schedule, coefficients_from
from twa.averaging.selector import Selector
from twa.averaging.weights import clone, deploy, sharing


class TimeAveragedModel:
    """Snapshots of `model`, mixed for any time by `selector`, or equally without one.

    `model` gives the architecture and the device, and is left untouched.
    """

    def __init__(
        self,
        model: nn.Module,
        snapshots: Sequence[Mapping[str, Any]],
        selector: Selector | Schedule | None = None,
        *,
        forward: Forward = call,
    ) -> None:
        if len(snapshots) == 0:
            raise ValueError("There are no snapshots. Call LateSampler.step() while training.")
        self.snapshots = list(snapshots)
        self.selector = Schedule.uniform(len(snapshots)) if selector is None else selector
        if (count := len(self.coefficients(0.0))) != len(snapshots):
            raise ValueError(f"The selector mixes {count} snapshots, not {len(snapshots)}.")
        self._forward = forward
        self._worker = deploy(clone(model), snapshots[0])
        self._loaded: Tensor | None = None

    @torch.no_grad()
    def coefficients(self, time: float) -> Tensor:
        """The share of each snapshot at `time`."""
        shares: Tensor = self.selector(float(time))[0]
        return shares

    def at(self, time: float) -> nn.Module:
        """An ordinary module for `time`: a new copy of the model, in evaluation mode."""
        return clone(self._mixed(time))

    @torch.no_grad()
    def __call__(self, inputs: Any, times: Tensor | Sequence[float] | float) -> Tensor:
        """Logits for a batch with one time, or a time for each sample.

        Weights are mixed once for each distinct time, so round times to periods for speed.
        """
        inputs = moved_to(self._worker, inputs)
        size = batch_size(inputs)
        times = as_times(times)
        if len(times) not in (1, size):
            raise ValueError(f"There are {len(times)} times for {size} samples.")
        distinct = times.unique().tolist()
        if len(distinct) <= 1:
            return self._logits(inputs, distinct[0] if distinct else 0.0, size)
        groups = [(times == time).nonzero()[:, 0] for time in distinct]
        parts = [
            self._logits(take(inputs, rows), time, len(rows))
            for time, rows in zip(distinct, groups, strict=True)
        ]
        return torch.cat(parts)[torch.cat(groups).argsort()]

    def _logits(self, inputs: Any, time: float, size: int) -> Tensor:
        times = moved_to(self._worker, as_times(time).expand(size))
        return logits_of(self._forward(self._mixed(time), inputs, times))

    def _mixed(self, time: float) -> nn.Module:
        shares = self.coefficients(time)
        if self._loaded is None or not torch.equal(shares, self._loaded):
            self._loaded = None  # In case the loading is interrupted.
            deploy(self._worker, average(self.snapshots, shares))
            self._loaded = shares
        return self._worker

    def save(self, path: str | PathLike[str]) -> None:
        """Write the snapshots and the selector as one safetensors file."""
        from twa.system import tensors

        snapshots = [sharing(weights, self.snapshots[0]) for weights in self.snapshots]
        tensors.save(Path(path), {"snapshots": snapshots, "selector": self.selector.state_dict()})

    @classmethod
    def load(
        cls, path: str | PathLike[str], model: nn.Module, *, forward: Forward = call
    ) -> "TimeAveragedModel":
        """Read what `save` wrote. `model` must have the same architecture."""
        from twa.system import tensors

        match tensors.load(Path(path)):
            case {"snapshots": snapshots, "selector": selector}:
                return cls(model, snapshots, coefficients_from(selector), forward=forward)
        raise ValueError(f"{path} was not written by TimeAveragedModel.save.")
