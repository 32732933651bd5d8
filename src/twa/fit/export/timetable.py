"""The network's weights for any time, in an export that uses each row's own."""

import io
import threading
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray

from twa.averaging.mixing import average
from twa.averaging.weights import Weights


@dataclass(frozen=True)
class Timetable:
    """The snapshots of a network, and their shares in each stretch of time."""

    starts: NDArray[np.float64]
    """The instant at which each row of `shares` takes over. The first also serves before it."""
    shares: NDArray[np.float64]
    snapshots: list[Weights]
    mixes_outputs: bool
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def outputs(
        self, network: torch.nn.Module, inputs: torch.Tensor, instants: NDArray[np.float64]
    ) -> torch.Tensor:
        """The network's outputs at each row's time. This overwrites its weights."""
        places = (np.searchsorted(self.starts, instants, side="right") - 1).clip(min=0)
        groups = [np.flatnonzero(places == place) for place in np.unique(places)]
        with self._lock:
            parts = [
                self._at(network, inputs[rows], self.shares[places[rows[0]]]) for rows in groups
            ]
        return torch.cat(parts)[np.concatenate(groups).argsort()]

    def _at(
        self, network: torch.nn.Module, inputs: torch.Tensor, shares: NDArray[np.float64]
    ) -> torch.Tensor:
        def run(weights: Weights) -> torch.Tensor:
            network.load_state_dict(weights)
            return network(inputs)

        if not self.mixes_outputs:
            return run(average(self.snapshots, shares.tolist()))
        pairs = zip(shares.tolist(), self.snapshots, strict=True)
        return torch.stack([share * run(weights) for share, weights in pairs]).sum(dim=0)

    def to_bytes(self) -> bytes:
        arrays = {
            f"{number}/{key}": value.detach().cpu().numpy()
            for number, weights in enumerate(self.snapshots)
            for key, value in weights.items()
        }
        content = io.BytesIO()
        np.savez_compressed(
            content, allow_pickle=False, starts=self.starts, shares=self.shares, **arrays
        )
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, mixes_outputs: bool) -> "Timetable":
        arrays = dict(np.load(io.BytesIO(content)))
        starts, shares = arrays.pop("starts"), arrays.pop("shares")
        snapshots: list[Weights] = [{} for _ in shares.T]
        for name, values in arrays.items():
            number, _, key = name.partition("/")
            snapshots[int(number)][key] = torch.from_numpy(values)
        return cls(starts, shares, snapshots, mixes_outputs)
