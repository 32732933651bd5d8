"""A training step as one CUDA graph: gathering the batch, augmenting it, and the whole update.

The host only draws rows, crops and flips, so that they are those of an ordinary run.
"""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from twa.algorithms.base import Algorithm, Phase
from twa.data.batches import BatchLoader
from twa.data.delivery import staged
from twa.data.store import Rows

log = logging.getLogger(__name__)

_WARM_UP = 3
"""Steps in which the optimiser makes its state and cuDNN picks its kernels."""


def hindrance(algorithm: Algorithm, batch_loader: BatchLoader, device: torch.device) -> str | None:
    """Why a step cannot be captured, if it cannot. A replay runs no Python."""
    if not vars(type(algorithm)).get("allows_capture"):
        return "the algorithm does not allow it"
    if device.type not in CudaGraph.devices:
        return "it needs a GPU"
    if batch_loader.augmenter:
        return "training.augment does something else at each step"
    return None if batch_loader.is_resident else "the samples are texts, or do not fit on the GPU"


class CudaGraph:
    devices = ("cuda",)

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()

    def warm_up(self, work: Callable[[], Tensor]) -> Tensor:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            loss = work()
        torch.cuda.current_stream().wait_stream(self._stream)
        return loss

    def capture(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """Record a function as a CUDA graph. Nothing is computed until the result is called."""
        graph = torch.cuda.CUDAGraph()
        # The thread that writes checkpoints must not count as a fault of the capture.
        capturing = torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local")
        # A capture that fails does not leave its stream, so the outer context does.
        with torch.cuda.stream(self._stream), capturing:
            loss = work()

        def replay() -> Tensor:
            graph.replay()
            return loss.clone()

        return replay


class CapturedStep:
    """One phase's step as a CUDA graph. What changes is copied into tensors that stay in place."""

    def __init__(
        self,
        algorithm: Algorithm,
        batch_loader: BatchLoader,
        optimizers: Sequence[Optimizer],
        phase: Phase,
    ) -> None:
        self._algorithm, self._batch_loader = algorithm, batch_loader
        self._optimizers, self._phase = optimizers, phase
        self._inputs: list[Tensor] = []
        self._graph, self._calls = CudaGraph(), 0
        self._replay: Callable[[], Tensor] | None = None
        self._terms: dict[str, Tensor] = {}

    def __call__(self, rows: Rows, groups: int, augment: np.random.Generator) -> Tensor:
        each_group = [group for each in self._optimizers for group in each.param_groups]
        rates = np.array([group["lr"] for group in each_group], np.float32)
        device = self._batch_loader.device
        values = [
            staged(each, device) for each in (rates, *self._batch_loader.drawn(rows, augment))
        ]
        self._inputs = self._inputs or [torch.empty_like(each, device=device) for each in values]
        for place, each in zip(self._inputs, values, strict=True):
            place.copy_(each, non_blocking=True)

        def work() -> Tensor:
            before = [group["lr"] for group in each_group]
            for group, rate in zip(each_group, self._inputs[0], strict=True):
                group.update(lr=rate, capturable=rate.is_cuda)
            try:
                batch = self._batch_loader.gathered(rows, groups, *self._inputs[1:])
                return self._algorithm.update(batch, self._optimizers, self._phase, 0)
            finally:  # A checkpoint must suit a run without capture too.
                for group, was in zip(each_group, before, strict=True):
                    group.update(lr=was, capturable=False)

        self._calls += 1
        if self._calls <= _WARM_UP:
            return self._graph.warm_up(work)
        if self._calls == _WARM_UP + 1:
            try:
                self._replay = self._graph.capture(work)
                self._terms = self._algorithm.logged_terms
            except RuntimeError as error:
                say_not_captured(str(error).partition("\n")[0])
        if not self._replay:
            return work()
        self._algorithm.logged_terms = dict(self._terms)  # The replay fills in their values.
        return self._replay()


def say_not_captured(reason: str) -> None:
    log.warning("The step is not captured: %s. Training goes on without that.", reason.rstrip("."))
