"""Getting a store's samples onto a device without making it wait."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from twa.data.store import Rows

Read = Callable[[Rows], Tensor]
_SHARE_OF_FREE_MEMORY = 0.4
_ROWS_AT_ONCE = 1024


def staged(values: Tensor | NDArray[Any], device: torch.device) -> Tensor:
    """A tensor in pinned memory, from which a copy to a GPU runs beside its work."""
    tensor = torch.as_tensor(values, device="cpu")
    return tensor.pin_memory() if device.type == "cuda" else tensor


def sent(values: Tensor | NDArray[Any], device: torch.device) -> Tensor:
    return staged(values, device).to(device, non_blocking=True)


class Direct:
    """Reads rows when they are asked for."""

    def __init__(self, read: Read, device: torch.device) -> None:
        self._read, self._device = read, device

    def expect(self, rows: Rows) -> None:
        """Hear which rows will be wanted soon."""

    def get(self, rows: Rows) -> Tensor:
        return sent(self._read(rows), self._device)


class Prefetched(Direct):
    """Reads the next batch in a thread."""

    def __init__(self, read: Read, device: torch.device) -> None:
        super().__init__(read, device)
        self._reader = ThreadPoolExecutor(1)
        self._expected: tuple[Rows, Future[Tensor]] | None = None

    def _begin(self, rows: Rows) -> Future[Tensor]:
        return self._reader.submit(lambda: staged(self._read(rows), self._device))

    def expect(self, rows: Rows) -> None:
        self._expected = rows, self._begin(rows)

    def get(self, rows: Rows) -> Tensor:
        # Other rows go through the thread too, since a tokenizer cannot serve two at once.
        expected = self._expected
        reading = expected[1] if expected and expected[0] is rows else self._begin(rows)
        return reading.result().to(self._device, non_blocking=True)


class Resident(Direct):
    """Holds all `count` rows on the device."""

    def __init__(self, read: Read, device: torch.device, count: int) -> None:
        super().__init__(read, device)
        first = read(np.arange(1))
        self.samples = first.new_empty((count, *first.shape[1:]), device=device)
        for start in range(0, count, _ROWS_AT_ONCE):
            end = min(start + _ROWS_AT_ONCE, count)
            self.samples[start:end] = read(np.arange(start, end))

    def get(self, rows: Rows) -> Tensor:
        return self.samples.index_select(0, sent(rows, self._device))


def for_training(read: Read, device: torch.device, count: int, is_ragged: bool) -> Direct:
    """The fastest way to serve many passes over `count` rows."""
    if device.type != "cuda":
        return Direct(read, device)
    room = _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]
    if is_ragged or count * read(np.arange(1)).nbytes > room:
        return Prefetched(read, device)
    return Resident(read, device, count)
