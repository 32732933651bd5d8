"""A network for evaluation alone, with each BatchNorm folded into the convolution before it."""

import copy
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from twa.models.base import Network
from twa.models.padding_taps import OnePixel

# Only in a Sequential and these modules' classes does the order of the children say
# that a BatchNorm alone takes an output.
_IN_ORDER = ("torchvision.models.resnet", "twa.models.resnet")


def folded(model: nn.Module) -> nn.Module:
    """What `model` computes in evaluation mode, for as long as its weights stay as they are."""
    if not isinstance(model, Network) or not (pairs := list(_pairs(model))):
        return model
    parts: dict[int, Any] = {id(t): t for t in chain(model.parameters(), model.buffers())}
    for layer, norm in pairs:
        parts |= {id(layer): _Folded(layer, norm), id(norm): nn.Identity()}
    result = copy.deepcopy(model, parts)
    result.eval()
    return result


def _pairs(model: nn.Module) -> Iterator[tuple[nn.Conv2d | OnePixel, nn.BatchNorm2d]]:
    uses = Counter(module for _, module in model.named_modules(remove_duplicate=False))
    for parent in (m for m in uses if type(m) is nn.Sequential or m.__module__ in _IN_ORDER):
        for layer, norm in pairwise(parent._modules.values()):
            is_plain = type(layer) is nn.Conv2d and layer.padding_mode == "zeros"
            is_plain = (is_plain or type(layer) is OnePixel) and not layer._forward_pre_hooks
            is_plain = is_plain and type(norm) is nn.BatchNorm2d and norm.track_running_stats
            if is_plain and uses[layer] == uses[norm] == 1:
                yield layer, norm


class _Folded(nn.Module):
    @torch.no_grad()
    def __init__(self, layer: Any, norm: Any) -> None:
        super().__init__()
        scale = (norm.running_var + norm.eps).rsqrt() * (norm.weight if norm.affine else 1)
        bias = getattr(layer, "bias", None)
        self.bias = scale * ((0 if bias is None else bias) - norm.running_mean)
        self.bias += norm.bias if norm.affine else 0
        self.weight = layer.weight * scale.view(-1, *[1] * (layer.weight.ndim - 1))
        self._layer = [layer]

    def forward(self, x: Tensor) -> Tensor:
        (layer,) = self._layer
        if isinstance(layer, OnePixel):
            return _linear(layer.taken(x), self.weight, self.bias)[..., None, None]
        steps = layer.stride, layer.padding, layer.dilation, layer.groups
        if (x.shape[2:], layer.kernel_size, *steps) == ((2, 2), (3, 3), (1, 1), (1, 1), (1, 1), 1):
            pixels = _linear(x.permute(0, 2, 3, 1).flatten(1), self._dense, self.bias.repeat(4))
            return pixels.view(len(x), 2, 2, -1).permute(0, 3, 1, 2)
        return F.conv2d(x, self.weight, self.bias, *steps)

    @cached_property
    def _dense(self) -> Tensor:
        """A convolution of two by two pixels as a matrix: each output meets only four taps."""
        taps = self.weight.permute(0, 2, 3, 1)
        parts = [taps[:, 1 - i : 3 - i, 1 - j : 3 - j] for i in (0, 1) for j in (0, 1)]
        return torch.cat(parts).flatten(1)


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A linear layer as a convolution, which on AMD's processors is twice as fast."""
    strip = x.reshape(1, len(x), 1, -1).permute(0, 3, 1, 2)
    return F.conv2d(strip, weight[..., None, None], bias).permute(0, 2, 3, 1).reshape(len(x), -1)
