"""The shape of every backbone: features, then a head."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from twa.data.batches import Batch


class Network(nn.Module):
    """Base of each backbone. `features` gives `width` values, and `head` turns them into logits."""

    ways: tuple[str, ...] = ()
    """The ways of taking the time, if it blends several by the buffer `features.shares`."""
    passes_generator = False
    """Whether each of its draws in training is given `current_generator()`."""

    def __init__(
        self, features: nn.Module, width: int, classes: int, hidden: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.width, self.classes, self._hidden = width, classes, tuple(hidden)
        self.features = features
        self.head = self.new_head(width)

    def new_head(self, inputs: int) -> nn.Sequential:
        """An untrained head like this network's, for any number of inputs."""
        return perceptron([inputs, *self._hidden, self.classes])

    def calibrate(self, batches: Iterator[Batch]) -> None:
        """Before training, learn scaling and the like from the sources, into buffers."""

    def bare_state_dict(self) -> dict[str, Tensor] | None:
        """The weights under the keys of the library's own network, if it comes from a library."""
        return None

    def bare_preprocessing(self) -> dict[str, Any]:
        """What that library's network leaves to its caller."""
        return {}

    def forward(self, x: Tensor, t: Tensor | None = None) -> Tensor:
        """The logits. Every deployed model is given the time, and a plain network ignores it."""
        logits: Tensor = self.head(self.features(x))
        return logits


def without_decay(values: Tensor) -> nn.Parameter:
    """A parameter that the optimiser's weight decay leaves alone."""
    vars(parameter := nn.Parameter(values))["decays"] = False
    return parameter


def perceptron(widths: Sequence[int]) -> nn.Sequential:
    """Linear layers with ReLU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])
