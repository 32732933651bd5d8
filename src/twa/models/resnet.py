"""torchvision's ResNet-18 and ResNet-50."""

from typing import Literal

import torch
from torch import Tensor, nn
from torchvision.models import resnet

from twa.data.store import Shape
from twa.models.base import Network
from twa.settings.base import ModelSettings
from twa.settings.specs import Site

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
_LAYOUTS = {18: (resnet.BasicBlock, [2, 2, 2, 2]), 50: (resnet.Bottleneck, [3, 4, 6, 3])}


class Settings(ModelSettings):
    reads = ("images",)
    depth: Literal[18, 50] = 18


class Trunk(resnet.ResNet):  # type: ignore[misc]
    """torchvision's network under its own keys, up to the last layer.

    Colour is normalised as for ImageNet. Grey, and a further channel such as time, is not.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, depth: int, channels: int) -> None:
        super().__init__(*_LAYOUTS[depth], num_classes=1)
        self.width: int = self.fc.in_features  # type: ignore[has-type]
        self.fc = nn.Identity()
        if channels != 3:
            self.conv1 = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
            nn.init.kaiming_normal_(self.conv1.weight, mode="fan_out", nonlinearity="relu")
        mean, deviation = torch.zeros(channels), torch.ones(channels)
        if channels >= 3:
            mean[:3], deviation[:3] = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])
        self.register_buffer("mean", mean[:, None, None], persistent=False)
        self.register_buffer("deviation", deviation[:, None, None], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward((x - self.mean) / self.deviation)


def build(settings: Settings, shape: Shape, site: Site) -> Network:
    trunk = Trunk(settings.depth, shape.sample[0])
    return Network(trunk, trunk.width, shape.classes)
