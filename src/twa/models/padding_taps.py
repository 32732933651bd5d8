"""Leaving out the taps of a convolution that meet only padding.

On 32-pixel images ResNet's last stage gives one pixel, and such taps are most of the network's
weights. They get no gradient and have no effect, yet would be updated, averaged and stored.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class OnePixel(nn.Module):
    """What a square, dense convolution without bias computes on inputs of this height and width."""

    def __init__(self, whole: nn.Conv2d, sides: tuple[int, int]) -> None:
        super().__init__()
        pad, size = int(whole.padding[0]), whole.kernel_size[0]
        self._sides = height, width = tuple(min(side, size - pad) for side in sides)
        self._margins = pad, size - pad - width, pad, size - pad - height
        taps = whole.weight.detach()[..., pad : pad + height, pad : pad + width]
        self.weight = nn.Parameter(taps.flatten(1).clone())
        self.spared = whole.weight.numel() - taps.numel()

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(self.taken(x), self.weight)[..., None, None]

    def taken(self, x: Tensor) -> Tensor:
        height, width = self._sides
        return x[..., :height, :width].flatten(1)

    def whole_weight(self) -> Tensor:
        """The whole convolution's weight, with zeros for the spared taps."""
        return F.pad(self.weight.detach().unflatten(1, (-1, *self._sides)), self._margins)


@torch.no_grad()
def spare_padding(network: nn.Module, sample: tuple[int, ...]) -> None:
    """Replace each convolution that gives one pixel. The network then suits only this shape."""
    found: dict[nn.Module, tuple[int, int]] = {}

    def note(module: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        if output.shape[-2:] == (1, 1):
            found[module] = inputs[0].shape[-2], inputs[0].shape[-1]

    named = {name: each for name, each in network.named_modules() if isinstance(each, nn.Conv2d)}
    hooks = [each.register_forward_hook(note) for each in named.values()]
    network.eval()(torch.zeros(1, *sample))
    network.train()
    for hook in hooks:
        hook.remove()
    for name, each in named.items():
        if each in found:
            network.set_submodule(name, OnePixel(each, found[each]))


def whole_state_dict(network: nn.Module) -> dict[str, Tensor]:
    """The model's weights, as if no taps had been spared."""
    spared = ((name, each) for name, each in network.named_modules() if isinstance(each, OnePixel))
    return network.state_dict() | {f"{name}.weight": each.whole_weight() for name, each in spared}
