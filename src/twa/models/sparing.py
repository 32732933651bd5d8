"""Convolutions that skip the taps that meet only padding."""

from torch import Tensor, nn
from torch.nn import functional as F


class SparingConv2d(nn.Conv2d):
    """The same function and weights as `nn.Conv2d`, and faster where the output is one pixel.

    On 32-pixel images that is ResNet's last stage, which holds three quarters of the weights.
    """

    def forward(self, x: Tensor) -> Tensor:
        pad, size, stride = int(self.padding[0]), self.kernel_size[0], self.stride[0]
        if max(x.shape[-2:]) + 2 * pad - size >= stride:
            return super().forward(x)
        pixels = x[..., : size - pad, : size - pad]
        taps = self.weight[..., pad : pad + pixels.shape[-2], pad : pad + pixels.shape[-1]]
        pixels, taps = (each.movedim(1, -1).flatten(1) for each in (pixels, taps))
        return F.linear(pixels, taps, self.bias)[..., None, None]


def spare_padding(network: nn.Module) -> None:
    """For a network whose convolutions are square, dense and undilated."""
    for module in network.modules():
        if type(module) is nn.Conv2d:
            module.__class__ = SparingConv2d
