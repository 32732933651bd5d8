"""Late sampling (Algorithm 1)."""

import warnings
from typing import Any

import torch
from torch import nn

from twa.averaging.derived import spectral_norms
from twa.averaging.weights import Weights, sharing, snapshot
from twa.system.outline import Outliner


class LateSampler:
    """A reservoir of `snapshots` copies of a model, uniform over its last `zone` steps.

    Call `step()` after each optimiser step. The zone slides, so the length of training need not
    be known. The copies are kept on the CPU, and share the tensors that did not change between
    them. torch's global random state is not used.
    """

    def __init__(
        self, model: nn.Module, *, zone: int = 1500, snapshots: int = 10, seed: int = 0
    ) -> None:
        if not 1 <= snapshots <= zone:
            raise ValueError(f"snapshots must be from 1 to the zone's {zone}, not {snapshots}.")
        _check(model.state_dict())
        self._model = model
        self._size = snapshots
        # Steps take these ranks in turn and the lowest are kept. Any `zone` consecutive steps
        # hold each rank once, so wherever training stops the kept steps are a uniform subset.
        generator = torch.Generator().manual_seed(seed)
        self._ranks: list[int] = torch.randperm(zone, generator=generator, device="cpu").tolist()
        self._seen = 0
        self._held: dict[int, tuple[int, Weights]] = {}

    def step(self) -> None:
        rank = self._ranks[self._seen % len(self._ranks)]
        self._seen += 1
        if len(self._held) < self._size or rank <= max(self._held):
            newest = self.snapshots[-1] if self._held else {}
            self._held[rank] = (self._seen, sharing(snapshot(self._model), newest))
            if len(self._held) > self._size:
                del self._held[max(self._held)]

    @property
    def steps(self) -> list[int]:
        """The step of each snapshot, counted from 1."""
        return sorted(step for step, _ in self._held.values())

    @property
    def snapshots(self) -> list[Weights]:
        """The sampled state dicts, oldest first."""
        by_step = dict(self._held.values())
        return [by_step[step] for step in self.steps]

    def state_dict(self) -> dict[str, Any]:
        """What a checkpoint needs for a sampler with the same arguments to carry on."""
        return {"seen": self._seen, "held": dict(sorted(self._held.items()))}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._seen, self._held = state["seen"], dict(state["held"])


def _check(state: Weights) -> None:
    """Raise now for what would otherwise fail only once training is over."""
    spectral_norms(state)
    try:
        Outliner().describe(state)
    except ValueError as error:
        warnings.warn(f"This model can be averaged, but not saved. {error}", stacklevel=3)
